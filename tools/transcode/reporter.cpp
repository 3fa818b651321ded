#include "reporter.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "gst/gpu/core/handles.h"

namespace gstgpu::transcode {
namespace {

void put(FILE* stream, const std::string& text) {
  std::fputs(text.c_str(), stream);
  std::fflush(stream);
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const gunichar character =
        g_utf8_get_char_validated(text.data(), static_cast<gssize>(text.size()));
    const bool is_plain = g_unichar_validate(character) && !g_unichar_iscntrl(character);
    const size_t length = is_plain ? g_unichar_to_utf8(character, nullptr) : 1;
    result += is_plain ? std::string(text.substr(0, length))
                       : take_string(g_strdup_printf("\\x%02x", static_cast<guchar>(text[0])));
    text.remove_prefix(length);
  }
  return result;
}

void complain(const std::string& text) {
  put(stderr, "gst-gpu-transcode: " + printable(text) + "\n");
}

Reporter::Reporter(const std::vector<uint64_t>& sizes, bool quiet)
    : quiet_(quiet), shows_progress_(!quiet && isatty(STDERR_FILENO) != 0) {
  for (const uint64_t size : sizes) files_.push_back({.weight = static_cast<double>(size) + 1});
}

Reporter::~Reporter() {
  erase();
}

void Reporter::advance(size_t file, double fraction, uint64_t frames) {
  const std::scoped_lock lock(mutex_);
  files_[file].fraction = std::clamp(fraction, files_[file].fraction, 1.0);
  files_[file].frames = frames;
  if (shows_progress_ && Clock::now() - drawn_at_ > std::chrono::milliseconds(200)) draw();
}

void Reporter::finish(size_t file) {
  const std::scoped_lock lock(mutex_);
  files_[file].fraction = 1;
  ++finished_;
}

void Reporter::print_result(const std::vector<std::string>& lines) {
  if (quiet_) return;
  const std::scoped_lock lock(mutex_);
  erase();
  for (const std::string& line : lines) put(stdout, printable(line) + "\n");
}

void Reporter::print_problem(const std::string& text) {
  const std::scoped_lock lock(mutex_);
  erase();
  complain(text);
}

void Reporter::draw() {
  double all = 0;
  double done = 0;
  double frames = 0;
  for (const File& file : files_) {
    all += file.weight;
    done += file.weight * file.fraction;
    frames += static_cast<double>(file.frames);
  }
  drawn_at_ = Clock::now();
  const double seconds = std::chrono::duration<double>(drawn_at_ - start_).count();
  std::string line = take_string(g_strdup_printf(
      "%2d%%  %.0f frames/s", std::min(static_cast<int>(100 * done / all), 99), frames / seconds));
  if (done > all / 1000) {
    const int left = static_cast<int>(seconds * (all - done) / done);
    line += take_string(g_strdup_printf("  %d:%02d left", left / 60, left % 60));
  }
  if (files_.size() > 1)
    line += "  " + std::to_string(finished_) + " of " + std::to_string(files_.size()) + " files";
  line.resize(std::max(line.size(), drawn_length_), ' ');
  put(stderr, "\r" + line);
  drawn_length_ = line.size();
}

void Reporter::erase() {
  // Two more columns hold the ^C that the terminal echoes.
  if (drawn_length_ > 0) put(stderr, "\r" + std::string(drawn_length_ + 2, ' ') + "\r");
  drawn_length_ = 0;
}

}  // namespace gstgpu::transcode
