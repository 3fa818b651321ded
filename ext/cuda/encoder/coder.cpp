#include "coder.h"

#include "gst/gpu/core/geometry.h"
#include "gst/gpu/gop/intra_refresh.h"

namespace gstgpu::cudaenc {
namespace {

// The band moves down the picture. It repeats the last row of the previous band, because deblocking
// has mixed samples from below into that row.
RefreshBand refresh_of(const StreamSetup& setup, const PlannedPicture& picture) {
  const encoder::Settings& settings = setup.plan.settings;
  const int height = setup.macroblocks_per_side();
  const int rows = divide_up(setup.seq.mb_height, height);
  const int frames = settings.intra_refresh ? std::min(settings.gop_size, rows) : 0;
  const int step = IntraRefresh{settings.gop_size, frames}.index_in_cycle(picture).value_or(-1);
  if (step < 0) return {};
  return {height * std::max(step * rows / frames - 1, 0), height * ((step + 1) * rows / frames),
          step == 0 ? frames : 0};
}

}  // namespace

CoderContext::CoderContext(Queues& queues, const StreamSetup& setup, unsigned session,
                           size_t held_frames)
    : queues(queues),
      setup(setup),
      frames(queues, setup.seq, held_frames, setup.plan.settings.spatial_aq),
      planner(setup.sequence.gop, session) {}

LaunchedPicture CoderContext::begin(const PlannedPicture& planned, const Common& common) {
  Picture picture{};
  picture.params.is_first = planned.id == 0;
  picture.params.idr = planned.type == PictureType::Idr;
  picture.params.refresh = refresh_of(setup, planned);
  picture.frame = frames[planned.id].frame;
  picture.source = picture.frame.samples;
  picture.slot = buffers.slots[launched++ % buffers.slots.size()];
  picture.refs = dpb.references_of(planned);
  // A decoder that joins an intra refresh lacks the motion of earlier pictures.
  if (setup.plan.settings.intra_refresh) picture.refs.collocated = nullptr;
  picture.params.has_sao = setup.seq.is_h265 && planned.is_reference;
  if (planned.is_reference || measures()) picture.recon = dpb.store(planned);
  return {planned, common, picture};
}

}  // namespace gstgpu::cudaenc
