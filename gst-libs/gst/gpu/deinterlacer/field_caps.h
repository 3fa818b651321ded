// The caps that the deinterlacers take and give.
#pragma once

#include "gst/gpu/core/handles.h"
#include "gst/gpu/deinterlacer/settings.h"

namespace gstgpu::deinterlacer {

// Returns the template of a pad. `formats` has the video formats in each kind of memory.
CapsRef template_for(GstPadDirection side, const CapsRef& formats);

// Returns what the other pad can have when the pad on `side` has `caps`, in either memory.
CapsRef caps_opposite(GstPadDirection side, GstCaps* caps, const Settings& settings);

}  // namespace gstgpu::deinterlacer
