// Fits a recipe to the kernel that scales.
#include <map>

#include "gst/gpu/convert/plan.h"

namespace gstgpu::convert {
namespace {

// Every sample gets as many taps as the one with most.
Table add_table(const Line& line, int length, const Options& options,
                std::vector<uint32_t>& tables) {
  std::vector<Taps> all;
  Table table{static_cast<int>(tables.size()), static_cast<int>(tables.size()) + length, length, 0};
  for (int index = 0; index < length; ++index) {
    all.push_back(taps_within(line, index, options));
    table.taps = std::max(table.taps, static_cast<int>(all.back().weights.size()));
  }
  tables.resize(table.weights + static_cast<size_t>(table.taps) * length);
  for (int index = 0; const Taps& taps : all) {
    const int first = std::min(taps.first, line.samples.end - table.taps);
    tables[table.firsts + index] = first;
    for (size_t tap = taps.first - first; const double weight : taps.weights)
      tables[table.weights + tap++ * length + index] =
          std::bit_cast<uint32_t>(static_cast<float>(weight));
    ++index;
  }
  return table;
}

// All of the job but the output and the places in shared memory.
ScaleJob without_tile(const Recipe& recipe, const Options& options, std::vector<uint32_t>& tables) {
  ScaleJob job{};
  job.kind = recipe.input.kind;
  // Components share a strip if they are interleaved on one grid, and go to one grid.
  std::map<std::tuple<int, Pair, Pair>, int> strips;
  std::map<std::tuple<Pair, Pair>, std::array<Table, 2>> filters;
  ScaleSource* next = job.sources;
  for (int pass = 0; const Recipe::Step& step : recipe.steps) {
    for (const auto& [component, field, lines, weights] : step.sources) {
      const auto [filter, is_new_filter] = filters.try_emplace({component.spacing, step.spacing});
      for (int axis = 0; is_new_filter && axis < 2; ++axis) {
        const Range picture = step.pass.picture[axis];
        filter->second.at(axis) =
            add_table(lines.at(axis), picture.end - picture.begin, options, tables);
      }
      const bool is_word = job.kind == Kind::Word;
      const int bytes = is_word ? 1 : recipe.input.sample_bytes();
      const auto [strip, is_new] =
          strips.try_emplace({component.plane, component.spacing, step.spacing}, job.strip_count);
      if (is_new) {
        job.strips[job.strip_count++] = {component.plane,
                                         pass,
                                         filter->second[0],
                                         filter->second[1],
                                         component.step / bytes,
                                         field,
                                         0,
                                         0,
                                         {}};
      }
      *next = {strip->second, is_word ? component.shift / 10 : component.offset / bytes, {}};
      if (is_word) job.fields[next->offset] = field;
      std::ranges::copy(weights, next++->weights);
    }
    ++pass;
  }
  return job;
}

// The most samples of a row that any tile reads.
int widest_span(const Strip& strip, const Pass& pass, std::span<const uint32_t> tables) {
  const auto firsts = tables.subspan(strip.across.firsts, strip.across.length);
  const int columns = 1 << pass.log_columns;
  int widest = 0;
  for (int x = -(pass.picture[0].begin % columns); x < strip.across.length; x += columns) {
    const int start = static_cast<int>(firsts[std::max(x, 0)]) * strip.step & -kRun;
    const int last = static_cast<int>(firsts[std::min(x + columns, strip.across.length) - 1]);
    widest = std::max(widest, (last + strip.across.taps) * strip.step - start);
  }
  return widest;
}

Launch with_tile(const Recipe& recipe, ScaleJob job, std::span<const uint32_t> tables, Pair tile) {
  int bytes = 0;
  job.output = lay_out_tile(recipe, tile, bytes);
  for (Strip& strip : std::span(job.strips, job.strip_count)) {
    const Pass& pass = job.output.passes[strip.pass];
    strip.runs = divisor_of(divide_up(widest_span(strip, pass, tables), kRun));
    const int samples = strip.runs.value * kRun;
    strip.pitch = 4 * (samples + samples / 32);
    strip.at = std::exchange(bytes, bytes + strip.pitch * pass.rows);
  }
  return {recipe.lit ? Kernel::scale_light : Kernel::scale,
          job,
          {job.output.tiles[0], job.output.tiles[1]},
          bytes};
}

}  // namespace

std::optional<Launch> plan_scaling(const Recipe& recipe, const Options& options,
                                   std::vector<uint32_t>& tables) {
  const ScaleJob job = without_tile(recipe, options, tables);
  // Large tiles share more taps, while a large GPU needs many, and several on each multiprocessor.
  constexpr int kEnoughTiles = 1024;
  const std::vector<Pair> large =
      recipe.common.transposes ? std::vector<Pair>{{64, 64}, {32, 32}, {16, 32}, {16, 16}, {32, 4}}
                               : std::vector<Pair>{{128, 32}, {64, 32}, {64, 16}, {64, 8}, {64, 4}};
  for (const Pair tile : large) {
    const Launch launch = with_tile(recipe, job, tables, tile);
    if (launch.shared_bytes <= kMostSharedBytes * 3 / 5 &&
        launch.tiles[0] * launch.tiles[1] >= kEnoughTiles)
      return launch;
  }
  for (int width = kWarp; width >= 2; width /= 2) {
    const Launch launch = with_tile(recipe, job, tables, {width, 2});
    if (launch.shared_bytes <= kMostSharedBytes) return launch;
  }
  return std::nullopt;
}

}  // namespace gstgpu::convert
