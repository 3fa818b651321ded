// Starts GStreamer for the Python package, whether that is the system's or one inside the package.
// Both functions are thread-safe, do their work once, and throw if they fail.
#pragma once

namespace gstgpu::python {

// Initialises GStreamer, with its demuxers, parsers, muxers and software codecs, and
// gpuhostconvert. This never touches CUDA, so the process may fork afterwards.
void start_gstreamer();

// Starts GStreamer and makes our other elements available. This may initialise CUDA.
void load_gpu_plugins();

}  // namespace gstgpu::python
