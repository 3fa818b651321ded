// Pairs each input with its output.
#pragma once

#include "gst/gpu/mux/containers.h"
#include "options.h"

namespace gstgpu::transcode {

struct Job {
  std::string input;
  std::string output;
  const mux::Container* container = nullptr;
};

// Creates the outputs' folder if there is to be one. Throws Status::Usage if an output is an input
// or another output, by any name.
std::vector<Job> plan_jobs(const Options& options);

}  // namespace gstgpu::transcode
