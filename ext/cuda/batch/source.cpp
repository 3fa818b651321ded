#include "source.h"

#include "gst/gpu/convert/linear_light.h"
#include "gst/gpu/converter/output_size.h"
#include "gst/gpu/converter/properties.h"
#include "gst/gpu/video/caps_info.h"

namespace gstgpu::cuda {
namespace {

struct GstGpuCudaBatchPad {
  GstAggregatorPad parent;
  Source* source;
};
using GstGpuCudaBatchPadClass = GstAggregatorPadClass;

const PropertyTable<convert::Options>& pad_properties() {
  static const auto table = [] {
    PropertyTable<convert::Options> made;
    converter::add_crop_properties(made);
    return made;
  }();
  return table;
}

// A camera that has not connected yet cannot answer. The aggregator would then take the whole
// pipeline for one that is not live, and wait for that camera.
GstPadProbeReturn answer_for_silent_source(GstPad* pad, GstPadProbeInfo* info, gpointer /*data*/) {
  GstQuery* query = GST_PAD_PROBE_INFO_QUERY(info);
  if (GST_QUERY_TYPE(query) != GST_QUERY_LATENCY) return GST_PAD_PROBE_OK;
  const PadRef peer(gst_pad_get_peer(pad));
  if (!peer || !gst_pad_query(peer.get(), query))
    gst_query_set_latency(query, FALSE, 0, GST_CLOCK_TIME_NONE);
  return GST_PAD_PROBE_HANDLED;
}

}  // namespace

G_DEFINE_TYPE(GstGpuCudaBatchPad, gst_gpu_cuda_batch_pad, GST_TYPE_AGGREGATOR_PAD)

static void gst_gpu_cuda_batch_pad_init(GstGpuCudaBatchPad* self) {
  self->source = new Source(&self->parent);
  gst_pad_add_probe(GST_PAD(self), GST_PAD_PROBE_TYPE_QUERY_UPSTREAM, answer_for_silent_source,
                    nullptr, nullptr);
}

static void gst_gpu_cuda_batch_pad_class_init(GstGpuCudaBatchPadClass* klass) {
  GObjectClass* object = G_OBJECT_CLASS(klass);
  object->set_property = [](GObject* pad, guint id, const GValue* value, GParamSpec* /*spec*/) {
    GST_OBJECT_LOCK(pad);
    pad_properties().set(Source::of(pad).crop(), id, value);
    GST_OBJECT_UNLOCK(pad);
  };
  object->get_property = [](GObject* pad, guint id, GValue* value, GParamSpec* /*spec*/) {
    GST_OBJECT_LOCK(pad);
    pad_properties().get(Source::of(pad).crop(), id, value);
    GST_OBJECT_UNLOCK(pad);
  };
  object->finalize = [](GObject* pad) {
    delete &Source::of(pad);
    G_OBJECT_CLASS(gst_gpu_cuda_batch_pad_parent_class)->finalize(pad);
  };
  pad_properties().install(object);
}

Source& Source::of(gpointer pad) {
  return *static_cast<GstGpuCudaBatchPad*>(pad)->source;
}

unsigned Source::number() const {
  return g_ascii_strtoull(GST_PAD_NAME(pad_) + std::string_view("sink_").size(), nullptr, 10);
}

void Source::watch(GstEvent* event) {
  tags_.watch(event);
  if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT) {
    position_ = 0;
    last_start_ = GST_CLOCK_TIME_NONE;
  }
  if (GST_EVENT_TYPE(event) != GST_EVENT_CAPS) return;
  GstCaps* caps = nullptr;
  gst_event_parse_caps(event, &caps);
  caps_ = CapsRef::share(caps);
  converter_.reset();
  const Ratio rate = frame_rate_in(caps);
  has_frame_rate_ = rate.numerator > 0;
  if (has_frame_rate_)
    frame_time_ = gst_util_uint64_scale_int_ceil(GST_SECOND, rate.denominator, rate.numerator);
}

void Source::reset() {
  converter_.reset();
  caps_ = {};
  tags_ = {};
  frames_ = 0;
  frame_time_ = kUsualFrameTime;
  is_failing = false;
}

