// What gpucudaconvert can turn into what.
#pragma once

#include <array>

#include "gst/gpu/core/handles.h"

namespace gstgpu::cuda {

inline constexpr std::array kHdrFields = {"mastering-display-info", "content-light-level"};

// These are preferred, as a deeper or fuller one makes an encoder choose a profile that few play.
std::span<const GstVideoFormat> common_formats();

CapsRef convertible_video();
// With tensors.
CapsRef convertible_caps();

// All that can be on the other side of `caps`: first `caps`, then their size in any format.
CapsRef other_side_of(GstCaps* caps, bool transposes);

}  // namespace gstgpu::cuda
