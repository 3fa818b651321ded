// Keeps an encoder's output until the muxer runs.
#pragma once

#include <deque>
#include <memory>

#include "gst/gpu/core/handles.h"
#include "gst/gpu/mux/storage.h"

namespace gstgpu::writer {

// A muxer has to know its tracks when it starts, and takes them at the same pace. With a spool for
// each track, audio and frames may come in any order, and neither waits for the other.
class Spool {
 public:
  explicit Spool(std::unique_ptr<mux::Storage> storage) : storage_(std::move(storage)) {}

  void add_packet(GstBuffer* buffer);
  void add_event(GstEvent* event);
  bool has_packets() const { return !packets_.empty(); }

  // Sends everything to a sink pad, in the order in which it came. Returns false if that refuses.
  bool replay(GstPad* sink) const;

 private:
  // It is small, because a long video has millions.
  struct Packet {
    GstClockTime pts;
    GstClockTime dts;
    GstClockTime duration;
    guint32 size;
    guint32 flags;
    // The samples of audio that are not to be played, at the start and at the end.
    guint32 clipped_start = 0;
    guint32 clipped_end = 0;
  };

  BufferRef read(const Packet& packet, uint64_t offset) const;

  std::unique_ptr<mux::Storage> storage_;
  std::deque<Packet> packets_;
  // Each event has the number of the packets before it.
  std::vector<std::pair<size_t, MiniRef<GstEvent>>> events_;
};

}  // namespace gstgpu::writer
