#include "software_decoding.h"

#include <algorithm>

#include "decoder_caps.h"
#include "gst/gpu/video/caps_info.h"
#include "gst/gpu/video/left_crop.h"

namespace gstgpu::nvdec {
namespace {

// Returns caps that describe the buffers of software_input().
CapsRef software_caps(Codec codec, const GstCaps* input) {
  CapsRef caps(gst_caps_copy(input));
  GstStructure* stream = gst_caps_get_structure(caps.get(), 0);
  if (codec == Codec::H264 || codec == Codec::H265) {
    gst_structure_remove_field(stream, "codec_data");
    gst_structure_set(stream, "stream-format", G_TYPE_STRING, "byte-stream", "alignment",
                      G_TYPE_STRING, "au", nullptr);
  } else if (codec == Codec::Vp8 || codec == Codec::Vp9) {
    // Without this field, the bins that decode an alpha channel would take the stream.
    gst_structure_set(stream, "codec-alpha", G_TYPE_BOOLEAN, FALSE, nullptr);
  } else if (codec == Codec::Jpeg) {
    gst_structure_set(stream, "parsed", G_TYPE_BOOLEAN, TRUE, nullptr);
  }
  return caps;
}

// The reader has removed the index of a VP9 superframe (Annex B of the specification).
void append_superframe_index(const CodedFrame& frame, Bytes& bytes) {
  constexpr uint8_t kSizesOfFourBytes = 0xD8;
  const auto marker = static_cast<uint8_t>(kSizesOfFourBytes | (frame.pictures.size() - 1));
  bytes.push_back(marker);
  size_t begin = 0;
  for (const CodedPicture& picture : frame.pictures) {
    const size_t size = picture.end - std::exchange(begin, picture.end);
    for (int byte = 0; byte < 4; ++byte) bytes.push_back(static_cast<uint8_t>(size >> 8 * byte));
  }
  bytes.push_back(marker);
}

BufferRef software_input(Codec codec, const CodedFrame& frame, bool is_first,
                         H264Renumbering& renumbering) {
  Bytes bytes = is_first && frame.headers ? *frame.headers : Bytes();
  append(bytes, frame.data);
  if (codec == Codec::H264) bytes = renumbering.apply(bytes);
  if (codec == Codec::Vp9 && frame.pictures.size() > 1) append_superframe_index(frame, bytes);
  BufferRef buffer(gst_buffer_new_memdup(bytes.data(), bytes.size()));
  if (frame.role == Role::Dependent || frame.role == Role::LeadingPicture)
    GST_BUFFER_FLAG_SET(buffer.get(), GST_BUFFER_FLAG_DELTA_UNIT);
  return buffer;
}

const char* package_for(Codec codec) {
  switch (codec) {
    case Codec::Jpeg:
    case Codec::Vp8:
    case Codec::Vp9: return "gst-plugins-good (gstreamer1.0-plugins-good on Debian and Ubuntu)";
    case Codec::Av1: return "gst-plugins-bad (gstreamer1.0-plugins-bad on Debian and Ubuntu)";
    default: return "gst-libav (gstreamer1.0-libav on Debian and Ubuntu)";
  }
}

// Adds what only the software decoder has read from the stream. Its caps, unlike `info`, have no
// default colours.
Presentation completed(Presentation known, const GstCaps* caps, const GstVideoInfo& info) {
  const GstVideoColorimetry colour = colorimetry_in(gst_caps_get_structure(caps, 0));
  if (!known.range) known.range = colour.range;
  if (!known.matrix) known.matrix = colour.matrix;
  if (!known.transfer) known.transfer = colour.transfer;
  if (!known.primaries) known.primaries = colour.primaries;
  if (known.pixel_aspect.numerator <= 0) known.pixel_aspect = {info.par_n, info.par_d};
  if (known.frame_rate.numerator <= 0) known.frame_rate = {info.fps_n, info.fps_d};
  return known;
}

// Our caps say "mixed" for every interlaced stream, so each buffer must have its own flags.
unsigned field_flags_of(const GstVideoInfo& info, GstBuffer* buffer) {
  unsigned flags =
      GST_BUFFER_FLAGS(buffer) & (GST_VIDEO_BUFFER_FLAG_INTERLACED | GST_VIDEO_BUFFER_FLAG_TFF |
                                  GST_VIDEO_BUFFER_FLAG_RFF | GST_VIDEO_BUFFER_FLAG_ONEFIELD);
  if (info.interlace_mode != GST_VIDEO_INTERLACE_MODE_INTERLEAVED) return flags;
  flags |= GST_VIDEO_BUFFER_FLAG_INTERLACED;
  if (GST_VIDEO_INFO_FIELD_ORDER(&info) == GST_VIDEO_FIELD_ORDER_TOP_FIELD_FIRST)
    flags |= GST_VIDEO_BUFFER_FLAG_TFF;
  return flags;
}

Picture software_picture(SoftwareElement::Output output, const GstVideoInfo& info,
                         const CodedFrame& frame) {
  Picture picture;
  // A field that is coded as a picture stays one, as it does on NVDEC.
  picture.format = {output_format_like(*info.finfo), info.width,
                    GST_VIDEO_INFO_FIELD_HEIGHT(&info)};
  picture.presentation = completed(frame.sequence.presentation, output.caps.get(), info);
  picture.interlaced_sequence = GST_VIDEO_INFO_IS_INTERLACED(&info) &&
                                info.interlace_mode != GST_VIDEO_INTERLACE_MODE_ALTERNATE;
  picture.buffer_flags = GST_BUFFER_FLAGS(output.buffer.get()) & GST_BUFFER_FLAG_CORRUPTED;
  if (picture.interlaced_sequence)
    picture.buffer_flags |= field_flags_of(info, output.buffer.get());
  const Rect crop = frame.sequence.crop.value_or(Rect{});
  const int surplus = crop.x > 0 ? surplus_columns(info, crop.width, crop.height) : 0;
  picture.format.width -= surplus;
  picture.software_buffer = surplus > 0 ? without_left_columns(output.buffer.get(), info, surplus)
                                        : std::move(output.buffer);
  picture.software_format = info.finfo->format;
  return picture;
}

}  // namespace

bool SoftwareDecoding::is_possible(Codec codec, const GstCaps* caps) {
  return SoftwareElement::exists_for(software_caps(codec, caps));
}

std::vector<DecodeResult> SoftwareDecoding::process(const SoftwareWork& work, GstBuffer* timed) {
  work.reason ? decode(work.packet, *work.reason, timed) : finish();
  return std::exchange(results_, {});
}

void SoftwareDecoding::reset() {
  element_.reset();
  in_progress_.clear();
  last_shown_ = {};
  results_.clear();
}

void SoftwareDecoding::decode(const Packet& packet, const Error& reason, GstBuffer* timed) {
  const CodedFrame& frame = *packet.frame;
  // A decoder that has to guess the reorder depth needs to see all frames.
  if (!packet.is_shown() && frame.disposable && frame.sequence.reorder_depth) return;
  // These change size between key frames, where new caps would cost the decoder its references.
  const bool needs_caps = codec_ != Codec::Vp9 && codec_ != Codec::Av1;
  if (element_ && needs_caps && frame.caps.get() != input_caps_.get() &&
      !element_->set_caps(software_caps(codec_, frame.caps.get()))) {
    finish();
  }
  input_caps_ = frame.caps;
  const bool is_first = !element_;
  if (is_first) {
    renumbering_ = {};
    const bool is_h26x = codec_ == Codec::H264 || codec_ == Codec::H265;
    element_ = SoftwareElement::start(software_caps(codec_, frame.caps.get()), packet.live,
                                      is_h26x && frame.role != Role::Idr);
    if (!element_) return report_missing_decoder(packet, reason);
    GPU_INFO(log_, "%s decodes from frame %u on: %s", element_->name(), packet.id, reason.what());
  }

  const uint64_t number = next_number_++;
  in_progress_.emplace(number, packet);
  BufferRef input = software_input(codec_, frame, is_first, renumbering_);
  if (timed) {
    input->pts = timed->pts;
    input->dts = timed->dts;
    input->duration = timed->duration;
  }
  const auto failure = gst_buffer_get_size(input.get()) > 0
                           ? element_->decode(std::move(input), number)
                           : std::nullopt;
  collect_pictures(false);
  if (failure) {
    const Error error(Cause::Damaged, std::string(element_->name()) + " failed: " + *failure);
    results_.push_back({packet.id, error});
    finish();
  } else {
    give_up_before(element_->oldest_in_progress().value_or(next_number_));
  }
}

void SoftwareDecoding::report_missing_decoder(const Packet& packet, const Error& reason) {
  if (!packet.is_shown()) return;
  const std::string text = std::string(reason.what()) + " No software decoder for " +
                           name_of(codec_) + " is there to take over: install " +
                           package_for(codec_) + ".";
  // Between key frames, a format that the GPU lacks is more likely a damaged header.
  const bool may_be_damage =
      reason.cause() == Cause::Unsupported && packet.frame->role == Role::Dependent;
  results_.push_back({packet.id, Error(may_be_damage ? Cause::Damaged : reason.cause(), text)});
  results_.push_back({packet.id});
}

void SoftwareDecoding::finish() {
  if (!element_) return;
  element_->finish();
  collect_pictures(true);
  give_up_before(next_number_);
  element_.reset();
  last_shown_ = {};
}

void SoftwareDecoding::collect_pictures(bool finishing) {
  std::vector<SoftwareElement::Output> outputs = element_->take_output();
  // Pictures that come in a burst were flushed out, and have not waited for later input.
  const bool waited = !finishing && outputs.size() == 1;
  for (SoftwareElement::Output& output : outputs) {
    auto found = output.number ? in_progress_.find(*output.number) : in_progress_.begin();
    // VP9 shows its packets in order, and FFmpeg gives a picture that is shown again an old number.
    if (codec_ == Codec::Vp9 && (found == in_progress_.end() || found->second.frame->hidden)) {
      found = std::ranges::find_if(in_progress_,
                                   [](const auto& entry) { return !entry.second.frame->hidden; });
    }
    if (found != in_progress_.end()) last_shown_ = std::move(in_progress_.extract(found).mapped());
    if (!last_shown_.frame || !last_shown_.is_shown()) continue;
    if (!output.caps || (output.caps.get() != output_caps_.get() &&
                         !gst_video_info_from_caps(&output_info_, output.caps.get()))) {
      throw Error(Cause::Driver, "The software decoder does not describe its pictures.");
    }
    output_caps_ = output.caps;
    Picture picture = software_picture(std::move(output), output_info_, *last_shown_.frame);
    if (waited) {
      give_up_before(element_->oldest_in_progress().value_or(next_number_));
      picture.delay = static_cast<int>(in_progress_.size());
    }
    results_.push_back({last_shown_.id, std::move(picture)});
  }
}

void SoftwareDecoding::give_up_before(uint64_t end) {
  while (!in_progress_.empty() && in_progress_.begin()->first < end) {
    const auto node = in_progress_.extract(in_progress_.begin());
    if (node.mapped().is_shown()) results_.push_back({node.mapped().id});
  }
}

}  // namespace gstgpu::nvdec
