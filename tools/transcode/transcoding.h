// Transcodes one file.
#pragma once

#include <functional>

#include "jobs.h"

namespace gstgpu::transcode {

// Its functions are called on the thread of transcode_file().
struct Listener {
  std::function<void(const std::string&)> on_warning;
  std::function<void(double fraction_done, uint64_t frames)> on_progress;
};

struct Summary {
  std::string result;
  // They say which elements did the work, and what became of each track.
  std::vector<std::string> details;
};

// If it throws, which may be Interrupted, the output is as it was before.
Summary transcode_file(const Job& job, const Options& options, const Listener& listener);

}  // namespace gstgpu::transcode
