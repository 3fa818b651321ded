#include "gst/gpu/reader/software_stream.h"

#include <gst/pbutils/pbutils.h>

#include <algorithm>

#include "gst/gpu/container/source.h"
#include "gst/gpu/core/elements.h"
#include "gst/gpu/core/software_decoders.h"

namespace gstgpu::reader {

ElementRef software_decoder_for(const GstCaps* caps) {
  auto factories = software_decoders_for(caps);
  // jpegdec reduces all chroma to 4:2:0, so it comes last.
  const auto jpegdec = std::ranges::find_if(factories, [](const auto& factory) {
    return g_str_equal(GST_OBJECT_NAME(factory.get()), "jpegdec");
  });
  if (jpegdec != factories.end()) std::rotate(jpegdec, jpegdec + 1, factories.end());
  for (const auto& factory : factories) {
    // The bins that decode a second stream for alpha take no other.
    ElementRef decoder = make_element(GST_OBJECT_NAME(factory.get()));
    if (!GST_IS_BIN(decoder.get())) return decoder;
  }
  gst_pb_utils_init();
  const bool is_av1 = codec_of(gst_caps_get_structure(caps, 0)) == Codec::Av1;
  throw Error(Cause::MissingPlugin,
              "No decoder is installed for " +
                  take_string(gst_pb_utils_get_codec_description(caps)) + ". Install " +
                  (is_av1 ? "gst-plugins-bad (gstreamer1.0-plugins-bad on Debian)."
                          : "gst-libav (gstreamer1.0-libav on Debian)."));
}

CapsRef SoftwareStream::input_caps(const CapsRef& caps) {
  const GstStructure* fields = gst_caps_get_structure(caps.get(), 0);
  if (const auto codec = codec_of(fields); std::exchange(codec_, codec) != codec)
    reader_ = codec ? BitstreamReader::create(*codec) : nullptr;
  if (reader_) reader_->configure(fields);
  const char* site = gst_structure_get_string(fields, "chroma-site");
  chroma_site_ = site ? gst_video_chroma_site_from_string(site) : GST_VIDEO_CHROMA_SITE_UNKNOWN;
  left_crop_.set_input(caps.get());
  if (codec_ != Codec::H264) return caps;
  CapsRef with_start_codes(gst_caps_copy(caps.get()));
  gst_structure_remove_field(gst_caps_get_structure(with_start_codes.get(), 0), "codec_data");
  gst_caps_set_simple(with_start_codes.get(), "stream-format", G_TYPE_STRING, "byte-stream",
                      nullptr);
  return with_start_codes;
}

BufferRef SoftwareStream::input(BufferRef packet) {
  latest_time_ = GST_BUFFER_PTS_IS_VALID(packet.get()) ? packet->pts : kNever;
  if (codec_ == Codec::H264 || codec_ == Codec::H265 || codec_ == Codec::Mpeg4) {
    // A decoder makes up times for frames that are not meant to be shown, and moves later ones.
    gst_buffer_add_reference_timestamp_meta(packet.get(), own_times_.get(), latest_time_,
                                            GST_CLOCK_TIME_NONE);
  }
  const bool is_first = std::exchange(is_first_, false);
  if (!reader_ || (codec_ != Codec::H264 && !is_first)) return packet;
  const CodedFrame frame = reader_->read(MappedBuffer(packet.get()).bytes(), false);
  if (!chroma_site_) chroma_site_ = frame.sequence.presentation.chroma_site;
  if (codec_ != Codec::H264) return packet;
  Bytes bytes = is_first && frame.headers ? *frame.headers : Bytes();
  append(bytes, frame.data);
  BufferRef changed = container::buffer_of(renumbering_.apply(bytes));
  gst_buffer_copy_into(changed.get(), packet.get(), GST_BUFFER_COPY_METADATA, 0, -1);
  return changed;
}

CapsRef SoftwareStream::output_caps(const GstCaps* caps) {
  CapsRef changed = left_crop_.output_caps(caps);
  if (chroma_site_) {
    gst_caps_set_simple(changed.get(), "chroma-site", G_TYPE_STRING,
                        take_string(gst_video_chroma_site_to_string(chroma_site_)).c_str(),
                        nullptr);
  }
  return changed;
}

BufferRef SoftwareStream::output(BufferRef frame) const {
  const auto* meta = gst_buffer_get_reference_timestamp_meta(frame.get(), own_times_.get());
  // FFmpeg gives a VP9 picture that is shown again the packet of its first decoding. Without frame
  // threads, it comes out while its own packet goes in.
  if (meta || codec_ == Codec::Vp9) {
    const GstClockTime time = meta ? meta->timestamp : latest_time_;
    frame = BufferRef(gst_buffer_make_writable(frame.release()));
    frame->pts = time == kNever ? GST_CLOCK_TIME_NONE : time;
  }
  return left_crop_.output(std::move(frame));
}

void SoftwareStream::flush() {
  renumbering_ = {};
  is_first_ = true;
  if (reader_) reader_->forget_references();
}

}  // namespace gstgpu::reader
