// The encoder's reconstruction must equal a decoder's output. These need no GPU.
#include <random>
#include <set>

#include "ext/cuda/encoder/kernel/mb_store.h"
#include "host_encoder.h"
#include "simulators/host_kernels.h"
#include "support/real_streams.h"

namespace gstgpu::test {
namespace {

using enum Content;

TEST(CudaKernels, AreExactAtEveryQpInEveryProfile) {
  std::set<int> types;
  for (unsigned qp = 0; qp <= encoder::kMaxQp; ++qp) {
    for (const Content content : {Landscape, Noise, BlackAndWhite, Flat}) {
      for (const char* profile : kProfiles) {
        SCOPED_TRACE(testing::Message()
                     << profile << " at QP " << qp << ", content " << static_cast<int>(content));
        const Scene scene{content, content == Landscape ? Size{112, 80} : Size{48, 34}, qp};
        encoder::Settings settings = constant_qp(qp);
        settings.preset = static_cast<int>(1 + qp % 7);
        settings.slices = 1 + qp % 3;
        HostEncoder encoder(scene.size, settings, profile);
        for (int number = 0; number < 3; ++number) {
          encoder.encode(scene.frame(number));
          for (const cudaenc::Macroblock& macroblock : encoder.frames.back().macroblocks)
            types.insert(macroblock.type);
        }
        ASSERT_TRUE(encoder.is_exact());
      }
    }
  }
  // Only kDirect is missing.
  EXPECT_EQ(types.size(), size_t{cudaenc::kI16x16});
}

TEST(CudaKernels, AreExactInOpenH264) {
  if (!avcodec_find_decoder_by_name("libopenh264")) GTEST_SKIP() << "needs FFmpeg with OpenH264";
  for (unsigned qp = 0; qp <= encoder::kMaxQp; ++qp) {
    const Scene scene{qp % 4 == 3 ? Noise : Landscape, {112, 82}, qp};
    encoder::Settings settings = constant_qp(qp);
    settings.preset = static_cast<int>(1 + qp % 7);
    settings.slices = 1 + qp % 2;
    HostEncoder encoder(scene.size, settings, kProfiles[qp % 3]);
    encoder.encode(scene, 3);
    ASSERT_TRUE(encoder.is_exact("libopenh264")) << qp;
  }
}

TEST(CudaKernels, AreExactAtAnySize) {
  std::mt19937 random(1);
  std::vector<Size> sizes = {{2, 2},     {16, 16},   {18, 2},   {2, 18},
                             {4096, 18}, {18, 4096}, {640, 360}};
  while (sizes.size() < 30)
    sizes.push_back(
        {2 + 2 * static_cast<int>(random() % 90), 2 + 2 * static_cast<int>(random() % 90)});
  for (const Size size : sizes) {
    SCOPED_TRACE(to_string(size));
    encoder::Settings settings = constant_qp(10 + random() % 30);
    settings.slices = 1 + random() % 2 * (random() % 300);
    HostEncoder encoder(size, settings, kProfiles[random() % 3]);
    encoder.encode({Landscape, size}, 3);
    ASSERT_TRUE(encoder.is_exact());
  }
}

TEST(CudaKernels, AreExactWithAnyQpMap) {
  std::mt19937 random(2);
  for (uint32_t round = 0; round < 12; ++round) {
    const Scene scene{Landscape, {160, 96}, round};
    encoder::Settings settings{.slices = 1 + round % 2};
    HostEncoder encoder(scene.size, settings, kProfiles[round % 3]);
    for (int number = 0; number < 4; ++number)
      encoder.encode(scene.frame(number / 2), random_offsets(scene.size, random));
    ASSERT_TRUE(encoder.is_exact()) << round;
  }
}

TEST(CudaKernels, AreExactWhereMvsLeaveThePicture) {
  for (const double speed : {-45.3, 29.7}) {
    HostEncoder encoder({96, 80}, constant_qp(36));
    encoder.encode({Landscape, {96, 80}, 1, {speed, speed / 2}}, 12);
    EXPECT_TRUE(encoder.is_exact());
  }
}

// These have many groups of CABAC chunks, and chunks without an LPS.
TEST(CudaKernels, AreExactInLongSlices) {
  HostEncoder noisy({320, 240}, constant_qp(8));
  noisy.encode({Noise, {320, 240}}, 2);
  EXPECT_GT(noisy.frames.back().first_slice.bins,
            4U * cudaenc::kChunkBins * cudaenc::kChunksPerGroup);
  EXPECT_TRUE(noisy.is_exact());
  HostEncoder still({1280, 720}, constant_qp(30));
  still.encode({Flat, {1280, 720}}, 2);
  EXPECT_LT(still.units[1].size(), 50U);
  EXPECT_TRUE(still.is_exact());
}

TEST(CudaKernels, AreExactWhereFrameNumbersWrap) {
  encoder::Settings settings;
  settings.gop_size = encoder::kInfiniteGop;
  HostEncoder encoder({32, 32}, settings);
  encoder.encode({Landscape, {32, 32}}, 300);
  EXPECT_TRUE(encoder.is_exact());
}

TEST(CudaKernels, AreExactOnCameraFootage) {
  int clips = 0;
  for (Row& row : manifest()) {
    if (row["traits"].find("natural-source") == std::string::npos) continue;
    SCOPED_TRACE(row["file"]);
    const Played source = play_file(streams_folder() + "/" + row["file"]);
    const Size size{source.frames.at(0)->width, source.frames.at(0)->height};
    HostEncoder encoder(size, {}, kProfiles[clips++ % 3]);
    for (size_t number = 0; number < 4; ++number) {
      const Bytes planar = planar_bytes(*source.frames.at(number));
      Bytes nv12 = planar;
      const size_t quarter = planar.size() / 6;
      for (size_t i = 0; i < 2 * quarter; ++i)
        nv12[4 * quarter + i] = planar[(4 + i % 2) * quarter + i / 2];
      encoder.encode(nv12);
      EXPECT_GT(psnr(encoder.frames.back().reconstruction, planar), 39);
    }
    EXPECT_TRUE(encoder.is_exact());
  }
  if (clips == 0) GTEST_SKIP() << "needs GST_GPU_TEST_STREAMS";
}

// A race between lanes or warps, or a read of what nothing wrote, would show here.
TEST(CudaKernels, GiveTheSameBytesInAnyOrderAndMemory) {
  for (uint32_t round = 0; round < 9; ++round) {
    const Scene scene{round % 4 == 3 ? Noise : Landscape, {178, 130}, round};
    const encoder::Settings settings{.preset = static_cast<int>(1 + round % 7),
                                     .rate = {.bitrate = round % 2 * 300},
                                     .gop_size = 4,
                                     .slices = 1 + round % 2,
                                     .intra_refresh = round > 5};
    std::vector<Bytes> streams[2];
    for (const bool backwards : {true, false}) {
      simulator::run_encoder_backwards(backwards);
      std::mt19937 random(round);
      HostEncoder encoder(scene.size, settings, kProfiles[round % 3],
                          {.fill = static_cast<uint8_t>(backwards ? 0xFF : 0)});
      for (int number = 0; number < 6; ++number)
        encoder.encode(scene.frame(number),
                       number == 2 ? random_offsets(scene.size, random) : std::vector<int8_t>());
      streams[backwards ? 1 : 0] = encoder.units;
    }
    EXPECT_TRUE(streams[0] == streams[1]) << round;
  }
}

// A macroblock may take 128 bits more than its raw samples (A.3.1).
TEST(CudaKernels, KeepEachMacroblockWithinItsLimit) {
  for (const Content content : {Noise, BlackAndWhite}) {
    for (const char* profile : kProfiles) {
      for (uint32_t seed = 0; seed < 5; ++seed) {
        HostEncoder encoder({16, 16}, constant_qp(0), profile);
        for (int number = 0; number < 4; ++number) {
          encoder.encode(Scene{content, {16, 16}, seed}.frame(number));
          EXPECT_LE(encoder.frames.back().first_slice.bits, 3200U) << profile;
          EXPECT_LE(encoder.frames.back().first_slice.bins,
                    uint32_t{cudaenc::kFullRoom.bins_per_mb});
          EXPECT_GT(psnr(ByteSpan(encoder.frames.back().reconstruction).first(256),
                         ByteSpan(Scene{content, {16, 16}, seed}.frame(number)).first(256)),
                    30);
        }
      }
    }
  }
}

// Levels that grow in coding order cost CAVLC an escape code each, and lengthen all that follow.
TEST(CudaKernels, AcceptNoLevelsThatTakeCavlcTooManyBits) {
  using namespace cudaenc;
  const Batch batch{};
  std::mt19937 random(3);
  int refused = 0;
  int max_bits = 0;
  for (int round = 0; round < 3000; ++round) {
    MbCache cache{};
    cache.own.type = round % 2 == 0 ? k16x16 : kI16x16;
    const auto large = static_cast<int>(random() % 7);
    const auto small = 1 + random() % (1 << random() % 6);
    for (int i = 0; i < kMbSamples; ++i) {
      const int from_end = 15 - i % 16;
      cache.levels.at[i] = static_cast<int16_t>(from_end < large ? (17 << from_end) + random() % 4
                                                                 : random() % (small + 1));
    }
    const LevelSummary summary = summarise_levels(cache.levels, false, cache.own);
    Cavlc::Counter counter;
    for (int part = 0; part < kWarpSize; ++part) Cavlc::code(batch.job(0), cache, part, counter);
    refused += summary.fits ? 0 : 1;
    if (summary.fits) max_bits = std::max(max_bits, counter.size);
  }
  // The largest header has some 280 bits.
  EXPECT_LE(max_bits, 2920);
  EXPECT_GT(max_bits, 1800);
  EXPECT_GT(refused, 100);
}

}  // namespace
}  // namespace gstgpu::test
