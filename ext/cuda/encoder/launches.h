// The kernels that each stage of coding launches, for a batch of pictures.
#pragma once

#include "presets.h"
#include "queues.h"

namespace gstgpu::cudaenc {

// Launches the stages for pictures that do not depend on each other, in the order of its methods.
class BatchLauncher {
 public:
  // There are at most Batch::kMaxPictures pictures, each with its own scratch.
  BatchLauncher(Queues& queues, Queue queue, const Common& common,
                std::span<const Picture> pictures);

  // Makes reference pictures of the sources.
  void load_references();

  void start();
  void search_motion(const Effort& effort);
  // Decides the modes, and encodes the macroblocks. Each of the `trials` and `retries` is launched,
  // and returns at once for a picture whose size has been accepted. With a retry, the first attempt
  // is eager, which shortens chains of intra macroblocks.
  void encode(const Effort& effort, int trials, int retries);
  // These two both follow encode(), and do not depend on each other. Only references need filters,
  // unless their errors are measured.
  void filter(bool is_reference, bool measures);
  void code_entropy();

 private:
  // Only a program that TakesTurns may get fewer warps than units.
  void launch(Kernel kernel, int units, int max_warps = INT_MAX);
  // Launches a kernel that reads one motion field and writes the next.
  void launch_pass(Kernel kernel, int units, bool is_final = false, int max_warps = INT_MAX);
  void launch_decision_passes(int count, bool precede_sweep, bool are_final);
  void decide_modes(const Effort& effort);
  void filter_half_samples();

  Queues& queues_;
  const Queue queue_;
  const int count_;
  Batch batch_{};
};

}  // namespace gstgpu::cudaenc
