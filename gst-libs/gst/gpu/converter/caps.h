// The caps that the converters can convert between.
#pragma once

#include "gst/gpu/core/handles.h"

namespace gstgpu::converter {

// Negotiation prefers these formats, because more depth or more chroma makes an encoder choose a
// profile that few players support.
std::span<const GstVideoFormat> common_formats();

// All video formats, in CUDA and in system memory.
CapsRef convertible_video();
// The same, and tensors.
CapsRef convertible_caps();

// Returns `caps`, followed by their video with the feature that announces overlays.
CapsRef with_overlays(const CapsRef& caps);
bool announces_overlays(const GstCaps* fixed);

// Returns what one pad can have when the other has `caps`, in order of preference: `caps`
// themselves, their size in any format, any size, and tensors.
CapsRef other_side_of(GstCaps* caps, bool transposes);

}  // namespace gstgpu::converter
