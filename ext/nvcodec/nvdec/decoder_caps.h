// Turns the decoder's capabilities into GStreamer caps.
#pragma once

#include "capabilities.h"
#include "gst/gpu/decoder/session.h"

namespace gstgpu::nvdec {

// The sink caps list only the streams that decode without loss, so that decodebin gives the others
// to a software decoder.
CapsRef sink_caps(const Capabilities& capabilities);
// Returns the caps of all codecs in the framing that the element needs, whatever the GPU decodes.
CapsRef readable_caps();
// Software can take over, so the source caps do not depend on the GPU.
CapsRef source_caps();

// Adds each GPU's decoding abilities to the report of gst_gpu_query_capabilities().
void describe(info::Report& report);

// Returns all that any NVDEC could decode. The pad templates use it on a machine without a GPU.
Capabilities every_capability();

// Returns a sentence on why the GPU cannot decode a stream with these caps, or nothing if it may.
// Unlike sink_caps(), it accepts JPEG whose chroma the driver reduces to 4:2:0.
std::optional<std::string> reason_against(const Capabilities& capabilities, Codec codec,
                                          const GstCaps* caps);

// Returns the format of the output frames. `rgb` says that the three planes are green, blue and
// red.
GstVideoFormat output_format(const Capability& capability, bool rgb);
// Returns the format of the output frames for a software decoder's pictures in `decoded`.
GstVideoFormat output_format_like(const GstVideoFormatInfo& decoded);

// An element that was only ever used after software decoders may take none of our formats. It then
// gets one of these, in system memory.
inline constexpr std::array kSoftwareFormats = {GST_VIDEO_FORMAT_I420, GST_VIDEO_FORMAT_I420_10LE,
                                                GST_VIDEO_FORMAT_I420_12LE, GST_VIDEO_FORMAT_GRAY8,
                                                GST_VIDEO_FORMAT_RGB};
// Returns the format that has the same samples with a plane for each component.
GstVideoFormat planar_form_of(GstVideoFormat format);

}  // namespace gstgpu::nvdec
