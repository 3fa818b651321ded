// Runs a file through GStreamer's demuxers and parsers.
#pragma once

#include <functional>

#include "gst/gpu/container/source.h"

namespace gstgpu::container {

struct DemuxedPacket {
  BufferRef buffer;
  CapsRef caps;
  GstVideoOrientationMethod direction = GST_VIDEO_ORIENTATION_IDENTITY;
};

// Gives `visit` the packets of the first video stream, on another thread, until it returns false.
// Throws if there is no such packet, if an element fails, and what `visit` throws.
void demux(File& file, const std::function<bool(const DemuxedPacket&)>& visit);

// Whether the task that a stream status message names has stopped. Demuxers stop in some damaged
// files without an error or an EOS.
bool has_stopped(const MessageRef& stream_status);

}  // namespace gstgpu::container
