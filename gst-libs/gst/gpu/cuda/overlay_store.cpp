#include "gst/gpu/cuda/overlay_store.h"

#include <set>

#include "gst/gpu/video/mapped_frame.h"

namespace gstgpu::cuda {
namespace {

size_t pixels_in(const convert::Overlay& overlay) {
  return size_t{1} * overlay.info.width * overlay.info.height;
}

}  // namespace

std::optional<size_t> OverlayStore::find_room(size_t size) const {
  size_t free_from = 0;
  for (const auto& [start, length] : taken_) {
    if (start - free_from >= size) break;
    free_from = start + length;
  }
  const bool fits = memory_ && std::cmp_less_equal(free_from + size, memory_->view().width);
  return fits ? std::optional(free_from) : std::nullopt;
}

bool OverlayStore::upload(const convert::Overlay& overlay, Stream& stream) {
  if (places_.contains(overlay.key)) return true;
  const auto start = find_room(pixels_in(overlay));
  if (!start) return false;
  const MappedFrame mapped(overlay.info, overlay.pixels.get(), GST_MAP_READ);
  GPU_LOG(log_, "uploading an overlay of %dx%d", overlay.info.width, overlay.info.height);
  places_[overlay.key] = *start;
  taken_[*start] = pixels_in(overlay);
  const convert::Plane to = pixels_of(overlay);
  copy_frame(
      FrameView::of(*mapped.get()),
      {overlay.info.finfo, overlay.info.width, overlay.info.height, {to.data}, {to.stride}, true},
      stream);
  return true;
}

void OverlayStore::update(const convert::Overlays& overlays, Stream& stream) {
  std::vector<std::reference_wrapper<const convert::Overlay>> all(overlays.on_input.begin(),
                                                                  overlays.on_input.end());
  all.insert(all.end(), overlays.on_output.begin(), overlays.on_output.end());
  std::set<convert::Overlay::Key> shown;
  size_t needed = 0;
  for (const convert::Overlay& overlay : all)
    needed += shown.insert(overlay.key).second ? pixels_in(overlay) : 0;
  std::erase_if(places_, [&](const auto& entry) {
    return !shown.contains(entry.first) && taken_.erase(entry.second) > 0;
  });
  const auto upload_all = [&] {
    return std::ranges::all_of(all, [&](const auto& overlay) { return upload(overlay, stream); });
  };
  if (upload_all()) return;

  constexpr size_t kMinPixels = size_t{1} << 19;
  constexpr size_t kMaxPixels = size_t{1} << 28;
  if (needed > kMaxPixels)
    throw Error(Cause::Unsupported, "The overlays of a frame take more than 1 GiB.");
  places_.clear();
  taken_.clear();
  stream.finish();
  GstVideoInfo row{};
  row.finfo = gst_video_format_get_info(GST_VIDEO_FORMAT_BGRA);
  row.width = static_cast<int>(std::clamp(2 * needed, kMinPixels, kMaxPixels));
  row.height = 1;
  memory_.reset();
  memory_ = std::make_unique<Surface>(stream.context(), row);
  upload_all();
}

convert::Plane OverlayStore::pixels_of(const convert::Overlay& overlay) const {
  const int row_bytes = 4 * overlay.info.width;
  return {memory_->view().planes[0] + 4 * places_.at(overlay.key), row_bytes, row_bytes,
          overlay.info.height, 4};
}

}  // namespace gstgpu::cuda
