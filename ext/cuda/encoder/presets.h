// What each value of the `preset` property enables.
#pragma once

#include "gst/gpu/codec/codec.h"
#include "kernel/job.h"

namespace gstgpu::cudaenc {

// The work that goes into one kind of picture.
struct Effort {
  Tools tools;
  // The number of passes that refine the motion. Modes are then decided by sweeps, and by passes
  // after those.
  int refine_passes;
  int sweeps;
  int decision_passes;
  // Whether an inter picture may have intra macroblocks.
  bool intra = true;
};

struct Preset {
  // For pictures that no later frame is known for, and for those that have a look-ahead.
  Effort immediate;
  Effort anchor;
  Effort b_reference;
  Effort b_picture;
  // The length of list 0 with a look-ahead, unless `ref-frames` is set.
  int p_references;
  int b_references;
  // The number of frames that the temporal filter adds to an anchor.
  int filtered_neighbours;
  // Whether to use CABAC where the profile has it.
  bool cabac;
  // As in Placement::Settings.
  int min_split_gain = 0;
};

// `number` is from 1 to 7.
Preset preset_of(Codec codec, int number);

}  // namespace gstgpu::cudaenc
