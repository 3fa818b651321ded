#include "gst/gpu/mux/audio_encoder.h"

#include <algorithm>
#include <array>

#include "gst/gpu/core/elements.h"
#include "gst/gpu/core/pads.h"

namespace gstgpu::mux {
namespace {

constexpr std::array kAacRates = {8000,  11025, 12000, 16000, 22050, 24000,
                                  32000, 44100, 48000, 64000, 88200, 96000};
// FFmpeg's encoder starts with one frame that only overlaps the next.
constexpr int kAacPriming = 1024;
constexpr int kOpusBitsPerChannel = 64000;
constexpr int kMaxChannels = 8;

void expose(GstElement* bin, const ElementRef& element, const char* name) {
  gst_element_add_pad(bin, gst_ghost_pad_new(name, pad_of(element.get(), name).get()));
}

}  // namespace

guint64 default_channel_mask(int channels) {
  // The bits are GstAudioChannelPosition's: mono, stereo, 3.0, quad, 5.0, 5.1, 6.1 and 7.1.
  constexpr std::array<guint64, kMaxChannels> kMasks = {0,    0x3,  0x7,   0x33,
                                                        0x37, 0x3f, 0xd0f, 0xc3f};
  return kMasks.at(channels - 1);
}

AudioEncoder make_audio_encoder(const Container& container, int sample_rate, int channels) {
  const bool keeps_rate = !container.uses_opus && std::ranges::count(kAacRates, sample_rate) > 0;
  const int rate = keeps_rate ? sample_rate : 48000;
  channels = std::clamp(channels, 1, kMaxChannels);
  const CapsRef caps(gst_caps_new_simple("audio/x-raw", "rate", G_TYPE_INT, rate, "channels",
                                         G_TYPE_INT, channels, nullptr));
  if (channels > 2) {
    gst_caps_set_simple(caps.get(), "channel-mask", GST_TYPE_BITMASK,
                        default_channel_mask(channels), nullptr);
  }
  const ElementRef filter = make_element("capsfilter");
  g_object_set(filter.get(), "caps", caps.get(), nullptr);
  const ElementRef encoder = make_element(container.uses_opus ? "opusenc" : "avenc_aac");
  if (container.uses_opus)
    g_object_set(encoder.get(), "bitrate", kOpusBitsPerChannel * channels, nullptr);

  std::vector elements = {make_element("audioconvert"), make_element("audioresample"), filter,
                          encoder};
  // That muxer takes AAC only from a parser.
  if (container.family == Container::Family::TransportStream)
    elements.push_back(make_element("aacparse"));
  const ElementRef bin(GST_ELEMENT(gst_object_ref_sink(gst_bin_new(nullptr))));
  for (size_t index = 0; index < elements.size(); ++index) {
    gst_bin_add(GST_BIN(bin.get()), elements.at(index).get());
    if (index > 0) {
      gst_element_link_pads_full(elements.at(index - 1).get(), "src", elements.at(index).get(),
                                 "sink", GST_PAD_LINK_CHECK_NOTHING);
    }
  }
  expose(bin.get(), elements.front(), "sink");
  expose(bin.get(), elements.back(), "src");
  // Opus has its priming in its header, which the muxers follow.
  return {bin, container.uses_opus ? Priming{} : Priming{kAacPriming, rate}};
}

}  // namespace gstgpu::mux
