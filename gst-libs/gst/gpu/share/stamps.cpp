#include "gst/gpu/share/stamps.h"

#include "gst/gpu/core/error.h"

namespace gstgpu::share {
namespace {

// All but those of the mini object, and the one that is about memory.
constexpr guint kCarriedFlags =
    ~guint{(GST_MINI_OBJECT_FLAG_LAST - 1) | GST_BUFFER_FLAG_TAG_MEMORY};

// A sender that runs ahead of the clock adds at most this to a live frame's wait.
constexpr GstClockTime kMostEarly = 50 * GST_MSECOND;

bool is_about_layout(const GstMeta* meta) {
  return meta->info->api == GST_VIDEO_CROP_META_API_TYPE ||
         gst_meta_api_type_has_tag(meta->info->api, g_quark_from_static_string("memory"));
}

void check_size(const char* what, size_t size, size_t most) {
  if (size <= most) return;
  throw Error(Cause::Unsupported, std::string("Cannot share a frame whose ") + what + " take " +
                                      std::to_string(size) + " bytes. The limit is " +
                                      std::to_string(most) + ".");
}

}  // namespace

std::string text_of(const GstCaps* caps) {
  const StructurePtr fields(gst_structure_copy(gst_caps_get_structure(caps, 0)));
  for (int index = gst_structure_n_fields(fields.get()) - 1; index >= 0; --index) {
    const std::string name = gst_structure_nth_field_name(fields.get(), index);
    const GType kind = G_TYPE_FUNDAMENTAL(gst_structure_get_field_type(fields.get(), name.c_str()));
    if (kind == G_TYPE_POINTER || kind == G_TYPE_OBJECT)
      gst_structure_remove_field(fields.get(), name.c_str());
  }
  std::string text = take_string(gst_structure_to_string(fields.get()));
  check_size("caps", text.size(), kLongestCaps);
  return text;
}

Stamp stamp_of(GstBuffer* buffer, const GstSegment& segment) {
  Stamp stamp;
  stamp.pts = stamp.running_time = stamp.stream_time = GST_BUFFER_PTS(buffer);
  stamp.duration = GST_BUFFER_DURATION(buffer);
  if (segment.format == GST_FORMAT_TIME && GST_BUFFER_PTS_IS_VALID(buffer)) {
    // A frame may start before the segment that it reaches into.
    const GstClockTime start = std::clamp(stamp.pts, segment.start, segment.stop);
    stamp.running_time = gst_segment_to_running_time(&segment, GST_FORMAT_TIME, start);
    stamp.stream_time = gst_segment_to_stream_time(&segment, GST_FORMAT_TIME, start);
  }
  if (segment.rate != 1) {
    // Receivers get what is shown, as a stream that runs forwards.
    stamp.pts = stamp.running_time;
    if (GST_BUFFER_DURATION_IS_VALID(buffer)) {
      stamp.duration =
          static_cast<GstClockTime>(static_cast<double>(stamp.duration) / std::abs(segment.rate));
    }
  }
  stamp.offset = GST_BUFFER_OFFSET(buffer);
  stamp.offset_end = GST_BUFFER_OFFSET_END(buffer);
  stamp.flags = GST_BUFFER_FLAGS(buffer) & kCarriedFlags;

  const Owned<GByteArray, g_byte_array_unref> bytes(g_byte_array_new());
  gpointer state = nullptr;
  while (const GstMeta* meta = gst_buffer_iterate_meta(buffer, &state)) {
    if (!is_about_layout(meta)) gst_meta_serialize_simple(meta, bytes.get());
  }
  check_size("metas", bytes->len, kMostMetaBytes);
  stamp.metas.assign(bytes->data, bytes->data + bytes->len);
  return stamp;
}

void apply(const Stamp& stamp, GstBuffer* buffer) {
  if (stamp.direction > GST_VIDEO_ORIENTATION_UR_LL) throw_malformed("there is no such direction");
  GST_BUFFER_PTS(buffer) = stamp.pts;
  GST_BUFFER_DURATION(buffer) = stamp.duration;
  GST_BUFFER_OFFSET(buffer) = stamp.offset;
  GST_BUFFER_OFFSET_END(buffer) = stamp.offset_end;
  GST_BUFFER_FLAGS(buffer) = stamp.flags & kCarriedFlags;
  for (ByteSpan rest = stamp.metas; !rest.empty();) {
    guint32 size = 0;
    // One of a type that this process lacks is skipped.
    GstMeta* meta = gst_meta_deserialize(buffer, rest.data(), rest.size(), &size);
    if (size == 0 || size > rest.size() || (meta && is_about_layout(meta)))
      throw_malformed("a meta cannot be read");
    rest = rest.subspan(size);
  }
}

std::optional<GstSegment> Placement::place(const Stamp& stamp, bool is_new_sender,
                                           std::optional<GstClockTime> now, bool is_live) {
  is_new_sender_ |= is_new_sender;
  if (!GST_CLOCK_TIME_IS_VALID(stamp.pts) || !GST_CLOCK_TIME_IS_VALID(stamp.running_time))
    return std::nullopt;
  const bool goes_on = !std::exchange(is_new_sender_, false) && stamp.running_time >= sent_;
  GstClockTime time = goes_on ? placed_ + (stamp.running_time - sent_) : end_;
  if (now && (time + kLatency < *now || (is_live && (!goes_on || time > *now + kMostEarly))))
    time = std::max(*now, placed_ + 1);
  sent_ = stamp.running_time;
  placed_ = time;
  end_ = time + (GST_CLOCK_TIME_IS_VALID(stamp.duration) ? stamp.duration : 1);
  if (segment_ && gst_segment_to_running_time(&*segment_, GST_FORMAT_TIME, stamp.pts) == time)
    return std::nullopt;
  GstSegment& segment = segment_.emplace();
  gst_segment_init(&segment, GST_FORMAT_TIME);
  segment.start = segment.position = stamp.pts;
  segment.time = GST_CLOCK_TIME_IS_VALID(stamp.stream_time) ? stamp.stream_time : stamp.pts;
  segment.base = time;
  return segment;
}

}  // namespace gstgpu::share
