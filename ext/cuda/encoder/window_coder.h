// Codes frames a window at a time, as the look-ahead and the rate planner have decided.
#pragma once

#include "coder.h"
#include "lookahead/lookahead.h"

namespace gstgpu::cudaenc {

// Anchors and B-pictures have a queue each, so the next anchor is coded beside a group's
// B-pictures. Those of one layer do not depend on each other, and share their launches.
class WindowCoder final : public Coder {
 public:
  explicit WindowCoder(CoderContext& context);

  Progress push(uint64_t id, bool force_idr) override;
  Progress flush() override;
  bool account(const LaunchedPicture& launched, int64_t size) override;

 private:
  // A picture of the window that is being launched, and when it can be entropy coded.
  struct Coded {
    LaunchedPicture* launched;
    Fence ready;
  };

  void learn_up_to(uint64_t pictures);
  void launch_window(bool is_last, std::vector<LaunchedPicture>& launched);
  std::vector<PlannedPicture> plan_references(const Group& group);
  LaunchedPicture prepare(const PlannedPicture& planned, const AnalysedPicture& analysed,
                          const PictureBudget& budget);
  void launch_batch(Queue queue, std::span<LaunchedPicture* const> batch, int retries,
                    std::vector<Coded>& coded);
  void launch_group(const Group& group, std::span<LaunchedPicture> pictures,
                    std::span<const PictureBudget> budgets, std::vector<Coded>& coded);
  void launch_entropy(std::span<const Coded> coded);

  CoderContext& context_;
  Lookahead lookahead_;
  // Each frame's limits, in a ring by its id.
  std::vector<RateLimits> limits_;
  RatePlanner rate_;
  // The numbers of pictures that were pushed, made ready, flushed and given to
  // RatePlanner::learn().
  uint64_t pushed_ = 0;
  uint64_t ready_ = 0;
  uint64_t flushed_ = 0;
  uint64_t learnt_ = 0;
  // For each of the last groups, when its B-pictures are done.
  std::deque<Fence> b_done_;

  // The collecting thread appends to these outcomes. Only it uses the ledger.
  std::mutex mutex_;
  std::deque<PictureOutcome> outcomes_;
  RateLedger ledger_;
};

}  // namespace gstgpu::cudaenc
