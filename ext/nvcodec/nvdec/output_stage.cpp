#include "output_stage.h"

#include "downstream_offer.h"
#include "gst/gpu/core/bus.h"
#include "output_caps.h"

namespace gstgpu::nvdec {
namespace {

// This many downloads are in flight while a frame is being pushed.
constexpr size_t kDownloadsAhead = 2;

template <typename Info, typename Equal>
bool same(const std::optional<Info>& first, const std::optional<Info>& second, Equal equal) {
  return first && second ? equal(&*first, &*second) : first.has_value() == second.has_value();
}

bool stops_the_stream(GstFlowReturn flow) {
  return flow == GST_FLOW_FLUSHING || flow < GST_FLOW_EOS;
}

}  // namespace

bool OutputStage::CapsSource::operator==(const CapsSource& other) const {
  return input_caps.get() == other.input_caps.get() && format == other.format &&
         presentation == other.presentation && interlaced == other.interlaced &&
         is_field == other.is_field &&
         same(sequence.mastering_display, other.sequence.mastering_display,
              gst_video_mastering_display_info_is_equal) &&
         same(sequence.content_light_level, other.sequence.content_light_level,
              gst_video_content_light_level_is_equal);
}

OutputStage::OutputStage(GstVideoDecoder* element, Codec codec, const Selection& selection,
                         LazyGpu& gpu, FrameStore& frames, DecodeScheduler& scheduler)
    : element_(element),
      log_(element),
      selection_(selection),
      gpu_(gpu),
      scheduler_(scheduler),
      messages_(GST_ELEMENT(element)),
      software_(codec, log_),
      transfer_(gpu, frames),
      thread_(&OutputStage::run, this) {}

void OutputStage::stop() {
  prepare_to_stop();
  scheduler_.close();
  if (thread_.joinable()) thread_.join();
}

void OutputStage::add_pending(PendingFrame input) {
  const std::scoped_lock lock(mutex_);
  const uint32_t id = input.frame->system_frame_number;
  pending_.insert_or_assign(id, std::move(input));
}

std::optional<OutputStage::PendingFrame> OutputStage::take_pending(uint32_t id) {
  const std::scoped_lock lock(mutex_);
  auto node = pending_.extract(id);
  return node ? std::optional(std::move(node.mapped())) : std::nullopt;
}

void OutputStage::set_time(uint32_t id, GstClockTime pts) {
  const std::scoped_lock lock(mutex_);
  pending_.at(id).frame->pts = pts;
}

void OutputStage::release_pending(uint32_t id) {
  std::unique_lock lock(mutex_);
  PendingFrame& input = pending_.at(id);
  // Releasing a frame sends its events ahead of all earlier frames, which a new segment would clip.
  input.is_unwanted = true;
  if (input.frame->events) return;
  FrameRef frame = std::move(pending_.extract(id).mapped().frame);
  lock.unlock();
  gst_video_decoder_release_frame(element_, frame.release());
}

void OutputStage::release_unwanted() {
  while (true) {
    std::unique_lock lock(mutex_);
    if (pending_.empty() || !pending_.begin()->second.is_unwanted) return;
    FrameRef frame = std::move(pending_.extract(pending_.begin()).mapped().frame);
    lock.unlock();
    gst_video_decoder_release_frame(element_, frame.release());
  }
}

BufferRef OutputStage::input_of(uint32_t id) {
  const std::scoped_lock lock(mutex_);
  const auto found = pending_.find(id);
  return found == pending_.end() ? BufferRef()
                                 : BufferRef::share(found->second.frame->input_buffer);
}

void OutputStage::reset() {
  std::unique_lock lock(mutex_);
  auto pending = std::exchange(pending_, {});
  lock.unlock();
  software_.reset();
  last_end_ = GST_CLOCK_TIME_NONE;
  last_was_second_picture_ = false;
  GPU_DEBUG(log_, "releasing %zu frames that were not output", pending.size());
  for (auto& [id, input] : pending)
    gst_video_decoder_release_frame(element_, input.frame.release());
  flow_ = GST_FLOW_OK;
}

void OutputStage::clear_eos() {
  GstFlowReturn ended = GST_FLOW_EOS;
  flow_.compare_exchange_strong(ended, GST_FLOW_OK);
}

void OutputStage::run() {
  messages_.adopt_this_thread();
  while (true) {
    if (staged_.empty()) {
      auto result = scheduler_.take();
      if (!result) return;
      staged_.push_back({std::move(*result)});
    }
    if (!stops_the_stream(flow_)) {
      const GstFlowReturn flow = guarded(element_, GST_FLOW_ERROR, [&] {
        read_ahead();
        return handle(staged_.front());
      });
      // Upstream usually posts this error, but it cannot if it has sent its last buffer.
      if (flow == GST_FLOW_NOT_NEGOTIATED) GST_ELEMENT_FLOW_ERROR(element_, flow);
      if (flow != flow_) GPU_DEBUG(log_, "the flow return is now %s", gst_flow_get_name(flow));
      flow_ = flow;
      if (stops_the_stream(flow)) scheduler_.interrupt();
    }
    staged_.pop_front();
    release_unwanted();
    scheduler_.finish_result();
  }
}

void OutputStage::read_ahead() {
  if (to_cuda_ || !caps_) return;
  while (staged_.size() <= kDownloadsAhead) {
    auto result = scheduler_.try_take();
    if (!result) break;
    staged_.push_back({std::move(*result)});
  }
  for (StagedResult& staged : staged_) {
    if (const auto* picture = std::get_if<Picture>(&staged.result.value)) {
      transfer_.start_download(*picture, staged.download);
    }
  }
}

GstFlowReturn OutputStage::handle(StagedResult& staged) {
  if (auto* picture = std::get_if<Picture>(&staged.result.value)) return push(staged, *picture);
  if (const auto* work = std::get_if<SoftwareWork>(&staged.result.value))
    return decode_in_software(*work);
  if (const auto* error = std::get_if<Error>(&staged.result.value)) {
    GPU_WARNING(log_, "frame %u: %s", staged.result.id, error->what());
    handle_error(*error);
  } else if (auto input = take_pending(staged.result.id)) {
    GPU_DEBUG(log_, "frame %u has no picture: it is a second field, hidden, skipped or lost",
              staged.result.id);
    if (input->expects_picture) lost_frames_.count(true);
    gst_video_decoder_release_frame(element_, input->frame.release());
  }
  return flow_;
}

GstFlowReturn OutputStage::decode_in_software(const SoftwareWork& work) {
  std::vector<DecodeResult> results = software_.process(work, input_of(work.packet.id).get());
  // A still picture, for which the GPU was never opened, is no news.
  if (const char* decoder = software_.decoder_name();
      decoder && gpu_.was_tried() && !std::exchange(has_announced_software_, true)) {
    GST_ELEMENT_INFO(element_, STREAM, DECODE, ("%s decodes this video in software.", decoder),
                     ("%s", work.reason->what()));
  }
  for (DecodeResult& result : results) {
    if (std::holds_alternative<Picture>(result.value)) ++software_frames_;
    StagedResult staged{std::move(result)};
    const GstFlowReturn flow = handle(staged);
    if (stops_the_stream(flow)) return flow;
    flow_ = flow;
  }
  return flow_;
}

// Throws the errors that end the stream, and posts one warning for all the others.
void OutputStage::handle_error(const Error& error) {
  if (error.cause() != Cause::Damaged) throw error;
  if (!std::exchange(has_warned_, true)) {
    GST_ELEMENT_WARNING(element_, STREAM, DECODE,
                        ("The stream is damaged. Frames are missing up to the next key frame."),
                        ("%s", error.what()));
  }
}

GstFlowReturn OutputStage::push(StagedResult& staged, Picture& picture) {
  auto input = take_pending(staged.result.id);
  // Downstream may say only once that it has had enough, and the input has yet to learn of it.
  if (flow_ == GST_FLOW_EOS) {
    if (input) gst_video_decoder_release_frame(element_, input->frame.release());
    return flow_;
  }
  // A second picture from one buffer, as with packed B-frames, has no pending frame. It uses the
  // caps and sequence of the picture before it.
  if (!input && !caps_source_) return flow_;
  const PendingFrame borrowed =
      input ? PendingFrame{} : PendingFrame{{}, caps_source_->input_caps, caps_source_->sequence};
  // Where the container times only some frames, as AVI does, the software decoder's guesses for all
  // of them fit together.
  if (input && picture.software_buffer) {
    lacks_times_ |= !GST_CLOCK_TIME_IS_VALID(input->frame->pts);
    if (const GstClockTime guess = picture.software_buffer->pts;
        lacks_times_ && GST_CLOCK_TIME_IS_VALID(guess))
      input->frame->pts = guess;
  }
  BufferRef buffer = output_buffer(staged, picture, input ? *input : borrowed);
  if (!buffer)
    return GST_PAD_IS_FLUSHING(element_->srcpad) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;
  if (as_fields_ && input) {
    picture.buffer_flags = (picture.buffer_flags & GST_BUFFER_FLAG_CORRUPTED) |
                           GST_VIDEO_BUFFER_FLAG_INTERLACED | input->field;
    gst_buffer_get_video_meta(buffer.get())->height *= 2;
  }
  GST_BUFFER_FLAG_SET(buffer.get(), picture.buffer_flags);
  GPU_LOG(log_, "frame %u goes out, flags 0x%x, delayed by %d frames", staged.result.id,
          picture.buffer_flags, picture.delay);
  if (!input) return push_without_frame(std::move(buffer));
  lost_frames_.count(false);
  update_latency(picture, *input);
  return finish_frame(std::move(*input), std::move(buffer));
}

GstFlowReturn OutputStage::finish_frame(PendingFrame input, BufferRef buffer) {
  GstVideoCodecFrame& frame = *input.frame.get();
  if (std::exchange(last_was_second_picture_, false) && !GST_CLOCK_TIME_IS_VALID(frame.pts))
    frame.pts = last_end_;
  const auto note_time = [&] {
    last_duration_ = GST_CLOCK_TIME_IS_VALID(frame.duration) ? frame.duration : frame_duration_;
    last_end_ = GST_CLOCK_TIME_IS_VALID(frame.pts) ? frame.pts + last_duration_ : frame.pts;
  };
  note_time();
  frame.output_buffer = buffer.release();
  // The base class may correct the time. Keeping the frame to read that makes its buffer read-only
  // for downstream, so only streams that need the time pay for it.
  has_packed_frames_ |= input.may_be_packed;
  const FrameRef kept = has_packed_frames_ ? input.frame : FrameRef();
  const GstFlowReturn flow = gst_video_decoder_finish_frame(element_, input.frame.release());
  if (kept) note_time();
  return flow;
}

// The base class has one frame for each buffer, so a second picture is timed and clipped here.
GstFlowReturn OutputStage::push_without_frame(BufferRef buffer) {
  has_packed_frames_ = last_was_second_picture_ = true;
  GST_VIDEO_DECODER_STREAM_LOCK(element_);
  const GstSegment segment = element_->output_segment;
  GST_VIDEO_DECODER_STREAM_UNLOCK(element_);
  if (GST_CLOCK_TIME_IS_VALID(last_end_) && segment.format == GST_FORMAT_TIME) {
    guint64 start = last_end_;
    guint64 stop = last_end_ += last_duration_;
    // In reverse playback the base class holds the frames around it, and it would overtake them.
    if (segment.rate < 0 ||
        !gst_segment_clip(&segment, GST_FORMAT_TIME, start, stop, &start, &stop))
      return flow_;
    GST_BUFFER_PTS(buffer.get()) = start;
    if (stop > start) GST_BUFFER_DURATION(buffer.get()) = stop - start;
  }
  return gst_pad_push(element_->srcpad, buffer.release());
}

BufferRef OutputStage::output_buffer(StagedResult& staged, Picture& picture,
                                     const PendingFrame& input) {
  if (!negotiate(picture, input)) return {};
  if (!to_cuda_) return transfer_.to_system_memory(picture, staged.download, format_);
  try {
    return transfer_.to_cuda_memory(picture);
  } catch (const Error& error) {
    if (error.cause() != Cause::OutOfMemory || upload_has_failed_) throw;
    GPU_WARNING(log_, "trying system memory: %s", error.what());
    upload_has_failed_ = true;
  }
  renegotiate_ = true;
  return output_buffer(staged, picture, input);
}

CapsRef OutputStage::choose_caps(const Picture& picture, bool is_field) {
  const DownstreamOffer offer(element_->srcpad);
  if (is_field) {
    const bool may_use_cuda = !picture.software_buffer && !upload_has_failed_;
    if (CapsRef fields = offer.as_single_fields(caps_, may_use_cuda)) return fields;
  }
  if (CapsRef needed = offer.for_filter(caps_, picture.software_format)) return needed;
  CapsRef in_system = offer.in_system_memory(caps_, picture.software_format);
  if (!offer.asks_for_cuda(caps_)) return in_system ? in_system : caps_;
  if (in_system && upload_has_failed_) return in_system;
  const auto failure = gpu_.open();
  if (failure && !in_system) throw Error(*failure);
  return failure ? in_system : cuda::in_cuda_memory(caps_);
}

bool OutputStage::negotiate(const Picture& picture, const PendingFrame& input) {
  CapsSource source{input.caps,           picture.format,
                    picture.presentation, picture.interlaced_sequence,
                    input.field != 0,     input.sequence};
  if (source != caps_source_) {
    if (source.is_field != as_fields_) renegotiate_ = true;
    caps_source_ = std::move(source);
    CapsRef caps = output_caps(input.caps.get(), picture, input.sequence);
    if (!caps_ || !gst_caps_is_equal(caps.get(), caps_.get())) renegotiate_ = true;
    caps_ = std::move(caps);
  }
  // decodebin links its pad in answer to our caps, and only then can we see what is behind it.
  bool negotiated = true;
  for (int round = 0; round < 3 && renegotiate_.exchange(false); ++round) {
    const CapsRef chosen = choose_caps(picture, input.field != 0);
    GstVideoInfo info;
    gst_video_info_from_caps(&info, chosen.get());
    to_cuda_ = cuda::names_cuda_memory(chosen.get(), 0);
    as_fields_ = info.interlace_mode == GST_VIDEO_INTERLACE_MODE_ALTERNATE;
    format_ = info.finfo->format;
    GST_VIDEO_DECODER_STREAM_LOCK(element_);
    GstVideoCodecState* state = gst_video_decoder_set_interlaced_output_state(
        element_, format_, info.interlace_mode, info.width, info.height, nullptr);
    state->info = info;
    state->caps = chosen.copy();
    // The state's info keeps the input's rate, by which the base class times frames.
    if (selection_.is_active()) {
      const Ratio rate = selection_.rate_of({info.fps_n, info.fps_d});
      state->caps = gst_caps_make_writable(state->caps);
      gst_caps_set_simple(state->caps, "framerate", GST_TYPE_FRACTION, rate.numerator,
                          rate.denominator, nullptr);
    }
    gst_video_codec_state_unref(state);
    GST_VIDEO_DECODER_STREAM_UNLOCK(element_);
    negotiated = gst_video_decoder_negotiate(element_);
    GPU_INFO(log_, "%s output caps in %s: %s", negotiated ? "negotiated" : "could not negotiate",
             to_cuda_ ? "CUDA memory" : "system memory", to_string(chosen.get()).c_str());
    frame_duration_ =
        info.fps_n > 0 ? gst_util_uint64_scale_int(GST_SECOND, info.fps_d, info.fps_n) : 0;
    delay_ = -1;
  }
  if (!negotiated) renegotiate_ = true;
  return negotiated;
}

void OutputStage::update_latency(const Picture& picture, const PendingFrame& input) {
  const int delay = std::max(picture.delay, input.sequence.reorder_depth.value_or(0));
  if (delay <= delay_) return;
  delay_ = delay;
  constexpr GstClockTime kDefaultDuration = GST_SECOND / 25;
  GstClockTime duration = frame_duration_ > 0 ? frame_duration_ : input.frame->duration;
  if (!GST_CLOCK_TIME_IS_VALID(duration)) duration = kDefaultDuration;
  GPU_INFO(log_, "the latency is %d frames, or %" GST_TIME_FORMAT, delay,
           GST_TIME_ARGS(delay * duration));
  gst_video_decoder_set_latency(element_, delay * duration, delay * duration);
}

}  // namespace gstgpu::nvdec
