// The command gst-gpu-transcode, as a function.
#pragma once

namespace gstgpu::transcode {

// GStreamer must be initialised. Returns the exit status. After SIGINT, SIGTERM or SIGHUP it
// removes its unfinished files, and then ends the process by that signal.
int run(int argc, char** argv);

}  // namespace gstgpu::transcode
