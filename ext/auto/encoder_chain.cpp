#include "encoder_chain.h"

#include <algorithm>

#include "edge_padder.h"
#include "foreign_output.h"
#include "foreign_settings.h"
#include "gst/gpu/core/pads.h"
#include "gst/gpu/encoder/delay.h"
#include "gst/gpu/encoder/properties.h"
#include "gst/gpu/encoder/summary.h"
#include "gst/gpu/video/caps_info.h"

namespace gstgpu {
namespace {

void set_size(GstCaps* caps, Size size) {
  gst_caps_set_simple(caps, "width", G_TYPE_INT, size.width, "height", G_TYPE_INT, size.height,
                      nullptr);
}

CapsRef in_any_memory(const CapsRef& caps) {
  CapsRef copy(gst_caps_copy(caps.get()));
  gst_caps_set_features_simple(copy.get(), gst_caps_features_new_any());
  return copy;
}

Size even_size_of(const GstVideoInfo& input) {
  return {GST_ROUND_UP_2(input.width), GST_ROUND_UP_2(input.height)};
}

bool have_same_colour(const InputFormat& a, const InputFormat& b) {
  const auto is_same = [&](const char* field) {
    return g_strcmp0(gst_structure_get_string(gst_caps_get_structure(a.caps.get(), 0), field),
                     gst_structure_get_string(gst_caps_get_structure(b.caps.get(), 0), field)) == 0;
  };
  return gst_video_colorimetry_is_equal(&a.info.colorimetry, &b.info.colorimetry) &&
         std::ranges::all_of(kHdrFields, is_same);
}

// Returns null if the encoder has no such property.
const GParamSpecUInt* lookahead_property_of(GstElement* element) {
  return G_PARAM_SPEC_UINT(g_object_class_find_property(G_OBJECT_GET_CLASS(element), "lookahead"));
}

bool has_automatic_delay(GstElement* element) {
  const GParamSpecUInt* lookahead = lookahead_property_of(element);
  return lookahead && lookahead->default_value == encoder::kAutomatic;
}

// Sets the properties of one of our encoders that has no automatic delay.
encoder::Warnings set_fixed_delay_properties(GstElement* element, const std::string& factory,
                                             const encoder::Settings& wanted) {
  constexpr unsigned kMaxBFrames = 16;
  encoder::Warnings warnings;
  encoder::Settings settings = encoder::without_automatic_delay(wanted);
  const GParamSpecUInt* lookahead = lookahead_property_of(element);
  const std::string reason = factory + " takes no more";
  encoder::limit_setting(warnings, "b-frames", settings.b_frames, kMaxBFrames, reason);
  encoder::limit_setting(warnings, "lookahead", settings.lookahead,
                         lookahead ? lookahead->maximum : 0, reason);
  encoder::shared_properties().set_all(G_OBJECT(element), settings);
  if (lookahead) g_object_set(element, "lookahead", settings.lookahead, nullptr);
  return warnings;
}

}  // namespace

EncoderChain::EncoderChain(Log log, const Attempt& attempt, const InputFormat& input,
                           const GstCaps* downstream, bool takes_over, encoder::Totals& totals)
    : log_(log),
      attempt_(attempt),
      first_input_(input),
      encoder_(attempt.candidate->create()),
      bin_(GST_ELEMENT(gst_object_ref_sink(gst_bin_new(nullptr)))) {
  if (attempt.conversion != Conversion::None) add_converter(input);
  append(encoder_);
  if (attempt.candidate->is_foreign())
    complete_foreign_output(encoder(), attempt.format.codec, input, totals);
  add_output_filter(downstream, takes_over);
  gst_element_add_pad(bin(), gst_ghost_pad_new("src", pad_of(last_, "src").get()));
}

GstElement* EncoderChain::append(const ElementRef& element) {
  gst_bin_add(GST_BIN(bin()), element.get());
  if (last_) {
    gst_element_link_pads_full(last_, "src", element.get(), "sink", GST_PAD_LINK_CHECK_NOTHING);
  } else {
    gst_element_add_pad(bin(), gst_ghost_pad_new("sink", pad_of(element.get(), "sink").get()));
  }
  return last_ = element.get();
}

GstElement* EncoderChain::append(const std::string& factory, const char* package) {
  GstElement* element = gst_element_factory_make(factory.c_str(), nullptr);
  if (!element) {
    throw Error(Cause::MissingPlugin, "Install " + factory + " (package " + package +
                                          "): gpuenc needs it for " + attempt_.candidate->factory +
                                          ".");
  }
  return append(ElementRef(GST_ELEMENT(gst_object_ref_sink(element))));
}

void EncoderChain::add_converter(const InputFormat& input) {
  if (attempt_.conversion == Conversion::Cuda) {
    append("gpucudaconvert", "gst-plugins-gpu");
  } else {
    if (input.is_in(kVulkanMemory)) append("vulkandownload", "gstreamer1.0-plugins-bad");
    append("videoconvert", "gstreamer1.0-plugins-base");
    // From grey to YUV, videoconvert ignores the range. By way of RGB it does not.
    if (GST_VIDEO_INFO_IS_GRAY(&input.info)) {
      const CapsRef rgb(gst_caps_from_string("video/x-raw,format=ARGB64"));
      g_object_set(append("capsfilter", "libgstreamer1.0-0"), "caps", rgb.get(), nullptr);
      append("videoconvert", "gstreamer1.0-plugins-base");
    }
  }
  input_filter_ = append("capsfilter", "libgstreamer1.0-0");
  if (needs_padding(input.info)) append(make_edge_padder());
}

void EncoderChain::add_output_filter(const GstCaps* downstream, bool takes_over) {
  const OutputFormat& format = attempt_.format;
  const bool is_foreign = attempt_.candidate->is_foreign();
  // A foreign encoder follows its input's format, but x264enc and x265enc also hold themselves to
  // the first profile that downstream lists.
  const CapsRef caps = !is_foreign ? format.caps()
                       : format.sampling == Sampling{} || format.codec == Codec::Av1
                           ? OutputFormat{format.codec, {}}.caps()
                           : format.profile_caps();
  // A muxer may keep the first chain's codec_data. A parser leaves the new parameter sets in the
  // stream.
  const CapsRef byte_stream(gst_caps_from_string(
      "video/x-h264,stream-format=byte-stream; video/x-h265,stream-format=byte-stream"));
  const bool takes_byte_stream = gst_caps_can_intersect(
      CapsRef(gst_caps_intersect(caps.get(), byte_stream.get())).get(), downstream);
  const bool needs_parser =
      is_foreign || (takes_over && format.codec != Codec::Av1 && !takes_byte_stream);
  if (needs_parser && format.codec != Codec::Av1) {
    gst_caps_set_simple(caps.get(), "stream-format", G_TYPE_STRING, "byte-stream", "alignment",
                        G_TYPE_STRING, "au", nullptr);
  }
  g_object_set(append("capsfilter", "libgstreamer1.0-0"), "caps", caps.get(), nullptr);

  // Otherwise our encoders need a parser only if downstream wants units smaller than a frame.
  const CapsRef whole(
      gst_caps_from_string("video/x-h264,alignment=au; video/x-h265,alignment=au; "
                           "video/x-av1,alignment={tu,frame},stream-format=obu-stream"));
  const CapsRef wanted(gst_caps_intersect(caps.get(), whole.get()));
  if (!needs_parser && gst_caps_can_intersect(wanted.get(), downstream)) return;
  const std::string media_type = media_type_of(format.codec);
  GstElement* parser = append(media_type.substr(std::string_view("video/x-").size()) + "parse",
                              "gstreamer1.0-plugins-bad");
  keep_durations(parser);
  // x265enc writes its parameter sets only once, which leaves a late receiver without a picture.
  if (attempt_.candidate->factory == "x265enc" && takes_byte_stream) {
    g_object_set(parser, "config-interval", -1, nullptr);
  }
}

void EncoderChain::set_device(int device) const {
  const EncoderCandidate& candidate = *attempt_.candidate;
  if (!candidate.is_foreign()) g_object_set(encoder(), "device", device, nullptr);
  if (candidate.kind == EncoderKind::OtherHardware && device >= 0 && device != candidate.device)
    throw Error(Cause::Settings, "It is not on device " + std::to_string(device) + ".");
}

encoder::Warnings EncoderChain::configure(const encoder::Settings& settings,
                                          const GstVideoInfo& input) const {
  const EncoderCandidate& candidate = *attempt_.candidate;
  if (candidate.is_foreign())
    return apply_foreign_settings(log_, encoder(), candidate.driver, settings, input);
  GPU_DEBUG(log_, "passing to %s: %s", candidate.factory.c_str(),
            encoder::summary_of(settings).c_str());
  if (!has_automatic_delay(encoder()))
    return set_fixed_delay_properties(encoder(), candidate.factory, settings);
  encoder::automatic_properties().set_all(G_OBJECT(encoder()), settings);
  return {};
}

bool EncoderChain::holds_first_frame() const {
  if (attempt_.candidate->is_foreign()) return true;
  // B-frames alone do not hold up a hardware encoder's first frame, which is a key frame.
  guint lookahead = 0;
  if (lookahead_property_of(encoder())) g_object_get(encoder(), "lookahead", &lookahead, nullptr);
  GstClockTime latency = 0;
  gst_video_encoder_get_latency(GST_VIDEO_ENCODER(encoder()), &latency, nullptr);
  return latency > 0 && (lookahead > 0 || has_automatic_delay(encoder()));
}

bool EncoderChain::needs_padding(const GstVideoInfo& input) const {
  const std::optional<Sampling>& sampling = attempt_.format.sampling;
  return attempt_.candidate->is_foreign() && (!sampling || sampling->chroma != Chroma::C444) &&
         even_size_of(input) != Size{input.width, input.height};
}

bool EncoderChain::suits(const InputFormat& input) const {
  const auto memory_of = [](const InputFormat& format) {
    return gst_caps_get_features(format.caps.get(), 0);
  };
  // A foreign encoder ignores new HDR metadata.
  return default_sampling(input.info) == default_sampling(first_input_.info) &&
         (attempt_.conversion == Conversion::None || input.info.finfo == first_input_.info.finfo) &&
         gst_caps_features_is_equal(memory_of(input), memory_of(first_input_)) &&
         needs_padding(input.info) == needs_padding(first_input_.info) &&
         (!attempt_.candidate->is_foreign() || have_same_colour(input, first_input_));
}

std::optional<Rejection> EncoderChain::prepare(const InputFormat& input) const {
  using Scope = Rejection::Scope;
  const CapsRef taken(gst_pad_query_caps(pad_of(encoder(), "sink").get(), nullptr));
  const auto takes = [&](const CapsRef& caps) {
    return gst_caps_can_intersect(taken.get(), caps.get()) != FALSE;
  };
  CapsRef converted = attempt_.format.raw_caps();
  const CapsRef coded = in_any_memory(converted);
  if (!takes(coded)) {
    return Rejection{Scope::Format, Cause::Unsupported,
                     "It cannot make " + attempt_.format.name() + " for the element after gpuenc."};
  }
  const Size size{input.info.width, input.info.height};
  const bool pads = needs_padding(input.info);
  const CapsRef sized = in_any_memory(coded);
  set_size(sized.get(), pads ? even_size_of(input.info) : size);
  if (!takes(sized))
    return Rejection{Scope::Format, Cause::Unsupported,
                     "It cannot encode " + to_string(size) + "."};

  if (!input_filter_) {
    // Our encoders convert the formats that they list. A foreign one would code them as they are.
    const bool has_right_samples =
        !attempt_.candidate->is_foreign() || gst_caps_can_intersect(coded.get(), input.caps.get());
    if (takes(input.caps) && has_right_samples && !pads) return std::nullopt;
    return Rejection{Scope::Conversion, Cause::Unsupported, "It does not take the input as it is."};
  }
  // The size keeps gpucudaconvert from scaling.
  set_size(converted.get(), size);
  g_object_set(input_filter_, "caps", in_any_memory(converted).get(), nullptr);
  return std::nullopt;
}

bool EncoderChain::maps_gpu_memory(const InputFormat& input) const {
  return attempt_.conversion == Conversion::Cpu && !input.is_in(kVulkanMemory) &&
         !input.is_in(GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY);
}

encoder::Warnings EncoderChain::changes_to(const InputFormat& input) const {
  encoder::Warnings warnings;
  if (needs_padding(input.info)) {
    warnings.push_back(to_string(Size{input.info.width, input.info.height}) + " becomes " +
                       to_string(even_size_of(input.info)) +
                       " by repeating the edge: subsampled streams have no odd sizes.");
  }
  const int depth = static_cast<int>(input.info.finfo->depth[0]);
  const int coded = attempt_.format.sampling.value_or(Sampling{Chroma::C444, depth}).depth;
  if (input_filter_ && depth > coded && coded < default_sampling(input.info).depth) {
    warnings.push_back("Input of " + std::to_string(depth) + " bits is coded with " +
                       std::to_string(coded) +
                       ": no profile with more suits both the encoder and downstream.");
  }
  return warnings;
}

void EncoderChain::finish() const {
  // Only EOS drains a foreign encoder.
  add_probe(
      pad_of(bin(), "src").get(), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, [](GstPadProbeInfo* probe) {
        return GST_EVENT_TYPE(probe->data) == GST_EVENT_EOS ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
      });
  gst_pad_send_event(pad_of(bin(), "sink").get(), gst_event_new_eos());
}

}  // namespace gstgpu
