// The planner against decoders' reference processes, as the standards give them.
#include <gtest/gtest.h>

#include <random>

#include "gst/gpu/headers/h264_picture.h"
#include "gst/gpu/headers/h265_picture.h"

namespace gstgpu {
namespace {

GopStructure random_gop(std::mt19937& random) {
  const auto up_to = [&](int max) { return static_cast<int>(random() % (max + 1)); };
  GopStructure gop{.b_frames = up_to(1) * up_to(7), .p_references = 1 + up_to(4)};
  gop.size = up_to(1) * (gop.b_frames + 1 + up_to(40));
  gop.pyramid_levels = up_to(std::min(gop.b_frames / 2, 2));
  gop.b_references = 1 + up_to(gop.p_references - 1);
  return gop;
}

// The stream has drains and forced IDR pictures, but few enough that frame_num still wraps.
std::vector<PlannedPicture> random_stream(const GopStructure& gop, std::mt19937& random) {
  GopPlanner planner(gop);
  std::vector<PlannedPicture> stream;
  const auto add = [&](const auto& group) {
    stream.insert(stream.end(), group.begin(), group.end());
  };
  for (uint64_t id = 0; id < 400; ++id) {
    add(planner.push(id, random() % 150 == 0));
    const size_t waiting = id + 1 - stream.size();
    EXPECT_LE(waiting, static_cast<size_t>(gop.b_frames));
    if (random() % 20 == 0) add(planner.flush());
  }
  add(planner.flush());
  return stream;
}

std::vector<int> pocs_of(const DpbPictures& pictures) {
  std::vector<int> pocs;
  for (const DpbPicture& picture : pictures) pocs.push_back(picture.poc);
  return pocs;
}

std::string spell(const GopStructure& gop, int pictures) {
  GopPlanner planner(gop);
  std::string text;
  for (int id = 0; id <= pictures; ++id) {
    for (const PlannedPicture& picture :
         id < pictures ? planner.push(id, false) : planner.flush()) {
      text += (picture.is_reference ? "KIPB"[static_cast<int>(picture.type)] : 'b') +
              std::to_string(picture.id) + " ";
    }
  }
  return text;
}

TEST(GopPlanner, MakesTheUsualPatterns) {
  EXPECT_EQ(spell({.size = 3}, 5), "K0 P1 P2 K3 P4 ");
  EXPECT_EQ(spell({.size = 1}, 2), "K0 K1 ");
  EXPECT_EQ(spell({.size = 6, .b_frames = 2}, 9), "K0 P3 b1 b2 P5 b4 K6 P8 b7 ");
  EXPECT_EQ(spell({.size = 0, .b_frames = 3, .pyramid_levels = 1}, 9),
            "K0 P4 B2 b1 b3 P8 B6 b5 b7 ");
  EXPECT_EQ(spell({.size = 0, .b_frames = 7, .pyramid_levels = 2}, 14),
            "K0 P8 B4 B2 b1 b3 B6 b5 b7 P13 B11 B10 b9 b12 ");
}

TEST(GopPlanner, GivesABPictureOnlyTheReferencesAroundIt) {
  const GopStructure gop{.size = 0, .b_frames = 7, .pyramid_levels = 2, .b_references = 3};
  EXPECT_EQ(gop.max_num_ref_frames(), 4);
  GopPlanner planner(gop);
  std::map<int, std::vector<int>> references;
  for (uint64_t id = 0; id <= 8; ++id) {
    for (const PlannedPicture& picture : planner.push(id, false)) {
      references[picture.poc] = pocs_of(picture.list0);
      for (const int later : pocs_of(picture.list1)) references[picture.poc].push_back(later);
      EXPECT_EQ(pocs_of(picture.unmarked), picture.poc == 6 ? std::vector{2} : std::vector<int>());
    }
  }
  const std::map<int, std::vector<int>> expected = {
      {0, {}},        {8, {0}},       {4, {0, 8}},    {2, {0, 4}},      {1, {0, 2}},
      {3, {2, 0, 4}}, {6, {4, 0, 8}}, {5, {4, 0, 6}}, {7, {6, 4, 0, 8}}};
  EXPECT_EQ(references, expected);
}

TEST(GopPlanner, KeepsWithinItsGopStructure) {
  std::mt19937 random(1);
  for (int round = 0; round < 100; ++round) {
    const GopStructure gop = random_gop(random);
    const auto stream = random_stream(gop, random);
    ASSERT_EQ(stream.size(), 400U);
    std::map<int, DpbPicture> slots;
    for (auto picture = stream.begin(); picture != stream.end(); ++picture) {
      const auto is_later = [&](const PlannedPicture& other) { return other.id > picture->id; };
      ASSERT_LE(std::count_if(stream.begin(), picture, is_later), gop.reorder_depth());
      ASSERT_EQ(picture->is_reordered, !std::all_of(picture + 1, stream.end(), is_later));
      ASSERT_LT(picture->slot, gop.dpb_slots());
      ASSERT_TRUE(gop.size == 0 || picture->poc < gop.size);
      for (const DpbPicture& reference : picture->dpb) ASSERT_EQ(slots[reference.slot], reference);
      slots[picture->slot] = *picture;
    }
  }
}

// 8.2.4 and 8.2.5 of H.264, for frames and short-term references.
class H264Decoder {
 public:
  explicit H264Decoder(const H264Headers& headers) : headers_(headers) {}

