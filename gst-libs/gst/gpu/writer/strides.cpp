#include "gst/gpu/writer/strides.h"

#include <cmath>

#include "gst/gpu/core/error.h"

namespace gstgpu::writer {

ByteSpan extent_of(const std::string& what, const uint8_t* first, int element_size,
                   std::initializer_list<Axis> axes) {
  const auto address = reinterpret_cast<uintptr_t>(first);
  const std::string multiple =
      " is not a multiple of " + std::to_string(element_size) + ", the size of an element.";
  if (!first) throw Error(Cause::Settings, what + " have no address.");
  if (address % element_size != 0) throw Error(Cause::Settings, what + "' address" + multiple);
  // No machine has that much memory, and sums of such sizes do not overflow.
  constexpr double kMaxBytes = 0x1p48;
  uint64_t before = 0;
  uint64_t after = element_size;
  for (const Axis& axis : axes) {
    if (axis.length == 1) continue;
    const std::string stride =
        what + "' " + axis.name + " stride of " + std::to_string(axis.stride);
    if (axis.stride % element_size != 0) throw Error(Cause::Settings, stride + multiple);
    const double reach =
        std::abs(static_cast<double>(axis.stride)) * static_cast<double>(axis.length - 1);
    if (reach <= kMaxBytes) (axis.stride < 0 ? before : after) += static_cast<uint64_t>(reach);
    if (reach > kMaxBytes || before >= address || after > UINTPTR_MAX - address)
      throw Error(Cause::Settings, stride + " reaches beyond all memory.");
  }
  return {first - before, before + after};
}

}  // namespace gstgpu::writer
