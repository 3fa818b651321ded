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
  // Only references need these two, unless their errors are measured. The first also chooses the
  // offsets of SAO.
  void deblock();
  void finish_picture(bool is_reference, bool measures);
  // This needs only what encode() leaves, and any offsets of SAO.
  void code_entropy();

 private:
  // Only a program that TakesTurns may get fewer warps than units.
  void launch(Kernel kernel, int units, int max_warps = INT_MAX);
  // Launches a kernel that reads one motion field and writes the next.
  void launch_pass(Kernel kernel, int units, bool is_final = false, int max_warps = INT_MAX);
  void launch_decision_passes(int count, bool precede_sweep, bool are_final);
  void decide_modes(const Effort& effort);
  void decide_macroblocks(const Effort& effort, bool has_intra);
  void decide_trees(bool has_intra);
  void encode_once(bool has_intra);
  void filter_half_samples();

  Queues& queues_;
  const Queue queue_;
  const int count_;
  Batch batch_{};
};

}  // namespace gstgpu::cudaenc
