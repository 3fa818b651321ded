// The other process of the sharing tests. It plays a description, with stamped frames, and prints
// its error or what it received.
#include <cstdio>

#include "support/stamped.h"

int main(int argc, char** argv) try {
  using namespace gstgpu::test;
  gst_init(nullptr, nullptr);
  g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);
  StampCount count;
  Pipeline pipeline(argc == 2 ? argv[1] : "");
  stamp_frames(pipeline);
  count.watch(pipeline);
  const std::string error = pipeline.run(600 * GST_SECOND);
  std::fputs(error.empty() ? count.summary().c_str() : error.c_str(), stdout);
  return error.empty() ? 0 : 1;
} catch (const std::exception& error) {
  std::fputs(error.what(), stdout);
  return 1;
}
