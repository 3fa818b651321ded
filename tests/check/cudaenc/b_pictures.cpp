// With B-frames and a look-ahead, too, the reconstruction must equal a decoder's output. These need
// no GPU.
#include <set>

#include "host_encoder.h"

namespace gstgpu::test {
namespace {

using enum Content;

TEST(CudaBPictures, AreExactAtEveryQp) {
  for (unsigned qp = 0; qp <= encoder::kMaxQp; ++qp) {
    const char* profile = kProfiles[qp % 5 < 2 ? qp % 5 : 2];
    SCOPED_TRACE(testing::Message() << profile << " at QP " << qp);
    const Scene scene{qp % 3 > 0 ? Landscape : static_cast<Content>(qp / 3 % 4), {48, 34}, qp};
    encoder::Settings settings = with_delay(constant_qp(qp));
    if (qp % 2 == 1) settings.rate.mode = encoder::RateControl::ConstantQuality;
    settings.preset = static_cast<int>(1 + qp % 7);
    settings.spatial_aq = qp % 4 == 3;
    HostEncoder encoder(scene.size, settings, profile);
    encode_eventful(encoder, scene, 12);
    ASSERT_TRUE(encoder.is_exact());
    EXPECT_EQ(play(encoder.stream()).types(), encoder.types);
  }
}

TEST(CudaBPictures, AreExactInEveryStructure) {
  unsigned round = 0;
  for (unsigned b_frames = 0; b_frames <= 7; ++b_frames) {
    for (const unsigned ref_frames : {0, 1, 2, 3, 4}) {
      SCOPED_TRACE(testing::Message() << b_frames << " B-frames, round " << ++round);
      const encoder::Settings settings{.preset = static_cast<int>(1 + round % 7),
                                       .b_frames = b_frames,
                                       .b_pyramid = round % 4 != 0,
                                       .lookahead = b_frames == 0 ? 1 + round : round % 3 * 5,
                                       .ref_frames = ref_frames,
                                       .slices = 1 + round % 2};
      HostEncoder encoder({32, 32}, settings);
      encode_eventful(encoder, {Landscape, {32, 32}, round}, static_cast<int>(8 + 4 * b_frames));
      ASSERT_TRUE(encoder.is_exact());
      EXPECT_EQ(encoder.types.find(std::string(b_frames + 1, 'B')), std::string::npos);
      // Without a look-ahead, every group is as long as it may be.
      if (settings.lookahead == 0) {
        EXPECT_EQ(encoder.types.find_first_not_of('B', 1), b_frames + 1);
      }
    }
  }
}

TEST(CudaBPictures, AreExactInShortGops) {
  for (const int gop_size : {1, 2, 3, 4, 5, 9, 10}) {
    HostEncoder encoder({32, 32}, {.gop_size = gop_size, .b_frames = 7, .lookahead = 8});
    encode_eventful(encoder, {Landscape, {32, 32}}, 23);
    EXPECT_TRUE(encoder.is_exact()) << gop_size;
    for (int number = 0; number < 23; ++number)
      EXPECT_EQ(encoder.types[number] == 'K', number % gop_size == 0) << encoder.types;
  }
}

TEST(CudaBPictures, AreExactWithForcedKeyFramesFlushesAndQpMaps) {
  std::mt19937 random(4);
  for (unsigned round = 0; round < 6; ++round) {
    const Scene scene{Landscape, {48, 32}, round};
    HostEncoder encoder(scene.size, {.rate = {.bitrate = round % 2 * 60},
                                     .b_frames = round < 4 ? 7U : 2U,
                                     .lookahead = round % 3 * 8});
    std::string keys;
    for (int number = 0; number < 50; ++number) {
      const bool forced = random() % 10 == 0;
      keys += forced || number == 0 ? 'K' : '-';
      encoder.encode(scene.frame(number),
                     number % 3 == 0 ? random_offsets(scene.size, random) : std::vector<int8_t>(),
                     forced);
      if (random() % 12 > 0 && number != static_cast<int>(round)) continue;
      encoder.flush();
      ASSERT_EQ(std::ssize(encoder.units), number + 1);
    }
    encoder.flush();
    EXPECT_TRUE(encoder.is_exact()) << round;
    std::ranges::replace_if(encoder.types, [](char type) { return type != 'K'; }, '-');
    EXPECT_EQ(encoder.types, keys);
  }
}

TEST(CudaBPictures, AreExactAtAnySize) {
  std::mt19937 random(5);
  for (const Size size :
       {Size{2, 2}, {18, 2}, {2, 18}, {4096, 2}, {2, 2064}, {82, 50}, {30, 126}}) {
    const encoder::Settings settings{.preset = 3,
                                     .slices = 1 + static_cast<unsigned>(random() % 3)};
    HostEncoder encoder(size, with_delay(settings));
    encoder.encode({Landscape, size}, size.width + size.height > 2000 ? 4 : 10);
    encoder.flush();
    EXPECT_TRUE(encoder.is_exact()) << to_string(size);
  }
}

TEST(CudaBPictures, AreExactWhereMvsLeaveThePicture) {
  for (const double speed : {-21.3, 9.7}) {
    HostEncoder encoder({64, 64}, {.preset = 6, .rate = {.quality = 36}, .b_frames = 7});
    encoder.encode({Landscape, {64, 64}, 1, {speed, speed / 2}}, 17);
    encoder.flush();
    EXPECT_TRUE(encoder.is_exact());
  }
}

// frame_num has 8 bits, and half of these pictures are references. The POC wraps after 512.
TEST(CudaBPictures, AreExactWhereNumbersWrap) {
  HostEncoder encoder(
      {16, 16}, {.preset = 2, .gop_size = encoder::kInfiniteGop, .b_frames = 7, .ref_frames = 3});
  encoder.encode({Landscape, {16, 16}}, 560);
  encoder.flush();
  EXPECT_TRUE(encoder.is_exact());
}

// An HRD shows each picture at its time, and so holds it longer than a decoder needs to (C.2).
TEST(CudaBPictures, FitTheDpbOfAnHrd) {
  // Level 1 has four frame buffers at this size, and level 3.1 has sixteen.
  for (const char* level : {"1", "3.1"}) {
    for (unsigned b_frames = 1; b_frames <= 7; ++b_frames) {
      const HostEncoder encoder({176, 144},
                                {.preset = 1,
                                 .rate = {.mode = encoder::RateControl::Cbr, .bitrate = 50},
                                 .b_frames = b_frames},
                                std::string("high,level=(string)") + level, {.fps = 15});
      const cudaenc::StreamSetup& setup = encoder.setup();
      GopPlanner planner(setup.sequence.gop);
      std::set<int> coded;
      for (uint64_t id = 0; id < 40; ++id) {
        for (const PlannedPicture& picture : planner.push(id, false)) {
          const auto shown = static_cast<int>(coded.size() - setup.pacing.reorder_depth);
          coded.insert(picture.poc);
          std::set<int> held(coded.upper_bound(shown), coded.end());
          if (picture.is_reference) held.insert(picture.poc);
          for (const DpbPicture& other : picture.dpb) {
            if (std::ranges::count(picture.unmarked, other) == 0) held.insert(other.poc);
          }
          ASSERT_LE(std::ssize(held), std::get<H264Headers>(setup.headers).max_dec_frame_buffering)
              << b_frames << " B-frames at level " << level;
        }
      }
    }
  }
}

TEST(CudaLookahead, IsExactInOpenH264) {
  if (!avcodec_find_decoder_by_name("libopenh264")) GTEST_SKIP() << "needs FFmpeg with OpenH264";
  for (unsigned round = 0; round < 7; ++round) {
    HostEncoder encoder({64, 50},
                        with_delay({.preset = static_cast<int>(1 + round),
                                    .rate = {.quality = 6 * round + 5},
                                    .ref_frames = round % 5,
                                    .slices = 1 + round % 2}),
                        "constrained-baseline");
    encode_eventful(encoder, {Landscape, {64, 50}, round}, 9);
    ASSERT_TRUE(encoder.is_exact("libopenh264")) << round;
  }
}

// Each 8x8 block of the result is that of `past`, that of `future` or their mean, and some are
// moved. A macroblock's blocks are alike, or form two halves, or are unrelated. Some macroblocks
// are new.
Bytes patchwork_of(Size size, const Bytes& past, const Bytes& future, std::mt19937& random) {
  Bytes frame = past;
  const Bytes other = Scene{Landscape, size, 99}.frame(0);
  const int mb_width = size.width / 16;
  for (int index = 0; index < mb_width * size.height / 16; ++index) {
    const auto shape = random() % 9;
    const uint64_t choices[] = {random() % 3, random() % 3, random() % 3, random() % 3};
    const bool moves = random() % 3 == 0;
    for (int i = 0; i < 256; ++i) {
      const int right = i % 16 / 8;
      const int lower = i / 128;
      const int part = shape < 3 ? right : shape < 6 ? lower : shape < 7 ? 0 : 2 * lower + right;
      const int at = (index / mb_width * 16 + i / 16) * size.width + index % mb_width * 16 + i % 16;
      const int from = at + (moves ? part % 2 : 0);
      const int samples[] = {past[from], future[from], (past[from] + future[from] + 1) / 2};
      frame[at] = static_cast<uint8_t>(shape == 8 ? other[at] : samples[choices[moves ? 0 : part]]);
    }
  }
  return frame;
}

TEST(CudaBPictures, AreExactWithEveryMacroblockType) {
  using namespace cudaenc;
  constexpr Size kSize{192, 128};
  std::mt19937 random(6);
  HostEncoder encoder(kSize, {.preset = 6, .rate = constant_qp(16).rate, .b_frames = 1});
  // The anchors differ by grain.
  const auto anchor = [&] {
    Bytes frame = Scene{Landscape, kSize}.frame(0);
    for (uint8_t& sample : std::span(frame).first(frame.size() * 2 / 3))
      sample = static_cast<uint8_t>(sample * 7 / 8 + random() % 24);
    return frame;
  };
  Bytes past = anchor();
  encoder.encode(past);
  for (int group = 0; group < 4; ++group) {
    const Bytes future = anchor();
    encoder.encode(patchwork_of(kSize, past, future, random));
    encoder.encode(past = future);
  }
  encoder.flush();
  EXPECT_TRUE(encoder.is_exact());

  std::set<std::array<int, 3>> types;
  std::set<int> sub_types;
  for (size_t number = 1; number < encoder.frames.size(); number += 2) {
    for (const Macroblock& mb : encoder.frames[number].macroblocks) {
      const bool has_lists = mb.type < k8x8;
      types.insert(
          {std::min(mb.type, kI4x4), has_lists ? mb.lists[0] : 0, has_lists ? mb.lists[3] : 0});
      if (mb.type == k8x8) sub_types.insert(std::begin(mb.lists), std::end(mb.lists));
    }
  }
  // Table 7-14 has 23 types, beside B_Skip and intra. Table 7-18 has four that are not split.
  EXPECT_EQ(types.size(), 25U) << testing::PrintToString(types);
  EXPECT_EQ(sub_types.size(), 4U);
}

TEST(CudaBPictures, AreExactWhenTooLargeForABatch) {
  for (const char* profile : kProfiles) {
    HostEncoder encoder(
        {48, 48},
        {.preset = 2, .rate = constant_qp(6).rate, .b_frames = 3, .lookahead = 4, .slices = 2},
        profile, {.collects_late = true});
    for (int number = 0; number < 20; ++number)
      encoder.encode(Scene{number % 5 < 2 ? Noise : Flat, {48, 48}}.frame(number));
    encoder.flush();
    EXPECT_TRUE(encoder.is_exact()) << profile;
    for (int number = 0; number < 20; number += 5)
      EXPECT_EQ(encoder.frames[number].entropy_codings, 2);
    EXPECT_GT(std::ranges::count(encoder.frames, 1, &HostFrame::entropy_codings), 4);
  }
}

}  // namespace
}  // namespace gstgpu::test
