#include "session.h"

#include <algorithm>
#include <map>

#include "decoder_caps.h"
#include "picture_description.h"
#include "warm_decoders.h"

namespace gstgpu::nvdec {
namespace {

// Mapping waits for a picture, and the engine would idle if no later one were queued behind it.
constexpr size_t kMaxReadyFrames = 2;

// In these codecs a picture belongs to the packet that shows it, which may not be the one that
// coded it. In the others it belongs to the packet that coded it.
bool shows_in_decoding_order(Codec codec) {
  return codec == Codec::Vp8 || codec == Codec::Vp9 || codec == Codec::Av1 || codec == Codec::Jpeg;
}

void log_sequence(Log log, const CUVIDEOFORMAT& format, const SequenceInfo& sequence) {
  GPU_DEBUG(log,
            "the driver reports a sequence: coded %ux%u, display %dx%d, %s at %d bits, %s, %u/%u "
            "frames/s, at least %d surfaces",
            format.coded_width, format.coded_height, format.display_area.right,
            format.display_area.bottom, chroma_name(format.chroma_format).c_str(),
            format.bit_depth_luma_minus8 + 8,
            format.progressive_sequence ? "progressive" : "interlaced", format.frame_rate.numerator,
            format.frame_rate.denominator, format.min_num_decode_surfaces);
  if (const auto& crop = sequence.crop) {
    GPU_DEBUG(log, "its headers crop it to %dx%d at %d,%d", crop->width, crop->height, crop->x,
              crop->y);
  }
  if (sequence.reorder_depth) GPU_DEBUG(log, "its reorder depth is %d", *sequence.reorder_depth);
  if (sequence.dpb_size) GPU_DEBUG(log, "its DPB holds %d frames", *sequence.dpb_size);
}

// JPEG does too, but has no references.
bool reports_errors(Codec codec) {
  return codec == Codec::H264 || codec == Codec::H265;
}

}  // namespace

template <typename Allocate>
auto Session::retry_when_out_of_memory(Allocate allocate) {
  try {
    return allocate();
  } catch (const Error& error) {
    if (error.cause() != Cause::OutOfMemory) throw;
    GPU_WARNING(log_, "an allocation failed: %s", error.what());
  }
  sink_.wait_for_memory();
  frames_.trim();
  cuda::drop_spares(cuda::device_of(context_));
  return allocate();
}

Session::Session(Codec codec, const cuda::ContextRef& context, FrameStore& frames, ResultSink& sink,
                 Log log)
    : codec_(codec),
      context_(context),
      capabilities_(capabilities_of(context)),
      frames_(frames),
      sink_(sink),
      log_(log),
      stream_(retry_when_out_of_memory([&] {
        // The JPEG decoder works on the default stream, which a private stream would not wait for.
        return codec == Codec::Jpeg ? cuda::Stream::create_shared(context)
                                    : cuda::Stream::create_private(context);
      })) {}

Session::~Session() {
  const cuda::ContextScope scope(stream_->context());
  // A session that ends within a segment has failed, and its decoder may be the cause.
  if (!is_within_segment_) release_decoder(std::move(decoder_));
  parser_.reset();
  decoder_.reset();
}

void Session::decode(const Packet& packet) {
  const cuda::ContextScope scope(stream_->context());
  is_within_segment_ = true;
  // Damage can leave the parser out of step for good. At an IDR, a new parser loses nothing.
  const Role role = packet.frame->role;
  if (parser_skipped_picture_ &&
      (role == Role::Idr || (role == Role::RecoveryPoint && codec_ == Codec::Vp8))) {
    GPU_INFO(log_, "restarting the parser at frame %u, as it skipped a picture", packet.id);
    flush_parser();
  } else if (packet.frame->restarts) {
    GPU_DEBUG(log_, "restarting the parser at frame %u, as its headers ask", packet.id);
    flush_parser();
  }
  if (role == Role::RecoveryPoint && decoder_ &&
      (decoder_->sticky_values() & ~packet.frame->sticky_values) != 0) {
    GPU_INFO(log_, "changing the decoder at frame %u, as it holds values that the frame lacks",
             packet.id);
    flush_parser();
    decoder_.reset();
  }
  if (role == Role::Idr || role == Role::Cra ||
      (role == Role::RecoveryPoint && codec_ != Codec::Vp9))
    gop_starts_ = {gop_starts_[1], pictures_accepted_ + 1};
  if (role != Role::Dependent && role != Role::LeadingPicture) lacks_earlier_gop_ = !parser_;
  if (packet.is_shown()) pending_ids_.push_back(packet.id);
  if (codec_ == Codec::Vp9) history_.add(packet.frame);
  try {
    if (parser_ || can_start_at(*packet.frame)) {
      feed_with_replay(packet);
    } else {
      GPU_DEBUG(log_, "skipping frame %u, as decoding cannot start there", packet.id);
    }
  } catch (const Error& error) {
    if (error.cause() != Cause::Unsupported) throw;
    // A damaged header can claim anything, so the next key frame gets another try.
    close_parser();
    refused_headers_ = packet.frame->headers;
    output_ready_frames();
    sink_.put({packet.id, error});
  }
  report_frames_without_picture();
}

bool Session::can_start_at(const CodedFrame& frame) const {
  if (frame.role == Role::Idr || frame.role == Role::Cra) return true;
  if (frame.role == Role::RecoveryPoint) return !frame.headers || refused_headers_ != frame.headers;
  // The MPEG codecs, VC-1, H.264 and H.265 can recover without a key frame, by intra refresh.
  return !refused_headers_ && !shows_in_decoding_order(codec_);
}

// VP9 can grow at any frame with no bound given in advance, and a decoder cannot. Reserving the
// largest size would cost every stream a gigabyte, so the references are decoded again instead.
void Session::feed_with_replay(const Packet& packet) {
  for (bool replay = false;; replay = true) {
    try {
      if (replay) {
        close_parser();
        release_decoder(std::move(decoder_));
        for (const auto& frame : history_.before_latest())
          feed({.frame = frame, .stream = packet.stream, .purpose = Packet::Purpose::Reference});
      }
      return feed(packet);
    } catch (const DecoderTooSmall&) {
      GPU_INFO(log_, "frame %u outgrows the decoder: decoding the GOP again on one for up to %dx%d",
               packet.id, grown_max_size_.width, grown_max_size_.height);
    }
  }
}

void Session::feed(const Packet& packet) {
  const CodedFrame& frame = *packet.frame;
  packet_ = &packet;
  if (!parser_) {
    refused_headers_.reset();
    retry_when_out_of_memory([&] {
      parser_ = std::make_unique<Parser>(codec_, frame, static_cast<Listener&>(*this), log_);
    });
    if (frame.headers) parser_->feed(*frame.headers, false);
  }
  size_t begin = 0;
  for (const CodedPicture& picture : frame.pictures) {
    coded_picture_ = &picture;
    if (picture.frame_to_show) {
      // The driver's parser ignores frames with show_existing_frame.
      if (picture.shown) show_now(vp9_surfaces_.surface_of(*picture.frame_to_show));
    } else {
      parser_took_picture_ = false;
      parser_->feed(ByteSpan(frame.data).subspan(begin, picture.end - begin), true);
      if (!parser_took_picture_) {
        GPU_DEBUG(log_, "a picture of frame %u was not decoded", packet.id);
        parser_skipped_picture_ = true;
      }
    }
    begin = picture.end;
  }
  coded_picture_ = nullptr;
  parser_->feed(ByteSpan(frame.data).subspan(begin), false);
  packet_ = nullptr;
}

void Session::output_ready_frames() {
  const cuda::ContextScope scope(stream_->context());
  while (!ready_.empty()) output_oldest();
}

void Session::flush_parser() {
  if (parser_) parser_->flush();
  // This comes first, as it looks at the surfaces for damaged references.
  output_ready_frames();
  close_parser();
  report_frames_without_picture();
  output_ready_frames();
}

void Session::end_segment() {
  const cuda::ContextScope scope(stream_->context());
  flush_parser();
  refused_headers_.reset();
  history_ = {};
  damaged_references_.clear();
  is_within_segment_ = false;
}

void Session::close_parser() {
  parser_.reset();
  packet_ = nullptr;
  coded_picture_ = nullptr;
  parser_skipped_picture_ = false;
  vp9_surfaces_ = {};
  std::ranges::fill(surfaces_, Surface{});
  early_output_.restart();
}

int Session::on_sequence(const CUVIDEOFORMAT& format) {
  // Flushing the parser reports headers that no picture followed. They need no decoder.
  if (!packet_) return 1;
  const CodedFrame& frame = *packet_->frame;
  log_sequence(log_, format, frame.sequence);
  const Capability& capability = capability_for(capabilities_, codec_, format);
  output_ready_frames();
  format_ = format;
  coded_ = coded_size_of(codec_, format, frame.sequence);
  const int surfaces = std::max<int>(format.min_num_decode_surfaces, 1);
  const int initial_surfaces = Parser::uses_lowest_surfaces(codec_)
                                   ? std::min(frame.sequence.dpb_size.value_or(surfaces), surfaces)
                                   : surfaces;
  const Size limit{capability.max_width, capability.max_height};
  const Size needed =
      componentwise_max(coded_, componentwise_min(frame.sequence.max_size.value_or(coded_), limit));
  Decoder::Shape shape{&capability, needed, initial_surfaces};
  const bool is_same_stream = std::exchange(stream_number_, packet_->stream) == packet_->stream;
  const bool holds_pictures = std::ranges::any_of(surfaces_, &Surface::filled);
  if (decoder_ && decoder_->shape().covers(shape)) {
    is_same_stream || holds_pictures ? decoder_->resize(coded_) : decoder_->start_stream(coded_);
    surfaces_.resize(surfaces);
    return surfaces;
  }

  const bool at_key_frame = frame.role == Role::Idr && coded_picture_ == frame.pictures.data();
  if (codec_ == Codec::Vp9 && decoder_ && !at_key_frame && holds_pictures) {
    if (&capability != decoder_->shape().capability || decoder_->shape().max.contains(coded_)) {
      throw Error(Cause::Unsupported, "The VP9 stream changes its format between key frames.");
    }
    // Doubling keeps a stream that grows in small steps from being replayed at each.
    grown_max_size_ = componentwise_max(
        decoder_->shape().max, componentwise_min({2 * coded_.width, 2 * coded_.height}, limit));
    throw DecoderTooSmall{};
  }
  GPU_INFO(
      log_, "%s for %dx%d at frame %u",
      decoder_ ? "the sequence does not fit the decoder: changing to one" : "needing a decoder",
      coded_.width, coded_.height, packet_->id);
  release_decoder(std::move(decoder_));
  surfaces_.assign(surfaces, {});
  shape.max = componentwise_max(needed, componentwise_min(grown_max_size_, limit));
  retry_when_out_of_memory([&] { decoder_ = acquire_decoder(shape, coded_, stream_, log_); });
  return surfaces;
}

void Session::on_decode(CUVIDPICPARAMS& picture) {
  if (!decoder_ || !packet_) return;
  if (codec_ == Codec::Vp9) {
    if (!coded_picture_) return;
    vp9_surfaces_.assign(*coded_picture_, static_cast<int>(surfaces_.size()), picture);
  }
  const int index = picture.CurrPicIdx;
  if (index < 0 || index >= std::ssize(surfaces_)) {
    GPU_WARNING(log_, "the parser picks surface %d of %zu for frame %u", index, surfaces_.size(),
                packet_->id);
    return;
  }
  vacate_surface(index);
  // With film grain the picture goes to a second surface as well.
  if (codec_ == Codec::Av1) vacate_surface(picture.CodecSpecific.av1.decodePicIdx);
  decoder_->resize(coded_);
  retry_when_out_of_memory([&] { decoder_->ensure_surfaces(index + 1); });
  GPU_LOG(log_, "frame %u%s decodes to surface %d, %dx%d macroblocks", packet_->id,
          !packet_->is_shown()   ? " (not shown)"
          : picture.second_field ? " (second field)"
                                 : "",
          index, picture.PicWidthInMbs, picture.FrameHeightInMbs);
  if (codec_ == Codec::Mpeg1 || codec_ == Codec::Mpeg2) {
    // The parser leaves out the last column when the width is not a multiple of 16.
    picture.PicWidthInMbs = coded_.width / 16;
  }
  const CodedFrame& frame = *packet_->frame;
  // The driver would show such pictures of H.264 with whatever its surfaces hold. They are decoded
  // if they are references, because one may predict from the key frame alone.
  const bool lacks_references =
      codec_ == Codec::H264 && frame.needs_earlier_gop && lacks_earlier_gop_;
  const bool skipped =
      (lacks_references && frame.disposable) || packet_->purpose == Packet::Purpose::Headers;
  if (!picture.second_field) check_reference(index);
  decoder_->add_sticky_values(frame.sticky_values);
  const bool accepted = skipped || decoder_->decode(picture);
  if (accepted) ++pictures_accepted_;
  parser_took_picture_ |= accepted;
  if (picture.second_field) return;

  Surface& surface = surfaces_[index];
  surface = {};
  const Rect visible = visible_area(codec_, frame.sequence, format_, picture);
  if (!accepted || !visible.lies_within(decoder_->output_size())) {
    sink_.put(
        {packet_->id, Error(Cause::Damaged, accepted ? "A picture's size contradicts its headers."
                                                     : "NVDEC refused a picture.")});
    return;
  }
  const bool earlier_pictures_wait = std::ranges::any_of(surfaces_, &Surface::awaits_display);
  surface = {
      .filled = true,
      .awaits_display = !shows_in_decoding_order(codec_),
      .is_unchecked =
          reports_errors(codec_) && !skipped && !lacks_references && !packet_->is_shown(),
      .output_order = frame.output_order,
      .number = pictures_accepted_,
      .oldest_reference = gop_starts_[frame.needs_earlier_gop ? 0 : 1],
      .id = packet_->is_shown() && !lacks_references ? std::optional(packet_->id) : std::nullopt,
      .coded = coded_,
      .visible = visible,
      .presentation = presentation_of(codec_, frame.sequence, format_),
      // The driver need not announce a new sequence that keeps the size.
      .interlaced_sequence = !format_.progressive_sequence || frame.sequence.interlaced};
  if (codec_ == Codec::Vp9 && coded_picture_->shown) show_now(index);

  // Only the parser knows the order of fields.
  if (!surface.awaits_display || surface.interlaced_sequence) return;
  if (packet_->completes_output) return show_in_output_order();
  switch (early_output_.decide(codec_, frame, picture, packet_->live, earlier_pictures_wait)) {
    case EarlyOutput::Decision::Now: show_waiting_pictures(index); break;
    case EarlyOutput::Decision::TooLate:
      GPU_WARNING(log_, "dropping frame %u: the live stream reorders without declaring it",
                  packet_->id);
      surface.awaits_display = false;
      break;
    case EarlyOutput::Decision::Wait: break;
  }
}

void Session::on_display(const CUVIDPARSERDISPINFO& display) {
  // A temporal unit may only show a frame that was decoded earlier.
  parser_took_picture_ |= codec_ == Codec::Av1;
  if (codec_ != Codec::Vp9) show(display);
}

void Session::show_now(int surface) {
  CUVIDPARSERDISPINFO display{};
  display.picture_index = surface;
  display.progressive_frame = 1;
  show(display);
}

void Session::show_in_output_order() {
  std::multimap<std::optional<int64_t>, int> waiting;
  for (int index = 0; const Surface& surface : surfaces_) {
    if (surface.awaits_display && surface.id) waiting.emplace(surface.output_order, index);
    ++index;
  }
  for (const auto& [order, index] : waiting) show_now(index);
}

void Session::show_waiting_pictures(int latest) {
  for (const uint32_t id : std::vector(pending_ids_)) {
    const auto waiting = std::ranges::find_if(surfaces_, [&](const Surface& surface) {
      return surface.awaits_display && surface.id == id;
    });
    if (waiting == surfaces_.end()) continue;
    show_now(static_cast<int>(waiting - surfaces_.begin()));
    // Holding pictures in doubt is a passing thing, which must not raise the latency for good.
    ready_.back().delay = 0;
  }
  show_now(latest);
}

void Session::show(const CUVIDPARSERDISPINFO& display) {
  if (display.picture_index < 0 || display.picture_index >= std::ssize(surfaces_)) return;
  Surface& surface = surfaces_[display.picture_index];
  std::optional<uint32_t> id;
  if (!shows_in_decoding_order(codec_)) {
    if (std::exchange(surface.awaits_display, false)) id = surface.id;
  } else if (surface.filled && packet_ && packet_->is_shown()) {
    id = packet_->id;
  }
  if (!id) return;
  std::erase(pending_ids_, *id);
  // A picture that the end of a segment flushes out has not waited for later input.
  const int delay = packet_ ? static_cast<int>(pending_ids_.size()) : 0;
  ready_.push_back({*id, display, surface, delay});
  while (ready_.size() > kMaxReadyFrames) output_oldest();
}

// Outputs the ready frames that are on `surface`. The parser reuses a surface as soon as it has
// displayed it.
void Session::vacate_surface(int surface) {
  const auto is_on_it = [&](const ReadyFrame& frame) {
    return frame.surface.filled && frame.display.picture_index == surface;
  };
  while (std::ranges::any_of(ready_, is_on_it)) output_oldest();
}

// A picture that is not shown cannot carry a flag, so those that may refer to it do.
void Session::check_reference(int surface) {
  if (std::exchange(surfaces_[surface].is_unchecked, false) && decoder_->has_errors(surface))
    damaged_references_.insert(surfaces_[surface].number);
}

void Session::output_oldest() {
  const ReadyFrame frame = ready_.front();
  ready_.pop_front();
  DecodeResult result{frame.id};
  try {
    if (auto picture = frame.surface.filled ? copy_out(frame) : std::nullopt)
      result.value = std::move(*picture);
  } catch (const Error& error) {
    if (error.cause() != Cause::Damaged) throw;
    sink_.put({frame.id, error});
  }
  sink_.put(std::move(result));
}

std::optional<Picture> Session::copy_out(const ReadyFrame& frame) {
  const Surface& surface = frame.surface;
  const bool rgb = surface.presentation.matrix == GST_VIDEO_COLOR_MATRIX_RGB;
  const PictureFormat format{output_format(*decoder_->shape().capability, rgb),
                             surface.visible.width, surface.visible.height};
  const size_t footprint = FrameStore::frame_bytes(format);
  if (!sink_.reserve_memory(footprint)) return std::nullopt;
  MemoryRef memory = retry_when_out_of_memory([&] { return frames_.acquire(format, *stream_); });

  // VP9 can show a picture again after a change of size, and mapping would scale it to the new one.
  const int index = frame.display.picture_index;
  decoder_->resize(surface.coded);
  retry_when_out_of_memory([&] {
    frames_.fill(memory.get(), decoder_->map(index, frame.display), surface.visible, *stream_);
  });

  unsigned flags = surface.interlaced_sequence ? field_flags(frame.display) : 0;
  for (int other = 0; other < std::ssize(surfaces_); ++other) {
    if (surfaces_[other].number < surface.number) check_reference(other);
  }
  const auto damaged = damaged_references_.lower_bound(surface.oldest_reference);
  if ((damaged != damaged_references_.end() && *damaged < surface.number) ||
      decoder_->has_errors(index)) {
    GPU_WARNING(log_, "frame %u has decoding errors, and is flagged as corrupted", frame.id);
    flags |= GST_BUFFER_FLAG_CORRUPTED;
  }
  return Picture{
      std::move(memory), format,   surface.presentation, surface.interlaced_sequence, flags,
      frame.delay,       footprint};
}

// Gives NoPicture to each packet that no surface will show: second fields, hidden frames, and
// frames that the parser skipped.
void Session::report_frames_without_picture() {
  std::erase_if(pending_ids_, [&](uint32_t id) {
    const bool waits = std::ranges::any_of(surfaces_, [&](const Surface& surface) {
      return surface.awaits_display && surface.id == id;
    });
    if (!waits) ready_.push_back({.id = id});
    return !waits;
  });
  while (!ready_.empty() && !ready_.front().surface.filled) output_oldest();
}

}  // namespace gstgpu::nvdec
