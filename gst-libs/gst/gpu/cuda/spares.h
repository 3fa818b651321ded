// Keeps what is slow to create for a few seconds after its last use, so that the next pipeline
// finds it warm.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <typeinfo>

#include "gst/gpu/core/error.h"
#include "gst/gpu/cuda/context.h"

namespace gstgpu::cuda {

inline constexpr std::chrono::seconds kSpareLifetime(5);

// An idle resource of one CUDA context. It holds no reference to that context, so that the context
// can end. Its destructor is called with the context current, on any thread.
class Spare {
 public:
  Spare() = default;
  Spare(const Spare&) = delete;
  Spare& operator=(const Spare&) = delete;
  virtual ~Spare() = default;

  // The GPU memory, or page-locked memory, that it holds.
  virtual size_t bytes() const = 0;
  // The most bytes that all spares of its type may hold on one device.
  virtual size_t budget() const { return size_t{1} << 30; }
};

// Stores `spare`. Another thread destroys it when it has been idle for some seconds, when newer
// ones crowd it out, or when the GPU is short of memory. The end of its context destroys it at
// once.
void keep_spare(const ContextRef& context, std::unique_ptr<Spare> spare);
// Keeps the context itself alive under the same rules.
void keep_context(const ContextRef& context);

// Destroys all spares of the device, and returns when their memory is free. Returns whether there
// were any.
bool drop_spares(int device);

// Rates a spare. Lower is better, and nothing means that it is of no use.
using SpareCost = std::function<std::optional<size_t>(const Spare&)>;
std::unique_ptr<Spare> take_spare(const ContextRef& context, const std::type_info& type,
                                  const SpareCost& cost);

// Returns the spare of type T with the lowest cost, or null.
template <typename T, typename Cost>
std::unique_ptr<T> take_spare(const ContextRef& context, Cost cost) {
  const auto rate = [&](const Spare& spare) { return cost(static_cast<const T&>(spare)); };
  return std::unique_ptr<T>(static_cast<T*>(take_spare(context, typeid(T), rate).release()));
}

// Calls `allocate`, and once more without the spares if it finds no memory.
template <typename Allocate>
auto with_room(const ContextRef& context, Allocate allocate) {
  try {
    return allocate();
  } catch (const Error& error) {
    if (error.cause() != Cause::OutOfMemory || !drop_spares(device_of(context))) throw;
  }
  return allocate();
}

}  // namespace gstgpu::cuda
