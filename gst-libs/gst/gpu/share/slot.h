// What an API brings to the protocol: memory that another process can open.
#pragma once

#include <atomic>
#include <functional>

#include "gst/gpu/share/gio.h"
#include "gst/gpu/share/protocol.h"
#include "gst/gpu/sync/fence.h"

namespace gstgpu::share {

struct Handle {
  Opening opening;
  Descriptors descriptors;
};

// The sender's side. A slot that a receiver has opened outlives the sender.
class Slot {
 public:
  explicit Slot(const GstVideoInfo& layout) : layout(layout) {}
  Slot(const Slot&) = delete;
  Slot& operator=(const Slot&) = delete;
  virtual ~Slot() = default;

  virtual Handle handle() const = 0;
  // Whether receivers may have it as several frames at once, as when upstream repeats a buffer.
  virtual bool can_repeat() const { return true; }

  // `memory` then owns it.
  static void attach(GstMemory* memory, std::shared_ptr<Slot> slot);
  // Null for other memory.
  static std::shared_ptr<Slot> in(GstMemory* memory);
  // Null unless the buffer is a slot, whole, as it was laid out, and fit to be published.
  static std::shared_ptr<Slot> of(GstBuffer* buffer);

  const GstVideoInfo layout;
  const uint64_t id = ++count_;
  // The frames that are in it, and that receivers have or will have.
  std::atomic<int> publications = 0;

 private:
  static inline std::atomic<uint64_t> count_ = 0;
};

// A receiver's right to read a frame. The sender has the slot back when it ends.
struct Claim {
  // Gives the point after all reads that are queued by then.
  std::function<Fence()> mark_last_use;
};

// The receiver's side.
class OpenSlot {
 public:
  OpenSlot() = default;
  OpenSlot(const OpenSlot&) = delete;
  OpenSlot& operator=(const OpenSlot&) = delete;
  virtual ~OpenSlot() = default;

  // Read-only memory, which keeps `claim`. Null if the frame is lost.
  virtual BufferRef lend(std::shared_ptr<Claim> claim) = 0;
};

}  // namespace gstgpu::share
