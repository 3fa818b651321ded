// The queue that orders pictures for the Vulkan and D3D12 encoders, on a device that codes nothing.
#include "gst/gpu/encoder/picture_queue.h"

#include "support/fails.h"

namespace gstgpu::test {
namespace {

struct FakeSlot {
  unsigned index;
  uint64_t id = 0;
};

std::unique_ptr<FakeSlot> new_fake_slot(unsigned index) {
  return std::make_unique<FakeSlot>(FakeSlot{index});
}

// A picture's input is its slot, as in the Vulkan encoder.
struct FakeSession {
  using Queue = encoder::PictureQueue<FakeSlot, FakeSlot*>;

  FakeSession(Codec codec, const GopStructure& gop, IntraRefresh refresh = {})
      : queue(
            {"fake", codec, gop, refresh, parameter_sets, 0},
            [this](const PlannedPicture& picture, FakeSlot* slot) -> FakeSlot& {
              EXPECT_EQ(slot->id, picture.id);
              if (device_fails) throw Error(Cause::OutOfMemory, "No memory.");
              return *slot;
            },
            Log()) {}

  // Returns how many access units the pictures have made ready.
  unsigned submit(int pictures, bool force_idr = false) {
    unsigned ready = 0;
    for (; pictures > 0; --pictures) {
      FakeSlot& slot = queue.slots().take_first(new_fake_slot);
      slot.id = next_id++;
      ready += queue.submit(slot.id, force_idr, &slot);
    }
    return ready;
  }

  // Spells each unit as its type, its id and the ids of its payload. I stands for IDR.
  std::string collect(int units) {
    std::string text;
    for (; units > 0; --units, queue.pop()) {
      const Queue::AccessUnit& unit = queue.front();
      text += "IiPB"[static_cast<int>(unit.picture.type)] + std::to_string(unit.id) + "(";
      for (const FakeSlot* slot : unit.payload) text += std::to_string(slot->id);
      text += ")";
      headers.push_back(queue.write_headers(unit));
      group_sizes.push_back(unit.group.size());
    }
    return text;
  }

  const Bytes parameter_sets{1, 2, 3};
  Queue queue;
  uint64_t next_id = 0;
  bool device_fails = false;
  std::vector<Bytes> headers;
  std::vector<size_t> group_sizes;
};

TEST(PictureQueue, HoldsBPicturesForTheirAnchorAndPutsOutCodingOrder) {
  FakeSession session(Codec::H264, {.b_frames = 2});
  EXPECT_EQ(session.submit(1), 1U);
  EXPECT_EQ(session.submit(2), 0U);
  EXPECT_EQ(session.submit(1), 3U);
  EXPECT_EQ(session.submit(2), 0U);
  EXPECT_EQ(session.queue.flush(), 2U);
  EXPECT_EQ(session.collect(6), "I0(0)P3(3)B1(1)B2(2)P5(5)B4(4)");
  EXPECT_EQ(session.group_sizes, (std::vector<size_t>{1, 3, 0, 0, 2, 0}));
}

TEST(PictureQueue, SendsHiddenAv1FramesAheadAndShowsThemLater) {
  FakeSession session(Codec::Av1, {.b_frames = 3, .pyramid_levels = 1});
  EXPECT_EQ(session.submit(5), 5U);
  EXPECT_EQ(session.collect(5), "I0(0)B1(421)B2()B3(3)P4()");
  EXPECT_EQ(session.headers,
            (std::vector<Bytes>{
                session.parameter_sets, {}, av1_show_existing(2), {}, av1_show_existing(1)}));
}

TEST(PictureQueue, StartsEachIntraRefreshCycleWithARecoveryPoint) {
  for (const Codec codec : {Codec::H265, Codec::Av1}) {
    FakeSession session(codec, {.size = 0}, {.period = 3, .frames = 2});
    session.submit(5);
    session.collect(5);
    const Bytes sei = codec == Codec::Av1 ? Bytes() : recovery_point_sei(codec, 1);
    EXPECT_EQ(session.headers, (std::vector<Bytes>{session.parameter_sets, {}, {}, sei, {}}));
  }
}

TEST(PictureQueue, EncodesUncollectedPicturesAgainAndCountsEachOnce) {
  FakeSession session(Codec::H264, {.b_frames = 2});
  EXPECT_EQ(session.submit(4), 4U);
  EXPECT_EQ(session.submit(1, true), 1U);
  EXPECT_EQ(session.submit(1), 0U);
  EXPECT_EQ(session.collect(1), "I0(0)");

  std::string recalled;
  session.queue.encode_again([&](FakeSlot& slot) {
    recalled += std::to_string(slot.id);
    return &slot;
  });
  EXPECT_EQ(recalled, "3124");
  EXPECT_EQ(session.submit(2), 3U);
  EXPECT_EQ(session.collect(7), "I1(1)P3(3)B2(2)I4(4)P7(7)B5(5)B6(6)");
}

TEST(PictureQueue, RefusesPicturesAfterOneCouldNotBeEncoded) {
  FakeSession session(Codec::H264, {});
  session.submit(1);
  session.device_fails = true;
  EXPECT_TRUE(fails(Cause::OutOfMemory, "No memory.", [&] { session.submit(1); }));
  session.device_fails = false;
  EXPECT_TRUE(fails(Cause::Driver, "The fake encoder has failed.", [&] { session.submit(1); }));
  EXPECT_TRUE(fails(Cause::Driver, "has failed", [&] { session.queue.flush(); }));
  EXPECT_EQ(session.collect(1), "I0(0)");
}

TEST(PictureQueue, ReusesTheSlotsOfCollectedPictures) {
  FakeSession session(Codec::H264, {});
  session.submit(2);
  session.collect(2);
  session.submit(3);
  EXPECT_EQ(session.queue.slots().all().size(), 3U);
}

TEST(InFlightSlots, TakesTheFirstOrTheOldestIdleSlot) {
  encoder::InFlightSlots<FakeSlot> slots;
  for (unsigned index = 0; index < 3; ++index) {
    EXPECT_EQ(slots.take_first(new_fake_slot).index, index);
  }
  for (const int index : {2, 1, 0}) slots.release(*slots.all().at(index));
  EXPECT_EQ(slots.take_first(new_fake_slot).index, 0U);
  EXPECT_EQ(slots.take_oldest(new_fake_slot, [](const FakeSlot&) { return false; }).index, 3U);
  EXPECT_EQ(slots.take_oldest(new_fake_slot, [](const FakeSlot&) { return true; }).index, 2U);
}

}  // namespace
}  // namespace gstgpu::test
