// Pads of other elements, and probes on them.
#pragma once

#include <functional>

#include "gst/gpu/core/handles.h"

namespace gstgpu {

PadRef pad_of(GstElement* element, const char* name);

// The pad owns `probe`. An exception in it becomes an error message.
void add_probe(GstPad* pad, int types, std::function<GstPadProbeReturn(GstPadProbeInfo*)> probe);

// Returns the caps of a probe's caps event, and null for all else.
GstCaps* caps_in(GstPadProbeInfo* info);

// Gives a probe's pad `event` in place of the one that it has.
void replace_event(GstPadProbeInfo* info, GstEvent* event);

}  // namespace gstgpu
