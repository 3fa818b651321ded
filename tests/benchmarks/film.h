// Whole files, and processes that work through them.
#pragma once

#include "benchmark.h"

namespace gstgpu::bench {

struct Cost {
  // Of a pipeline, from NULL to NULL.
  double seconds;
  double process_seconds;
  double cpu_seconds;
  double host_mib;
  double gpu_mib;
};

// By all processes.
double used_gpu_mib(const cuda::ContextRef& context);

// Of a program on the path. What it prints, if anything, becomes `seconds` and `host_mib`.
Cost measure(const cuda::ContextRef& context, std::vector<std::string> command);
// Of a pipeline in a process of its own, as play().
Cost measure(const cuda::ContextRef& context, const std::string& description, long frames);

// A temporary MP4 file that repeats a clip.
class Film {
 public:
  Film(const std::string& codec, int gop, long frames);
  Film(const Film&) = delete;
  Film& operator=(const Film&) = delete;
  ~Film();

  const std::string& path() const { return path_; }
  Cost decode(const cuda::ContextRef& context, bool ours, const char* caps, int streams = 1) const;

 private:
  std::string codec_;
  long frames_;
  std::string path_;
};

}  // namespace gstgpu::bench
