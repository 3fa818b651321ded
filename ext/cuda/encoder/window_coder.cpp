#include "window_coder.h"

#include "kernel/fixed_point.h"
#include "rate_settings.h"
#include "source_filter.h"

namespace gstgpu::cudaenc {
namespace {

Lookahead::Settings lookahead_settings_of(const StreamSetup& setup) {
  return {.gop = setup.sequence.gop,
          .delay = static_cast<int>(setup.pacing.delay),
          .offsets = setup.plan.settings.rate.mode == encoder::RateControl::ConstantQp
                         ? Lookahead::Offsets::None
                     : setup.propagates() ? Lookahead::Offsets::ByImportance
                                          : Lookahead::Offsets::ByLayer,
          .macroblocks_per_side = setup.macroblocks_per_side(),
          .tries_fades = setup.has_weights(),
          .min_split_gain = setup.preset.min_split_gain};
}

}  // namespace

WindowCoder::WindowCoder(CoderContext& context)
    : context_(context),
      lookahead_(context.frames, lookahead_settings_of(context.setup)),
      limits_(context.setup.pacing.delay + 1),
      rate_(SizeModel(context.setup.seq, context.setup.seq.cabac),
            context.setup.sequence.gop.max_size(),
            [this](uint64_t id) -> const RateLimits& { return limits_[id % limits_.size()]; }) {}

// A fixed lag makes the stream independent of timing. The base class has collected these pictures.
void WindowCoder::learn_up_to(uint64_t pictures) {
  const std::scoped_lock lock(mutex_);
  for (; learnt_ < pictures; ++learnt_) {
    rate_.learn(outcomes_.at(0));
    outcomes_.pop_front();
  }
}

bool WindowCoder::account(const LaunchedPicture& launched, int64_t size) {
  const PictureResult& result = *launched.picture.slot.host.result;
  const RateLimits& limits = launched.limits;
  // The base class adds an access unit delimiter and perhaps SEI, which the estimate includes.
  size = std::max(size, result.bits + (launched.picture.params.idr ? limits.idr_header_size
                                                                   : limits.header_size));
  // B-pictures reach their highest QP before their anchors do.
  const bool is_coarsest = launched.planned.type != PictureType::B &&
                           result.effective_qp >= launched.picture.params.plan.max_qp;
  {
    const std::scoped_lock lock(mutex_);
    outcomes_.push_back(
        {size, result.bits, result.estimated_bits, result.effective_qp, is_coarsest});
  }
  return ledger_.settle(limits, size, is_coarsest) && limits.max_bitrate > 0;
}

Coder::Progress WindowCoder::push(uint64_t id, bool force_idr) {
  const StreamSetup& setup = context_.setup;
  limits_[id % limits_.size()] = rate_limits_of(setup, id == 0);
  pushed_ = id + 1;
  learn_up_to(std::max(pushed_, flushed_ + setup.pacing.capacity) - setup.pacing.capacity);
  lookahead_.push(id, force_idr, rate_.base_qp(id));

  Progress progress{};
  while (lookahead_.is_due()) launch_window(false, progress.launched);
  // One picture leaves for each that comes, although whole windows are launched. So no sink waits
  // for a burst of input.
  const uint64_t ready = std::max(pushed_, ready_ + setup.pacing.delay) - setup.pacing.delay;
  progress.ready = static_cast<unsigned>(ready - std::exchange(ready_, ready));
  return progress;
}

Coder::Progress WindowCoder::flush() {
  Progress progress{};
  flushed_ = pushed_;
  if (ready_ == pushed_) return progress;
  lookahead_.close_window(rate_.base_qp(pushed_ - 1));
  while (!lookahead_.windows().empty()) launch_window(true, progress.launched);
  progress.ready = static_cast<unsigned>(pushed_ - std::exchange(ready_, pushed_));
  return progress;
}

void WindowCoder::launch_window(bool is_last, std::vector<LaunchedPicture>& launched) {
  const Window& window = lookahead_.windows().front();
  // What pictures inherit depends on the QP, so it is found again if the guess was bad.
  for (int attempt = 0; attempt < 2; ++attempt) {
    const int guess = rate_.base_qp(window.first_id);
    lookahead_.weigh(guess, is_last);
    rate_.choose_base_qp(lookahead_.windows());
    if (std::abs(rate_.base_qp(window.first_id) - guess) < 4 * kFineSteps) break;
  }
  const std::vector<PictureBudget> budgets = rate_.plan();

  std::vector<LaunchedPicture> pictures;
  pictures.reserve(budgets.size());
  std::vector<Coded> coded;
  for (const Group& group : window.groups) {
    const size_t first = pictures.size();
    const std::vector<PlannedPicture> planned = plan_references(group);
    for (size_t i = 0; i < group.size(); ++i)
      pictures.push_back(prepare(planned.at(i), group[i], budgets[first + i]));
    launch_group(group, std::span(pictures).subspan(first), std::span(budgets).subspan(first),
                 coded);
  }
  launch_entropy(coded);
  launched.insert(launched.end(), pictures.begin(), pictures.end());
  lookahead_.pop();
}

std::vector<PlannedPicture> WindowCoder::plan_references(const Group& group) {
  const AnalysedPicture& anchor = group.front();
  std::vector<PlannedPicture> planned;
  for (uint64_t id = anchor.id + 1 - group.size(); id <= anchor.id; ++id)
    planned = context_.planner.push(id, anchor.type == PictureType::Idr);
  if (planned.empty()) planned = context_.planner.flush();

  // The newest anchors come last in the DPB.
  PlannedPicture& first = planned.front();
  first.list0.clear();
  for (auto other = first.dpb.rbegin(); other != first.dpb.rend() && !anchor.is_intra(); ++other) {
    if (other->type != PictureType::B && std::ssize(first.list0) < context_.setup.p_references)
      first.list0.push_back(*other);
  }
  return planned;
}

LaunchedPicture WindowCoder::prepare(const PlannedPicture& planned, const AnalysedPicture& analysed,
                                     const PictureBudget& budget) {
  const RateLimits& limits = limits_[planned.id % limits_.size()];
  Common common{};
  common.seq = context_.setup.seq;
  common.rate.qp_min = limits.qp_min;
  common.rate.qp_max = limits.qp_max;
  LaunchedPicture launched = context_.begin(planned, common);
  launched.limits = limits;

  PictureParams& params = launched.picture.params;
  params.is_planned = true;
  // A tenth of the limit is left for the error of the estimate.
  params.plan = {.intra = analysed.is_intra(),
                 .qp = budget.qp,
                 .max_qp = budget.max_qp,
                 .mean_qp_offset = analysed.mean_qp_offset,
                 .max_bits = budget.max_size - budget.max_size / 10,
                 .calibration = budget.calibration};
  // Importance has already lowered the QPs, so bits cost more than they do without a look-ahead.
  params.price = budget.price + (analysed.is_intra() ? 6 : 2);

  References& refs = launched.picture.refs;
  const auto set_seeds = [&](int list, int index, const DpbPicture& ref) {
    const Lookahead::Seeds seeds = lookahead_.seeds_of(
        analysed, list == 0 ? planned.list0[0].poc - planned.poc : ref.poc - planned.poc);
    const int nearest = list == 0 ? planned.list0[0].poc : ref.poc;
    refs.seeds[list] = seeds.matches;
    refs.seed_factors[index] =
        static_cast<int16_t>(seeds.factor * (ref.poc - planned.poc) / (nearest - planned.poc));
  };
  for (int ref = 0; ref < refs.count; ++ref) set_seeds(0, ref, planned.list0[ref]);
  if (refs.lists == 2) set_seeds(1, kMaxRefs, planned.list1[0]);
  refs.has_fade = analysed.fade.has_value();
  refs.fade = analysed.fade.value_or(Fade{});
  return launched;
}

void WindowCoder::launch_batch(Queue queue, std::span<LaunchedPicture* const> batch, int retries,
                               std::vector<Coded>& coded) {
  const LaunchedPicture& first = *batch.front();
  const Preset& preset = context_.setup.preset;
  const Effort& effort = queue == Queue::Anchors      ? preset.anchor
                         : first.planned.is_reference ? preset.b_reference
                                                      : preset.b_picture;
  std::vector<Picture> pictures;
  for (const LaunchedPicture* launched : batch) {
    pictures.push_back(launched->picture);
    pictures.back().params.is_reconstructed =
        first.planned.is_reference || effort.intra || context_.measures();
    pictures.back().scratch = queue == Queue::Anchors
                                  ? context_.buffers.anchor_scratch
                                  : context_.buffers.b_scratch.at((pictures.size() - 1) * kBQueues +
                                                                  context_.dpb.b_queue());
  }
  BatchLauncher launcher(context_.queues, queue, first.common, pictures);
  launcher.start();
  if (first.picture.refs.lists > 0) launcher.search_motion(effort);
  launcher.encode(effort, 0, retries);
  if (first.planned.is_reference || context_.measures()) {
    launcher.deblock();
    launcher.finish_picture(first.planned.is_reference, context_.measures());
  }
  const Fence ready = context_.queues.signal(queue);
  for (LaunchedPicture* launched : batch) coded.push_back({launched, ready});
}

void WindowCoder::launch_group(const Group& group, std::span<LaunchedPicture> pictures,
                               std::span<const PictureBudget> budgets, std::vector<Coded>& coded) {
  Queues& queues = context_.queues;
  if (b_done_.size() == Dpb::kMaxLead) {
    queues.wait(Queue::Anchors, b_done_.front());
    b_done_.pop_front();
  }
  if (!context_.buffers.neighbours.empty())
    filter_source(context_, lookahead_, group[0], pictures[0]);
  LaunchedPicture* const anchor = pictures.data();
  launch_batch(Queue::Anchors, {&anchor, 1}, std::max(budgets[0].retries, 1), coded);
  const auto b_queue =
      static_cast<Queue>(static_cast<size_t>(Queue::FirstB) + context_.dpb.b_queue());
  if (group.size() > 1) queues.wait(b_queue, coded.back().ready);

  // The pictures that are no references all come last, whatever their layer.
  for (int layer = 1; layer <= kMaxHeight; ++layer) {
    std::vector<LaunchedPicture*> batch;
    int retries = 0;
    for (size_t i = 1; i < group.size(); ++i) {
      if ((group[i].is_reference ? group[i].layer : kMaxHeight) != layer) continue;
      // A batch has one range of QPs, which the user may have changed inside the group.
      const RateLimits& limits = pictures[i].limits;
      if (!batch.empty() &&
          (batch[0]->limits.qp_min != limits.qp_min || batch[0]->limits.qp_max != limits.qp_max))
        launch_batch(b_queue, std::exchange(batch, {}), retries, coded);
      batch.push_back(&pictures[i]);
      retries = std::max(retries, budgets[i].retries);
      if (batch.size() == Batch::kMaxPictures)
        launch_batch(b_queue, std::exchange(batch, {}), retries, coded);
    }
    if (!batch.empty()) launch_batch(b_queue, batch, retries, coded);
  }
  b_done_.push_back(group.size() > 1 ? coded.back().ready : Fence());
}

void WindowCoder::launch_entropy(std::span<const Coded> coded) {
  const std::scoped_lock lock(context_.entropy_mutex);
  while (!coded.empty()) {
    const std::span batch = coded.first(std::min<size_t>(coded.size(), Batch::kMaxPictures));
    std::vector<Picture> pictures;
    for (const Coded& next : batch) {
      context_.queues.wait(Queue::Entropy, next.ready);
      next.launched->picture.entropy = context_.buffers.shared_entropy.at(pictures.size());
      pictures.push_back(next.launched->picture);
    }
    BatchLauncher(context_.queues, Queue::Entropy, batch[0].launched->common, pictures)
        .code_entropy();
    const Fence done = context_.queues.signal(Queue::Entropy);
    for (const Coded& next : batch) next.launched->done = done;
    coded = coded.subspan(batch.size());
  }
}

}  // namespace gstgpu::cudaenc
