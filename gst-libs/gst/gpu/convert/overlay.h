// Pictures that are blended into frames, and the launches that do it.
#pragma once

#include <functional>
#include <span>

#include "gst/gpu/convert/launch.h"
#include "gst/gpu/convert/options.h"
#include "gst/gpu/core/geometry.h"
#include "gst/gpu/core/handles.h"

namespace gstgpu::convert {

struct Overlay {
  // Takes the rectangle's pixels at the size at which it is shown. Throws Cause::Damaged.
  explicit Overlay(GstVideoOverlayRectangle* rectangle);

  // Overlays with the same key have the same pixels.
  using Key = std::array<unsigned, 3>;
  Key key{};
  // The pixels are BGRA or AYUV.
  BufferRef pixels;
  GstVideoInfo info{};
  // Its place in the visible picture. It may reach beyond the edges.
  Rect area;
  float opacity;
  bool is_premultiplied;
};

// Each list is in the order of drawing.
struct Overlays {
  bool empty() const { return on_input.empty() && on_output.empty(); }

  std::vector<Overlay> on_input;
  std::vector<Overlay> on_output;
};

// Returns the rectangles of the buffer's overlay composition metas.
std::vector<Overlay> overlays_of(GstBuffer* buffer);

// A frame that overlays are blended into.
struct Canvas {
  const GstVideoInfo& info;
  Planes planes;
  Rect visible;
  bool has_fields;
};

// `pixels_of` says where the kernel finds an overlay's pixels. Of `options`, only a tensor's
// normalisation matters.
std::vector<Launch> plan_blending(std::span<const Overlay> overlays,
                                  const std::function<Plane(const Overlay&)>& pixels_of,
                                  const Canvas& canvas, const Options& options);

}  // namespace gstgpu::convert
