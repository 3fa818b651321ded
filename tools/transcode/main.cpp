#include <gst/gst.h>

#include "command.h"

int main(int argc, char** argv) {
  // GStreamer is not shown the arguments, because it would take a file such as --gst-x for its own.
  gst_init(nullptr, nullptr);
  return gstgpu::transcode::run(argc, argv);
}
