#include "open_batch.h"

#include "gst/gpu/video/batch_meta.h"

namespace gstgpu::cuda {

GstGpuBatchSlot slot_with(const convert::Geometry& geometry, Rect visible) {
  GstGpuBatchSlot slot{};
  slot.source_width = visible.width;
  slot.source_height = visible.height;
  const Rect picture = geometry.picture();
  slot.x = picture.x;
  slot.y = picture.y;
  slot.width = picture.width;
  slot.height = picture.height;
  for (int index = 0; index < 2; ++index) {
    const convert::Geometry::Axis& axis = geometry.axis(index);
    double* row = slot.to_source + ptrdiff_t{3} * index;
    row[geometry.is_transposed() ? 1 - index : index] =
        (axis.mirrored ? -1.0 : 1.0) * axis.length / axis.picture_length;
    row[2] = axis.start - (index == 0 ? visible.x : visible.y) + (axis.mirrored ? axis.length : 0);
  }
  return slot;
}

OpenBatch::OpenBatch(BufferRef buffer, const convert::BatchInfo& info,
                     std::shared_ptr<Stream> stream)
    : buffer_(std::move(buffer)),
      info_(info),
      stream_(std::move(stream)),
      memory_(FrameView::of(gst_buffer_peek_memory(buffer_.get(), 0), GST_MAP_WRITE).planes[0]) {}

int OpenBatch::frames_of(unsigned source) const {
  return static_cast<int>(std::ranges::count(slots_, source, &GstGpuBatchSlot::source));
}

FrameView OpenBatch::next_slot() const {
  const GstVideoInfo& frame = info_.frame;
  FrameView view{
      .format = frame.finfo, .width = frame.width, .height = frame.height, .on_device = true};
  for (unsigned plane = 0; plane < frame.finfo->n_planes; ++plane) {
    view.planes.at(plane) = slot_address(slots_.size()) + frame.offset[plane];
    view.strides.at(plane) = frame.stride[plane];
  }
  return view;
}

void OpenBatch::add(const GstGpuBatchSlot& slot, GstClockTime end) {
  slots_.push_back(slot);
  end_ = std::max(end_, end);
}

BufferRef OpenBatch::close() {
  if (!is_full())
    fill_with_zeros({slot_address(slots_.size()), slot_address(info_.count)}, *stream_);
  buffer_->pts = std::ranges::min(slots_, {}, &GstGpuBatchSlot::running_time).running_time;
  buffer_->duration = end_ - buffer_->pts;
  add_batch_meta(buffer_.get(), std::move(slots_));
  return std::move(buffer_);
}

}  // namespace gstgpu::cuda
