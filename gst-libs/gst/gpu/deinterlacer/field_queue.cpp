#include "gst/gpu/deinterlacer/field_queue.h"

#include "gst/gpu/video/mapped_frame.h"

namespace gstgpu::deinterlacer {

int FieldQueue::first_parity(GstBuffer* buffer) const {
  if (settings_.field_order != FieldOrder::Auto)
    return settings_.field_order == FieldOrder::TopFirst ? 0 : 1;
  if (const GstVideoFieldOrder order = GST_VIDEO_INFO_FIELD_ORDER(&info_))
    return order == GST_VIDEO_FIELD_ORDER_TOP_FIELD_FIRST ? 0 : 1;
  if (opening_parity_) return *opening_parity_;
  // A frame that claims to be progressive has no order, and most video has the top field first.
  return has_fields(info_, buffer) && !GST_BUFFER_FLAG_IS_SET(buffer, GST_VIDEO_BUFFER_FLAG_TFF)
             ? 1
             : 0;
}

GstClockTime FieldQueue::duration_of(GstBuffer* buffer, int fields) {
  const GstClockTime before = std::exchange(last_pts_, buffer->pts);
  if (GST_BUFFER_DURATION_IS_VALID(buffer)) return buffer->duration;
  if (info_.fps_n > 0)
    return gst_util_uint64_scale_int(fields * GST_SECOND / 2, info_.fps_d, info_.fps_n);
  constexpr GstClockTime kUsualField = 20 * GST_MSECOND;
  const bool follows = GST_BUFFER_PTS_IS_VALID(buffer) && before < buffer->pts;
  return follows ? std::min(buffer->pts - before, fields * kUsualField) : fields * kUsualField;
}

GstClockTime FieldQueue::first_field_time(const Field& frame, int fields,
                                          const GstSegment& segment) const {
  const GstClockTime even = frame.duration / fields;
  if (info_.fps_n == 0 || !GST_CLOCK_TIME_IS_VALID(frame.pts)) return even;
  // A decoder shortens the frames at the edges of a segment. Containers round times to 1 ms.
  const GstClockTime field = gst_util_uint64_scale_int(GST_SECOND / 2, info_.fps_d, info_.fps_n);
  if (frame.duration + GST_MSECOND >= fields * field) return even;
  if (frame.pts == segment.start && segment.start > 0)
    return frame.duration - std::min(frame.duration, (fields - 1) * field);
  return frame.pts + frame.duration == segment.stop ? std::min(frame.duration, field) : even;
}

void FieldQueue::push(BufferRef buffer, const GstSegment& segment) {
  GstBuffer* const raw = buffer.get();
  if (GST_BUFFER_IS_DISCONT(raw)) end_run();
  const bool alternates = info_.interlace_mode == GST_VIDEO_INTERLACE_MODE_ALTERNATE;
  const bool is_progressive = !alternates && !settings_.force && !has_fields(info_, raw);
  const bool is_single =
      alternates ||
      (!is_progressive && GST_BUFFER_FLAG_IS_SET(raw, GST_VIDEO_BUFFER_FLAG_ONEFIELD));
  const int count = is_single ? 1 : GST_BUFFER_FLAG_IS_SET(raw, GST_VIDEO_BUFFER_FLAG_RFF) ? 3 : 2;
  Field first{.input = std::make_shared<Input>(std::move(buffer), is_progressive),
              .parity = first_parity(raw),
              .is_shown = true,
              .pts = raw->pts,
              .duration = duration_of(raw, count),
              .run = run_};
  if (is_single) {
    first.parity = GST_BUFFER_FLAG_IS_SET(raw, GST_VIDEO_BUFFER_FLAG_TFF) ? 0 : 1;
    if (alternates) {
      opening_parity_ = opening_parity_.value_or(first.parity);
      first.is_second = first.parity != first_parity(raw);
      first.is_shown = !first.is_second || settings_.rate == Rate::Field;
      if (settings_.rate == Rate::Frame) first.duration *= 2;
    }
    return fields_.push_back(std::move(first));
  }
  Field second = first;
  second.parity = 1 - first.parity;
  second.is_second = true;
  second.is_shown = settings_.rate == Rate::Field && !is_progressive;
  if (second.is_shown) {
    first.duration = first_field_time(first, count, segment);
    second.duration -= first.duration;
    if (GST_CLOCK_TIME_IS_VALID(second.pts)) second.pts += first.duration;
    second.is_shown = second.duration > 0;
    first.is_shown = first.duration > 0 || !second.is_shown;
  }
  if (segment.rate < 0) std::swap(first, second);
  fields_.push_back(std::move(first));
  fields_.push_back(std::move(second));
}

Field FieldQueue::neighbour(ptrdiff_t distance) const {
  if (next_ + distance < 0 || next_ + distance >= std::ssize(fields_)) return {};
  const Field& current = fields_[next_];
  Field field = fields_[next_ + distance];
  const int parity = distance % 2 == 0 ? current.parity : 1 - current.parity;
  // A progressive frame has both fields at one time.
  if (field.input->is_progressive) field.parity = parity;
  return field.run == current.run && field.parity == parity ? field : Field{};
}

std::optional<Window> FieldQueue::pop() {
  while (next_ < std::ssize(fields_) && !fields_[next_].is_shown) ++next_;
  for (; next_ > convert::kCurrent; --next_) fields_.pop_front();
  // Upstream may be waiting for the buffers of a run that has ended.
  if (next_ == std::ssize(fields_) && next_ > 0 && fields_.back().run != run_) {
    fields_.clear();
    next_ = 0;
  }
  if (next_ == std::ssize(fields_)) return std::nullopt;
  const Field& current = fields_[next_];
  if (!current.input->is_progressive && current.run == run_ &&
      next_ + convert::kCurrent >= std::ssize(fields_)) {
    return std::nullopt;
  }
  Window window;
  for (int place = 0; place < convert::kFieldsInWindow; ++place)
    window.at(place) = neighbour(place - convert::kCurrent);
  ++next_;
  return window;
}

}  // namespace gstgpu::deinterlacer
