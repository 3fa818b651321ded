// The container formats that can be written.
#pragma once

#include <vector>

#include "gst/gpu/codec/codec.h"
#include "gst/gpu/core/handles.h"

namespace gstgpu::mux {

struct Container {
  enum class Family { Mp4, Matroska, TransportStream };

  // What users call it in options, such as "mkv", and in sentences, such as "Matroska".
  const char* name;
  const char* title;
  Family family;
  const char* muxer;
  std::vector<std::string> extensions;
  // The first is the default.
  std::vector<Codec> codecs;
  // Whether audio is encoded as Opus, and not as AAC.
  bool uses_opus = false;

  // Returns the caps to ask gpuenc for. Throws Cause::Settings if the codec does not fit.
  CapsRef video_caps(Codec codec) const;
};

// MP4, the default, comes first.
std::span<const Container> all_containers();
// Returns null if the file's extension is not that of a container here. Case does not matter.
const Container* container_for_file(const std::string& path);

// These throw Cause::Settings with the names that there are.
const Container& container_named(const std::string& name);
Codec codec_named(const std::string& name);

}  // namespace gstgpu::mux
