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

template <typename Value>
auto of_rate(Value Rate::* member) {
  return [member](Settings& settings) -> Value& { return settings.rate.*member; };
}

PropertyTable<Settings> make_table() {
  PropertyTable<Settings> table;
  table.add_enum("preset", "Preset", "Speed against compression", &Settings::preset,
                 g_enum_register_static("GstGpuEncoderPreset", kPresets));
  table.add_enum("tune", "Tune", "What matters most", &Settings::tune,
                 g_enum_register_static("GstGpuEncoderTune", kTunes));
  table.add_enum("rate-control", "Rate control", "How bits are shared out", of_rate(&Rate::mode),
                 g_enum_register_static("GstGpuEncoderRateControl", kRateControls));
  table.add_number("bitrate", "Bit rate",
                   "Average in kbit/s (0 = for cbr and vbr, 0.1 bits a pixel)",
                   of_rate(&Rate::bitrate), 0, kMaxRate);
  table.add_number("max-bitrate", "Maximum bit rate",
                   "Peak in kbit/s (0 = for vbr twice the bitrate, for cq the level's limit)",
                   of_rate(&Rate::max_bitrate), 0, kMaxRate);
  table.add_number("vbv-buffer-size", "VBV buffer size",
                   "In kbit (0 = a second at the peak rate, or a quarter for low latency)",
                   of_rate(&Rate::vbv_size), 0, kMaxRate);
  table.add_number("quality", "Quality",
                   "The target of cq and the QP of cqp, on H.264's scale. Lower is better",
                   of_rate(&Rate::quality), 0, kMaxQp);
  table.add_number("qp-min", "Minimum QP", "The lowest QP that rate control may choose",
                   of_rate(&Rate::qp_min), 0, kMaxQp);
  table.add_number("qp-max", "Maximum QP", "The highest QP that rate control may choose",
                   of_rate(&Rate::qp_max), 0, kMaxQp);
  table.add_number("gop-size", "GOP size",
                   "Frames from one key frame to the next (-1 = infinite, 0 = as 1)",
                   &Settings::gop_size, kInfiniteGop, G_MAXINT);
  table.add_number("b-frames", "B-frames", "B-frames between two other frames", &Settings::b_frames,
                   0, 16);
  table.add_switch("b-pyramid", "B-pyramid", "Use B-frames as references where the device can",
                   &Settings::b_pyramid);
  table.add_number("ref-frames", "Reference frames",
                   "Earlier frames that a frame may refer to (0 = as the preset has it)",
                   &Settings::ref_frames, 0, 16);
  table.add_number("slices", "Slices", "Slices in a frame; for AV1, rows of tiles",
                   &Settings::slices, 1, 1024);
  table.add_switch("intra-refresh", "Intra refresh",
                   "Refresh the picture bit by bit over gop-size frames, in place of key frames",
                   &Settings::intra_refresh);
  table.add_switch(
      "repeat-headers", "Repeat headers",
      "Repeat the parameter sets with every GOP, where the stream format leaves a choice",
      &Settings::repeat_headers);
  table.add_switch("aud", "AUD", "Start each H.264 or H.265 frame with an access unit delimiter",
                   &Settings::aud);
  table.add_number("roi-delta-qp", "ROI delta QP",
                   "The QP offset of a region of interest that has no delta-qp of its own",
                   &Settings::roi_delta_qp, -static_cast<int>(kMaxQp), kMaxQp);
  table.add_flags("statistics", "Statistics", "What else to measure for each frame's meta",
                  &Settings::statistics,
                  g_flags_register_static("GstGpuEncoderStatistics", kStatistics));
  return table;
}

}  // namespace

const PropertyTable<Settings>& shared_properties() {
  static const PropertyTable<Settings> table = make_table();
  return table;
}

GParamSpec* stats_property() {
  return g_param_spec_boxed("stats", "Totals",
                            "Frames, bytes, average QP and more, since the start",
                            GST_TYPE_STRUCTURE, kReadOnly);
}

}  // namespace gstgpu::encoder
