#include "gst/gpu/mux/muxer.h"

#include "gst/gpu/core/elements.h"
#include "gst/gpu/mux/callback_sink.h"
#include "gst/gpu/mux/mp4_index.h"

namespace gstgpu::mux {
namespace {

using Family = Container::Family;

// A muxer goes back to finish its headers by sending a segment of bytes.
ElementRef make_storage_sink(Storage& storage) {
  const auto position = std::make_shared<uint64_t>(0);
  return make_callback_sink(
      [&storage, position](GstBuffer* buffer) {
        const MappedBuffer mapped(buffer);
        storage.write(*position, mapped.bytes());
        *position += mapped.bytes().size();
      },
      [position](GstEvent* event) {
        if (GST_EVENT_TYPE(event) != GST_EVENT_SEGMENT) return;
        const GstSegment* segment = nullptr;
        gst_event_parse_segment(event, &segment);
        if (segment->format == GST_FORMAT_BYTES) *position = segment->start;
      });
}

// Returns ticks per second in which a frame lasts a whole number. The muxer counts some durations
// in 32 bits, so a rate with a huge numerator is rounded to MPEG's clock.
guint timescale_for(Ratio rate) {
  constexpr int kMin = 10000;
  constexpr int kMax = 240000;
  if (rate.numerator > kMax) return 90000;
  return (kMin + rate.numerator - 1) / rate.numerator * rate.numerator;
}

gint64 duration_of(Priming priming) {
  return priming.samples * GST_SECOND / priming.sample_rate;
}

}  // namespace

Muxer::Muxer(GstElement* bin, const Container& container, Storage& storage)
    : container_(container), storage_(storage), muxer_(make_element(container.muxer)) {
  const ElementRef sink = make_storage_sink(storage);
  gst_bin_add_many(GST_BIN(bin), muxer_.get(), sink.get(), nullptr);
  gst_element_link(muxer_.get(), sink.get());
  gst_element_sync_state_with_parent(sink.get());
  gst_element_sync_state_with_parent(muxer_.get());
}

PadRef Muxer::add_track(const char* pad_template) {
  PadRef pad(gst_element_request_pad_simple(
      muxer_.get(), container_.family == Family::TransportStream ? "sink_%d" : pad_template));
  if (!pad)
    throw Error(Cause::Unsupported, std::string(container_.title) + " takes no more tracks.");
  pads_.push_back(pad);
  if (container_.family == Family::Mp4) return pad;

  // Without edit lists the priming is played, so the other tracks start when it is over.
  gint64 longest = 0;
  for (const auto& [track, priming] : primings_) longest = std::max(longest, duration_of(priming));
  for (size_t index = 0; index < pads_.size(); ++index) {
    const auto own = primings_.find(index + 1);
    gst_pad_set_offset(pads_[index].get(),
                       longest - (own == primings_.end() ? 0 : duration_of(own->second)));
  }
  return pad;
}

PadRef Muxer::add_video(Ratio frame_rate) {
  PadRef pad = add_track("video_%u");
  if (container_.family == Family::Mp4 && frame_rate.numerator > 0)
    g_object_set(pad.get(), "trak-timescale", timescale_for(frame_rate), nullptr);
  return pad;
}

PadRef Muxer::add_audio(Priming priming) {
  if (priming.samples > 0) primings_[pads_.size() + 1] = priming;
  return add_track("audio_%u");
}

void Muxer::finish() {
  if (container_.family == Family::Mp4) finish_mp4_index(storage_, primings_);
}

}  // namespace gstgpu::mux
