// A sink element that hands what it gets to functions.
#pragma once

#include <functional>

#include "gst/gpu/core/handles.h"

namespace gstgpu::mux {

// The functions run on the streaming thread, and an exception becomes an error on the bus. The
// element does not preroll or follow the clock. It tells a muxer that it can seek.
ElementRef make_callback_sink(std::function<void(GstBuffer*)> on_buffer,
                              std::function<void(GstEvent*)> on_event);

}  // namespace gstgpu::mux
