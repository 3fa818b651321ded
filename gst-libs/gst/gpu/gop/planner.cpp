#include "gst/gpu/gop/planner.h"

#include <utility>

namespace gstgpu {
namespace {

bool is_anchor(const DpbPicture& picture) {
  return picture.type != PictureType::B;
}

DpbPictures nearest(DpbPictures pictures, int poc, int max_count) {
  std::ranges::sort(pictures, {},
                    [&](const DpbPicture& picture) { return std::abs(picture.poc - poc); });
  pictures.resize(std::min<size_t>(pictures.size(), max_count));
  return pictures;
}

std::string pocs_and_slots_of(const DpbPictures& pictures) {
  std::string text;
  for (const DpbPicture& picture : pictures) {
    text += (text.empty() ? "POC " : ", POC ") + std::to_string(picture.poc) + " in slot " +
            std::to_string(picture.slot);
  }
  return "[" + text + "]";
}

}  // namespace

std::string to_string(const GopStructure& gop) {
  return "GOP size " + (gop.size > 0 ? std::to_string(gop.size) : "endless") + ", " +
         std::to_string(gop.b_frames) + " B-frames, " + std::to_string(gop.pyramid_levels) +
         " pyramid levels, list 0 up to " + std::to_string(gop.p_references) + " for P and " +
         std::to_string(gop.b_references) + " for B, max_num_ref_frames " +
         std::to_string(gop.max_num_ref_frames());
}

std::string to_string(const PlannedPicture& picture) {
  constexpr const char* kTypes[] = {"IDR", "I", "P", "B"};
  return "picture " + std::to_string(picture.id) + ": " + kTypes[static_cast<int>(picture.type)] +
         (picture.is_reference ? ", reference" : ", non-reference") + ", POC " +
         std::to_string(picture.poc) + ", frame_num " + std::to_string(picture.frame_num) +
         ", DPB slot " + std::to_string(picture.slot) + ", list 0 " +
         pocs_and_slots_of(picture.list0) + ", list 1 " + pocs_and_slots_of(picture.list1) +
         ", unmarks " + pocs_and_slots_of(picture.unmarked);
}

PlannedPicture GopPlanner::plan(uint64_t id, PictureType type, int poc, bool is_reference,
                                const DpbPictures& parents) {
  PlannedPicture picture;
  picture.id = id;
  picture.type = type;
  picture.poc = poc;
  picture.frame_num = next_frame_num_;
  picture.is_reference = is_reference;
  picture.idr_count = idr_count_ - 1;
  picture.dpb = dpb_;
  while (std::ranges::count(dpb_, picture.slot, &DpbPicture::slot) > 0) ++picture.slot;

  for (const DpbPicture& other : dpb_) {
    // A B-picture is a reference only within the run that it splits.
    if (is_anchor(other) || std::ranges::count(parents, other) > 0) {
      (other.poc < poc ? picture.list0 : picture.list1).push_back(other);
    } else if (is_reference) {
      picture.unmarked.push_back(other);
    }
  }
  const int max_anchors = gop_.p_references + (gop_.b_frames > 0 ? 1 : 0);
  if (is_anchor(picture) && std::ssize(picture.list0) == max_anchors) {
    picture.unmarked.push_back(picture.list0.front());
  }
  picture.list0 = nearest(std::move(picture.list0), poc,
                          is_anchor(picture) ? gop_.p_references : gop_.b_references);
  picture.list1 = nearest(std::move(picture.list1), poc, 1);

  for (const DpbPicture& unmarked : picture.unmarked) std::erase(dpb_, unmarked);
  if (is_reference) {
    dpb_.push_back(picture);
    ++next_frame_num_;
  }
  return picture;
}

void GopPlanner::plan_run(std::span<const uint64_t> ids, int first, DpbPictures parents,
                          std::vector<PlannedPicture>& group) {
  const int count = static_cast<int>(ids.size());
  if (count < 2 || std::ssize(parents) == gop_.pyramid_levels) {
    for (const uint64_t id : ids)
      group.push_back(plan(id, PictureType::B, first++, false, parents));
    return;
  }
  const int middle = middle_of(first - 1, first + count);
  const size_t index = middle - first;
  group.emplace_back(plan(ids[index], PictureType::B, middle, true, parents)).is_reordered = true;
  parents.push_back(group.back());
  plan_run(ids.first(index), first, parents, group);
  plan_run(ids.subspan(index + 1), middle + 1, parents, group);
}

std::vector<PlannedPicture> GopPlanner::flush() {
  if (waiting_.empty()) return {};
  const std::vector<uint64_t> ids = std::exchange(waiting_, {});
  const int b_frames = static_cast<int>(ids.size()) - 1;
  const int first = next_poc_ - b_frames - 1;

  std::vector<PlannedPicture> group;
  group.emplace_back(plan(ids.back(), PictureType::P, first + b_frames, true)).is_reordered =
      b_frames > 0;
  plan_run(std::span(ids).first(b_frames), first, {}, group);
  return group;
}

std::vector<PlannedPicture> GopPlanner::push(uint64_t id, bool force_idr) {
  const int size = gop_.max_size();
  if (force_idr || next_poc_ == 0 || next_poc_ == size) {
    std::vector<PlannedPicture> pictures = flush();
    restart();
    ++idr_count_;
    pictures.push_back(plan(id, PictureType::Idr, next_poc_++, true));
    return pictures;
  }
  waiting_.push_back(id);
  const bool ends_gop = ++next_poc_ == size;
  return ends_gop || std::ssize(waiting_) > gop_.b_frames ? flush() : std::vector<PlannedPicture>();
}

void GopPlanner::restart() {
  waiting_.clear();
  dpb_.clear();
  next_poc_ = next_frame_num_ = 0;
}

}  // namespace gstgpu
