// The few operations that differ between the GPU and the host.
#pragma once

#include <bit>
#include <cmath>
#include <cstddef>

#include "gst/gpu/convert/kernel/job.h"
#include "gst/gpu/kernel/basics.h"

namespace gstgpu::convert {

// A thread's place in the grid, and its block's shared memory.
struct Thread {
  int tile[2];
  int index;
  // This is kept apart from `index`, so that the compiler knows that all lanes of a warp agree on
  // it.
  int warp;
  uint8_t* shared;
};

using Chunk = Words<kChunk / 4>;

#ifdef __CUDA_ARCH__

// Returns start + count * step in one instruction, which the compiler would otherwise split.
GST_GPU_DEVICE uint8_t* advance(uint8_t* start, int count, int step) {
  asm("mad.wide.s32 %0, %1, %2, %0;" : "+l"(start) : "r"(count), "r"(step));
  __builtin_assume(__isGlobal(start));
  return start;
}
// Keeps the compiler from turning a branch that is usually skipped into selects that always run.
GST_GPU_DEVICE void keep_branch() {
  asm volatile("");
}

// A code's bits are a denormal float already, which spares a conversion. The weight that it is
// multiplied with makes up the difference, and so has to be below 4.
inline constexpr float kCodeGain = 0x1p126F;
GST_GPU_DEVICE float from_code(uint32_t code) {
  return __uint_as_float(code);
}

GST_GPU_DEVICE uint32_t bits_of(float value) {
  return __float_as_uint(value);
}
GST_GPU_DEVICE float from_bits(uint32_t bits) {
  return __uint_as_float(bits);
}
GST_GPU_DEVICE float saturate(float value) {
  return __saturatef(value);
}

#define GST_GPU_APPROXIMATE(name, instruction)                \
  GST_GPU_DEVICE float name(float value) {                    \
    asm(instruction ".approx.ftz.f32 %0, %0;" : "+f"(value)); \
    return value;                                             \
  }
GST_GPU_APPROXIMATE(log_2, "lg2")
GST_GPU_APPROXIMATE(exp_2, "ex2")
GST_GPU_APPROXIMATE(reciprocal, "rcp")
GST_GPU_APPROXIMATE(square_root, "sqrt")
#undef GST_GPU_APPROXIMATE

GST_GPU_DEVICE float from_half(uint16_t bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}
GST_GPU_DEVICE uint16_t to_half(float value) {
  uint16_t bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

// Starts to copy a chunk to shared memory. The chunk has arrived once finish_fetching() returns.
GST_GPU_DEVICE void fetch_chunk(uint8_t* shared, const uint8_t* global) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(
                   static_cast<uint32_t>(__cvta_generic_to_shared(shared))),
               "l"(global));
#else
  write(shared, read<Chunk>(global));
#endif
}
GST_GPU_DEVICE void finish_fetching() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

#else

inline uint8_t* advance(uint8_t* start, int count, int step) {
  return start + ptrdiff_t{count} * step;
}
inline void keep_branch() {}

// Denormals are slow on a CPU, so the host converts the code.
inline constexpr float kCodeGain = 1;
inline float from_code(uint32_t code) {
  return static_cast<float>(code) * static_cast<float>(kCodeUnit);
}

inline uint32_t bits_of(float value) {
  return std::bit_cast<uint32_t>(value);
}
inline float from_bits(uint32_t bits) {
  return std::bit_cast<float>(bits);
}
inline float saturate(float value) {
  return value > 1 ? 1 : value > 0 ? value : 0;
}
inline float log_2(float value) {
  return std::log2(value);
}
inline float exp_2(float value) {
  return std::exp2(value);
}
inline float reciprocal(float value) {
  return 1 / value;
}
inline float square_root(float value) {
  return std::sqrt(value);
}
inline float from_half(uint16_t bits) {
  return std::bit_cast<_Float16>(bits);
}
inline uint16_t to_half(float value) {
  return std::bit_cast<uint16_t>(static_cast<_Float16>(value));
}
inline void fetch_chunk(uint8_t* shared, const uint8_t* global) {
  write(shared, read<Chunk>(global));
}
inline void finish_fetching() {}

#endif

GST_GPU_DEVICE int clamp(int index, Range range) {
  return min(max(index, range.begin), range.end - 1);
}
GST_GPU_DEVICE bool overlaps(Range range, int first, int count) {
  return first < range.end && first + count > range.begin;
}
GST_GPU_DEVICE int divide(int dividend, Divisor divisor) {
  return static_cast<int>(static_cast<uint32_t>(dividend) * divisor.reciprocal >> kReciprocalBits);
}
GST_GPU_DEVICE uint8_t* row_of(const Plane& plane, int row) {
  return plane.data + ptrdiff_t{row} * plane.stride;
}

// Returns the first row that a thread copies, or one beyond the last if the thread has no work.
GST_GPU_DEVICE int first_row_in(const CopyGrid& grid, const Thread& thread) {
  const int row = divide(thread.index, grid.chunks);
  return row < grid.rows_at_once ? row : grid.rows;
}
GST_GPU_DEVICE int byte_in(const CopyGrid& grid, const Thread& thread) {
  return (thread.index - divide(thread.index, grid.chunks) * grid.chunks.value) * kChunk;
}

// Copies the first `count` bytes of a chunk that is not aligned, or that the end of a row
// truncates.
GST_GPU_DEVICE void copy_part(uint8_t* to, const uint8_t* from, int count, int alignment) {
  int done = 0;
  GST_GPU_LOOP
  for (; alignment >= 4 && done + 4 <= count; done += 4)
    write(to + done, read<uint32_t>(from + done));
  GST_GPU_LOOP
  for (; done < count; ++done) to[done] = from[done];
}

}  // namespace gstgpu::convert
