// Parameter sets as GStreamer's parsers read them, and the checker.
#include <gst/codecparsers/gsth264parser.h>
#include <gst/codecparsers/gsth265parser.h>
#include <gtest/gtest.h>

#include <random>

#include "gst/gpu/core/error.h"
#include "gst/gpu/core/handles.h"
#include "gst/gpu/headers/av1_headers.h"
#include "gst/gpu/headers/h264_headers.h"
#include "gst/gpu/headers/h265_headers.h"
#include "gst/gpu/headers/repair.h"
#include "gst/gpu/parse/av1_sequence.h"

namespace gstgpu {
namespace {

using enum Profile;

class ParameterSets : public testing::Test {
 protected:
  int between(int min, int max) { return min + static_cast<int>(random_() % (max - min + 1)); }
  bool either() { return between(0, 1) == 1; }
  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return *(choices.begin() + random_() % choices.size());
  }

  Sequence random_sequence(Profile profile, Size alignment) {
    const ProfileInfo& info = info_of(profile);
    Sequence sequence;
    sequence.profile = profile;
    sequence.depth = either() ? info.min_depth : info.max_depth;
    sequence.size = {2 * between(8, either() ? 200 : 2048), 2 * between(8, either() ? 200 : 1100)};
    sequence.frame_rate = pick<Ratio>({{}, {30, 1}, {60000, 1001}, {1, 10}});
    sequence.pixel_aspect = pick<Ratio>({{1, 1}, {8, 9}, {64, 45}});
    sequence.colour =
        pick<Colour>({{}, {1, 1, 1, false, 0}, {9, 16, 9, false, 2}, {2, 2, 2, true, 1}});
    GopStructure& gop = sequence.gop;
    gop.b_frames = info.b_frames ? between(0, 3) : 0;
    gop.pyramid_levels = gop.b_frames >= 2 && either() ? 1 : 0;
    gop.p_references = between(1, 3);
    const LevelChoice choice =
        choose_level({profile, false, round_up(sequence.size, alignment), sequence.frame_rate,
                      pick({0U, 5000U, 90000U}), gop.max_num_ref_frames()},
                     255);
    sequence.level = choice.level->code;
    sequence.high_tier = choice.high_tier;
    return sequence;
  }

  static void expect_pictures_described(const auto& vui, const Sequence& sequence) {
    const Colour& colour = sequence.colour;
    EXPECT_EQ((Ratio{static_cast<int>(vui.par_n), static_cast<int>(vui.par_d)}),
              sequence.pixel_aspect);
    EXPECT_EQ((Colour{vui.colour_primaries, vui.transfer_characteristics, vui.matrix_coefficients,
                      vui.video_full_range_flag != 0,
                      vui.chroma_loc_info_present_flag
                          ? std::optional<int>(vui.chroma_sample_loc_type_top_field)
                          : std::nullopt}),
              colour);
  }

  static Size shown(const auto& sps, bool cropped) {
    return cropped ? Size{sps.crop_rect_width, sps.crop_rect_height} : Size{sps.width, sps.height};
  }

