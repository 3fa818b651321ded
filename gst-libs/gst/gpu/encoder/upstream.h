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

// The demuxer that feeds `sink` may also feed a track whose queues hold only a second, as one
// default queue does. Once they are full, no more video comes. If there is such a track, this
// returns the latency of the elements before `sink`.
std::optional<GstClockTime> latency_beside_short_queue(GstPad* sink);

}  // namespace gstgpu::encoder
