// Fits a recipe to the kernel that does not scale.
#include <cmath>

#include "gst/gpu/convert/plan.h"

namespace gstgpu::convert {
namespace {

// Of tile 0, within a plane.
struct Extent {
  Range bytes{G_MAXINT, G_MININT};
  Range rows{G_MAXINT, G_MININT};
};

void widen(Range& range, int begin, int end) {
  range = {std::min(range.begin, begin), std::max(range.end, end)};
}

// Returns the columns that tile 0 reads.
Range filter_across(ConvertSource& source, const Line& line, const Pass& pass) {
  const int origin = -pass.picture[0].begin;
  const std::array taps = {chroma_taps(line, origin), chroma_taps(line, origin + 1)};
  source.columns = line.samples;
  source.first = taps[0].first;
  source.odd_step = taps[1].first - taps[0].first;
  source.pair_step = static_cast<int>(2 * line.ratio);
  source.taps = static_cast<int>(std::max(taps[0].weights.size(), taps[1].weights.size()));
  for (size_t tap = 0; tap < std::size(source.across); ++tap) {
    const auto weight = [&](const Taps& one) {
      return tap < one.weights.size() ? one.weights[tap] : 0;
    };
    source.across[tap][0] = static_cast<float>(weight(taps[0]));
    source.across[tap][1] = static_cast<float>(weight(taps[1]) - weight(taps[0]));
  }
  return {source.first,
          chroma_taps(line, origin + (1 << pass.log_columns) - 1).first + source.taps};
}

// Returns the rows that tile 0 reads, unless their phase is not the kernel's.
std::optional<Range> filter_down(ConvertSource& source, const Line& line, const Pass& pass) {
  const int origin = -pass.picture[1].begin;
  if (line.ratio < 1) {
    const int first = static_cast<int>(std::ceil(line.at(origin))) - 1;
    const auto phase = static_cast<float>(line.at(origin) - first);
    if (phase < 0.5F) return std::nullopt;
    source.rows = Rows::Double;
    std::ranges::copy(std::array{1 - phase, phase}, source.down[0]);
    std::ranges::copy(std::array{1.5F - phase, phase - 0.5F}, source.down[1]);
    return Range{first, first + pass.rows / 2 + 2};
  }
  const Taps taps = chroma_taps(line, origin);
  std::ranges::copy(taps.weights, source.down[0]);
  source.rows = line.ratio > 1 ? Rows::Halve : taps.weights.size() > 1 ? Rows::Shift : Rows::Keep;
  const int count = static_cast<int>(line.ratio) * pass.rows + (source.rows == Rows::Keep ? 0 : 1);
  return Range{taps.first, taps.first + count};
}

// Narrow areas share rows of shared memory.
class Shelves {
 public:
  explicit Shelves(int& bytes) : bytes_(bytes) {}

  int place(int width, int rows) {
    if (used_ + width > kStagePitch || rows > rows_) {
      start_ = std::exchange(bytes_, bytes_ + rows * kStagePitch);
      rows_ = rows;
      used_ = 0;
    }
    return start_ + std::exchange(used_, used_ + width);
  }

 private:
  int& bytes_;
  int start_ = 0;
  int rows_ = 0;
  int used_ = 0;
};

bool fills_warps(const Pass& pass, bool lit) {
  const int rows = lit || pass.target_count == 2 ? kShortColumn : kTallColumn;
  return pass.rows % rows == 0 && (pass.rows / rows << pass.log_columns) % kWarp == 0;
}

std::optional<Launch> with_tile(const Recipe& recipe, Pair tile) {
  int bytes = 0;
  ConvertJob job{};
  job.kind = recipe.input.kind;
  job.output = lay_out_tile(recipe, tile, bytes);
  std::array<Extent, 4> extents;
  std::array<InputArea, 4> areas{};
  std::vector<int> planes;
  for (const Pass* pass = job.output.passes; const Recipe::Step& step : recipe.steps) {
    if (!fills_warps(*pass, recipe.lit)) return std::nullopt;
    for (const auto& [component, field, lines, weights] : step.sources) {
      ConvertSource& source = job.sources[planes.size()];
      planes.push_back(component.plane);
      source.field = field;
      source.step = component.step;
      source.bytes_per_tile = tile[0] / component.spacing[0] * component.step;
      std::ranges::copy(weights, source.weights);
      const Range columns = filter_across(source, lines[0], *pass);
      const auto rows = filter_down(source, lines[1], *pass);
      if (!rows) return std::nullopt;
      source.at = component.offset + rows->begin * kStagePitch;
      Extent& extent = extents.at(component.plane);
      widen(extent.bytes, columns.begin * component.step + component.offset,
            (columns.end - 1) * component.step + component.offset + recipe.input.sample_bytes());
      widen(extent.rows, rows->begin, rows->end);
      areas.at(component.plane) = {.plane = component.plane,
                                   .at = 0,
                                   .first_byte = 0,
                                   .bytes_per_tile = source.bytes_per_tile,
                                   .first_row = 0,
                                   .rows_per_tile = tile[1] / component.spacing[1],
                                   .sweep = {},
                                   .rows = lines[1].samples};
    }
    ++pass;
  }
  Shelves shelves(bytes);
  for (InputArea& area : areas) {
    if (area.rows_per_tile == 0) continue;
    const Extent& extent = extents.at(area.plane);
    area.first_byte = extent.bytes.begin & -kChunk;
    area.first_row = extent.rows.begin;
    area.sweep = sweep_of(extent.bytes.end - area.first_byte, extent.rows.end - area.first_row);
    if (area.sweep.chunks.value * kChunk > kStagePitch) return std::nullopt;
    area.at = shelves.place(area.sweep.chunks.value * kChunk, area.sweep.rows);
    job.areas[job.area_count++] = area;
  }
  for (ConvertSource* source = job.sources; const int plane : planes) {
    const InputArea& area = areas.at(plane);
    source++->at += area.at - area.first_byte - area.first_row * kStagePitch;
  }
  return Launch{recipe.lit ? Kernel::same_size_light : Kernel::same_size,
                job,
                {job.output.tiles[0], job.output.tiles[1]},
                bytes};
}

}  // namespace

std::optional<Launch> plan_same_size(const Recipe& recipe) {
  for (const Recipe::Step& step : recipe.steps) {
    for (const Recipe::Source& source : step.sources) {
      if (source.lines[0].scaled || source.lines[1].scaled) return std::nullopt;
    }
  }
  if (recipe.common.has_border) return std::nullopt;
  const std::vector<Pair> tiles = recipe.common.transposes
                                      ? std::vector<Pair>{{64, 64}, {32, 64}, {64, 32}, {32, 32}}
                                      : std::vector<Pair>{{128, 32}, {64, 32}, {32, 64}, {32, 32}};
  for (const Pair tile : tiles) {
    const auto launch = with_tile(recipe, tile);
    if (launch && launch->shared_bytes <= kMostSharedBytes) return launch;
  }
  return std::nullopt;
}

}  // namespace gstgpu::convert