convert::Options Source::own_options(convert::Options options) const {
  GST_OBJECT_LOCK(pad_);
  options.crop_left = crop_.crop_left;
  options.crop_right = crop_.crop_right;
  options.crop_top = crop_.crop_top;
  options.crop_bottom = crop_.crop_bottom;
  GST_OBJECT_UNLOCK(pad_);
  if (options.direction == GST_VIDEO_ORIENTATION_AUTO) options.direction = tags_.direction();
  if (options.peak_luminance == 0) options.peak_luminance = tagged_peak_;
  return options;
}

std::optional<Size> Source::natural_size(const convert::Options& options) const try {
  if (!caps_) return std::nullopt;
  const auto natural =
      converter::natural_shape(convert::info_of(caps_.get()), own_options(options));
  return converter::completed_size(natural, {}, 1);
} catch (const Error&) {
  // The first frame meets the same error, and reports it.
  return std::nullopt;
}

std::optional<Source::Span> Source::peek() {
  while (const BufferRef frame{gst_aggregator_pad_peek_buffer(pad_)}) {
    GST_OBJECT_LOCK(pad_);
    const GstSegment segment = pad_->segment;
    GST_OBJECT_UNLOCK(pad_);
    const bool is_gap = gst_buffer_get_size(frame.get()) == 0 &&
                        GST_BUFFER_FLAG_IS_SET(frame.get(), GST_BUFFER_FLAG_GAP);
    const GstClockTime length =
        GST_BUFFER_DURATION_IS_VALID(frame.get()) ? frame->duration : frame_time_;
    Span span{position_, position_ + length};
    bool is_shown = true;
    if (segment.format == GST_FORMAT_TIME && GST_BUFFER_PTS_IS_VALID(frame.get())) {
      is_shown = gst_segment_clip(&segment, GST_FORMAT_TIME, frame->pts, frame->pts + length,
                                  &span.start, &span.end);
      if (is_shown) {
        std::tie(span.start, span.end) =
            std::minmax({gst_segment_to_running_time(&segment, GST_FORMAT_TIME, span.start),
                         gst_segment_to_running_time(&segment, GST_FORMAT_TIME, span.end)});
        is_shown = GST_CLOCK_TIME_IS_VALID(span.end);
      }
    }
    if (is_shown && !is_gap) return span;
    if (is_shown) position_ = span.end;
    gst_aggregator_pad_drop_buffer(pad_);
  }
  return std::nullopt;
}

BufferRef Source::pop(Span span) {
  // Cameras often declare no rate. A running mean follows theirs, and a pause counts for little.
  if (!has_frame_rate_ && last_start_ < span.start) {
    const GstClockTime interval = std::min(span.start - last_start_, 4 * frame_time_);
    frame_time_ = std::max<GstClockTime>((7 * frame_time_ + interval) / 8, GST_MSECOND);
  }
  last_start_ = span.start;
  position_ = span.end;
  ++frames_;
  return BufferRef(gst_aggregator_pad_pop_buffer(pad_));
}

void Source::add_to(OpenBatch& batch, GstBuffer* frame, Span span, const BatchTarget& target) {
  if (!caps_) throw Error(Cause::Settings, "A frame has come before its caps.");
  if (!converter_ || to_.finfo != target.frame.finfo || to_.width != target.frame.width ||
      to_.height != target.frame.height) {
    converter_.reset();
    from_ = convert::info_of(caps_.get());
    to_ = target.frame;
    tagged_peak_ = convert::peak_luminance_in(caps_.get());
    options_ = own_options(target.options);
    converter_.emplace(from_, to_, options_, target.log, target.kernels);
  }
  if (const convert::Options options = own_options(target.options); options != options_) {
    converter_->set_options(options);
    options_ = options;
  }
  converter_->convert(frame, batch.next_slot(), target.stream);
  const Rect visible = visible_area(from_, frame);
  GstGpuBatchSlot slot = slot_with({from_, visible, to_, options_}, visible);
  slot.source = number();
  slot.frame = frames_ - 1;
  slot.pts = frame->pts;
  slot.running_time = span.start;
  batch.add(slot, span.end);
}

}  // namespace gstgpu::cuda
