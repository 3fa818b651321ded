// The API whose memory is shared. A build has one: CUDA on Linux, Direct3D 11 on Windows.
#pragma once

#include "gst/gpu/pool/ring.h"
#include "gst/gpu/share/slot.h"

namespace gstgpu::share {

// For one run of a stream, on the streaming thread.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  virtual Gpu gpu() const = 0;
  // The `device` number of another process's GPU, if this one has it.
  virtual std::optional<int> number_of(const Gpu& gpu) const = 0;
  // Throws unless such frames can be shared.
  virtual GstVideoInfo info_of(const GstCaps* caps) const = 0;

  // Adds a pool to upstream's allocation query: the ring, for caps in GPU memory.
  virtual void propose_pool(GstQuery* query, GstCaps* caps, bool on_gpu) = 0;
  // Moves to the context of an input on this GPU. False if it cannot be reached on the GPU.
  virtual bool follow(GstBuffer* input) = 0;
  // Into a slot of the ring. It queues the work.
  virtual BufferRef copy_on_gpu(GstBuffer* frame, const GstVideoInfo& info) = 0;
  // The point at which other processes may read a slot.
  virtual Fence finish_writing(GstBuffer* slot) = 0;

  virtual std::shared_ptr<OpenSlot> open(const Handle& handle, const GstVideoInfo& info) = 0;
  // From downstream's answer to an allocation query.
  virtual void adopt_queue(GstQuery* query, bool on_gpu) = 0;
  // In GStreamer's default layout.
  virtual BufferRef copy_to_host(GstBuffer* frame, const GstVideoInfo& info) = 0;
};

// An element's `device` property, and its part in sharing a context. Thread-safe.
class Device {
 public:
  static std::unique_ptr<Device> create(GstElement* element);
  static GParamSpec* property();
  // The caps feature, and what can be in such memory.
  static const char* memory();
  static CapsRef frames();

  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  virtual int number() const = 0;
  virtual void set_number(int number) = 0;
  virtual void offer(GstContext* context) = 0;
  virtual bool answer(GstQuery* query) const = 0;

  // Throws with the cause and the cure.
  virtual void open() = 0;
  virtual void close() = 0;
  virtual std::unique_ptr<Backend> start() = 0;
};

// What a ring's pool calls when it cannot allocate.
std::function<void(const std::exception&)> error_poster(GstElement* element);

}  // namespace gstgpu::share
