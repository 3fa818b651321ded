// Splits buffers into timed fields, and holds each field until its neighbours have come.
#pragma once

#include <deque>

#include "gst/gpu/convert/deinterlace_plan.h"
#include "gst/gpu/deinterlacer/settings.h"

namespace gstgpu::deinterlacer {

// A buffer's samples, where a back end's kernel can read them.
struct Samples {
  Samples() = default;
  Samples(const Samples&) = delete;
  Samples& operator=(const Samples&) = delete;
  virtual ~Samples() = default;

  convert::Planes planes{};
};

struct Input {
  BufferRef buffer;
  bool is_progressive = false;
  // This is null until a frame is made from it.
  std::unique_ptr<Samples> samples{};
};

struct Field {
  std::shared_ptr<Input> input;
  // The top field is 0, and the bottom one is 1.
  int parity = 0;
  // Whether it is the later one of its frame's two.
  bool is_second = false;
  // Whether an output frame is made from it, and that frame's time.
  bool is_shown = false;
  GstClockTime pts = GST_CLOCK_TIME_NONE;
  GstClockTime duration = GST_CLOCK_TIME_NONE;
  // Fields are neighbours only within one unbroken run.
  uint64_t run = 0;
};

// It is indexed by convert::FieldInWindow. Missing fields have no input.
using Window = std::array<Field, convert::kFieldsInWindow>;

class FieldQueue {
 public:
  FieldQueue(const GstVideoInfo& info, Settings settings) : info_(info), settings_(settings) {}

  // In reverse playback the later frames come first.
  void push(BufferRef buffer, const GstSegment& segment);
  // Lets the fields so far go without waiting for later ones.
  void end_run() { ++run_; }
  // Returns the fields for the next output frame, if they have all come.
  std::optional<Window> pop();

 private:
  int first_parity(GstBuffer* buffer) const;
  GstClockTime duration_of(GstBuffer* buffer, int fields);
  GstClockTime first_field_time(const Field& frame, int fields, const GstSegment& segment) const;
  Field neighbour(ptrdiff_t distance) const;

  const GstVideoInfo info_;
  const Settings settings_;
  std::deque<Field> fields_;
  // The place in `fields_` of the next one to go out.
  ptrdiff_t next_ = 0;
  uint64_t run_ = 0;
  GstClockTime last_pts_ = GST_CLOCK_TIME_NONE;
  // With a buffer for each field, this is the parity that the stream began with.
  std::optional<int> opening_parity_;
};

}  // namespace gstgpu::deinterlacer
