#include "decode_pipeline.h"

#include "engine_load.h"
#include "fallback_session.h"
#include "gst/gpu/video/caps_info.h"
#include "session.h"

namespace gstgpu::nvdec {
namespace {

DecodeScheduler::Options scheduler_options(LazyGpu& gpu, Codec codec,
                                           const DecodePipeline::Settings& settings,
                                           FrameStore& frames, Log log) {
  // JPEG may be a still picture, and has one decoder on any GPU.
  if (codec != Codec::Jpeg) gpu.open();
  const cuda::ContextRef context = gpu.context();
  const Capability* capability =
      context ? find(*gpu.capabilities(), codec, cudaVideoChromaFormat_420, 8) : nullptr;
  const bool parallel = capability && has_idr_frames(codec) && settings.engines != 1;
  // An engine idles between the pictures of one decoder. On an H100, 10 decoders do 13-17% more
  // than 7.
  const unsigned max_workers = parallel ? capability->engines * 3 / 2 : 1;
  if (!parallel) {
    GPU_INFO(log, "decoding %s on one decoder, as %s", name_of(codec),
             settings.engines == 1   ? "engines=1"
             : has_idr_frames(codec) ? "no GPU decodes it"
                                     : "the codec has no segment boundaries");
  } else {
    GPU_INFO(log, "decoding %s on up to %u decoders (%s)", name_of(codec),
             settings.engines > 0 ? settings.engines : max_workers,
             settings.engines > 0 ? "set by the engines property" : "added as needed");
  }
  const int device = context ? cuda::device_of(context) : std::max(gpu.sharing().device(), 0);
  const auto open_hardware = [=, &gpu, &frames](ResultSink& sink) {
    return std::make_unique<Session>(codec, gpu.context(), frames, sink, log);
  };
  return {.open_session =
              [=](ResultSink& sink) {
                return std::make_unique<FallbackSession>(codec, open_hardware, sink, log);
              },
          .trim_pictures = [&frames] { frames.trim(); },
          .free_memory = [context] { return context ? cuda::free_memory(context) : 0; },
          .engine_load = [device] { return engine_load(device); },
          .share = EngineShare::of_device(device),
          .max_workers = max_workers,
          .fixed_workers = parallel ? settings.engines : 1,
          .max_memory = size_t{settings.max_memory_mib} << 20,
          .log = log};
}

std::string hdr_metadata_of(const GstCaps* caps) {
  std::string text;
  for (const char* field : kHdrFields)
    text += take_string(g_strdup(gst_structure_get_string(gst_caps_get_structure(caps, 0), field)));
  return text;
}

GstClockTime duration_of(const GstVideoCodecFrame& frame, const CodedFrame& coded) {
  if (GST_CLOCK_TIME_IS_VALID(frame.duration)) return frame.duration;
  Ratio rate = frame_rate_in(coded.caps.get());
  if (rate.numerator <= 0) rate = coded.sequence.presentation.frame_rate;
  // The base class assumes this rate too, when it clips.
  if (rate.numerator <= 0) rate = {25, 1};
  return gst_util_uint64_scale_int(GST_SECOND, rate.denominator, rate.numerator);
}

}  // namespace

DecodePipeline::DecodePipeline(GstVideoDecoder* element, LazyGpu& gpu, Codec codec,
                               const Settings& settings)
    : element_(element),
      log_(element),
      codec_(codec),
      reader_(BitstreamReader::create(codec)),
      policy_(codec, gpu),
      selection_(settings.selection),
      pruner_({.emit = std::bind_front(&DecodePipeline::submit, this),
               .cut =
                   [this] {
                     scheduler_.cut();
                     in_software_ = false;
                   }}),
      frames_(gpu, log_),
      scheduler_(scheduler_options(gpu, codec, settings, frames_, log_)),
      output_(element, codec, selection_, gpu, frames_, scheduler_) {
  if (selection_.needs_order()) probe_.emplace(element, selection_, has_idr_frames(codec));
}

void DecodePipeline::configure(GstCaps* caps) {
  {
    // Earlier frames must leave first, because the base class gives every frame that it pushes the
    // HDR metadata of the newest input caps.
    const StreamUnlock unlock(element_);
    if (caps_ && hdr_metadata_of(caps_.get()) != hdr_metadata_of(caps)) prune(picker_.flush());
    scheduler_.wait_until_idle();
  }
  reader_->configure(gst_caps_get_structure(caps, 0));
  caps_ = CapsRef::share(caps);
  live_.reset();
}

bool DecodePipeline::upstream_is_live() const {
  const QueryRef query(gst_query_new_latency());
  gboolean live = FALSE;
  if (gst_pad_peer_query(element_->sinkpad, query.get())) {
    gst_query_parse_latency(query.get(), &live, nullptr, nullptr);
  }
  return live;
}

bool DecodePipeline::picks_frames() const {
  return selection_.is_active() &&
         selects_before_decoding(has_idr_frames(codec_), element_->input_segment);
}

// Some demuxers, such as avidemux, leave the trick mode for key frames to the decoder.
bool DecodePipeline::is_dropped_as_no_key_frame(const GstVideoCodecFrame& frame) const {
  return ((selection_.key_frames && !picks_frames()) ||
          (element_->input_segment.flags & GST_SEGMENT_FLAG_TRICKMODE_KEY_UNITS) != 0) &&
         !GST_VIDEO_CODEC_FRAME_IS_SYNC_POINT(&frame) && !awaits_second_field_;
}

bool DecodePipeline::is_skipped_by_trick_mode(const CodedFrame& coded) const {
  const GstSegment& segment = element_->input_segment;
  if ((segment.flags & GST_SEGMENT_FLAG_TRICKMODE_FORWARD_PREDICTED) != 0)
    return coded.bidirectional;
  return (segment.flags & GST_SEGMENT_FLAG_TRICKMODE) != 0 && std::abs(segment.rate) > 1 &&
         coded.disposable;
}

InputFrame DecodePipeline::read(const GstVideoCodecFrame& frame) {
  CodedFrame coded = reader_->read(MappedBuffer(frame.input_buffer).bytes(),
                                   GST_VIDEO_CODEC_FRAME_IS_SYNC_POINT(&frame));
  coded.caps = caps_;
  awaits_second_field_ = coded.awaits_second_field;
  const GstSegment& segment = element_->input_segment;
  const GstClockTime duration = duration_of(frame, coded);
  const bool before_seek_target = segment.format == GST_FORMAT_TIME && frame.pts < segment.start;
  // In the other codecs, a buffer's time may not be that of its picture.
  const bool is_clipped =
      before_seek_target && frame.pts + duration <= segment.start && has_idr_frames(codec_);
  if (!coded.second_field) {
    was_wanted_ = !is_clipped && !is_skipped_by_trick_mode(coded) &&
                  !GST_BUFFER_FLAG_IS_SET(frame.input_buffer, GST_BUFFER_FLAG_DECODE_ONLY);
  }
  GPU_LOG(log_, "frame %u comes in: %s, %zu bytes, %zu pictures, PTS %" GST_TIME_FORMAT "%s",
          frame.system_frame_number, name_of(coded.role), coded.data.size(), coded.pictures.size(),
          GST_TIME_ARGS(frame.pts), before_seek_target ? ", before the seek target" : "");
  return {frame.system_frame_number,
          std::move(coded),
          was_wanted_,
          before_seek_target,
          GST_VIDEO_CODEC_FRAME_IS_SYNC_POINT(&frame) != 0,
          frame.pts,
          frame.dts,
          duration};
}

OutputStage::PendingFrame DecodePipeline::pending_frame(FrameRef frame,
                                                        const InputFrame& input) const {
  const CodedFrame& coded = input.frame;
  // A parser upstream may have attached the captions already. The base class copies the meta to the
  // output buffer.
  if (!coded.captions.empty() && !gst_buffer_get_video_caption_meta(frame->input_buffer)) {
    frame->input_buffer = gst_buffer_make_writable(frame->input_buffer);
    gst_buffer_add_video_caption_meta(frame->input_buffer, GST_VIDEO_CAPTION_TYPE_CEA708_RAW,
                                      coded.captions.data(), coded.captions.size());
  }
  // In the other codecs, the pictures of one buffer are fields or hidden frames.
  const bool may_be_packed = coded.pictures.size() > 1 && !has_idr_frames(codec_);
  const bool expects_picture =
      !coded.pictures.empty() && !coded.hidden && !input.before_seek_target;
  // The decoder weaves the fields of other codecs into frames. h265parse marks those of H.265.
  const bool is_field = codec_ == Codec::H265 &&
                        GST_BUFFER_FLAG_IS_SET(frame->input_buffer, GST_VIDEO_BUFFER_FLAG_ONEFIELD);
  const unsigned field =
      is_field ? GST_BUFFER_FLAGS(frame->input_buffer) & GST_VIDEO_BUFFER_FLAG_TOP_FIELD : 0;
  return {std::move(frame), caps_, coded.sequence, expects_picture, may_be_packed, field};
}

GstFlowReturn DecodePipeline::decode(FrameRef frame) {
  if (!live_) {
    live_ = upstream_is_live();
    GPU_INFO(log_, "upstream is %s",
             *live_ ? "live: one decoder, and no reading ahead" : "not live");
  }
  const bool live = *live_;
  if (has_passed_last_time_ || is_dropped_as_no_key_frame(*frame.get())) {
    left_out_a_frame_ = true;
    gst_video_decoder_release_frame(element_, frame.release());
    return flow() == GST_FLOW_OK && has_passed_last_time_ ? GST_FLOW_EOS : flow();
  }
  // Only this thread changes the input segment, so it can be read without the lock.
  const GstSegment& segment = element_->input_segment;
  const StreamUnlock unlock(element_);

  InputFrame input = read(*frame.get());
  output_.add_pending(pending_frame(std::move(frame), input));
  if (picks_frames()) {
    prune(picker_.push(std::move(input), segment, live));
  } else {
    prune(std::move(input));
  }
  if (live) scheduler_.wait_until_idle();
  if (!picker_.is_finished()) return flow();
  // The demuxer need not read on. Its end of stream may come much later, if it also has audio.
  has_passed_last_time_ = true;
  finish_selection();
  scheduler_.cut();
  return flow() == GST_FLOW_OK ? GST_FLOW_EOS : flow();
}

void DecodePipeline::prune(InputFrame input) {
  if (!input.frame.pictures.empty()) (input.wanted ? wanted_a_frame_ : left_out_a_frame_) = true;
  if (!input.wanted) output_.release_pending(input.id);
  pruner_.push(std::move(input), live_.value_or(false));
}

void DecodePipeline::prune(std::vector<InputFrame> decided) {
  for (InputFrame& input : decided) {
    if (input.wanted) output_.set_time(input.id, input.pts);
    prune(std::move(input));
  }
}

void DecodePipeline::submit(InputFrame input, Packet::Purpose purpose) {
  CodedFrame& coded = input.frame;
  coded.software_reason = policy_.reason_for(coded);
  // The end of a segment drains the software decoder, which idles its threads. It can take a
  // stream in one piece, so the points at which that could be split are hidden.
  const bool was_in_software = std::exchange(in_software_, coded.software_reason != nullptr);
  if (was_in_software && in_software_ && (coded.role == Role::Idr || coded.role == Role::Cra))
    coded.role = Role::RecoveryPoint;
  if (purpose != Packet::Purpose::Headers) ++decoded_frames_;
  scheduler_.submit({.id = input.id,
                     .frame = std::make_shared<const CodedFrame>(std::move(coded)),
                     .live = live_.value_or(false),
                     .before_seek_target = input.before_seek_target,
                     .stream = stream_number_,
                     .purpose = purpose,
                     .completes_output = input.completes_output});
}

void DecodePipeline::finish_selection() {
  prune(picker_.flush());
  pruner_.finish();
}

void DecodePipeline::start_stream() {
  finish_selection();
  picker_ = FramePicker(selection_);
  has_passed_last_time_ = false;
  ++stream_number_;
}

void DecodePipeline::start_segment() {
  if (std::exchange(has_passed_last_time_, false)) picker_ = FramePicker(selection_, true);
}

// Between the start of a flush and its end the scheduler drops input, which upstream has to know.
GstFlowReturn DecodePipeline::flow() const {
  const GstFlowReturn flow = output_.flow();
  return flow >= GST_FLOW_EOS && scheduler_.interrupted() ? GST_FLOW_FLUSHING : flow;
}

GstFlowReturn DecodePipeline::drain() {
  GPU_DEBUG(log_, "draining");
  const StreamUnlock unlock(element_);
  finish_selection();
  scheduler_.drain();
  output_.release_unwanted();
  return flow();
}

void DecodePipeline::discard_all() {
  scheduler_.interrupt();
  scheduler_.resume();
}

void DecodePipeline::flush() {
  GPU_DEBUG(log_, "flushing");
  {
    const StreamUnlock unlock(element_);
    discard_all();
  }
  picker_ = FramePicker(selection_, true);
  has_passed_last_time_ = wanted_a_frame_ = left_out_a_frame_ = false;
  pruner_.reset();
  reader_->forget_references();
  awaits_second_field_ = false;
  output_.reset();
}

}  // namespace gstgpu::nvdec
