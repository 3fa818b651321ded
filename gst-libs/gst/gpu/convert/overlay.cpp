#include "gst/gpu/convert/overlay.h"

#include "gst/gpu/colour/matrix.h"
#include "gst/gpu/convert/conversion.h"
#include "gst/gpu/core/error.h"

namespace gstgpu::convert {
namespace {

constexpr unsigned kMaxOverlaySide = 16384;

void copy_matrix(const Affine& from, float (&to)[3][4]) {
  for (size_t row = 0; row < 3; ++row) {
    std::ranges::copy(from.matrix.at(row), to[row]);
    to[row][3] = static_cast<float>(from.offset.at(row));
  }
}

BlendJob job_without_layers(GstVideoInfo overlay, const Canvas& canvas, const Options& options) {
  // Subtitles in YUV are made for the video that they accompany.
  if (GST_VIDEO_INFO_IS_YUV(&overlay) && GST_VIDEO_INFO_IS_YUV(&canvas.info) &&
      matrix_of(canvas.info) == GST_VIDEO_COLOR_MATRIX_BT601) {
    overlay.colorimetry.matrix = GST_VIDEO_COLOR_MATRIX_BT601;
  }
  const ColourPlan colours(overlay, canvas.info,
                           {.mean = options.mean, .deviation = options.deviation});
  const Layout layout(*canvas.info.finfo);
  BlendJob job{};
  job.type = layout.type;
  job.has_fields = canvas.has_fields;
  std::ranges::copy(overlay.finfo->poffset, job.offsets);
  copy_matrix(colours.transform, job.transform);
  job.linearises = colours.linear_light.has_value();
  job.linear_light = colours.linear_light.value_or(LinearLight{});
  copy_matrix(colours.after_linear_light, job.after_linear_light);
  for (const auto& component : layout.components) {
    if (!component) continue;
    const int c = component->index;
    const Plane& plane = canvas.planes.at(component->plane);
    const bool has_codes = !is_float(layout.type);
    const uint32_t mask = has_codes ? (1U << component->depth) - 1 : 0;
    job.targets[c] = {
        plane.data + component->offset,
        plane.stride,
        component->step,
        plane.rows,
        {component->spacing[0] / 2, component->spacing[1] / 2},
        component->shift,
        mask,
        static_cast<float>(has_codes ? mask : 1 / colours.deviation.at(c)),
        static_cast<float>(has_codes ? 0 : -colours.mean.at(c) / colours.deviation.at(c))};
  }
  return job;
}

// Returns the part of `area` that lies within a picture of `size`. It may be empty.
Rect clipped_to(Rect area, Size size) {
  const auto within = [](int64_t position, int length) {
    return static_cast<int>(std::clamp<int64_t>(position, 0, length));
  };
  const int x = within(area.x, size.width);
  const int y = within(area.y, size.height);
  return {x, y, within(int64_t{area.x} + area.width, size.width) - x,
          within(int64_t{area.y} + area.height, size.height) - y};
}

bool layers_overlap(const BlendLayer& a, const BlendLayer& b) {
  return a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
}

}  // namespace

Overlay::Overlay(GstVideoOverlayRectangle* rectangle)
    : opacity(gst_video_overlay_rectangle_get_global_alpha(rectangle)) {
  guint width = 0;
  guint height = 0;
  gst_video_overlay_rectangle_get_render_rectangle(rectangle, &area.x, &area.y, &width, &height);
  if (std::max(width, height) > kMaxOverlaySide) {
    throw Error(Cause::Damaged, "Cannot blend an overlay of " + std::to_string(width) + "x" +
                                    std::to_string(height) + ": a side is at most " +
                                    std::to_string(kMaxOverlaySide) + ".");
  }
  area.width = static_cast<int>(width);
  area.height = static_cast<int>(height);
  key = {gst_video_overlay_rectangle_get_seqnum(rectangle), width, height};
  // With the rectangle's own flags, GStreamer only scales the pixels, and keeps the result.
  const GstVideoOverlayFormatFlags flags = gst_video_overlay_rectangle_get_flags(rectangle);
  is_premultiplied = (flags & GST_VIDEO_OVERLAY_FORMAT_FLAG_PREMULTIPLIED_ALPHA) != 0;
  pixels = BufferRef::share(gst_video_overlay_rectangle_get_pixels_raw(rectangle, flags));
  const GstVideoMeta* meta = pixels ? gst_buffer_get_video_meta(pixels.get()) : nullptr;
  if (!meta) throw Error(Cause::Damaged, "An overlay has no pixels.");
  gst_video_info_set_format(&info, meta->format, width, height);
  gst_video_colorimetry_from_string(&info.colorimetry, GST_VIDEO_INFO_IS_RGB(&info)
                                                           ? GST_VIDEO_COLORIMETRY_SRGB
                                                           : GST_VIDEO_COLORIMETRY_BT709);
}

std::vector<Overlay> overlays_of(GstBuffer* buffer) {
  std::vector<Overlay> overlays;
  gpointer place = nullptr;
  while (GstMeta* meta = gst_buffer_iterate_meta_filtered(
             buffer, &place, GST_VIDEO_OVERLAY_COMPOSITION_META_API_TYPE)) {
    auto* composition = reinterpret_cast<GstVideoOverlayCompositionMeta*>(meta)->overlay;
    for (guint index = 0; index < gst_video_overlay_composition_n_rectangles(composition);
         ++index) {
      auto* rectangle = gst_video_overlay_composition_get_rectangle(composition, index);
      guint width = 0;
      guint height = 0;
      gst_video_overlay_rectangle_get_render_rectangle(rectangle, nullptr, nullptr, &width,
                                                       &height);
      if (width > 0 && height > 0) overlays.emplace_back(rectangle);
    }
  }
  return overlays;
}

std::vector<Launch> plan_blending(std::span<const Overlay> overlays,
                                  const std::function<Plane(const Overlay&)>& pixels_of,
                                  const Canvas& canvas, const Options& options) {
  std::vector<Launch> launches;
  const GstVideoFormatInfo* format = nullptr;
  BlendJob empty{};
  for (const Overlay& overlay : overlays) {
    const Rect shown = clipped_to(overlay.area, {canvas.visible.width, canvas.visible.height});
    if (shown.width == 0 || shown.height == 0) continue;
    const Plane pixels = pixels_of(overlay);
    const BlendLayer layer{pixels.data + ptrdiff_t{shown.y - overlay.area.y} * pixels.stride +
                               ptrdiff_t{4} * (shown.x - overlay.area.x),
                           pixels.stride,
                           canvas.visible.x + shown.x,
                           canvas.visible.y + shown.y,
                           shown.width,
                           shown.height,
                           overlay.opacity,
                           overlay.is_premultiplied};
    const auto joins = [&](const Launch& launch) {
      return launch.tiles[1] < kMaxLayers &&
             std::ranges::none_of(
                 std::span(std::get<BlendJob>(launch.job).layers, launch.tiles[1]),
                 [&](auto& earlier) { return layers_overlap(earlier, layer); });
    };
    const bool is_new_format = std::exchange(format, overlay.info.finfo) != overlay.info.finfo;
    if (is_new_format) empty = job_without_layers(overlay.info, canvas, options);
    if (is_new_format || !joins(launches.back())) launches.push_back({Kernel::blend, empty, {}, 0});
    Launch& launch = launches.back();
    std::get<BlendJob>(launch.job).layers[launch.tiles[1]++] = layer;
    launch.tiles[0] = std::max(launch.tiles[0], divide_up(shown.width * shown.height, kThreads));
  }
  return launches;
}

}  // namespace gstgpu::convert