 private:
  std::mt19937 random_{7};
};

TEST_F(ParameterSets, OfH264HaveOnlyWhatProfileAndDeviceBothAllow) {
  for (int round = 0; round < 500; ++round) {
    const Profile profile = pick({H264ConstrainedBaseline, H264Baseline, H264Main, H264High,
                                  H264ProgressiveHigh, H264ConstrainedHigh});
    const Sequence sequence = random_sequence(profile, {16, 16});
    const H264Tools tools{either(), either()};
    const H264Headers headers = h264_headers(sequence, tools);
    const Owned<GstH264NalParser, gst_h264_nal_parser_free> parser(gst_h264_nal_parser_new());
    for (const Bytes& unit : {write_sps(headers), write_pps(headers)}) {
      GstH264NalUnit nal;
      ASSERT_EQ(
          gst_h264_parser_identify_nalu_unchecked(parser.get(), unit.data(), 0, unit.size(), &nal),
          GST_H264_PARSER_OK);
      ASSERT_EQ(gst_h264_parser_parse_nal(parser.get(), &nal), GST_H264_PARSER_OK);
    }
    const GstH264SPS& sps = *parser->last_sps;
    const GstH264PPS& pps = *parser->last_pps;
    const std::string_view name = info_of(profile).name;
    EXPECT_EQ(sps.profile_idc, name.ends_with("baseline") ? 66 : name == "main" ? 77 : 100);
    EXPECT_EQ(sps.constraint_set5_flag != 0, name == "constrained-high");
    EXPECT_EQ(sps.level_idc, sequence.level);
    EXPECT_EQ(shown(sps, sps.frame_cropping_flag), sequence.size);
    EXPECT_EQ(static_cast<int>(sps.num_ref_frames), sequence.gop.max_num_ref_frames());
    expect_pictures_described(sps.vui_parameters, sequence);
    EXPECT_EQ(static_cast<int>(sps.vui_parameters.time_scale), 2 * sequence.frame_rate.numerator);
    EXPECT_EQ(static_cast<int>(sps.vui_parameters.num_reorder_frames),
              sequence.gop.reorder_depth());
    EXPECT_EQ(pps.entropy_coding_mode_flag != 0, tools.cabac && sps.profile_idc > 66);
    EXPECT_EQ(pps.transform_8x8_mode_flag != 0, tools.transform_8x8 && sps.profile_idc == 100);
    EXPECT_EQ(pps.num_ref_idx_l0_active_minus1 + 1, sequence.gop.p_references);
  }
}

// Right parameter sets stay as they are. Damaged ones are repaired, or blamed on the driver.
void expect_repairs(const auto& headers, const std::vector<Bytes>& units) {
  Bytes right;
  for (const Bytes& unit : units) append(right, unit);
  const auto repair = [&](ByteSpan written) -> std::optional<Bytes> {
    auto adopted = headers;
    try {
      return repair_parameter_sets(written, adopted);
    } catch (const Error& error) {
      EXPECT_EQ(error.cause(), Cause::Driver);
      return std::nullopt;
    }
  };
  EXPECT_EQ(repair(right), right);
  for (size_t size = 0; size < right.size() - units.back().size() + 6; ++size) {
    EXPECT_EQ(repair(ByteSpan(right).first(size)), std::nullopt) << size;
  }
  for (size_t bit = 0; bit < 8 * right.size(); ++bit) {
    Bytes damaged = right;
    damaged[bit / 8] ^= 1 << bit % 8;
    if (const auto repaired = repair(damaged)) {
      EXPECT_EQ(repair(*repaired), repaired) << bit;
    }
  }
}

TEST_F(ParameterSets, FromADriverAreRepairedOrRefused) {
  for (int round = 0; round < 5; ++round) {
    const H264Headers h264 = h264_headers(random_sequence(H264High, {16, 16}), {true, true});
    expect_repairs(h264, {write_sps(h264), write_pps(h264)});
    const H265Headers h265 = h265_headers(random_sequence(H265Main10, {64, 32}), {3, 6, 2, 5});
    expect_repairs(h265, {write_vps(h265), write_sps(h265), write_pps(h265)});
    const Av1Headers av1 = av1_headers(random_sequence(Av1Main, {8, 8}), {});
    expect_repairs(av1, {write_sequence_header(av1)});
  }
}

TEST_F(ParameterSets, OfH265HaveTheDevicesBlocksAndAlignment) {
  for (int round = 0; round < 500; ++round) {
    const H265Tools tools{
        between(3, 5), between(5, 6), 2, between(3, 5), pick<Size>({{1, 1}, {32, 32}, {64, 16}}),
        either(),      either()};
    const Sequence sequence = random_sequence(pick({H265Main, H265Main10}), {64, 32});
    const H265Headers headers = h265_headers(sequence, tools);
    const Owned<GstH265Parser, gst_h265_parser_free> parser(gst_h265_parser_new());
    for (const Bytes& unit : {write_vps(headers), write_sps(headers), write_pps(headers)}) {
      GstH265NalUnit nal;
      ASSERT_EQ(
          gst_h265_parser_identify_nalu_unchecked(parser.get(), unit.data(), 0, unit.size(), &nal),
          GST_H265_PARSER_OK);
      // gst_h265_parser_parse_nal() would not parse the VUI of an SPS.
      GstH265SPS whole;
      ASSERT_EQ(nal.type == GST_H265_NAL_SPS
                    ? gst_h265_parser_parse_sps(parser.get(), &nal, &whole, TRUE)
                    : gst_h265_parser_parse_nal(parser.get(), &nal),
                GST_H265_PARSER_OK);
    }
    GstH265SPS& sps = *parser->last_sps;
    EXPECT_EQ(gst_h265_get_profile_from_sps(&sps),
              sequence.depth == 8 ? GST_H265_PROFILE_MAIN : GST_H265_PROFILE_MAIN_10);
    EXPECT_EQ(sps.profile_tier_level.level_idc, sequence.level);
    EXPECT_EQ(sps.profile_tier_level.tier_flag != 0, sequence.high_tier);
    EXPECT_EQ(sps.bit_depth_chroma_minus8 + 8, sequence.depth);
    EXPECT_EQ(shown(sps, sps.conformance_window_flag), sequence.size);
    EXPECT_EQ(sps.width % tools.alignment.width + sps.height % tools.alignment.height, 0);
    EXPECT_EQ(sps.log2_min_luma_coding_block_size_minus3 + 3 +
                  sps.log2_diff_max_min_luma_coding_block_size,
              tools.coding_tree_block);
    EXPECT_EQ(sps.max_dec_pic_buffering_minus1[0], sequence.gop.max_num_ref_frames());
    EXPECT_EQ(parser->last_vps->max_num_reorder_pics[0], sequence.gop.reorder_depth());
    EXPECT_EQ(sps.sample_adaptive_offset_enabled_flag != 0, tools.sample_adaptive_offset);
    expect_pictures_described(sps.vui_params, sequence);
    EXPECT_EQ(static_cast<int>(sps.vui_params.time_scale), sequence.frame_rate.numerator);
    EXPECT_EQ(parser->last_pps->transform_skip_enabled_flag != 0, tools.transform_skip);
    EXPECT_TRUE(parser->last_pps->loop_filter_across_slices_enabled_flag);
  }
}

TEST_F(ParameterSets, OfAv1HaveTheExactSizeOrAreRefused) {
  int refused = 0;
  for (int round = 0; round < 500; ++round) {
    Sequence sequence = random_sequence(Av1Main, {8, 8});
    sequence.size.width += sequence.size.width % 8 > 0 ? between(0, 1) : 0;
    const Av1Tools tools{pick({64, 128}), pick<Size>({{8, 8}, {8, 8}, {16, 16}, {64, 16}})};
    // The formula of Vulkan's codedPictureAlignment.
    if ((sequence.size.width + 7) / 8 * 8 % tools.alignment.width +
            (sequence.size.height + 7) / 8 * 8 % tools.alignment.height >
        0) {
      EXPECT_THROW(av1_headers(sequence, tools), Error);
      ++refused;
      continue;
    }
    const Bytes unit = write_sequence_header(av1_headers(sequence, tools));
    const Owned<GstAV1Parser, gst_av1_parser_free> parser(gst_av1_parser_new());
    GstAV1OBU obu;
    guint32 size = 0;
    GstAV1SequenceHeaderOBU header;
    ASSERT_EQ(gst_av1_parser_identify_one_obu(parser.get(), unit.data(), unit.size(), &obu, &size),
              GST_AV1_PARSER_OK);
    ASSERT_EQ(gst_av1_parser_parse_sequence_header_obu(parser.get(), &obu, &header),
              GST_AV1_PARSER_OK);
    EXPECT_EQ((Size{header.max_frame_width_minus_1 + 1, header.max_frame_height_minus_1 + 1}),
              sequence.size);
    EXPECT_EQ(header.operating_points[0].seq_level_idx, sequence.level);
    EXPECT_EQ(header.operating_points[0].seq_tier != 0, sequence.high_tier);
    EXPECT_EQ(header.use_128x128_superblock != 0, tools.superblock == 128);
    EXPECT_EQ(header.bit_depth, sequence.depth);
    EXPECT_EQ(header.color_config.transfer_characteristics, sequence.colour.transfer);
    EXPECT_EQ(header.color_config.color_range != 0, sequence.colour.full_range);
  }
  EXPECT_TRUE(refused > 50 && refused < 300) << refused;
}

Sequence plain(Profile profile, int level) {
  return {.profile = profile,
          .level = level,
          .size = {1920, 1080},
          .frame_rate = {},
          .colour = {},
          .gop = {}};
}

template <typename Headers>
void expect_refused(Headers headers, auto spoil, const std::string& expected) {
  EXPECT_NO_THROW(check(headers));
  spoil(headers);
  try {
    check(headers);
    ADD_FAILURE() << "taken: " << expected;
  } catch (const Error& error) {
    EXPECT_NE(std::string(error.what()).find(expected), std::string::npos) << error.what();
  }
}

#define EXPECT_REFUSED(headers, change, text) \
  expect_refused(headers, [](auto& h) { h.change; }, text)

TEST(ParameterChecker, NamesTheFieldAndTheRule) {
  const H264Headers baseline = h264_headers(plain(H264ConstrainedBaseline, 40), {});
  const H264Headers main = h264_headers(plain(H264Main, 40), {});
  EXPECT_REFUSED(main, transform_8x8_mode_flag = true,
                 "H.264 does not allow transform_8x8_mode_flag=1: only the High profiles");
  EXPECT_REFUSED(baseline, entropy_coding_mode_flag = true,
                 "entropy_coding_mode_flag=1: Baseline has no CABAC (A.2.1)");
  EXPECT_REFUSED(baseline, weighted_pred_flag = true,
                 "weighted_pred_flag=1: Baseline has no weighted prediction");
  EXPECT_REFUSED(baseline, max_num_reorder_frames = 1, "Baseline has no B slices");
  EXPECT_REFUSED(main, max_num_reorder_frames = 1, "pic_order_cnt_type=2");
  EXPECT_REFUSED(main, direct_8x8_inference_flag = false, "direct_8x8_inference_flag=0");
  EXPECT_REFUSED(main, level_idc = 31, "level_idc=31: level 3.1 is too low for 1920x1088");
  EXPECT_REFUSED(main, level_idc = 43, "no such level");
  EXPECT_REFUSED(main, max_dec_frame_buffering = 5, "allows 4 reference frames");
  EXPECT_REFUSED(main, crop.width = 1, "frame_crop_right_offset=0: 4:2:0 crops in pairs");
  EXPECT_REFUSED(main, vui.colour.matrix = 0, "matrix_coefficients=0");

  const H265Headers h265 = h265_headers(plain(H265Main, 150), {});
  EXPECT_REFUSED(h265, bit_depth = 10,
                 "H.265 does not allow bit_depth_luma_minus8=2: Main has 8 bits");
  EXPECT_REFUSED(h265, coding_tree_block = 4, "CtbLog2SizeY=4: from level 5");
  EXPECT_REFUSED(h265, min_coding_block = 4, "pic_height_in_luma_samples=1080");
  EXPECT_REFUSED(h265, min_transform_block = 3, "MinTbLog2SizeY=3: it must be from 2 to 2");
  EXPECT_REFUSED(h265, max_num_reorder_pics = 2, "sps_max_num_reorder_pics=2");

  const Av1Headers av1 = av1_headers(plain(Av1Main, 8), {});
  EXPECT_REFUSED(av1, bit_depth = 12, "AV1 does not allow BitDepth=12: Main has 8 or 10 bits");
  EXPECT_REFUSED(av1, seq_level_idx = 5, "seq_level_idx=5: level 3.1 is too low");
  EXPECT_REFUSED(av1, order_hint_bits = 9, "order_hint_bits_minus_1=8");
}

// The levels that the standards' own tables of examples give.
TEST(LevelChoice, IsTheLowestThatLeavesRoom) {
  const auto name = [](Profile profile, Size size, int fps, unsigned rate, int max_code = 255) {
    const LevelChoice choice = choose_level({profile, false, size, {fps, 1}, rate, 1}, max_code);
    return choice.level->name + std::string(choice.high_tier ? " high" : "");
  };
  EXPECT_EQ(name(H264High, {1280, 720}, 30, 2000), "3.1");
  EXPECT_EQ(name(H264High, {1920, 1080}, 30, 0), "4");
  EXPECT_EQ(name(H264High, {1920, 1080}, 30, 12000), "4.1");
  EXPECT_EQ(name(H264High, {1920, 1080}, 60, 12000), "4.2");
  EXPECT_EQ(name(H264High, {3840, 2160}, 60, 0), "5.2");
  EXPECT_EQ(name(H264High, {3840, 2160}, 120, 0, 52), "5.2");
  EXPECT_EQ(name(H265Main, {1920, 1080}, 30, 18000), "4.1");
  EXPECT_EQ(name(H265Main, {3840, 2160}, 60, 150000, 156), "5.1 high");
  EXPECT_EQ(name(Av1Main, {3840, 2160}, 30, 0), "5.0");
}

}  // namespace
}  // namespace gstgpu
