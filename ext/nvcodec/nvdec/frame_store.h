#pragma once

#include "decoder.h"
#include "gst/gpu/cuda/frame_pools.h"
#include "gst/gpu/cuda/frame_view.h"
#include "gst/gpu/cuda/kernels.h"
#include "gst/gpu/decoder/session.h"

namespace gstgpu::nvdec {

// The CUDA frames that all sessions of one element copy their pictures into. Thread-safe.
class FrameStore {
 public:
  explicit FrameStore(const cuda::ContextRef& context);

  // The GPU memory that a frame takes, as near as is known before one is allocated.
  static size_t frame_bytes(const PictureFormat& format);

  // Work queued on `writer` from now on may write to the frame.
  MemoryRef acquire(const PictureFormat& format, cuda::Stream& writer);
  // Queues a copy of the part of `picture` that starts at `corner`. The frame's own stream waits
  // for it, and so does whoever reads or reuses the frame.
  void fill(GstMemory* frame, const Decoder::Mapping& picture, const Rect& corner,
            cuda::Stream& writer);

  // Later frames carry `stream`, on which downstream works.
  void use_stream(cuda::SharedStreamRef stream);
  // Later frames of its format come from `ring`, which may be null.
  void use_ring(std::shared_ptr<Ring> ring);
  // Frees the frames that are not in use, and the others as they come back.
  void trim();

  // The stream that `frame` carries.
  std::shared_ptr<cuda::Stream> stream_of(GstMemory* frame);

 private:
  void unpack(const cuda::FrameView& from, const cuda::FrameView& to, cuda::Stream& writer);

  std::mutex mutex_;
  std::shared_ptr<cuda::Stream> stream_;
  PictureFormat format_;
  std::shared_ptr<cuda::DevicePool> pool_;
  std::shared_ptr<Ring> ring_;
  PictureFormat planned_;
  std::optional<convert::Plan> plan_;
  std::optional<cuda::Kernels> kernels_;
};

}  // namespace gstgpu::nvdec
