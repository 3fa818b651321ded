#include "gst/gpu/encoder/properties.h"

#include "gst/gpu/core/element_class.h"

namespace gstgpu::encoder {
namespace {

constexpr GEnumValue kPresets[] = {
    {1, "Fastest", "p1"}, {2, "Faster", "p2"}, {3, "Fast", "p3"},    {4, "Medium", "p4"},
    {5, "Slow", "p5"},    {6, "Slower", "p6"}, {7, "Slowest", "p7"}, {},
};

constexpr GEnumValue kTunes[] = {
    {static_cast<int>(Tune::Quality), "The best picture for the bits", "quality"},
    {static_cast<int>(Tune::LowLatency), "No frame waits for a later one", "low-latency"},
    {static_cast<int>(Tune::Lossless), "Every sample as it came", "lossless"},
    {},
};

constexpr GEnumValue kRateControls[] = {
    {static_cast<int>(RateControl::Auto), "cq, or with a bitrate vbr (cbr for low latency)",
     "auto"},
    {static_cast<int>(RateControl::ConstantQp), "Constant QP", "cqp"},
    {static_cast<int>(RateControl::ConstantQuality), "Constant quality", "cq"},
    {static_cast<int>(RateControl::Cbr), "Constant bit rate", "cbr"},
    {static_cast<int>(RateControl::Vbr), "Variable bit rate", "vbr"},
    {},
};

constexpr GFlagsValue kStatistics[] = {
    {kQpMap, "The QP of each block", "qp-map"},
    {kSatdMap, "The SATD of each block", "satd-map"},
    {kBitsMap, "The bits of each block", "bits-map"},
    {kPsnr, "The PSNR of the frame", "psnr"},
    {kSlicePsnr, "The PSNR of each slice or tile", "slice-psnr"},
    {},
};

// Returns an accessor for a member of Settings::rate.
template <typename Value>
auto of_rate(Value Rate::* member) {
  return [member](Settings& settings) -> Value& { return settings.rate.*member; };
}

constexpr Settings kAutomaticDefaults{.rate = {}, .b_frames = kAutomatic, .lookahead = kAutomatic};

void add_automatic_delay(PropertyTable<Settings>& table) {
  table.add_number("b-frames", "B-frames",
                   "The maximum number of consecutive B-frames (-1 = automatic)",
                   &Settings::b_frames, 0, kAutomatic);
  table.add_number(
      "lookahead", "Lookahead",
      "The number of later frames that rate control analyses, up to 64 (-1 = automatic)",
      &Settings::lookahead, 0, kAutomatic);
}

PropertyTable<Settings> make_table(const Settings& defaults) {
  static const GType preset = g_enum_register_static("GstGpuEncoderPreset", kPresets);
  static const GType tune = g_enum_register_static("GstGpuEncoderTune", kTunes);
  static const GType mode = g_enum_register_static("GstGpuEncoderRateControl", kRateControls);
  static const GType statistics = g_flags_register_static("GstGpuEncoderStatistics", kStatistics);

  PropertyTable<Settings> table(defaults);
  table.add_enum("preset", "Preset", "The trade-off between speed and compression",
                 &Settings::preset, preset);
  table.add_enum("tune", "Tune", "What to optimise the encoder for", &Settings::tune, tune);
  table.add_enum("rate-control", "Rate control", "The rate control mode", of_rate(&Rate::mode),
                 mode);
  table.add_number("bitrate", "Bit rate",
                   "Average bit rate in kbit/s (0 = 0.1 bits per pixel with cbr or vbr)",
                   of_rate(&Rate::bitrate), 0, kMaxRate);
  table.add_number(
      "max-bitrate", "Maximum bit rate",
      "Peak bit rate in kbit/s (0 = twice bitrate with vbr, the level's limit with cq)",
      of_rate(&Rate::max_bitrate), 0, kMaxRate);
  table.add_number(
      "vbv-buffer-size", "VBV buffer size",
      "VBV size in kbit (0 = one second at the peak rate, or a quarter with low-latency)",
      of_rate(&Rate::vbv_size), 0, kMaxRate);
  table.add_number(
      "quality", "Quality",
      "The target quality with cq, or the QP with cqp, on H.264's scale. Lower is better",
      of_rate(&Rate::quality), 0, kMaxQp);
  table.add_number("qp-min", "Minimum QP", "The lowest QP that rate control may choose",
                   of_rate(&Rate::qp_min), 0, kMaxQp);
  table.add_number("qp-max", "Maximum QP", "The highest QP that rate control may choose",
                   of_rate(&Rate::qp_max), 0, kMaxQp);
  table.add_number("gop-size", "GOP size",
                   "Frames from one key frame to the next (-1 = infinite, 0 = the same as 1)",
                   &Settings::gop_size, kInfiniteGop, G_MAXINT);
  if (defaults.b_frames == kAutomatic) {
    add_automatic_delay(table);
  } else {
    table.add_number("b-frames", "B-frames", "The number of consecutive B-frames",
                     &Settings::b_frames, 0, 16);
  }
  table.add_bool("b-pyramid", "B-pyramid", "Use B-frames as references where the device can",
                 &Settings::b_pyramid);
  table.add_number("ref-frames", "Reference frames",
                   "Earlier frames that a frame may refer to (0 = the preset's choice)",
                   &Settings::ref_frames, 0, 16);
  table.add_number("slices", "Slices", "The number of slices in a frame, or of tile rows in AV1",
                   &Settings::slices, 1, 1024);
  table.add_bool("intra-refresh", "Intra refresh",
                 "Refresh the picture gradually over gop-size frames, instead of with key frames",
                 &Settings::intra_refresh);
  table.add_bool(
      "repeat-headers", "Repeat headers",
      "Repeat the parameter sets with every GOP, where the stream format leaves a choice",
      &Settings::repeat_headers);
  table.add_bool("aud", "AUD", "Start each H.264 or H.265 frame with an access unit delimiter",
                 &Settings::aud);
  table.add_number("roi-delta-qp", "ROI delta QP",
                   "The QP offset of a region of interest that has no delta-qp of its own",
                   &Settings::roi_delta_qp, -static_cast<int>(kMaxQp), kMaxQp);
  table.add_flags("statistics", "Statistics",
                  "Extra measurements for each frame's GstGpuEncodeMeta", &Settings::statistics,
                  statistics);
  return table;
}

}  // namespace

const PropertyTable<Settings>& shared_properties() {
  static const PropertyTable<Settings> table = make_table({});
  return table;
}

const PropertyTable<Settings>& automatic_properties() {
  static const PropertyTable<Settings> table = make_table(kAutomaticDefaults);
  return table;
}

PropertyTable<Settings> delay_properties() {
  PropertyTable<Settings> table(kAutomaticDefaults);
  add_automatic_delay(table);
  return table;
}

GParamSpec* stats_property() {
  return g_param_spec_boxed(
      "stats", "Totals",
      "Frames, bytes, average QP and other totals since the element went to PAUSED",
      GST_TYPE_STRUCTURE, kReadOnly);
}

}  // namespace gstgpu::encoder
