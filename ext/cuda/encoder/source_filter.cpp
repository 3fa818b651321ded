#include "source_filter.h"

#include "kernel/temporal_filter.h"

namespace gstgpu::cudaenc {

void filter_source(CoderContext& context, const Lookahead& lookahead, const AnalysedPicture& anchor,
                   LaunchedPicture& launched) {
  const Buffers& buffers = context.buffers;
  Picture& picture = launched.picture;
  const PicturePlan& plan = picture.params.plan;
  // Above this QP offset, little of the anchor is inherited.
  constexpr int kMaxQpOffset = 4;
  if (plan.mean_qp_offset > kMaxQpOffset || anchor.past == 1) return;
  // The filter works in 8 bits. Below this QP, a 10-bit stream would keep its rounding errors.
  constexpr int kMinQpOf10Bits = 12;
  if (launched.common.seq.bit_depth > 8 && plan.qp < kMinQpOf10Bits) return;

  const SequenceParams& seq = launched.common.seq;
  FilterTask task{seq,
                  seq.layout,
                  seq.macroblocks(),
                  picture.frame,
                  kFineSteps * (plan.qp - plan.mean_qp_offset),
                  0,
                  {},
                  buffers.filtered};
  Effort effort = context.setup.preset.anchor;
  effort.refine_passes = 1;
  effort.tools.search_rounds = 1;
  effort.tools.full_search = false;
  // Each neighbour is first loaded as a picture, and then searched as the anchor's only reference.
  std::vector<Picture> loads;
  std::vector<Picture> searches;
  for (int step = 1; step <= kMaxFilterDistance; ++step) {
    for (const int distance : {step, -step}) {
      const auto seeds = lookahead.seeds_around(anchor, distance);
      if (!seeds || loads.size() == buffers.neighbours.size()) continue;
      const Buffers::Neighbour& neighbour = buffers.neighbours[loads.size()];
      Picture& load = loads.emplace_back();
      load.source = context.frames[anchor.id + distance].frame.samples;
      load.recon = neighbour.picture;

      Picture& search = searches.emplace_back(picture);
      search.params.plan.intra = false;
      search.params.price = 0;
      search.slot.state = neighbour.state;
      search.scratch = neighbour.scratch;
      search.refs = {};
      search.refs.lists = search.refs.count = 1;
      search.refs.samples[0] = neighbour.picture.samples;
      search.refs.seeds[0] = seeds->matches;
      search.refs.seed_factors[0] = static_cast<int16_t>(seeds->factor);
      // The two passes of the search end in the first motion field. An intra picture has to code
      // all its noise, so it is filtered more.
      task.neighbours[task.count++] = {neighbour.picture.samples, neighbour.scratch.motion,
                                       (anchor.is_intra() ? 64 : 22) - 4 * step};
    }
  }
  if (loads.empty()) return;

  for (size_t first = 0; first < loads.size(); first += Batch::kMaxPictures) {
    const size_t count = std::min<size_t>(loads.size() - first, Batch::kMaxPictures);
    BatchLauncher(context.queues, Queue::Anchors, launched.common, {&loads[first], count})
        .load_references();
    BatchLauncher search(context.queues, Queue::Anchors, launched.common,
                         {&searches[first], count});
    search.start();
    search.search_motion(effort);
  }
  context.queues.launch(Queue::Anchors, {Kernel::filter_source, &task, task.units, 1});
  picture.source = buffers.filtered;
}

}  // namespace gstgpu::cudaenc
