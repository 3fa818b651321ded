// What the two ways of scheduling pictures have in common.
#pragma once

#include <mutex>

#include "dpb.h"
#include "launches.h"
#include "lookahead/frame_ring.h"
#include "lookahead/rate_planner.h"
#include "stream_setup.h"

namespace gstgpu::cudaenc {

// A picture whose kernels have all been launched.
struct LaunchedPicture {
  PlannedPicture planned;
  Common common;
  Picture picture;
  // When this is reached, the host buffers of the picture's slot have its results.
  Fence done{};
  // A picture with a plan has these.
  RateLimits limits{};
};

// A session's parts, which an Encoder owns.
struct CoderContext {
  CoderContext(Queues& queues, const StreamSetup& setup, unsigned session, size_t held_frames);

  // Returns a picture with its buffers and references, but without scratch. Call it in coding
  // order.
  LaunchedPicture begin(const PlannedPicture& planned, const Common& common);
  bool measures() const { return setup.plan.settings.statistics != 0; }

  Queues& queues;
  // Only its metadata and the rate in its plan change.
  StreamSetup setup;
  FrameRing frames;
  Buffers buffers;
  Dpb dpb{buffers};
  GopPlanner planner;
  // The number of pictures that have been begun.
  uint64_t launched = 0;
  // Guards the entropy queue, which the collecting thread uses for a picture that had no room.
  std::mutex entropy_mutex;
};

// Decides when frames are coded and how, and launches their kernels.
class Coder {
 public:
  struct Progress {
    // In coding order.
    std::vector<LaunchedPicture> launched;
    // The number of pictures that may now be collected, in addition to the earlier ones.
    unsigned ready;
  };

  Coder() = default;
  Coder(const Coder&) = delete;
  Coder& operator=(const Coder&) = delete;
  virtual ~Coder() = default;

  // Takes the next frame, after FrameRing::import().
  virtual Progress push(uint64_t id, bool force_idr) = 0;
  // Launches all frames that wait.
  virtual Progress flush() = 0;
  // Takes each collected picture, on the collecting thread. `size` is that of its NAL units in
  // bits. Returns whether the picture exceeds the VBV or the bit rate.
  virtual bool account(const LaunchedPicture& launched, int64_t size) = 0;
};

}  // namespace gstgpu::cudaenc
