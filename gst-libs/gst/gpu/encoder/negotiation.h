// Decides what is encoded, from the caps on both sides, the settings and what the device can do.
#pragma once

#include "gst/gpu/encoder/delay.h"
#include "gst/gpu/encoder/plan.h"
#include "gst/gpu/packaging/packager.h"

namespace gstgpu::encoder {

// What a back end takes in and can encode. The element's caps are derived from it.
struct Offer {
  struct Input {
    // A caps feature, such as "memory:CUDAMemory".
    const char* memory;
    // The formats in order of preference. The back end must convert each to the plan's bit depth
    // and to the layout that its device reads, and packed RGB to 4:2:0.
    std::vector<GstVideoFormat> formats;
  };

  std::vector<Input> inputs;
  // There is one entry for each codec of each device.
  std::vector<CodecCapabilities> codecs;
};

// The result of negotiation, from which a session starts. Code that calls the driver needs only the
// plan; the rest is for code that handles GStreamer's buffers and caps.
struct Configuration {
  Plan plan;
  // What the device can do for the plan's codec.
  CodecCapabilities device;
  // Points into all_stream_formats().
  const StreamFormat* format = nullptr;
  GstVideoInfo input{};
  // The colorimetry and chroma site of the stream, to which packed RGB input is converted. If the
  // matrix is RGB, the stream's planes hold G, B and R.
  GstVideoColorimetry colorimetry{};
  GstVideoChromaSite chroma_site{};
  std::optional<GstVideoMasteringDisplayInfo> mastering_display;
  std::optional<GstVideoContentLightLevel> light_level;

  // Returns the output caps, without the fields that come from the parameter sets or that
  // GstVideoEncoder adds.
  CapsRef caps() const;
  // Describes the input after its conversion to NV12 or P010, with the stream's depth and colour.
  GstVideoInfo semi_planar_input() const;
  // Returns the HDR10 metadata that starts every GOP.
  std::vector<Metadata> hdr_metadata() const;
  // Returns why a session with this configuration cannot go on with `next`, for the log. Returns
  // null if it can, which may still take Session::change_rate().
  const char* reason_to_restart(const Configuration& next) const;
};

// Returns the caps of all streams that the offer can encode.
CapsRef source_caps(const Offer& offer);
// Returns the caps of all input that the offer can encode to something that `downstream` accepts.
CapsRef sink_caps(const Offer& offer, const Settings& settings, const GstCaps* downstream);

// Chooses the stream that suits `input` best, in `current_codec` if possible, and fits the settings
// to it. Throws Cause::Settings or Cause::Unsupported, with a text that names the obstacle.
Configuration negotiate(const Offer& offer, const Settings& settings, const GstCaps* input,
                        const GstCaps* downstream, std::optional<Codec> current_codec,
                        Warnings& warnings, const InputTiming& timing = {});

}  // namespace gstgpu::encoder
