// Tests CBR streams against the hypothetical reference decoder (HRD) of annex C.
#include <gst/codecparsers/gsth264parser.h>

#include <cmath>
#include <random>
#include <sstream>

#include "conformance.h"
#include "gst/gpu/encoder/cbr_buffer.h"
#include "gst/gpu/headers/h264_headers.h"
#include "gst/gpu/headers/units.h"
#include "gst/gpu/packaging/packager.h"
#include "gst/gpu/parse/bitstream_reader.h"

namespace gstgpu::test {
namespace {

// What GStreamer's parser reads in an access unit.
struct TimedUnit {
  int64_t bits = 0;
  bool needs_period = false;
  bool has_filler = false;
  std::optional<GstH264BufferingPeriod> period;
  std::optional<GstH264PicTiming> timing;
  // The payload type of each SEI message, in order.
  std::vector<int> sei_types;
};

struct TimedStream {
  GstH264VUIParams vui{};
  std::vector<TimedUnit> units;

  int64_t bit_rate() const {
    const GstH264HRDParams& hrd = vui.nal_hrd_parameters;
    return (hrd.bit_rate_value_minus1[0] + int64_t{1}) << (6 + hrd.bit_rate_scale);
  }
  int64_t cpb_size() const {
    const GstH264HRDParams& hrd = vui.nal_hrd_parameters;
    return (hrd.cpb_size_value_minus1[0] + int64_t{1}) << (4 + hrd.cpb_size_scale);
  }
};

void read_timing(GstH264NalParser* parser, GstH264NalUnit& nal, TimedUnit& unit) {
  unit.needs_period |= nal.type == GST_H264_NAL_SLICE_IDR;
  unit.has_filler |= nal.type == GST_H264_NAL_FILLER_DATA;
  if (nal.type == GST_H264_NAL_SPS) gst_h264_parser_parse_nal(parser, &nal);
  if (nal.type != GST_H264_NAL_SEI) return;
  GArray* messages = nullptr;
  EXPECT_EQ(gst_h264_parser_parse_sei(parser, &nal, &messages), GST_H264_PARSER_OK);
  const Owned<GArray, g_array_unref> owned(messages);
  for (guint index = 0; index < messages->len; ++index) {
    const auto& message = g_array_index(messages, GstH264SEIMessage, index);
    unit.sei_types.push_back(message.payloadType);
    unit.needs_period |= message.payloadType == GST_H264_SEI_RECOVERY_POINT;
    if (message.payloadType == GST_H264_SEI_BUF_PERIOD)
      unit.period = message.payload.buffering_period;
    if (message.payloadType == GST_H264_SEI_PIC_TIMING) unit.timing = message.payload.pic_timing;
  }
}

// The HRD of H.265 works alike, so its fields get the names of H.264's. FFmpeg reads them, because
// GStreamer's parser keeps only eight bits of each.
TimedStream read_h265_timing(const CodedStream& stream) {
  const TemporaryFile file;
  for (const BufferRef& buffer : stream.buffers) file.append(MappedBuffer(buffer.get()).bytes());
  const auto [succeeded, trace] = run_shell("ffmpeg -nostats -f hevc -i " + in_quotes(file.path) +
                                            " -c copy -bsf:v trace_headers -f null -");
  EXPECT_TRUE(succeeded) << trace;
  TimedStream timed;
  GstH264VUIParams& vui = timed.vui;
  GstH264HRDParams& hrd = vui.nal_hrd_parameters;
  std::istringstream lines(trace.substr(trace.find("Packet:")));
  for (std::string line; std::getline(lines, line);) {
    if (line.find("Packet:") != std::string::npos) {
      GstBuffer* buffer = stream.buffers.at(timed.units.size()).get();
      timed.units.emplace_back().bits = 8 * static_cast<int64_t>(gst_buffer_get_size(buffer));
    }
    if (line.find(" = ") == std::string::npos) continue;
    const auto has = [&](const char* name) {
      return line.find(std::string(" ") + name) != std::string::npos;
    };
    const auto value = static_cast<uint32_t>(std::stoll(line.substr(line.rfind(' '))));
    const auto read = [&](const char* name, auto& field) {
      if (has(name)) field = value;
    };
    read("vui_timing_info_present_flag", vui.timing_info_present_flag);
    read("vui_num_units_in_tick", vui.num_units_in_tick);
    read("vui_time_scale", vui.time_scale);
    read("nal_hrd_parameters_present_flag", vui.nal_hrd_parameters_present_flag);
    read("low_delay_hrd_flag", vui.low_delay_hrd_flag);
    read("bit_rate_scale", hrd.bit_rate_scale);
    read("cpb_size_scale", hrd.cpb_size_scale);
    read("bit_rate_value_minus1", hrd.bit_rate_value_minus1[0]);
    read("cpb_size_value_minus1", hrd.cpb_size_value_minus1[0]);
    read("cbr_flag", hrd.cbr_flag[0]);
    TimedUnit& unit = timed.units.back();
    unit.needs_period |= (has("nal_unit_type") && value == 20) || has("recovery_poc_cnt");
    unit.has_filler |= has("nal_unit_type") && value == 38;
    if (has("last_payload_type_byte")) unit.sei_types.push_back(static_cast<int>(value));
    if (has("bp_seq_parameter_set_id")) unit.period.emplace();
    if (has("au_cpb_removal_delay_minus1")) unit.timing.emplace().cpb_removal_delay = value + 1;
    if (unit.timing) read("pic_dpb_output_delay", unit.timing->dpb_output_delay);
    if (!unit.period) continue;
    read("nal_initial_cpb_removal_delay", unit.period->nal_initial_cpb_removal_delay[0]);
    read("nal_initial_cpb_removal_offset", unit.period->nal_initial_cpb_removal_delay_offset[0]);
  }
  return timed;
}

TimedStream read_timing(const CodedStream& stream) {
  if (codec_of(gst_caps_get_structure(stream.caps.at(0).get(), 0)) == Codec::H265)
    return read_h265_timing(stream);
  const Owned<GstH264NalParser, gst_h264_nal_parser_free> parser(gst_h264_nal_parser_new());
  const GValue* record =
      gst_structure_get_value(gst_caps_get_structure(stream.caps.at(0).get(), 0), "codec_data");
  GstH264NalUnit nal;
  if (record) {
    // The length of the first SPS is at offset 6 of the configuration record.
    const MappedBuffer mapped(gst_value_get_buffer(record));
    gst_h264_parser_identify_nalu_avc(parser.get(), mapped.bytes().data(), 6, mapped.bytes().size(),
                                      2, &nal);
    gst_h264_parser_parse_nal(parser.get(), &nal);
  }
  TimedStream timed;
  for (const BufferRef& buffer : stream.buffers) {
    const MappedBuffer mapped(buffer.get());
    const ByteSpan bytes = mapped.bytes();
    TimedUnit& unit = timed.units.emplace_back();
    unit.bits = 8 * std::ssize(bytes);
    for (guint offset = 0; offset < bytes.size(); offset = nal.offset + nal.size) {
      const GstH264ParserResult result =
          record ? gst_h264_parser_identify_nalu_avc(parser.get(), bytes.data(), offset,
                                                     bytes.size(), 4, &nal)
                 : gst_h264_parser_identify_nalu(parser.get(), bytes.data(), offset, bytes.size(),
                                                 &nal);
      if (result != GST_H264_PARSER_OK && result != GST_H264_PARSER_NO_NAL_END)
        throw std::runtime_error("a damaged NAL unit");
      read_timing(parser.get(), nal, unit);
    }
  }
  timed.vui = parser->sps[0].vui_parameters;
  return timed;
}

// Runs the HRD from the access unit `first` on, for cbr_flag = 1 and low_delay_hrd_flag = 0. It
// gives the time in seconds at which each picture is shown.
testing::AssertionResult conforms_to_hrd(const TimedStream& stream,
                                         std::vector<double>& output_times, size_t first = 0) {
  const GstH264VUIParams& vui = stream.vui;
  if (!vui.nal_hrd_parameters_present_flag || !vui.nal_hrd_parameters.cbr_flag[0] ||
      vui.low_delay_hrd_flag || !vui.timing_info_present_flag) {
    return testing::AssertionFailure() << "the VUI has no HRD for CBR";
  }
  constexpr double kError = 1e-9;
  const auto rate = static_cast<double>(stream.bit_rate());
  const double buffer_time = static_cast<double>(stream.cpb_size()) / rate;
  const double tick = 1.0 * vui.num_units_in_tick / vui.time_scale;
  double arrived = 0;
  double period_start = 0;
  double last_removal = 0;
  uint64_t delay_sum = 0;
  for (size_t n = first; n < stream.units.size(); ++n) {
    const TimedUnit& unit = stream.units[n];
    const auto failure = [&] { return testing::AssertionFailure() << "access unit " << n << ": "; };
    if (!unit.timing) return failure() << "no picture timing";
    if ((unit.needs_period || n == first) && !unit.period)
      return failure() << "no buffering period";
    if (unit.period && unit.sei_types[0] != GST_H264_SEI_BUF_PERIOD)
      return failure() << "the buffering period is not the first SEI (7.4.1.2.3)";

    // C.1.2 gives the removal time.
    const double delay = unit.period ? unit.period->nal_initial_cpb_removal_delay[0] : 0;
    const double removal =
        n == first ? delay / 90000 : period_start + tick * unit.timing->cpb_removal_delay;
    if (removal <= last_removal) return failure() << "the removal time does not rise";
    last_removal = removal;
    if (unit.period) {
      period_start = removal;
      const uint64_t sum = uint64_t{unit.period->nal_initial_cpb_removal_delay[0]} +
                           unit.period->nal_initial_cpb_removal_delay_offset[0];
      if (n > first && sum != delay_sum)
        return failure() << "the delay and its offset vary (D.2.2)";
      delay_sum = sum;
      if (delay == 0 || delay > 90000 * buffer_time + kError)
        return failure() << "a delay of " << delay;
      const double gap = 90000 * (removal - arrived);
      if (delay < std::floor(gap - 1e-4) || delay > std::ceil(gap + 1e-4))
        return failure() << "a delay of " << delay << " where C.3 wants " << gap;
    }
    // Bits arrive without a pause (C.1.1), so the CPB is fullest just before a removal.
    if (removal - arrived > buffer_time + kError) return failure() << "the CPB overflows";
    arrived += static_cast<double>(unit.bits) / rate;
    if (arrived > removal + kError)
      return failure() << "the CPB underflows by " << (arrived - removal) * rate << " bits";
    output_times.push_back(removal + tick * unit.timing->dpb_output_delay);
  }
  return testing::AssertionSuccess();
}

// The slices are noise of any size that the buffer allows, so this needs no encoder and runs long.
TEST(CbrBuffer, ConformsWithReorderingAndAVaryingFrameRate) {
  std::mt19937 random(1);
  for (int round = 0; round < 20; ++round) {
    encoder::Plan plan;
    plan.codec = Codec::H264;
    plan.frame_rate = round % 2 == 0 ? Ratio{30000, 1001} : Ratio{25, 1};
    encoder::Rate& rate = plan.settings.rate;
    rate.mode = encoder::RateControl::Cbr;
    rate.bitrate = rate.max_bitrate = 100 + random() % 300;
    rate.vbv_size = rate.bitrate / (1 + random() % 4);
    encoder::CodecCapabilities device;
    device.needs_cbr_buffer = true;
    const GopStructure gop{.size = 37, .b_frames = 7, .pyramid_levels = round % 3};
    const H264Headers headers = h264_headers({.profile = Profile::H264High,
                                              .level = 30,
                                              .size = {64, 64},
                                              .frame_rate = plan.frame_rate,
                                              .colour = {},
                                              .gop = gop,
                                              .hrd = hrd_of(plan, device)},
                                             {});
    const auto packager = Packager::create(
        *std::ranges::find(all_stream_formats(), Codec::H264, &StreamFormat::codec), {}, true);
    encoder::HrdClock clock(plan, gop.reorder_depth());
    encoder::CbrBuffer buffer(plan);
    GopPlanner planner(gop);

    CodedStream stream;
    stream.caps.emplace_back(gst_caps_new_empty_simple("video/x-h264"));
    std::vector<int64_t> output_ticks;
    std::vector<double> due = {0};
    std::vector<double> expected;
    for (uint64_t id = 0; id < 1000; ++id) {
      if (id % 200 == 199) rate.frame_rate = {static_cast<int>(12 + random() % 30), 1};
      const Ratio real = plan.real_frame_rate();
      due.push_back(due.back() + 1.0 * real.denominator / real.numerator);
      output_ticks.push_back(clock.add_input(rate));
      for (const PlannedPicture& picture : planner.push(id, false)) {
        const bool key = picture.type == PictureType::Idr;
        Bytes data = key ? write_sps(headers) : Bytes();
        if (key) append(data, write_pps(headers));
        append(data, h264_nal_unit(key ? 5 : 1, 1,
                                   Bytes(1 + random() % (size_t{3} * rate.bitrate), 0x55)));
        const auto [sei, min_size] = buffer.prepare(clock.take(output_ticks[picture.id]), key);
        stream.buffers.push_back(packager->package({data, key, key, {}, false, sei, min_size}));
        ASSERT_TRUE(buffer.remove(gst_buffer_get_size(stream.buffers.back().get())));
        expected.push_back(due[picture.id]);
      }
    }
    std::vector<double> shown;
    ASSERT_TRUE(conforms_to_hrd(read_timing(stream), shown)) << round;
    for (size_t n = 0; n < shown.size(); ++n) ASSERT_NEAR(shown[n] - shown[0], expected[n], 0.0101);
  }
}

class CudaHrd : public testing::Test {
 protected:
  void SetUp() override {
    static const std::string error = EncoderRun("gpucudaenc name=encoder").encode(1);
    if (!error.empty()) GTEST_SKIP() << "gpucudaenc cannot encode here. " << error;
  }

