#include "gst/gpu/reader/runs.h"

#include "gst/gpu/reader/header_scan.h"

namespace gstgpu::reader {
namespace {

using enum Sample::Start;

// Finds where decoding has to start for a picture.
class StartFinder {
 public:
  StartFinder(const Index& index, container::File& file) : index_(index), file_(file) {}

  struct Start {
    uint32_t sample;
    bool is_exact;
  };

  // A stream with intra refresh has no exact start but its first. Once that is far away, two whole
  // refresh cycles stand in for it.
  Start start_for(uint32_t wanted) {
    constexpr uint32_t kLongestDetour = 1000;
    constexpr int kGradualStarts = 3;
    std::optional<uint32_t> gradual;
    int gradual_starts = 0;
    for (uint32_t place = wanted; place > 0; --place) {
      if (gradual && wanted - place > kLongestDetour) return {*gradual, false};
      const Sample& sample = index_.samples[place];
      // A leading picture may refer to the GOP before.
      if (sample.start == No || (!sample.hidden && sample.rank > index_.samples[wanted].rank))
        continue;
      const Sample::Start kind = kind_of(place);
      if (kind == Exact) return {place, true};
      if (kind == Gradual && ++gradual_starts == kGradualStarts) gradual = place;
    }
    return {0, true};
  }

 private:
  Sample::Start kind_of(uint32_t place) {
    const Sample& sample = index_.samples[place];
    if (sample.start != Marked) return sample.start;
    const auto [known, is_new] = kinds_.try_emplace(place);
    if (is_new) {
      HeaderScan scan;
      scan.configure(index_.formats[sample.format].get());
      const size_t size = std::min<size_t>(sample.size, HeaderScan::kHeaderBytes);
      known->second = scan.read(file_.read(sample.offset, size), true).start;
    }
    return known->second;
  }

  const Index& index_;
  container::File& file_;
  std::map<uint32_t, Sample::Start> kinds_;
};

bool is_cut_off(const Index& index, container::File& file, const Sample& sample) {
  return index.has_offsets && sample.offset + sample.size > file.size();
}

// Returns the samples of the frames before and after a frame, as far as they can be decoded.
std::vector<uint32_t> neighbours_of(const Index& index, container::File& file, uint64_t number) {
  const int64_t rank = index.samples[index.frame(number).sample].rank;
  std::vector<uint32_t> places;
  for (const uint64_t other : {number - 1, number + 1}) {
    if (other >= index.frames.size()) continue;
    const Sample& sample = index.samples[index.frames[other].sample];
    // An edit list may jump. Each field can have a rank of its own.
    if (std::abs(sample.rank - rank) <= 2 && !sample.follows_loss &&
        !is_cut_off(index, file, sample))
      places.push_back(index.frames[other].sample);
  }
  return places;
}

}  // namespace

std::vector<Run> plan_runs(const Index& index, container::File& file,
                           std::span<const uint64_t> numbers, size_t first_slot,
                           bool with_neighbours) {
  // Starting a run costs about as much as decoding a few frames.
  constexpr uint32_t kShortRun = 16;
  StartFinder finder(index, file);
  std::map<uint32_t, std::pair<Run, bool>> by_start;
  for (size_t slot = first_slot; const uint64_t number : numbers) {
    const uint32_t wanted = index.frame(number).sample;
    const Sample& sample = index.samples[wanted];
    if (is_cut_off(index, file, sample)) {
      throw Error(Cause::Damaged,
                  "Frame " + std::to_string(number) + " is missing. The file is cut short.");
    }
    if (sample.follows_loss) {
      throw Error(Cause::Damaged, "Frame " + std::to_string(number) +
                                      " cannot be decoded. The file has lost a frame before it.");
    }
    const auto neighbours =
        with_neighbours ? neighbours_of(index, file, number) : std::vector<uint32_t>();
    auto start = finder.start_for(wanted);
    uint32_t end = wanted + 1;
    for (const uint32_t place : neighbours) {
      start = std::ranges::min(start, finder.start_for(place), {}, &StartFinder::Start::sample);
      end = std::max(end, place + 1);
    }
    // A second field may follow.
    if (end < index.samples.size() && index.samples[end].hidden) ++end;
    auto& [run, is_exact] = by_start[start.sample];
    is_exact = start.is_exact;
    run.begin = start.sample;
    run.end = std::max(run.end, end);
    run.slots[sample.rank].push_back(slot++);
    for (const uint32_t place : neighbours) run.neighbours.insert(index.samples[place].rank);
  }
  std::vector<Run> runs;
  for (auto& [begin, planned] : by_start) {
    auto& [run, is_exact] = planned;
    if (runs.empty() || begin > runs.back().end ||
        (is_exact && runs.back().end - runs.back().begin >= kShortRun)) {
      runs.push_back(std::move(run));
      continue;
    }
    runs.back().end = std::max(runs.back().end, run.end);
    runs.back().slots.merge(run.slots);
    runs.back().neighbours.merge(run.neighbours);
  }
  return runs;
}

}  // namespace gstgpu::reader
