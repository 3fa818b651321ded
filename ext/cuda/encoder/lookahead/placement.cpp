#include "placement.h"

#include <bit>

namespace gstgpu::cudaenc {
namespace {

int height_of(int length) {
  return static_cast<int>(std::bit_width(static_cast<unsigned>(length - 1)));
}

struct Costs {
  int64_t intra = 0;
  int64_t weighted = 0;
  int64_t plain = 0;

  explicit Costs(const Search& search) {
    for (const CostSums& part : search.result->parts) {
      intra += part.intra;
      weighted += part.weighted;
      plain += part.plain;
    }
  }

  bool is_fade() const { return 32 * weighted < 31 * plain; }
  int64_t inter() const { return is_fade() ? weighted : plain; }
};

}  // namespace

const Search* forward_search_of(const HeldFrame& frame, int span) {
  const Search* nearest = nullptr;
  for (const Search& search : frame.forward) {
    if (search.span > 0 &&
        (!nearest || std::abs(search.span - span) <= std::abs(nearest->span - span)))
      nearest = &search;
  }
  return nearest;
}

// The spans that end at one frame all differ in height.
Search& Placement::forward(Span span) const {
  return frame(span.end).forward[height_of(span.length())];
}

void Placement::prepare(uint64_t first, int count, bool is_predicted) {
  std::vector<FrameTask> tasks;
  for (uint64_t id = first; id < first + count; ++id) {
    const HeldFrame& held = frames_[id];
    tasks.push_back({held.frame, is_predicted ? frames_[id - 1].frame.quarter : nullptr, held.half,
                     held.inheritance});
  }
  const Grid& grid = frames_.grid();
  frames_.launch<FrameTasks>(Kernel::make_half_picture, half_picture_units(frames_.half_layout()),
                             tasks);
  frames_.launch<FrameTasks>(Kernel::estimate_intra, (grid.macroblocks() + 7) / 8, tasks);
  if (is_predicted)
    frames_.launch<FrameTasks>(Kernel::search_coarse, coarse_search_units(grid), tasks);
}

void Placement::add_searches(Span span, Searches& searches) {
  const auto task_of = [&](int own, int ref, Search& search) {
    search.span = std::abs(own - ref);
    return SearchTask{.own = frame(own).half,
                      .ref = frame(ref).half,
                      .own_info = frame(own).frame.info,
                      .ref_info = frame(ref).frame.info,
                      .guides = {frame(own).frame.coarse, nullptr},
                      .factors = {},
                      .past = nullptr,
                      .weight = 0,
                      // Only the coarse search's mvs are as much as a half-size sample out.
                      .first_step = search.span == 1 && ref < own ? 8 : 4,
                      .matches = search.matches,
                      .fade = settings_.tries_fades && ref < own ? search.fade : nullptr,
                      .result = search.result};
  };
  SearchTask whole = task_of(span.end, span.begin, forward(span));
  if (span.length() > 1) {
    const Span first = span.first_half();
    const Span second = span.second_half();
    add_searches(first, searches);
    add_searches(second, searches);
    SearchTask back = task_of(first.end, span.end, frame(first.end).backward);
    whole.guides[0] = back.guides[0] = forward(second).matches;
    whole.guides[1] = back.guides[1] = forward(first).matches;
    whole.factors[0] = 256 * span.length() / second.length();
    whole.factors[1] = 256 * span.length() / first.length();
    back.factors[0] = -256;
    back.factors[1] = -256 * second.length() / first.length();
    back.past = frame(span.begin).half;
    back.weight = kUnitWeight * first.length() / span.length();
    searches.backward.push_back(back);
  }
  searches.forward.at(height_of(span.length())).push_back(whole);
}

// A B-picture counts for less than its cost, because it has a higher QP than a P-picture. That
// advantage shrinks the less its references predict each other, and most of all in a long group.
int64_t Placement::b_cost_of(Span span) const {
  if (span.length() < 2) return 0;
  const Costs whole(forward(span));
  // Both are in 64ths.
  const int64_t unpredicted = 64 * whole.inter() / whole.intra;
  const int64_t share = span.length() <= 4 ? 36 + unpredicted / 2 : 28 + unpredicted;
  return Costs(frame(span.first_half().end).backward).plain * share / 64 +
         b_cost_of(span.first_half()) + b_cost_of(span.second_half());
}

Placement::Choice Placement::choose(Span span) const {
  Choice whole{Costs(forward(span)).inter() + b_cost_of(span), {span}};
  if (span.length() == 1 || !settings_.is_adaptive) return whole;
  Choice split = choose(span.first_half());
  const Choice second = choose(span.second_half());
  split.cost += second.cost;
  split.groups.insert(split.groups.end(), second.groups.begin(), second.groups.end());
  return split.cost + split.cost * settings_.min_split_gain / 64 < whole.cost ? split : whole;
}

// The order is GopPlanner's: a reference comes before its halves, and other B-pictures are coded in
// display order.
void Placement::add_b_pictures(Span span, int layer, Group& group) const {
  if (span.length() < 2) return;
  const AnalysedPicture middle{
      .id = anchor_ + span.first_half().end,
      .type = PictureType::B,
      .layer = layer,
      .is_reference = span.length() > 2 && layer <= settings_.pyramid_levels,
      .past = span.first_half().length(),
      .future = span.second_half().length()};
  if (middle.is_reference) group.push_back(middle);
  add_b_pictures(span.first_half(), layer + 1, group);
  if (!middle.is_reference) group.push_back(middle);
  add_b_pictures(span.second_half(), layer + 1, group);
}

// At a scene change, the frame before predicts hardly better than intra does, and clearly worse
// than it was predicted itself. After a flash, the anchor can still be predicted.
bool Placement::is_scene_change(Span span) {
  const auto is_unpredictable = [&](const Costs& costs) {
    return 32 * costs.inter() > 27 * costs.intra;
  };
  bool has_cut = false;
  for (int position = span.begin + 1; position <= span.end; ++position) {
    const Costs costs(frame(position).forward[0]);
    has_cut |= is_unpredictable(costs) &&
               4 * costs.inter() > 5 * last_cost_ + int64_t{128} * frames_.grid().macroblocks();
    last_cost_ = costs.inter();
  }
  return has_cut && is_unpredictable(Costs(forward(span)));
}

Group Placement::group_of(Span span) {
  AnalysedPicture anchor{.id = anchor_ + span.end, .type = PictureType::I};
  if (!is_scene_change(span)) {
    anchor.type = PictureType::P;
    anchor.past = span.length();
    if (Costs(forward(span)).is_fade()) anchor.fade = forward(span).result->fade;
  }
  Group group = {anchor};
  add_b_pictures(span, 1, group);
  return group;
}

Window Placement::place_idr(uint64_t id) {
  prepare(id, 1, false);
  return {id, {{{.id = id, .type = PictureType::Idr}}}};
}

Window Placement::place(uint64_t anchor, int length) {
  anchor_ = anchor;
  prepare(anchor + 1, length, true);
  Searches searches;
  add_searches({0, length}, searches);
  std::vector<SearchTask> all;
  for (const auto& tasks : searches.forward) all.insert(all.end(), tasks.begin(), tasks.end());
  if (settings_.tries_fades) frames_.launch<SearchTasks>(Kernel::estimate_fade, 1, all);
  const int macroblocks = frames_.grid().macroblocks();
  for (const auto& tasks : searches.forward)
    frames_.launch<SearchTasks>(Kernel::search_half, macroblocks, tasks);
  frames_.launch<SearchTasks>(Kernel::search_half, macroblocks, searches.backward);
  all.insert(all.end(), searches.backward.begin(), searches.backward.end());
  frames_.launch<SearchTasks>(Kernel::sum_costs, kSumParts, all);
  frames_.finish();

  Window window{anchor + 1, {}};
  for (const Span span : choose({0, length}).groups) window.groups.push_back(group_of(span));
  return window;
}

}  // namespace gstgpu::cudaenc