  static constexpr const char* kInput = "format=NV12,width=128,height=96,framerate=";

  static std::string cbr(const std::string& rest) {
    return "gpucudaenc name=encoder preset=p2 rate-control=cbr " + rest;
  }

  // Pushes frames that are in turn hard and easy to code, with captions on some.
  static void push_varied(EncoderRun& run, int frames, GstClockTime interval = 0) {
    for (int count = 0; count < frames; ++count) {
      const int number = run.next_number;
      run.pattern.grain = number / 20 % 2 == 0 ? 12 : 0;
      BufferRef frame = run.next_frame();
      if (interval > 0) frame->pts = number * interval;
      if (interval > 0) frame->duration = interval;
      static constexpr uint8_t kCaption[] = {0xFC, 0x94, 0x20};
      if (number % 7 == 0)
        gst_buffer_add_video_caption_meta(frame.get(), GST_VIDEO_CAPTION_TYPE_CEA708_RAW, kCaption,
                                          sizeof kCaption);
      ASSERT_EQ(run.push(std::move(frame)), GST_FLOW_OK) << run.error();
    }
  }

  // The HRD must also show each picture at its PTS, give or take `tolerance` seconds.
  static void expect_conformance(const EncoderRun& run, double tolerance = 1e-6, size_t first = 0) {
    std::vector<double> shown;
    ASSERT_TRUE(conforms_to_hrd(read_timing(run.output()), shown, first));
    // A decoder may start at any buffering period (C.1).
    const TimedStream stream = read_timing(run.output());
    for (size_t start = first + 1; start < stream.units.size(); ++start) {
      std::vector<double> unused;
      if (stream.units[start].period) {
        ASSERT_TRUE(conforms_to_hrd(stream, unused, start)) << "from access unit " << start;
      }
    }
    const auto times = run.dts_and_pts();
    for (size_t n = 0; n < shown.size(); ++n) {
      ASSERT_NEAR(shown[n] - shown[0],
                  static_cast<double>(times[first + n].second - times[first].second) / GST_SECOND,
                  tolerance)
          << n;
    }
  }
};

TEST_F(CudaHrd, ConformsWithEverySetting) {
  for (const auto& [rest, frame_rate] :
       {std::pair{"bitrate=301 gop-size=25", "30000/1001"},
        {"bitrate=300 gop-size=25 b-frames=7 lookahead=0 ! video/x-h264,stream-format=avc", "25/1"},
        {"bitrate=300 gop-size=25 b-frames=0 aud=false slices=3", "30/1"},
        {"bitrate=300 gop-size=16 tune=low-latency intra-refresh=true", "30/1"},
        {"bitrate=3000 vbv-buffer-size=1 qp-min=20", "30/1"},
        {"bitrate=2000 gop-size=6 qp-min=8", "30/1"},
        {"bitrate=40 gop-size=10", "2/1"}}) {
    SCOPED_TRACE(rest);
    EncoderRun run(cbr(rest));
    run.set_live(false);
    ASSERT_TRUE(run.start(kInput + std::string(frame_rate)));
    push_varied(run, 70);
    ASSERT_EQ(run.finish(), "");
    expect_conformance(run);
    EXPECT_EQ(play(run.output()).frames.size(), 70U);
  }
}

TEST_F(CudaHrd, ConformsInH265) {
  if (!run_shell("command -v ffmpeg").first) GTEST_SKIP() << "needs the ffmpeg command";
  for (const auto& [rest, fills] :
       {std::pair{"bitrate=301 gop-size=25", false},
        {"bitrate=300 gop-size=16 tune=low-latency intra-refresh=true", false},
        {"bitrate=2000 gop-size=6 qp-min=20 slices=2", true}}) {
    SCOPED_TRACE(rest);
    EncoderRun run(cbr(rest + std::string(" ! video/x-h265,stream-format=byte-stream")));
    run.set_live(false);
    ASSERT_TRUE(run.start(kInput + std::string("30000/1001")));
    push_varied(run, 60);
    ASSERT_EQ(run.finish(), "");
    expect_conformance(run);
    EXPECT_TRUE(!fills || read_timing(run.output()).units.back().has_filler);
    EXPECT_EQ(play(run.output()).frames.size(), 60U);
  }
}

TEST_F(CudaHrd, SignalsItsRateAndFillsSimpleContentUpToIt) {
  EncoderRun run(cbr("bitrate=4000 vbv-buffer-size=2000 qp-min=30"));
  ASSERT_EQ(run.encode(60, kInput + std::string("30/1")), "");
  const TimedStream stream = read_timing(run.output());
  EXPECT_EQ(stream.bit_rate(), 4000000);
  EXPECT_EQ(stream.cpb_size(), 2000000);
  EXPECT_FALSE(stream.units.front().has_filler);
  EXPECT_TRUE(stream.units.back().has_filler);
  EXPECT_NEAR(kbits_per_second(run.output(), 30, 60), 4000, 0.1);
  expect_conformance(run);
}

TEST_F(CudaHrd, ConformsAfterAFlush) {
  EncoderRun run(cbr("bitrate=300"));
  run.set_live(false);
  ASSERT_TRUE(run.start(kInput + std::string("30/1")));
  push_varied(run, 33);
  run.send(gst_event_new_flush_start());
  run.send(gst_event_new_flush_stop(TRUE));
  const size_t before = run.output().buffers.size();
  run.start_segment();
  push_varied(run, 40);
  ASSERT_EQ(run.finish(), "");
  expect_conformance(run, 1e-6, before);
}

TEST_F(CudaHrd, FollowsTimestampsThatContradictTheCaps) {
  EncoderRun run(cbr("bitrate=300 gop-size=25"));
  run.set_live(false);
  ASSERT_TRUE(run.start(kInput + std::string("30/1")));
  push_varied(run, 80, GST_SECOND / 13);
  ASSERT_EQ(run.finish(), "");
  // The frames before the rate has been measured count as long as the caps say.
  expect_conformance(run, 1);
}

TEST_F(CudaHrd, IsNotSignalledWithoutAFrameRateOrAConstantBitRate) {
  for (const auto& [rest, frame_rate] : {std::pair{"", "0/1"}, {"rate-control=vbr", "30/1"}}) {
    EncoderRun run(cbr(std::string("bitrate=300 ") + rest));
    ASSERT_EQ(run.encode(3, kInput + std::string(frame_rate)), "");
    const TimedStream stream = read_timing(run.output());
    EXPECT_FALSE(stream.vui.nal_hrd_parameters_present_flag);
    for (const TimedUnit& unit : stream.units) EXPECT_TRUE(unit.sei_types.empty());
  }
}

TEST_F(CudaHrd, KeepsItsParameterSetsWhenTheBitRateChanges) {
  for (const std::string parser : {"", " ! h264parse", " ! h265parse"}) {
    const TemporaryFile file;
    EncoderRun run(cbr("bitrate=300 gop-size=10" + parser + " ! matroskamux ! filesink " +
                       location(file.path)),
                   true);
    ASSERT_TRUE(run.start(kInput + std::string("30/1")));
    for (const char* bitrate : {"900", "200", "300"}) {
      ASSERT_EQ(run.push_frames(12), GST_FLOW_OK);
      run.set("bitrate", bitrate);
    }
    ASSERT_EQ(run.finish(), "");
    EXPECT_EQ(run.statistic("sessions"), 1);
    EXPECT_TRUE(play_file(file.path).show(run.pattern, frames_from(0, 36), 25));
  }
}

// No QP fits the noise into the buffer. The bits that it lacks must come from the filler after it.
TEST_F(CudaHrd, CatchesUpAfterAnUnderflow) {
  EncoderRun run(cbr("bitrate=600 vbv-buffer-size=40 qp-min=20 qp-max=20 gop-size=50"));
  ASSERT_TRUE(run.start(kInput + std::string("30/1")));
  run.pattern.grain = 60;
  ASSERT_EQ(run.push_frames(3), GST_FLOW_OK);
  run.pattern.grain = 0;
  ASSERT_EQ(run.push_frames(57), GST_FLOW_OK);
  ASSERT_EQ(run.finish(), "");
  EXPECT_TRUE(says(run.warnings(), "overshoots"));
  std::vector<double> shown;
  EXPECT_TRUE(says(conforms_to_hrd(read_timing(run.output()), shown).message(), "underflows"));
  EXPECT_NEAR(kbits_per_second(run.output(), 0, 60), 600, 5);
  expect_conformance(run, 1e-6, 50);
}

}  // namespace
}  // namespace gstgpu::test
