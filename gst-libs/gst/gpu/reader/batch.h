// Frames of many files, read together into one block of memory.
#pragma once

#include "gst/gpu/reader/target.h"
#include "gst/gpu/reader/video.h"

namespace gstgpu::reader {

// Frames of one file, for consecutive slots.
struct Clip {
  enum class By { Number, Time, EvenSpacing };

  std::shared_ptr<Video> video;
  By by = By::Number;
  // One for each frame. They mean nothing for even spacing.
  std::vector<uint64_t> values;
  size_t first_slot = 0;
  std::optional<Error> error{};
};

struct Batch {
  // Returns the clip's place.
  size_t add(std::shared_ptr<Video> video, Clip::By by, std::vector<uint64_t> values);
  void clear();

  // Fills `target.memory`, and returns when that is done. A clip that fails gets its error, and
  // zeros for all its frames.
  void read();
  // Gives every clip the error.
  void fail(const Error& error);

  Target target;
  std::vector<Clip> clips{};
  // For each slot. They are all ones until a frame has been read into it.
  std::vector<uint64_t> numbers{};
  std::vector<GstClockTime> times{};
};

}  // namespace gstgpu::reader
