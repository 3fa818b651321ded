#include "interruption.h"

#include <atomic>
#include <csignal>

namespace gstgpu::transcode {
namespace {

std::atomic<int> caught_signal = 0;

void note_signal(int number) {
  caught_signal = number;
}

}  // namespace

void catch_signals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    // What nohup or a shell's & has switched off stays off.
    if (std::signal(number, note_signal) == SIG_IGN) std::signal(number, SIG_IGN);
  }
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

bool is_interrupted() {
  return caught_signal != 0;
}

void throw_if_interrupted() {
  if (is_interrupted()) throw Interrupted();
}

void die_if_interrupted() {
  if (caught_signal == 0) return;
  std::signal(caught_signal, SIG_DFL);
  std::raise(caught_signal);
}

}  // namespace gstgpu::transcode
