#include "immediate_coder.h"

#include "rate_settings.h"

namespace gstgpu::cudaenc {

LaunchedPicture ImmediateCoder::prepare(const PlannedPicture& planned) {
  const StreamSetup& setup = context_.setup;
  const Buffers& buffers = context_.buffers;
  LaunchedPicture launched =
      context_.begin(planned, {.seq = setup.seq,
                               .tools = {},
                               .rate = rate_params_of(setup, planned.type == PictureType::Idr),
                               .level = level_params_of(setup, planned.id == 0),
                               .rate_state = buffers.rate_state,
                               .pass = {}});
  Picture& picture = launched.picture;
  // The slot's last picture has been collected, so reading its result waits for nothing.
  if (planned.id >= buffers.slots.size())
    launched.common.level.estimate_error = picture.slot.host.result->estimate_error;
  // Later pictures inherit the errors, above all those of an IDR picture.
  picture.params.price = picture.params.idr ? -6 : -2;
  picture.scratch = buffers.anchor_scratch;
  picture.entropy = buffers.full_entropy;
  picture.refs.seeds[0] = picture.frame.coarse;
  for (int ref = 0; ref < picture.refs.count; ++ref)
    picture.refs.seed_factors[ref] = static_cast<int16_t>(256 * (ref + 1));
  return launched;
}

Coder::Progress ImmediateCoder::push(uint64_t id, bool force_idr) {
  Queues& queues = context_.queues;
  LaunchedPicture launched = prepare(context_.planner.push(id, force_idr).front());
  const bool idr = launched.picture.params.idr;
  context_.frames.analyse_at_once(id, idr);
  queues.wait(Queue::Anchors, queues.signal(Queue::Analysis));
  // With a VBV, rate control needs the previous picture's size.
  const bool has_vbv = launched.common.rate.vbv_size > 0;
  if (has_vbv) queues.wait(Queue::Anchors, prev_done_);

  const Effort& effort = context_.setup.preset.immediate;
  BatchLauncher coding(queues, Queue::Anchors, launched.common, {&launched.picture, 1});
  coding.start();
  if (!idr) coding.search_motion(effort);
  coding.encode(effort, has_vbv && idr ? 3 : 0, has_vbv ? 2 : idr ? 1 : 0);
  // Entropy coding runs beside the filters, unless it has to wait for the offsets of SAO.
  if (launched.picture.params.has_sao) coding.deblock();
  queues.wait(Queue::Entropy, queues.signal(Queue::Anchors));
  if (!launched.picture.params.has_sao) coding.deblock();
  coding.finish_picture(true, context_.measures());
  BatchLauncher(queues, Queue::Entropy, launched.common, {&launched.picture, 1}).code_entropy();
  if (context_.measures()) queues.wait(Queue::Entropy, queues.signal(Queue::Anchors));
  launched.done = prev_done_ = queues.signal(Queue::Entropy);
  return {{launched}, 1};
}

}  // namespace gstgpu::cudaenc