  std::vector<int> list(const PlannedPicture& picture, int which, size_t size) {
    current_ = frame_num_of(picture, headers_);
    std::vector<Frame> list = frames_;
    std::ranges::sort(list, std::greater(), [&](const Frame& frame) { return number_of(frame); });
    if (picture.type == PictureType::B) {
      std::ranges::sort(list, {}, &Frame::poc);
      const auto later = std::ranges::upper_bound(list, picture.poc, {}, &Frame::poc);
      std::reverse(list.begin(), later);
      if (which == 1) std::rotate(list.begin(), later, list.end());
    }
    const H264Picture numbers = h264_picture(picture, headers_);
    int predicted = current_;
    for (ptrdiff_t index = 0; const auto& [add, difference] : numbers.modifications.at(which)) {
      predicted = (predicted + (add ? 1 : -1) * (difference + 1) + wrap()) % wrap();
      const auto found = std::ranges::find(list, predicted, &Frame::frame_num);
      std::rotate(list.begin() + index++, found, found + 1);
    }
    std::vector<int> pocs;
    for (const Frame& frame : std::span(list).first(size)) pocs.push_back(frame.poc);
    return pocs;
  }

  void mark(const PlannedPicture& picture) {
    current_ = frame_num_of(picture, headers_);
    if (picture.type == PictureType::Idr) frames_.clear();
    const std::vector<int> unmarked = h264_picture(picture, headers_).unmarked;
    for (const int difference : unmarked) {
      EXPECT_EQ(std::erase_if(frames_,
                              [&](const Frame& frame) {
                                return number_of(frame) == current_ - difference - 1;
                              }),
                1U);
    }
    if (unmarked.empty() && std::ssize(frames_) == headers_.max_num_ref_frames) {
      frames_.erase(std::ranges::min_element(frames_, {},
                                             [&](const Frame& frame) { return number_of(frame); }));
    }
    frames_.push_back({current_, picture.poc});
    EXPECT_LE(std::ssize(frames_), headers_.max_num_ref_frames);
  }

 private:
  struct Frame {
    int frame_num;
    int poc;
  };

  int wrap() const { return 1 << headers_.log2_max_frame_num; }
  int number_of(const Frame& frame) const {
    return frame.frame_num - (frame.frame_num > current_ ? wrap() : 0);
  }

  H264Headers headers_;
  std::vector<Frame> frames_;
  int current_ = 0;
};

TEST(GopPlanner, GivesAnH264DecoderItsLists) {
  std::mt19937 random(2);
  for (int round = 0; round < 100; ++round) {
    const GopStructure gop = random_gop(random);
    H264Headers headers = h264_headers({.profile = Profile::H264High,
                                        .level = 30,
                                        .size = {64, 64},
                                        .frame_rate = {},
                                        .colour = {},
                                        .gop = gop},
                                       {});
    headers.log2_max_frame_num = 5;
    H264Decoder decoder(headers);
    for (const PlannedPicture& picture : random_stream(gop, random)) {
      ASSERT_EQ(decoder.list(picture, 0, picture.list0.size()), pocs_of(picture.list0));
      ASSERT_EQ(decoder.list(picture, 1, picture.list1.size()), pocs_of(picture.list1));
      if (picture.is_reference) decoder.mark(picture);
      // Drivers are most reliable without MMCO and list modification, which only a pyramid needs.
      const H264Picture numbers = h264_picture(picture, headers);
      ASSERT_TRUE(gop.pyramid_levels > 0 ||
                  (numbers.unmarked.empty() && numbers.modifications[0].empty()));
    }
  }
}

// 8.3.2 and 8.3.4 of H.265.
TEST(GopPlanner, GivesAnH265DecoderItsLists) {
  std::mt19937 random(3);
  for (int round = 0; round < 100; ++round) {
    const GopStructure gop = random_gop(random);
    std::set<int> dpb;
    for (const PlannedPicture& picture : random_stream(gop, random)) {
      const H265ShortTermRps rps = h265_short_term_rps(picture);
      std::set<int> in_rps;
      const auto used_in = [&](const auto& entries, int direction) {
        std::vector<int> used;
        for (int poc = picture.poc; const auto& [delta, is_used] : entries) {
          in_rps.insert(poc += direction * (delta + 1));
          if (is_used) used.push_back(poc);
        }
        return used;
      };
      ASSERT_EQ(used_in(rps.negative, -1), pocs_of(picture.list0));
      ASSERT_EQ(used_in(rps.positive, 1), pocs_of(picture.list1));
      ASSERT_TRUE(std::ranges::includes(dpb, in_rps));
      dpb = in_rps;
      dpb.insert(picture.poc);
      ASSERT_LE(std::ssize(dpb), gop.dpb_slots());
    }
  }
}

}  // namespace
}  // namespace gstgpu
