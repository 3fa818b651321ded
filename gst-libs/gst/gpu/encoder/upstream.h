// What an encoder must know of the elements before it, in order to hold frames without stalling
// them.
#pragma once

#include <gst/gst.h>

#include <optional>

namespace gstgpu::encoder {

// Returns whether the source that feeds `sink` is live, or nothing if upstream does not say.
std::optional<bool> query_is_live(GstPad* sink);

// Returns whether the raw video that reaches `sink` also takes another branch, as after a tee.
bool has_branch_upstream(GstPad* sink);

}  // namespace gstgpu::encoder
