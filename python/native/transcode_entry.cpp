// The command gst-gpu-transcode, which _transcode.py calls.
#include <cstdlib>
#include <exception>
#include <iostream>

#include "runtime.h"
#include "transcode/command.h"

extern "C" [[gnu::visibility("default")]] int gstgpu_transcode_main(int argc, char** argv) {
  try {
    gstgpu::python::load_gpu_plugins();
    return gstgpu::transcode::run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "gst-gpu-transcode: " << error.what() << '\n';
    return EXIT_FAILURE;
  }
}
