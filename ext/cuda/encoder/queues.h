// How the encoder has its kernels run. It calls no driver itself, so tests can run the same
// launches on the host.
#pragma once

#include <algorithm>
#include <span>

#include "gst/gpu/sync/fence.h"
#include "kernel/grid.h"
#include "kernel/kernel_list.h"

namespace gstgpu::cudaenc {

enum class Kernel {
#define GST_GPU_ENUMERATE(name, Program, Argument, blocks) name,
  GST_GPU_ENCODER_KERNELS(GST_GPU_ENUMERATE)
#undef GST_GPU_ENUMERATE
};

// Each queue runs its launches in order, and at the same time as the other queues.
enum class Queue { Analysis, Anchors, BPictures, Entropy };
inline constexpr size_t kQueues = 4;

struct Launch {
  Kernel kernel;
  // It has the type that kernel_list.h names, and need only be valid during Queues::launch().
  const void* argument;
  // The warps for each picture or task, and the number of those.
  int units;
  int rows;

  int blocks() const { return (units + kWarpsPerBlock - 1) / kWarpsPerBlock; }
};

// Two threads may call it at once, but not for the same queue.
class Queues {
 public:
  Queues() = default;
  Queues(const Queues&) = delete;
  Queues& operator=(const Queues&) = delete;
  virtual ~Queues() = default;

  virtual void launch(Queue queue, const Launch& launch) = 0;
  // Returns a fence that is reached when all that the queue has now is done.
  virtual Fence signal(Queue queue) = 0;
  // Makes the queue's later launches wait for `fence`.
  virtual void wait(Queue queue, const Fence& fence) = 0;
};

}  // namespace gstgpu::cudaenc
