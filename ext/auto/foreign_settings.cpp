#include "foreign_settings.h"

#include <map>
#include <regex>

#include "gst/gpu/core/error.h"
#include "gst/gpu/core/handles.h"
#include "gst/gpu/encoder/delay.h"
#include "gst/gpu/encoder/fit.h"
#include "gst/gpu/encoder/summary.h"

namespace gstgpu {
namespace {

using encoder::Rate;
using encoder::Settings;
using encoder::Tune;
using enum encoder::RateControl;

// A property's value, as gst-launch takes it.
struct PropertyText {
  PropertyText(const char* text) : value(text) {}
  PropertyText(std::string text) : value(std::move(text)) {}
  PropertyText(std::integral auto number) : value(std::to_string(number)) {}
  std::string value;
};
using Properties = std::map<std::string, PropertyText>;

int finite_gop(const Settings& s) {
  return s.gop_size < 0 ? 1 << 30 : s.gop_size;
}

const char* x26x_preset(const Settings& s) {
  constexpr const char* kNames[] = {"ultrafast", "superfast", "superfast", "veryfast",
                                    "faster",    "medium",    "slow"};
  return kNames[s.preset - 1];
}

Properties for_x264(const Settings& s) {
  const Rate& r = s.rate;
  // x264enc has one bit rate, which is also the peak if there is a buffer.
  const unsigned rate = r.bitrate > 0 ? r.bitrate : r.max_bitrate;
  const bool buffered = rate > 0 && r.mode != Vbr;
  const uint64_t buffer_ms = r.vbv_size > 0 && buffered ? uint64_t{1000} * r.vbv_size / rate : 1000;
  const bool low_latency = s.tune == Tune::LowLatency;
  Properties p = {
      {"speed-preset", x26x_preset(s)},
      {"pass", r.mode == ConstantQp        ? "quant"
               : r.mode == ConstantQuality ? "qual"
                                           : "cbr"},
      {"quantizer", std::min(r.quality, 50U)},
      {"bitrate", rate > 0 ? rate : 2048000},
      {"vbv-buf-capacity", buffered ? std::clamp<uint64_t>(buffer_ms, 1, 10000) : 0},
      {"qp-min", r.qp_min},
      {"qp-max", r.qp_max},
      {"key-int-max", finite_gop(s)},
      {"intra-refresh", s.intra_refresh},
      {"aud", s.aud},
      {"rc-lookahead", s.lookahead},
      // x264's frame threads hold more frames than a default queue does, and so stall a muxer that
      // also waits for audio.
      {"sync-lookahead", 0},
      {"sliced-threads", true},
      {"threads", s.slices > 1 ? s.slices : 0},
      {"bframes", s.b_frames},
      {"b-pyramid", s.b_pyramid},
  };
  if (low_latency) p.emplace("tune", "zerolatency");
  if (s.ref_frames > 0) p.emplace("ref", s.ref_frames);
  return p;
}

Properties for_x265(const Settings& s) {
  const Rate& r = s.rate;
  std::string options;
  const auto add = [&](const char* name, const PropertyText& text) {
    options += (options.empty() ? "" : ":") + (name + ("=" + text.value));
  };
  add("bframes", s.b_frames);
  add("b-pyramid", s.b_pyramid);
  add("qpmin", r.qp_min);
  add("qpmax", r.qp_max);
  add("aud", s.aud);
  add("intra-refresh", s.intra_refresh);
  add("lossless", s.tune == Tune::Lossless);
  if (s.ref_frames > 0) add("ref", s.ref_frames);
  if (r.mode == ConstantQuality) add("crf", r.quality);
  if (r.max_bitrate > 0) {
    add("vbv-maxrate", r.max_bitrate);
    add("vbv-bufsize", r.buffer_size());
  }
  Properties p = {
      {"speed-preset", x26x_preset(s)}, {"key-int-max", finite_gop(s)}, {"option-string", options}};
  if (r.bitrate > 0) p.emplace("bitrate", r.bitrate);
  if (r.mode == ConstantQp) p.emplace("qp", r.quality);
  if (s.tune == Tune::LowLatency) p.emplace("tune", "zerolatency");
  return p;
}

Properties for_openh264(const Settings& s) {
  const Rate& r = s.rate;
  const bool by_rate = r.bitrate > 0;
  Properties p = {{"complexity", s.preset < 3   ? "low"
                                 : s.preset < 6 ? "medium"
                                                : "high"},
                  {"rate-control", by_rate ? "bitrate" : "quality"},
                  // OpenH264 has no constant quality, but a QP can be pinned.
                  {"qp-min", std::max(by_rate ? r.qp_min : r.quality, 1U)},
                  {"qp-max", std::max(by_rate ? r.qp_max : r.quality, 1U)},
                  {"gop-size", std::max(s.gop_size, 0)},
                  {"num-slices", s.slices}};
  if (by_rate) p.insert({{"bitrate", r.bitrate * 1000}, {"max-bitrate", r.max_bitrate * 1000}});
  return p;
}

Properties for_svt_av1(const Settings& s) {
  const Rate& r = s.rate;
  Properties p = {{"preset", 14 - s.preset}, {"intra-period-length", std::max(s.gop_size - 1, -1)}};
  if (r.bitrate > 0) {
    p.insert({{"target-bitrate", r.bitrate},
              {"min-qp-allowed", std::clamp(encoder::av1_quality_of(r.qp_min), 1U, 62U)},
              {"max-qp-allowed", std::max(encoder::av1_quality_of(r.qp_max), 2U)}});
  } else {
    p.emplace(r.mode == ConstantQp ? "cqp" : "crf",
              std::max(encoder::av1_quality_of(r.quality), 1U));
  }
  return p;
}

Properties for_aom(const Settings& s) {
  const Rate& r = s.rate;
  const bool by_rate = r.bitrate > 0;
  Properties p = {{"cpu-used", std::min(12 - s.preset, 9)},
                  {"end-usage", r.mode == Cbr ? "cbr"
                                : by_rate     ? "vbr"
                                              : "q"},
                  {"min-quantizer", encoder::av1_quality_of(by_rate ? r.qp_min : r.quality)},
                  {"max-quantizer", encoder::av1_quality_of(by_rate ? r.qp_max : r.quality)},
                  {"keyframe-max-dist", finite_gop(s)}};
  if (by_rate) p.emplace("target-bitrate", r.bitrate);
  if (s.tune == Tune::LowLatency) p.emplace("lag-in-frames", 0);
  return p;
}

template <Codec kCodec>
Properties for_upstream_nvenc(const Settings& s) {
  const Rate& r = s.rate;
  const unsigned qp_scale = encoder::qp_scale_of(kCodec);
  // Upstream's kbit has 1024 bits.
  const auto kibits = [](unsigned kbits) { return (uint64_t{kbits} * 1000 + 512) / 1024; };
  Properties p = {{"preset", "p" + std::to_string(s.preset)},
                  {"tune", s.tune == Tune::Lossless     ? "lossless"
                           : s.tune == Tune::LowLatency ? "low-latency"
                                                        : "high-quality"},
                  {"rc-mode", r.mode == ConstantQp ? "constqp"
                              : r.mode == Cbr      ? "cbr"
                                                   : "vbr"},
                  {"bitrate", kibits(r.bitrate)},
                  {"max-bitrate", kibits(r.max_bitrate)},
                  {"vbv-buffer-size", kibits(r.vbv_size)},
                  {"const-quality", r.mode == ConstantQuality ? std::max(r.quality, 1U) : 0},
                  {"gop-size", s.gop_size},
                  {"bframes", s.b_frames}};
  for (const std::string type : {"-i", "-p", "-b"}) {
    if (r.mode == ConstantQp) p.emplace("qp-const" + type, r.quality * qp_scale);
    if (r.qp_min > 0) p.emplace("qp-min" + type, r.qp_min * qp_scale);
    if (r.qp_max < encoder::kMaxQp) p.emplace("qp-max" + type, r.qp_max * qp_scale);
  }
  if (kCodec == Codec::Av1) return p;
  p.insert({{"aud", s.aud}, {"repeat-sequence-header", s.repeat_headers}});
  if (s.slices > 1) p.emplace("num-slices", s.slices);
  return p;
}

// Returns the bit rate as a percentage of the peak. Rounding up keeps the peak within max-bitrate.
unsigned va_percentage(const Rate& r) {
  return std::max<uint64_t>((uint64_t{100} * r.bitrate + r.max_bitrate - 1) / r.max_bitrate, 50);
}

// Returns half a second at the peak rate, in kbit. The VA elements replace a smaller cpb-size with
// one of their own.
unsigned min_va_buffer(const Rate& r) {
  return (uint64_t{100} * r.bitrate / va_percentage(r) + 1) / 2;
}

template <Codec kCodec>
Properties for_va(const Settings& s) {
  const Rate& r = s.rate;
  const unsigned qp_scale = encoder::qp_scale_of(kCodec);
  // The VA elements have no infinite GOP.
  constexpr int kMaxGop = 1024;
  // Few drivers have a constant-quality mode and all have constant QP, so cq becomes cqp.
  Properties p = {{"target-usage", 8 - s.preset},
                  {"rate-control", r.mode == Cbr   ? "cbr"
                                   : r.mode == Vbr ? "vbr"
                                                   : "cqp"},
                  {"key-int-max", s.gop_size < 0 ? kMaxGop : s.gop_size}};
  const bool by_rate = r.bitrate > 0;
  if (by_rate) {
    p.insert({{"bitrate", r.bitrate},
              {"target-percentage", va_percentage(r)},
              {"cpb-size", std::max(r.vbv_size, min_va_buffer(r))}});
  }
  if (r.qp_min > 0) p.emplace("min-qp", r.qp_min * qp_scale);
  if (r.qp_max < encoder::kMaxQp) p.emplace("max-qp", r.qp_max * qp_scale);
  if (s.ref_frames > 0) p.emplace("ref-frames", s.ref_frames);
  if (kCodec == Codec::Av1) {
    if (!by_rate) p.emplace("qp", r.quality * qp_scale);
    p.insert({{"gf-group-size", s.b_frames + 1}, {"hierarchical-level", s.b_frames > 0 ? 3 : 1}});
    return p;
  }
  if (!by_rate) p.insert({{"qpi", r.quality}, {"qpp", r.quality}, {"qpb", r.quality}});
  p.insert({{"b-frames", s.b_frames},
            {"b-pyramid", s.b_pyramid && s.b_frames > 1},
            {"num-slices", s.slices},
            {"aud", s.aud}});
  return p;
}

// Mesa reads target-usage as a bit field, in which bits 1 and 2 choose speed, balance or quality.
unsigned radeon_usage(int preset) {
  constexpr unsigned kUsages[] = {2, 2, 2, 2, 4, 4, 6};
  return kUsages[preset - 1];
}

// The shared settings that a foreign encoder supports. The two peaks are max-bitrate in vbr and in
// cq.
enum Feature : unsigned {
  kBFrames = 1,
  kReferences = 2,
  kSlices = 4,
  kIntraRefresh = 8,
  kLossless = 16,
  kBufferSize = 32,
  kVbrPeak = 64,
  kCqPeak = 128,
  kRepeatHeaders = 256,
  kLookahead = 512,
};

struct ForeignEncoder {
  std::string_view factory;
  Profile profile;
  unsigned features;
  Properties (*properties)(const Settings&);
};

constexpr unsigned kX264Features =
    kBFrames | kReferences | kSlices | kIntraRefresh | kLossless | kBufferSize | kCqPeak;
constexpr unsigned kNvencFeatures = kBFrames | kBufferSize | kVbrPeak | kCqPeak;
constexpr unsigned kNvencH26xFeatures = kNvencFeatures | kSlices | kLossless | kRepeatHeaders;
constexpr unsigned kVaFeatures = kBFrames | kReferences | kBufferSize | kVbrPeak;
constexpr ForeignEncoder kForeignEncoders[] = {
    {"x264enc", Profile::H264High, kX264Features | kLookahead, for_x264},
    // x265enc can crash with slices.
    {"x265enc", Profile::H265Main, (kX264Features | kVbrPeak) & ~kSlices, for_x265},
    {"openh264enc", Profile::H264ConstrainedBaseline, kSlices | kVbrPeak, for_openh264},
    {"svtav1enc", Profile::Av1Main, 0, for_svt_av1},
    {"av1enc", Profile::Av1Main, 0, for_aom},
    {"nvh264enc", Profile::H264High, kNvencH26xFeatures, for_upstream_nvenc<Codec::H264>},
    {"nvh265enc", Profile::H265Main, kNvencH26xFeatures, for_upstream_nvenc<Codec::H265>},
    {"nvav1enc", Profile::Av1Main, kNvencFeatures, for_upstream_nvenc<Codec::Av1>},
    {"vah264enc", Profile::H264High, kVaFeatures | kSlices, for_va<Codec::H264>},
    {"vah265enc", Profile::H265Main, kVaFeatures | kSlices, for_va<Codec::H265>},
    {"vaav1enc", Profile::Av1Main, kVaFeatures, for_va<Codec::Av1>},
};

void fit_to_va(encoder::Plan& plan, bool has_own_buffer, encoder::Warnings& warnings) {
  Settings& s = plan.settings;
  if (has_own_buffer && s.rate.bitrate > 0 && s.rate.vbv_size < min_va_buffer(s.rate)) {
    encoder::warn_of_change(warnings, "vbv-buffer-size", std::to_string(s.rate.vbv_size),
                            std::to_string(min_va_buffer(s.rate)),
                            "VA-API's encoders take no less than half a second of the peak rate");
  }
  if (plan.codec == Codec::Av1 && (s.b_frames == 1 || s.ref_frames == 1 || s.ref_frames == 2)) {
    encoder::limit_setting(warnings, "b-frames", s.b_frames, 0,
                           "vaav1enc needs at least two in a row, and three references");
  }
}

// Fits the settings to a foreign encoder, by the rules and with the warnings of our own encoders.
Settings fit(const ForeignEncoder& foreign, Settings settings, const GstVideoInfo& input,
             encoder::Warnings& warnings) {
  const auto has = [&](Feature feature) { return (foreign.features & feature) != 0; };
  const std::string unsupported = std::string(foreign.factory) + " has no such setting";
  if (settings.tune == Tune::Lossless && !has(kLossless)) {
    throw Error(Cause::Settings, "Cannot use tune=lossless: " + unsupported + ".");
  }
  // x264's default lookahead would stall a muxer as its frame threads do.
  if (settings.lookahead == encoder::kAutomatic && has(kLookahead) &&
      settings.tune != Tune::LowLatency)
    settings.lookahead = 5;
  settings = encoder::without_automatic_delay(settings);
  if (!has(kLookahead)) {
    encoder::limit_setting(warnings, "lookahead", settings.lookahead, 0,
                           "gpuenc does not set it for " + std::string(foreign.factory));
  }
  const auto mode = encoder::rate_control_of(settings);
  // SVT-AV1 has both in its low-delay mode only, in which the element hangs.
  if (foreign.factory == "svtav1enc" && (mode == Cbr || settings.tune == Tune::LowLatency)) {
    throw Error(Cause::Settings,
                "Cannot use rate-control=cbr or tune=low-latency: " + unsupported + ".");
  }
  if ((mode == Vbr && !has(kVbrPeak)) || (mode == ConstantQuality && !has(kCqPeak))) {
    encoder::limit_setting(warnings, "max-bitrate", settings.rate.max_bitrate, 0,
                           unsupported + " in this mode");
    encoder::limit_setting(warnings, "vbv-buffer-size", settings.rate.vbv_size, 0,
                           unsupported + " in this mode");
  }
  if (!has(kSlices)) encoder::limit_setting(warnings, "slices", settings.slices, 1, unsupported);
  if (!has(kReferences))
    encoder::limit_setting(warnings, "ref-frames", settings.ref_frames, 0, unsupported);
  if (!has(kRepeatHeaders) && !settings.repeat_headers) {
    encoder::warn_of_change(warnings, "repeat-headers", "false", "true", unsupported);
  }
  if (settings.roi_delta_qp != Settings().roi_delta_qp)
    warnings.push_back("roi-delta-qp is ignored: " + unsupported + ".");

  encoder::CodecCapabilities device;
  for (const auto any : {ConstantQp, ConstantQuality, Cbr, Vbr}) device.rate_controls.add(any);
  device.max_b_frames = has(kBFrames) ? 16 : 0;
  device.max_lookahead = 64;
  device.max_ref_frames = 16;
  device.pyramid_levels = 1;
  device.intra_refresh = has(kIntraRefresh);
  device.vbv_size = has(kBufferSize);

  encoder::Plan plan;
  plan.codec = info_of(foreign.profile).codec;
  plan.profile = foreign.profile;
  plan.size = {input.width, input.height};
  plan.frame_rate = input.fps_n > 0 ? Ratio{input.fps_n, input.fps_d} : Ratio{30, 1};
  plan.settings = settings;
  encoder::fit_settings(plan, device, warnings);
  encoder::complete_rate(plan, device);
  if (foreign.factory.starts_with("va")) fit_to_va(plan, settings.rate.vbv_size > 0, warnings);
  return plan.settings;
}

// Sets a property from its text. Returns why that is impossible, or an empty string.
std::string set_property(Log log, GstElement* element, const std::string& name,
                         const std::string& text) {
  GParamSpec* spec = g_object_class_find_property(G_OBJECT_GET_CLASS(element), name.c_str());
  if (!spec) return "this version has no such property";
  Value wanted(spec->value_type);
  if (!gst_value_deserialize(wanted.get(), text.c_str()) ||
      g_param_value_validate(spec, wanted.get())) {
    return "that is beyond its range";
  }
  // Some encoders pass on to their library only the properties that were set, so before the start
  // we set them all. Some overwrite their properties, so we remember what we set and do not read it
  // back.
  const std::string key = "gpuenc-gave-" + name;
  if (GST_STATE(element) > GST_STATE_READY) {
    const auto* given = static_cast<const char*>(g_object_get_data(G_OBJECT(element), key.c_str()));
    if (given ? given == text : g_param_value_defaults(spec, wanted.get())) return "";
    if ((spec->flags & GST_PARAM_MUTABLE_PLAYING) == 0)
      return "it cannot change that while it runs";
  }
  GPU_DEBUG(log, "setting %s=%s", name.c_str(), text.c_str());
  g_object_set_data_full(G_OBJECT(element), key.c_str(), g_strdup(text.c_str()), g_free);
  g_object_set_property(G_OBJECT(element), name.c_str(), wanted.get());
  return "";
}

}  // namespace

encoder::Warnings apply_foreign_settings(Log log, GstElement* encoder, const std::string& va_driver,
                                         const Settings& settings, const GstVideoInfo& input) {
  const std::string factory = GST_OBJECT_NAME(gst_element_get_factory(encoder));
  // VA's elements for other nodes and for low power have the same properties.
  const std::string family = std::regex_replace(factory, std::regex("renderD[0-9]+|lp(?=enc)"), "");
  const ForeignEncoder& foreign =
      *std::ranges::find(kForeignEncoders, family, &ForeignEncoder::factory);
  encoder::Warnings warnings;
  const Settings fitted = fit(foreign, settings, input, warnings);
  GPU_INFO(log, "fitted to %s: %s", factory.c_str(), encoder::summary_of(fitted).c_str());
  Properties properties = foreign.properties(fitted);
  if (va_driver == "radeonsi") {
    properties.at("target-usage") = radeon_usage(settings.preset);
    // The driver fails at the first picture whose list 1 has a B-frame, and VA-API cannot say so.
    if (properties.contains("b-pyramid")) properties.at("b-pyramid") = false;
  }
  for (const auto& [name, text] : properties) {
    const std::string why = set_property(log, encoder, name, text.value);
    if (why.empty()) continue;
    // VA's elements list only the modes that the driver has.
    if (!va_driver.empty() && name == "rate-control" && GST_STATE(encoder) <= GST_STATE_READY) {
      throw Error(Cause::Settings, "Its driver lacks the rate control " + text.value +
                                       ". Intel's needs the HuC firmware for all but cqp.");
    }
    warnings.push_back(factory + " does not get " + name + "=" + text.value + ": " + why + ".");
  }
  return warnings;
}

}  // namespace gstgpu
