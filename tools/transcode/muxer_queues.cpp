#include "muxer_queues.h"

#include <algorithm>

namespace gstgpu::transcode {
namespace {

constexpr guint kVideoBytes = 32 << 20;

guint property_of(GstElement* queue, const char* name) {
  guint value = 0;
  g_object_get(queue, name, &value, nullptr);
  return value;
}

}  // namespace

void MuxerQueues::add(Pipeline& pipeline, GstElement* branch_end, const PadRef& muxer_pad) {
  const guint bytes = queues_.empty() ? kVideoBytes : 0;
  Queue& queue = queues_.emplace_back();
  queue.element = pipeline.add("queue");
  g_object_set(queue.element, "max-size-buffers", 0U, "max-size-bytes", bytes, "max-size-time",
               guint64{0}, nullptr);
  link({branch_end, queue.element});
  const PadRef source = pad_of(queue.element, "src");
  gst_pad_link_full(source.get(), muxer_pad.get(), GST_PAD_LINK_CHECK_NOTHING);

  add_probe(pad_of(queue.element, "sink").get(), GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM,
            [this, &queue](GstPadProbeInfo* info) {
              ++entered_;
              if (GST_IS_EVENT(info->data) && GST_EVENT_TYPE(info->data) == GST_EVENT_EOS)
                queue.has_ended = true;
              return GST_PAD_PROBE_OK;
            });
  add_probe(source.get(), GST_PAD_PROBE_TYPE_BUFFER, [this](GstPadProbeInfo*) {
    ++left_;
    return GST_PAD_PROBE_OK;
  });
}

void MuxerQueues::make_room() {
  if (const uint64_t left = left_; std::exchange(left_before_, left) != left) return;
  const bool awaits_a_track = std::ranges::any_of(queues_, [](const Queue& queue) {
    return !queue.has_ended && property_of(queue.element, "current-level-buffers") == 0;
  });
  GstElement* video = queues_.front().element;
  const guint limit = property_of(video, "max-size-bytes");
  if (!awaits_a_track || limit == 0 || property_of(video, "current-level-bytes") < limit) return;
  // Beyond 32 bits there can be no limit.
  g_object_set(video, "max-size-bytes", limit > G_MAXUINT - kVideoBytes ? 0 : limit + kVideoBytes,
               nullptr);
}

}  // namespace gstgpu::transcode
