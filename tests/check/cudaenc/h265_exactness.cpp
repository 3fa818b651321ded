// The reconstruction of H.265 must equal a decoder's output. These need no GPU.
#include <set>

#include "ext/cuda/encoder/h265/geometry.h"
#include "host_encoder.h"
#include "simulators/host_kernels.h"
#include "support/real_streams.h"
#include "support/shell.h"

namespace gstgpu::test {
namespace {

using enum Content;

TEST(CudaH265, IsExactAtEveryQpAndDepth) {
  for (unsigned qp = 0; qp <= encoder::kMaxQp; ++qp) {
    for (const Content content : {Landscape, Noise, BlackAndWhite, Flat}) {
      for (const char* profile : kH265Profiles) {
        SCOPED_TRACE(testing::Message()
                     << profile << " at QP " << qp << ", content " << static_cast<int>(content));
        const Scene scene{content, content == Landscape ? Size{80, 66} : Size{34, 32}, qp};
        encoder::Settings settings = constant_qp(qp);
        settings.preset = static_cast<int>(1 + qp % 7);
        settings.slices = 1 + qp % 3;
        HostEncoder encoder(scene.size, settings, profile);
        encoder.encode(scene, 2);
        ASSERT_TRUE(encoder.is_exact());
      }
    }
  }
}

// Returns what kind of coding a cell has, in each respect.
std::vector<std::string> traits_of(const cudaenc::h265::Cell& cell) {
  using namespace cudaenc;
  const auto trait = [](const char* name, int value) { return name + std::to_string(value); };
  if (h265::is_intra(cell)) {
    return {trait("intra size ", cell.log2_tu), trait("luma mode ", cell.luma_modes[0]),
            trait("chroma mode ", cell.chroma_choice)};
  }
  return {trait("inter size and partition ", 10 * cell.log2_cu + cell.partition),
          trait("inter size and TU ", 10 * cell.log2_cu + cell.log2_tu),
          trait("lists ", lists_of(cell.motion)),
          trait("reference ", ref_of(or_zero(cell.motion[0]))),
          trait("skip ", cell.is_skip ? 1 : 0),
          trait("merge index ", cell.syntax.merge_index),
          trait("mvp flags ", cell.syntax.mvp_flags)};
}

TEST(CudaH265, IsExactWithEveryKindOfCodingUnit) {
  std::set<std::string> seen;
  for (unsigned round = 0; round < 4; ++round) {
    const Scene scene{Landscape, {128, 96}, round, {4.3 - 3 * round, 1.1}};
    HostEncoder encoder(
        scene.size, with_delay({.preset = 7, .rate = {.quality = 8 + 7 * round}, .ref_frames = 4}),
        kH265Profiles[round % 2]);
    encode_eventful(encoder, scene, round == 0 ? 36 : 12);
    ASSERT_TRUE(encoder.is_exact()) << round;
    EXPECT_EQ(play(encoder.stream()).types(), encoder.types);
    for (const HostFrame& frame : encoder.frames) {
      if (frame.has_fade) seen.insert("weights");
      for (const cudaenc::h265::Ctu& ctu : frame.ctus) {
        for (const auto& cell : ctu.cells)
          std::ranges::copy(traits_of(cell), std::inserter(seen, seen.end()));
      }
    }
  }
  // These are the numbers of values in the order of traits_of(), and one for the weights.
  EXPECT_EQ(seen.size(), size_t{4 + 35 + 5 + 7 + 9 + 3 + 4 + 2 + 6 + 4 + 1})
      << testing::PrintToString(seen);
}

TEST(CudaH265, IsExactInEveryStructure) {
  unsigned round = 0;
  for (unsigned b_frames = 0; b_frames <= 7; ++b_frames) {
    for (const unsigned ref_frames : {0, 1, 2, 4}) {
      SCOPED_TRACE(testing::Message() << b_frames << " B-frames, round " << ++round);
      const encoder::Settings settings{.preset = static_cast<int>(1 + round % 7),
                                       .rate = {.quality = 11 * round % 52},
                                       .gop_size = round % 5 == 0 ? 10 : 250,
                                       .b_frames = b_frames,
                                       .b_pyramid = round % 3 != 0,
                                       .lookahead = round % 3 * 5,
                                       .ref_frames = ref_frames};
      HostEncoder encoder({48, 32}, settings, kH265Profiles[round % 2]);
      encode_eventful(encoder, {Landscape, {48, 32}, round}, static_cast<int>(8 + 3 * b_frames));
      ASSERT_TRUE(encoder.is_exact());
    }
  }
}

TEST(CudaH265, IsExactAtAnySize) {
  std::mt19937 random(1);
  std::vector<Size> sizes = {{2, 2}, {16, 16}, {18, 2}, {2, 18}, {8192, 2}, {2, 4352}, {450, 270}};
  while (sizes.size() < 24)
    sizes.push_back(
        {2 + 2 * static_cast<int>(random() % 70), 2 + 2 * static_cast<int>(random() % 70)});
  for (const Size size : sizes) {
    SCOPED_TRACE(to_string(size));
    encoder::Settings settings = constant_qp(10 + random() % 30);
    settings.preset = static_cast<int>(1 + random() % 5);
    settings.b_frames = random() % 2;
    settings.slices = 1 + random() % 2 * (random() % 8);
    HostEncoder encoder(size, settings, kH265Profiles[random() % 2]);
    encoder.encode({Landscape, size}, 3);
    encoder.flush();
    ASSERT_TRUE(encoder.is_exact());
  }
}

TEST(CudaH265, IsExactWithAnyQpMap) {
  std::mt19937 random(2);
  for (uint32_t round = 0; round < 8; ++round) {
    const Scene scene{Landscape, {144, 80}, round};
    HostEncoder encoder(scene.size, {.spatial_aq = round > 5, .slices = 1 + round / 2 % 2},
                        kH265Profiles[round % 2]);
    for (int number = 0; number < 4; ++number)
      encoder.encode(scene.frame(number / 2), random_offsets(scene.size, random, 32));
    ASSERT_TRUE(encoder.is_exact()) << round;
  }
}

TEST(CudaH265, IsExactWhereMvsLeaveThePicture) {
  for (const double speed : {-45.3, 9.7}) {
    HostEncoder encoder({64, 64}, {.preset = 6, .rate = {.quality = 36}, .b_frames = 7}, kH265Main);
    encoder.encode({Landscape, {64, 64}, 1, {speed, speed / 2}}, 17);
    encoder.flush();
    EXPECT_TRUE(encoder.is_exact());
  }
}

TEST(CudaH265, IsExactWhereThePocWraps) {
  HostEncoder encoder({16, 16}, {.preset = 1, .gop_size = encoder::kInfiniteGop, .b_frames = 7},
                      kH265Main);
  encoder.encode({Landscape, {16, 16}}, 1050);
  encoder.flush();
  EXPECT_TRUE(encoder.is_exact());
}

TEST(CudaH265, IsExactWhenTooLargeForABatch) {
  HostEncoder encoder({48, 48},
                      {.preset = 2, .rate = constant_qp(6).rate, .b_frames = 3, .slices = 2},
                      kH265Main10, {.collects_late = true});
  for (int number = 0; number < 10; ++number)
    encoder.encode(Scene{number % 5 < 2 ? Noise : Flat, {48, 48}}.frame(number));
  encoder.flush();
  EXPECT_TRUE(encoder.is_exact());
  EXPECT_EQ(encoder.frames[5].entropy_codings, 2);
}

TEST(CudaH265, IsExactInLibde265) {
  if (!run_shell("command -v libde265-dec265").first) GTEST_SKIP() << "needs libde265's dec265";
  for (unsigned round = 0; round < 14; ++round) {
    const Scene scene{round % 5 == 4 ? Noise : Landscape, {82, 66}, round};
    const encoder::Settings settings{.preset = static_cast<int>(1 + round % 7),
                                     .rate = {.quality = 50 * round / 13},
                                     .spatial_aq = round % 3 == 1,
                                     .slices = 1 + round / 2 % 2};
    HostEncoder encoder(scene.size, round % 3 == 0 ? settings : with_delay(settings),
                        kH265Profiles[round % 2]);
    encode_eventful(encoder, scene, 10);
    const TemporaryFile stream;
    const TemporaryFile expected;
    const TemporaryFile decoded;
    for (const Bytes& unit : encoder.units) stream.append(unit);
    for (const HostFrame& frame : encoder.frames) expected.append(frame.reconstruction);
    const auto [succeeded, output] = run_shell(
        "libde265-dec265 -q -o " + in_quotes(decoded.path) + " " + in_quotes(stream.path) +
        " && cmp " + in_quotes(decoded.path) + " " + in_quotes(expected.path));
    ASSERT_TRUE(succeeded) << round << ": " << output;
    EXPECT_FALSE(says(output, "WARNING"));
  }
}

TEST(CudaH265, IsExactOnCameraFootage) {
  int clips = 0;
  for (Row& row : manifest()) {
    if (row["traits"].find("natural-source") == std::string::npos) continue;
    SCOPED_TRACE(row["file"]);
    const Played source = play_file(streams_folder() + "/" + row["file"]);
    constexpr Size kSize{480, 270};
    HostEncoder encoder(kSize, with_delay({}), kH265Profiles[clips++ % 2]);
    for (size_t number = 0; number < 9; ++number) {
      const AVFrame& frame = *source.frames.at(number);
      Bytes nv12;
      for (ptrdiff_t y = 0; y < kSize.height; ++y)
        append(nv12, ByteSpan(frame.data[0] + y * frame.linesize[0], kSize.width));
      for (int i = 0; i < kSize.width * kSize.height / 2; ++i)
        nv12.push_back(
            frame.data[1 + i % 2][i / kSize.width * frame.linesize[1] + i % kSize.width / 2]);
      encoder.encode(nv12);
    }
    encoder.flush();
    EXPECT_TRUE(encoder.is_exact());
  }
  if (clips == 0) GTEST_SKIP() << "needs GST_GPU_TEST_STREAMS";
}

// A race between lanes or warps, or a read of what nothing wrote, would show here.
TEST(CudaH265, GivesTheSameBytesInAnyOrderAndMemory) {
  for (uint32_t round = 0; round < 8; ++round) {
    const Scene scene{round == 3 ? Noise : Landscape, {round == 0 ? 210 : 114, 82}, round};
    const encoder::Settings settings{.preset = static_cast<int>(1 + round % 7),
                                     .rate = {.bitrate = round % 3 / 2 * 200},
                                     .gop_size = 6,
                                     .slices = 1 + round % 2,
                                     .intra_refresh = round == 2};
    std::vector<Bytes> streams[2];
    for (const bool backwards : {true, false}) {
      simulator::run_encoder_backwards(backwards);
      HostEncoder encoder(
          scene.size, round % 4 < 2 ? with_delay(settings) : settings, kH265Profiles[round / 3 % 2],
          {.fill = static_cast<uint8_t>(backwards ? 0xFF : 0), .measures = backwards});
      encode_eventful(encoder, scene, 9);
      streams[backwards ? 1 : 0] = encoder.units;
    }
    EXPECT_TRUE(streams[0] == streams[1]) << round;
  }
}

// A CTU may take 5/3 of the bits of its samples (A.3.2).
TEST(CudaH265, KeepsEachCtuWithinItsLimit) {
  for (const Content content : {Noise, BlackAndWhite}) {
    for (uint32_t round = 0; round < 14; ++round) {
      encoder::Settings settings = constant_qp(0);
      settings.preset = static_cast<int>(1 + round % 7);
      HostEncoder encoder({32, 32}, settings, kH265Profiles[round % 2]);
      encoder.encode({content, {32, 32}, round}, 3);
      for (const HostFrame& frame : encoder.frames) {
        EXPECT_LE(frame.first_slice.bits, 4U * 32 * cudaenc::kFullRoom.words_per_mb) << round;
        EXPECT_LE(frame.ctus[0].qp, 24) << round;
      }
      static_assert(4 * 32 * cudaenc::kFullRoom.words_per_mb < 1536 * 8 * 5 / 3);
    }
  }
}

}  // namespace
}  // namespace gstgpu::test
