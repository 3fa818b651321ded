#include "lookahead.h"

#include <stdexcept>

namespace gstgpu::cudaenc {
namespace {

// With QP propagation, this is the fine QP offset of a macroblock that nothing inherits from. It
// makes a quality give about the PSNR that x264's CRF of the same number does.
constexpr int kUnimportantOffset = 30;
// An intra picture's size grows more slowly than others' as the QP falls, so it gets a lower one.
constexpr int kIntraOffset = -14;
// The frames that are taken to follow the look-ahead.
constexpr uint64_t kUnseenFrames = 32;

// Returns the QP offset that stands in for the importance, if that is not found.
int offset_by_layer(const AnalysedPicture& picture) {
  if (picture.layer == 0) return picture.is_intra() ? -3 : 0;
  return picture.is_reference ? 1 + picture.layer : 4;
}

}  // namespace

Lookahead::Lookahead(FrameRing& frames, const Settings& settings)
    : frames_(frames),
      settings_(settings),
      placement_(frames, {.pyramid_levels = settings.gop.pyramid_levels,
                          .is_adaptive = settings.delay > settings.gop.b_frames,
                          .tries_fades = settings.tries_fades,
                          .min_split_gain = settings.min_split_gain}) {}

void Lookahead::push(uint64_t id, bool force_idr, int fine_qp) {
  if (force_idr || id == next_idr_) {
    close_window(fine_qp);
    windows_.push_back(placement_.place_idr(id));
    first_open_ = next_ = id + 1;
    next_idr_ = id + settings_.gop.max_size();
    return;
  }
  next_ = id + 1;
  if (next_ == next_idr_ || next_ > first_open_ + settings_.gop.b_frames) close_window(fine_qp);
}

void Lookahead::close_window(int fine_qp) {
  if (first_open_ == next_) return;
  const Window& window = windows_.emplace_back(
      placement_.place(first_open_ - 1, static_cast<int>(next_ - first_open_)));
  first_open_ = next_;
  if (settings_.offsets != Offsets::ByImportance) return;
  // What the B-pictures pass on does not depend on later frames, so it is found only once.
  for (int layer = kMaxHeight; layer > 0; --layer) {
    std::vector<PropagateTask> tasks;
    for (const Group& group : window.groups) {
      for (const AnalysedPicture& picture : group) {
        if (picture.layer == layer) tasks.push_back(propagation_of(picture, fine_qp));
      }
    }
    propagate(tasks);
  }
}

bool Lookahead::is_due() const {
  if (windows_.empty()) return false;
  const uint64_t next_close =
      std::min(first_open_ + settings_.gop.b_frames, std::max(next_idr_ - 1, first_open_));
  return next_close > windows_.front().first_id + settings_.delay;
}

const Match* Lookahead::matches_of(const AnalysedPicture& picture) const {
  const HeldFrame& held = frames_[picture.id];
  if (picture.is_intra()) return nullptr;
  return (picture.future > 0 ? &held.backward : forward_search_of(held, picture.past))->matches;
}

PropagateTask Lookahead::propagation_of(const AnalysedPicture& picture, int fine_qp) const {
  const HeldFrame& held = frames_[picture.id];
  PropagateTask task{};
  task.info = held.frame.info;
  task.own = held.inheritance;
  task.fine_qp = fine_qp + kUnimportantOffset;
  if (picture.past > 0) {
    task.forward = forward_search_of(held, picture.past)->matches;
    // A picture that has been coded needs no importance any more.
    if (picture.id - picture.past >= windows_.front().first_id)
      task.past = frames_[picture.id - picture.past].inheritance;
  }
  if (picture.future > 0) {
    task.backward = held.backward.matches;
    task.future = frames_[picture.id + picture.future].inheritance;
  }
  return task;
}

void Lookahead::propagate(std::span<const PropagateTask> tasks) const {
  const int units = (frames_.grid().macroblocks() + kWarpSize - 1) / kWarpSize;
  frames_.launch<PropagateTasks>(Kernel::propagate, units, tasks);
}

// The look-ahead is short, so the stream is taken to go on as its last group does.
void Lookahead::propagate_anchors(int fine_qp, bool is_last) const {
  // An IDR picture is hurried out alone so that a sink can preroll, and the stream then goes on.
  const bool ends =
      is_last && !(windows_.size() == 1 && windows_[0].groups[0][0].type == PictureType::Idr);
  uint64_t unseen = ends ? 0 : std::min(kUnseenFrames, next_idr_ - first_open_);
  for (auto window = windows_.rbegin(); window != windows_.rend(); ++window) {
    for (auto group = window->groups.rbegin(); group != window->groups.rend(); ++group) {
      PropagateTask task = propagation_of(group->front(), fine_qp);
      // An intra picture shows nothing of how the scene moves, so it gets a cautious guess.
      const size_t frames = group->front().is_intra() ? 4 : group->size();
      task.unseen_groups = static_cast<int>((std::exchange(unseen, 0) + frames / 2) / frames);
      propagate({&task, 1});
    }
  }
}

QpMapTask Lookahead::qp_map_of(const AnalysedPicture& picture) const {
  const HeldFrame& held = frames_[picture.id];
  QpMapTask task{};
  task.info = held.frame.info;
  task.matches = matches_of(picture);
  task.offsets = held.frame.qp_offsets;
  task.rows = held.rows;
  if (settings_.offsets == Offsets::ByLayer) {
    task.fine_offset = kFineSteps * offset_by_layer(picture);
  } else if (settings_.offsets == Offsets::ByImportance) {
    task.fine_offset = kUnimportantOffset + (picture.is_intra() ? kIntraOffset : 0);
    task.lone_change_side = picture.is_intra() ? 0 : settings_.macroblocks_per_side;
    if (picture.is_reference) task.inheritance = held.inheritance;
  }
  return task;
}

void Lookahead::weigh(int fine_qp, bool is_last) {
  if (settings_.offsets == Offsets::ByImportance) propagate_anchors(fine_qp, is_last);
  std::vector<AnalysedPicture*> pictures;
  std::vector<QpMapTask> tasks;
  for (Window& window : windows_) {
    for (Group& group : window.groups) {
      for (AnalysedPicture& picture : group) {
        pictures.push_back(&picture);
        tasks.push_back(qp_map_of(picture));
      }
    }
  }
  const Grid& grid = frames_.grid();
  frames_.launch<QpMapTasks>(Kernel::make_qp_map, grid.mb_height, tasks);
  frames_.finish();

  for (AnalysedPicture* picture : pictures) {
    picture->sizes = {};
    int offset_sum = 0;
    for (const RowSums& row : std::span(frames_[picture->id].rows, grid.mb_height)) {
      offset_sum += row.qp_offset;
      for (size_t point = 0; point < kCurvePoints; ++point)
        picture->sizes.at(point) += row.sizes[point];
    }
    picture->mean_qp_offset = rounded_quotient(offset_sum, grid.macroblocks());
  }
}

Lookahead::Seeds Lookahead::seeds_of(const AnalysedPicture& picture, int distance) const {
  const HeldFrame& held = frames_[picture.id];
  const Search* search = distance > 0 ? &held.backward : forward_search_of(held, -distance);
  if (!search) throw std::logic_error("An IDR picture has no references.");
  return {search->matches, 256 * std::abs(distance) / search->span};
}

std::optional<Lookahead::Seeds> Lookahead::seeds_around(const AnalysedPicture& anchor,
                                                        int distance) const {
  if (distance < 0) {
    if (-distance > anchor.past) return std::nullopt;
    return seeds_of(anchor, distance);
  }
  if (anchor.id + distance >= first_open_) return std::nullopt;
  const Search* search = nullptr;
  for (int step = 1; step <= distance; ++step) {
    search = forward_search_of(frames_[anchor.id + step], distance);
    if (!search) break;
  }
  if (!search) return std::nullopt;
  return Seeds{search->matches, -256 * distance / search->span};
}

}  // namespace gstgpu::cudaenc
