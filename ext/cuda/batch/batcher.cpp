#include "batcher.h"

#include <cmath>

#include "gst/gpu/convert/colour_plan.h"
#include "gst/gpu/converter/output_size.h"
#include "gst/gpu/core/bus.h"
#include "gst/gpu/cuda/device_bytes.h"

namespace gstgpu::cuda {
namespace {

std::vector<PadRef> sink_pads_of(GstAggregator* element) {
  std::vector<PadRef> pads;
  GST_OBJECT_LOCK(element);
  for (const GList* item = GST_ELEMENT(element)->sinkpads; item; item = item->next)
    pads.push_back(PadRef::share(static_cast<GstPad*>(item->data)));
  GST_OBJECT_UNLOCK(element);
  return pads;
}

bool is_opening_a_file(GstElement* element) {
  const auto* factory = gst_element_get_factory(element);
  if (!factory || !GST_IS_BIN(element) || !g_strrstr(GST_OBJECT_NAME(factory), "decodebin"))
    return false;
  GST_OBJECT_LOCK(element);
  const bool is_opening =
      GST_STATE(element) != GST_STATE_NULL && !GST_ELEMENT_IS_LOCKED_STATE(element) &&
      GST_STATE_RETURN(element) != GST_STATE_CHANGE_FAILURE &&
      (element->numsrcpads == 0 || GST_STATE_RETURN(element) == GST_STATE_CHANGE_ASYNC);
  GST_OBJECT_UNLOCK(element);
  return is_opening;
}

// gst-launch links a decodebin only once that has opened its file. Until then we know nothing of
// its stream, and would leave out its first frames or end without it. The limit is for a decodebin
// that is itself waiting for us.
void wait_for_decodebins(GstAggregator* element) {
  constexpr int kSteps = 1000;
  constexpr gulong kStepMicroseconds = 10'000;
  const ObjectRef<GstObject> parent(gst_element_get_parent(element));
  const auto differs = [](gconstpointer item, gconstpointer /*data*/) {
    return is_opening_a_file(GST_ELEMENT(g_value_get_object(static_cast<const GValue*>(item)))) ? 0
                                                                                                : 1;
  };
  for (int step = 0; parent && step < kSteps && !GST_PAD_IS_FLUSHING(element->srcpad); ++step) {
    const Owned<GstIterator, gst_iterator_free> all(gst_bin_iterate_recurse(GST_BIN(parent.get())));
    Value found(GST_TYPE_ELEMENT);
    const bool waits = gst_iterator_find_custom(all.get(), differs, found.get(), nullptr);
    // The bins add elements as they work, which cuts the search short.
    if (!waits && gst_iterator_next(all.get(), found.get()) != GST_ITERATOR_RESYNC) return;
    g_usleep(kStepMicroseconds);
  }
}

bool is_fault_of_source(const Error& error) {
  return error.cause() == Cause::Damaged || error.cause() == Cause::Unsupported ||
         error.cause() == Cause::Settings;
}

}  // namespace

Batcher::Batcher(GstAggregator* element, const ContextRef& context)
    : element_(element),
      log_(element),
      target_{{}, {}, Stream::create_shared(context), std::make_shared<Kernels>(context), log_} {}

void Batcher::flush() {
  batch_.reset();
  last_start_ = 0;
  has_caps_ = false;
}

GstClockTime Batcher::next_time() const {
  // The base class adds the base time and the latency. The difference may wrap around, since at the
  // start a deadline is earlier than their sum.
  const GstClockTime base = gst_element_get_base_time(GST_ELEMENT(element_));
  // It wakes us when all pads have a frame. Live, one is enough.
  for (const PadRef& pad : sink_pads_of(element_)) {
    if (gst_aggregator_pad_has_buffer(GST_AGGREGATOR_PAD(pad.get()))) return -base;
  }
  return batch_ ? std::max(base + deadline_, latency_) - latency_ - base : GST_CLOCK_TIME_NONE;
}

void Batcher::survey(std::span<const PadRef> pads) {
  latency_ = gst_aggregator_get_latency(element_);
  is_live_ = GST_CLOCK_TIME_IS_VALID(latency_);
  pad_count_ = pads.size();
  playing_.clear();
  frames_per_second_ = 0;
  for (const PadRef& pad : pads) {
    Source& source = Source::of(pad.get());
    if (gst_aggregator_pad_is_eos(source.pad())) continue;
    playing_.push_back(&source);
    frames_per_second_ += source.frames_per_second();
  }
}

// Frames are taken in the order of time. With files, that means waiting for a source whose next
// frame may be the earliest.
std::optional<Batcher::Waiting> Batcher::earliest_frame() {
  std::optional<Waiting> earliest;
  GstClockTime awaited = GST_CLOCK_TIME_NONE;
  for (Source* source : playing_) {
    const auto span = source->peek();
    if (!span) awaited = std::min(awaited, source->position());
    if (span && (!earliest || std::pair(span->start, source->number()) <
                                  std::pair(earliest->span.start, earliest->source->number())))
      earliest = {source, *span};
  }
  const bool must_wait = !is_live_ && earliest && awaited <= earliest->span.start;
  return must_wait ? std::nullopt : earliest;
}

// A live source gets a part of the slots that follows its frame rate. Its next frame starts the
// next batch, so that a lost frame does not shift all later batches.
bool Batcher::has_its_share(const Source& source) const {
  constexpr double kRateTolerance = 0.25;
  const double share = info_.count * source.frames_per_second() / frames_per_second_;
  return batch_->frames_of(source.number()) >= std::max(1.0, std::ceil(share - kRateTolerance));
}

bool Batcher::negotiate(const BatchSettings& settings) {
  const unsigned count = settings.batch_size > 0 ? settings.batch_size : pad_count_;
  const std::array wanted = {settings.width, settings.height, count};
  if (std::exchange(negotiated_for_, wanted) == wanted && has_caps_) return true;
  has_caps_ = false;
  const CapsRef possible(gst_pad_get_pad_template_caps(element_->srcpad));
  const CapsRef offered(gst_pad_peer_query_caps(element_->srcpad, possible.get()));
  CapsRef caps(gst_caps_intersect_full(possible.get(), offered.get(), GST_CAPS_INTERSECT_FIRST));
  if (gst_caps_is_empty(caps.get())) return false;
  caps = CapsRef(gst_caps_fixate(caps.release()));
  GstStructure* fields = gst_caps_get_structure(caps.get(), 0);
  bool is_final = true;
  if (!gst_structure_has_field(fields, "dimensions")) {
    std::vector<Source*> by_number = playing_;
    std::ranges::sort(by_number, {}, &Source::number);
    for (const Source* source : by_number) {
      if (!first_size_) first_size_ = source->natural_size(settings);
    }
    is_final = first_size_ || (settings.width > 0 && settings.height > 0);
    const Size size = converter::completed_size(
        {first_size_.value_or(Size{1, 1}), {1, 1}},
        {static_cast<int>(settings.width), static_cast<int>(settings.height)}, 1);
    gst_structure_set(
        fields, "dimensions", G_TYPE_STRING,
        convert::tensor_dimensions(convert::tensor_format("float32", false), size, count).c_str(),
        nullptr);
  }
  info_ = convert::batch_info_of(caps.get());
  target_.frame = info_.frame;
  const size_t bytes = info_.frame.size * info_.count;
  if (bytes > G_MAXINT) {
    throw Error(Cause::Settings, "A batch of " + std::to_string(info_.count) + " pictures of " +
                                     to_string(Size{info_.frame.width, info_.frame.height}) +
                                     " is over 2 GiB. Set a smaller width, height or batch-size.");
  }
  GPU_INFO(log_, "output caps: %s", to_string(caps.get()).c_str());
  if (std::exchange(pool_bytes_, bytes) != bytes)
    pool_ = std::make_unique<MemoryPool>(
        [stream = target_.stream, bytes] { return allocate_device_bytes(*stream, bytes); });
  gst_aggregator_set_src_caps(element_, caps.get());
  has_caps_ = is_final;
  return true;
}

GstFlowReturn Batcher::open(const BatchSettings& settings) {
  if (!negotiate(settings))
    return GST_PAD_IS_FLUSHING(element_->srcpad) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;
  if (target_.options != settings) {
    // A wrong normalisation is the element's error, and not that of each source.
    static_cast<void>(convert::ColourPlan(info_.frame, info_.frame, settings));
    target_.options = settings;
  }
  BufferRef buffer(gst_buffer_new());
  gst_buffer_append_memory(buffer.get(), acquire_to_write(*pool_, *target_.stream).release());
  batch_ = std::make_unique<OpenBatch>(std::move(buffer), info_, target_.stream);
  if (!is_live_) return GST_FLOW_OK;

  GstClockTime given = 0;
  g_object_get(element_, "latency", &given, nullptr);
  const auto to_fill =
      static_cast<GstClockTime>(1.0 * GST_SECOND * info_.count / frames_per_second_);
  // Each new latency makes the whole pipeline query it again, so small changes are left out.
  const GstClockTime wait = given > 0 ? 0 : to_fill;
  if (std::max(wait, reported_wait_) - std::min(wait, reported_wait_) > wait / 4) {
    reported_wait_ = wait;
    gst_aggregator_set_latency(element_, wait, wait);
    latency_ = gst_aggregator_get_latency(element_);
  }
  const GstClockTime now = gst_element_get_current_running_time(GST_ELEMENT(element_));
  deadline_ = (GST_CLOCK_TIME_IS_VALID(now) ? now : 0) + given + reported_wait_;
  return GST_FLOW_OK;
}

void Batcher::take(const Waiting& waiting) {
  Source& source = *waiting.source;
  BufferRef frame = source.pop(waiting.span);
  // A flush or a released pad has taken it.
  if (!frame) return;
  try {
    source.add_to(*batch_, frame.get(), waiting.span, target_);
    source.is_failing = false;
  } catch (const Error& error) {
    const std::string text = std::string(GST_PAD_NAME(source.pad())) + ": " + error.what();
    if (!is_live_ || !is_fault_of_source(error)) throw Error(error.cause(), text);
    if (!std::exchange(source.is_failing, true))
      post_warning(GST_ELEMENT(element_), text + " Its frames are left out until that changes.");
  }
  inputs_in_use_.hold(std::move(frame), target_.stream->signal());
  if (batch_->is_empty()) batch_.reset();
}

GstFlowReturn Batcher::push() {
  const std::unique_ptr<OpenBatch> batch = std::move(batch_);
  if (!batch || batch->is_empty()) return GST_FLOW_OK;
  BufferRef buffer = batch->close();
  // A late camera must not make the batches go back in time.
  const GstClockTime end = buffer->pts + buffer->duration;
  if (is_live_)
    last_start_ =
        std::min(last_start_, gst_element_get_current_running_time(GST_ELEMENT(element_)));
  last_start_ = std::max(last_start_, buffer->pts);
  GST_OBJECT_LOCK(element_);
  GstSegment& segment = GST_AGGREGATOR_PAD(element_->srcpad)->segment;
  std::tie(buffer->pts, segment.position) =
      std::minmax({gst_segment_position_from_running_time(&segment, GST_FORMAT_TIME, last_start_),
                   gst_segment_position_from_running_time(&segment, GST_FORMAT_TIME,
                                                          std::max(end, last_start_))});
  buffer->duration = GST_CLOCK_TIME_IS_VALID(segment.position) ? segment.position - buffer->pts
                                                               : GST_CLOCK_TIME_NONE;
  GST_OBJECT_UNLOCK(element_);
  GPU_LOG(log_, "a batch of %u goes out at %" GST_TIME_FORMAT,
          gst_buffer_get_gpu_batch_meta(buffer.get())->n_slots, GST_TIME_ARGS(buffer->pts));
  return gst_aggregator_finish_buffer(element_, buffer.release());
}

GstFlowReturn Batcher::aggregate(const BatchSettings& settings) {
  const std::vector<PadRef> pads = sink_pads_of(element_);
  survey(pads);
  if (!std::exchange(has_started_, true) && !is_live_) {
    wait_for_decodebins(element_);
    return GST_FLOW_OK;
  }
  GstFlowReturn flow = GST_FLOW_OK;
  // The limit lets the base class handle events between rounds.
  for (size_t round = 0; round < pads.size() && flow == GST_FLOW_OK; ++round) {
    const auto waiting = earliest_frame();
    if (!waiting) break;
    if (batch_ && is_live_ && has_its_share(*waiting->source)) flow = push();
    if (!batch_ && flow == GST_FLOW_OK) flow = open(settings);
    if (flow != GST_FLOW_OK) break;
    take(*waiting);
    if (batch_ && batch_->is_full()) flow = push();
  }
  if (flow != GST_FLOW_OK) return flow;
  if (playing_.empty() && !pads.empty()) {
    flow = push();
    flush();
    return flow == GST_FLOW_OK ? GST_FLOW_EOS : flow;
  }
  const bool is_due = batch_ && is_live_ &&
                      gst_element_get_current_running_time(GST_ELEMENT(element_)) >= deadline_;
  return is_due ? push() : GST_FLOW_OK;
}

}  // namespace gstgpu::cuda
