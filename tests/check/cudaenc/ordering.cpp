// The stream must not depend on the order in which a GPU runs queues, warps and lanes, nor on when
// the host collects pictures. These need no GPU.
#include "host_encoder.h"
#include "simulators/host_kernels.h"

namespace gstgpu::test {
namespace {

using cudaenc::Queue;

// Returns the access units. The first frames run in order, so that a queue which runs ahead finds
// old pictures, and not memory that would crash it.
std::vector<Bytes> stream_in_order(const encoder::Settings& settings, const QueueOrder& order,
                                   const HostOptions& options, int frames_in_order = 0,
                                   const char* profile = "high") {
  constexpr Size kSize{32, 18};
  std::mt19937 random(7);
  HostEncoder encoder(kSize, settings, profile, options);
  const int frames =
      frames_in_order + 12 + 3 * static_cast<int>(encoder.setup().pacing.capacity) / 2;
  for (int number = 0; number < frames; ++number) {
    if (number == frames_in_order) encoder.set_order(order);
    const Scene scene{number % 29 == 20 ? Content::Noise : Content::Landscape, kSize,
                      1U + number / 32};
    encoder.encode(faded(scene.frame(number), 1 - number % 16 / 64.0),
                   number % 5 == 2 ? random_offsets(kSize, random) : std::vector<int8_t>(),
                   number == frames - 6);
  }
  encoder.flush();
  return encoder.units;
}

const encoder::Settings kOrderedSettings[] = {
    with_delay({.rate = {.quality = 14}}),
    // Many short groups are in flight here, and their anchors soon reuse each other's memory.
    {.preset = 3, .rate = {.bitrate = 60}, .b_frames = 1},
    {.preset = 2, .rate = {.quality = 10}, .lookahead = 2, .ref_frames = 2},
    {.preset = 2},
    {.preset = 2, .rate = {.bitrate = 60}}};

TEST(CudaQueues, GiveTheSameBytesInAnyOrderThatTheFencesAllow) {
  for (int index = 0; const encoder::Settings& settings : kOrderedSettings) {
    SCOPED_TRACE(index++);
    const std::vector<Bytes> expected = stream_in_order(settings, {}, {.measures = false});
    // Each queue runs alone ahead of the others, and then none does.
    const QueueOrder orders[] = {{1}, {2}, {4}, {8}, {0}, {16}, {32}, {0, 1}, {2, 2}};
    for (int round = 0; const QueueOrder& order : orders) {
      const HostOptions options{.measures = round % 3 == 2, .collects_late = round != 4};
      EXPECT_TRUE(stream_in_order(settings, order, options) == expected) << round;
      ++round;
    }
  }
}

// H.265 adds the collocated motion and the offsets of SAO to what pictures and queues share.
TEST(CudaQueues, GiveTheSameH265InAnyOrderThatTheFencesAllow) {
  for (const size_t index : {0, 1, 3}) {
    const auto stream_in = [&](const QueueOrder& order, bool collects_late) {
      return stream_in_order(kOrderedSettings[index], order,
                             {.measures = false, .collects_late = collects_late}, 0, kH265Main);
    };
    const std::vector<Bytes> expected = stream_in({}, false);
    for (const QueueOrder& order : {QueueOrder{2}, {4}, {8}, {0, 1}})
      EXPECT_TRUE(stream_in(order, true) == expected) << index << " " << order.eager;
  }
}

TEST(CudaQueues, NeedEachOfTheirWaits) {
  const struct {
    size_t settings;
    Queue queue;
    Queue awaited;
  } waits[] = {{1, Queue::Anchors, Queue::FirstB},   {1, Queue::SecondB, Queue::Anchors},
               {1, Queue::Entropy, Queue::ThirdB},   {2, Queue::Entropy, Queue::Anchors},
               {3, Queue::Anchors, Queue::Analysis}, {3, Queue::Entropy, Queue::Anchors},
               {4, Queue::Anchors, Queue::Entropy}};
  for (int index = 0; const auto& wait : waits) {
    const encoder::Settings& settings = kOrderedSettings[wait.settings];
    const QueueOrder order{.eager = 1U << static_cast<int>(wait.queue),
                           .broken = {{wait.queue, wait.awaited}}};
    const HostOptions options{.fill = 0, .collects_late = true};
    EXPECT_FALSE(stream_in_order(settings, order, options, 16) ==
                 stream_in_order(settings, {}, options, 16))
        << index;
    ++index;
  }
}

// A race between lanes or warps, or a read of what nothing wrote, would show here.
TEST(CudaLookahead, GivesTheSameBytesInAnyOrderOfWarpsAndInAnyMemory) {
  for (uint32_t round = 0; round < 5; ++round) {
    const Scene scene{round == 3 ? Content::Noise : Content::Landscape, {82, 66}, round};
    const encoder::Settings settings{.preset = static_cast<int>(7 - round * 3 / 2),
                                     .rate = {.bitrate = round % 2 * 100},
                                     .spatial_aq = round % 3 == 0,
                                     .slices = 1 + round % 2};
    std::vector<Bytes> streams[2];
    for (const bool backwards : {true, false}) {
      simulator::run_encoder_backwards(backwards);
      HostEncoder encoder(
          scene.size, with_delay(settings), kProfiles[round == 2 ? 0 : 2],
          {.fill = static_cast<uint8_t>(backwards ? 0xFF : 0), .measures = backwards});
      for (int number = 0; number < 12; ++number)
        encoder.encode(faded(scene.frame(number), round == 1 ? 1 - number / 24.0 : 1));
      encoder.flush();
      streams[backwards ? 1 : 0] = encoder.units;
    }
    EXPECT_TRUE(streams[0] == streams[1]) << round;
  }
}

}  // namespace
}  // namespace gstgpu::test
