// What gpunvdec relies on in the driver's AV1 parser. That runs on the CPU, so these tests also
// check the real one on a GPU whose engines lack AV1, and keep the simulator true to it.
#include "ext/nvcodec/nvdec/parser.h"
#include "support/gpu.h"

namespace gstgpu::test {
namespace {

// Records what the parser does with each temporal unit of a clip.
class Av1Recording final : nvdec::Parser::Listener {
 public:
  struct Decoded {
    Size size;
    Size announced;
    int output_surface;
    int reference_surface;
  };
  struct Unit {
    std::vector<Decoded> decoded;
    std::vector<int> displayed;
  };

  explicit Av1Recording(const std::string& clip) {
    const auto frames = read_clip(clip);
    nvdec::Parser parser(Codec::Av1, *frames.at(0), *this, {});
    for (const auto& frame : frames) {
      units.emplace_back();
      parser.feed(frame->data, true);
    }
    parser.flush();
  }

  std::vector<Unit> units;
  int surfaces = 0;

 private:
  int on_sequence(const CUVIDEOFORMAT& format) override {
    announced_ = {static_cast<int>(format.coded_width), static_cast<int>(format.coded_height)};
    return surfaces = format.min_num_decode_surfaces;
  }
  void on_decode(CUVIDPICPARAMS& picture) override {
    const auto& av1 = picture.CodecSpecific.av1;
    units.back().decoded.push_back({{static_cast<int>(av1.width), static_cast<int>(av1.height)},
                                    announced_,
                                    picture.CurrPicIdx,
                                    av1.decodePicIdx});
  }
  void on_display(const CUVIDPARSERDISPINFO& display) override {
    units.back().displayed.push_back(display.picture_index);
  }

  Size announced_{};
};

using Av1Parser = GpuTest;

TEST_F(Av1Parser, DisplaysOneFrameWithEachTemporalUnit) {
  for (const char* clip : {"av1.mkv", "av1_grain.mkv", "av1_scaled.ivf", "av1_layers.ivf"}) {
    const Av1Recording recording(clip);
    EXPECT_EQ(recording.units.size(), reference_frames(clip).size()) << clip;
    for (const auto& unit : recording.units) EXPECT_EQ(unit.displayed.size(), 1U) << clip;
  }
}

TEST_F(Av1Parser, DecodesHiddenFramesEarlyAndShowsThemWithoutDecoding) {
  std::set<int> hidden;
  int shown_later = 0;
  for (const auto& unit : Av1Recording("av1_grain.mkv").units) {
    for (const auto& frame : unit.decoded) hidden.insert(frame.output_surface);
    EXPECT_EQ(hidden.erase(unit.displayed.at(0)), 1U);
    shown_later += unit.decoded.empty() ? 1 : 0;
  }
  EXPECT_GT(shown_later, 0);
}

TEST_F(Av1Parser, UsesASecondSurfaceOnlyForFilmGrain) {
  for (const auto& [clip, has_grain] : {std::pair{"av1.mkv", false}, {"av1_grain.mkv", true}}) {
    const Av1Recording recording(clip);
    EXPECT_EQ(recording.surfaces, has_grain ? 18 : 9);
    for (const auto& unit : recording.units) {
      for (const auto& frame : unit.decoded) {
        EXPECT_EQ(frame.output_surface != frame.reference_surface, has_grain);
        EXPECT_LT(std::max(frame.output_surface, frame.reference_surface), recording.surfaces);
      }
    }
  }
}

TEST_F(Av1Parser, AnnouncesTheSizeOfEveryFrameEvenAHiddenOne) {
  int changes_within_units = 0;
  for (const auto& unit : Av1Recording("av1_scaled.ivf").units) {
    for (const auto& frame : unit.decoded) {
      EXPECT_EQ(frame.announced, frame.size);
      changes_within_units += frame.size != unit.decoded[0].size ? 1 : 0;
    }
  }
  EXPECT_GT(changes_within_units, 0);
}

TEST_F(Av1Parser, DisplaysOnlyTheHighestSpatialLayer) {
  for (const auto& unit : Av1Recording("av1_layers.ivf").units) {
    ASSERT_EQ(unit.decoded.size(), 2U);
    EXPECT_EQ(unit.decoded[0].announced, (Size{176, 144}));
    EXPECT_EQ(unit.decoded[1].announced, (Size{352, 288}));
    EXPECT_EQ(unit.displayed.at(0), unit.decoded[1].output_surface);
  }
}

}  // namespace
}  // namespace gstgpu::test
