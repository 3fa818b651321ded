// Whole files, and processes that work through them.
#pragma once

#include "benchmark.h"

namespace gstgpu::bench {

struct HostMemory {
  double resident_mib;
  double allocated_mib;
};

struct Cost {
  // Of a pipeline, from NULL to NULL.
  double seconds;
  double process_seconds;
  double cpu_seconds;
  double host_mib;
  double gpu_mib;
  // At the end of the stream, when the queues are empty and the pipeline still plays.
  HostMemory at_end;
};

// Of this process, once malloc has given back what is free.
HostMemory host_memory_in_use();
// By all processes.
double used_gpu_mib(const cuda::ContextRef& context);

// Of a program on the path. What it prints, if anything, becomes `seconds`, `host_mib` and
// `at_end`.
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
