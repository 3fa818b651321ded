// Elements that encode one stream into a spool.
#pragma once

#include "gst/gpu/core/elements.h"
#include "gst/gpu/writer/spool.h"

namespace gstgpu::writer {

using Warnings = std::vector<std::string>;

// Its functions throw the first error of an element, and add to `warnings`, which outlives it.
class Track {
 public:
  Track(std::unique_ptr<mux::Storage> storage, Warnings& warnings)
      : warnings_(warnings), spool_(std::move(storage)) {}

  // `context` may be null.
  void start(const std::vector<ElementRef>& elements, GstContext* context = nullptr);
  void push(const CapsRef& caps, BufferRef buffer);
  // Waits for the last packet, and stops the elements.
  void finish();

  const Spool& spool() const { return spool_; }

 private:
  // Returns at EOS, or when no message has come for `timeout`.
  void read_messages(GstClockTime timeout);
  [[noreturn]] void throw_refusal();

  Warnings& warnings_;
  Spool spool_;
  PadRef input_;
  CapsRef caps_;
  ElementChain chain_;
};

}  // namespace gstgpu::writer
