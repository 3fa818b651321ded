// The memory that an application's array takes up.
#pragma once

#include <initializer_list>
#include <string>

#include "gst/gpu/core/bytes.h"

namespace gstgpu::writer {

struct Axis {
  const char* name;
  uint64_t length;
  // In bytes. It may be zero or negative.
  int64_t stride;
};

// Returns the bytes from an array's lowest element to its highest. No axis may be empty. Throws
// Cause::Settings if there can be no such array. `what` is a plural such as "The frames".
ByteSpan extent_of(const std::string& what, const uint8_t* first, int element_size,
                   std::initializer_list<Axis> axes);

}  // namespace gstgpu::writer
