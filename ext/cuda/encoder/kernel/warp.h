// The primitives of warp-level programming, for the GPU and for the host.
//
// A kernel is written as the program of one warp. Code outside `for (lane : EachLane())` has the
// same values in every lane and only reads memory. Inside such a loop, a lane must not touch what
// another lane writes in the same loop. The GPU can then run the loop's body once in all lanes, and
// the host can run it for one lane after the other, with the same result.
#pragma once

#include <bit>
#include <climits>
#include <cstddef>

#include "grid.h"
#include "gst/gpu/kernel/basics.h"

namespace gstgpu::cudaenc {

#ifdef __CUDA_ARCH__

#define GST_GPU_TABLE __device__ const

inline constexpr unsigned kAllLanes = ~0U;

// A range that yields this thread's lane once, and synchronises the warp before and after.
struct EachLane {
  struct Iterator {
    bool more;
    GST_GPU_DEVICE int operator*() const { return static_cast<int>(threadIdx.x % kWarpSize); }
    GST_GPU_DEVICE void operator++() { more = false; }
    GST_GPU_DEVICE bool operator!=(Iterator) const { return more; }
  };
  GST_GPU_DEVICE EachLane() { __syncwarp(); }
  GST_GPU_DEVICE ~EachLane() { __syncwarp(); }
  GST_GPU_DEVICE Iterator begin() const { return {true}; }
  GST_GPU_DEVICE Iterator end() const { return {false}; }
};

GST_GPU_DEVICE int shuffle(int value, int lane) {
  return __shfl_sync(kAllLanes, value, lane);
}
GST_GPU_DEVICE uint32_t shuffle(uint32_t value, int lane) {
  return __shfl_sync(kAllLanes, value, lane);
}

// A value of which each lane has its own. Index it only with the current lane.
template <typename T>
struct Lanes {
  T value;
  GST_GPU_DEVICE T& operator[](int) { return value; }
  GST_GPU_DEVICE const T& operator[](int) const { return value; }
  // Returns another lane's value. All lanes must call this together.
  GST_GPU_DEVICE T of(int lane) const { return shuffle(value, lane); }
};

// Evaluates `function(lane)` in every lane.
template <typename Function>
GST_GPU_DEVICE auto per_lane(Function function) {
  return Lanes<decltype(function(0))>{function(static_cast<int>(threadIdx.x % kWarpSize))};
}

// Returns a mask of the lanes for which `function(lane)` is true.
template <typename Function>
GST_GPU_DEVICE uint32_t ballot(Function function) {
  return __ballot_sync(kAllLanes, per_lane(function).value);
}
// Returns, for each lane, a mask of the lanes that have the same value.
GST_GPU_DEVICE Lanes<uint32_t> match_any(const Lanes<int>& values) {
  return {__match_any_sync(kAllLanes, values.value)};
}

template <typename T>
GST_GPU_DEVICE T atomic_add(T* sum, T value) {
  return atomicAdd(sum, value);
}

// Sets a flag for other warps. Whoever sees it also sees all that this warp wrote before.
GST_GPU_DEVICE void set_flag(int* flag) {
  for (const int lane : EachLane()) {
    if (lane == 0) asm volatile("st.release.gpu.u32 [%0], 1;" ::"l"(flag) : "memory");
  }
}
// Each lane waits for its flag, unless that is null. A warp may wait only for a warp with a lower
// unit, as only that is sure to have started. Returns false after many seconds.
GST_GPU_DEVICE bool wait_for_flags(const Lanes<const int*>& flags) {
  constexpr int kMaxPolls = 1 << 25;
  const volatile int* flag = flags.value;
  int polls = 0;
  GST_GPU_LOOP
  for (; polls < kMaxPolls && __any_sync(kAllLanes, flag && *flag == 0); ++polls) __nanosleep(40);
  // It acquires only once, after the polling, because an acquire empties the L1 cache.
  for ([[maybe_unused]] const int lane : EachLane()) {
    if (flag) asm volatile("{.reg .u32 r; ld.acquire.gpu.u32 r, [%0];}" ::"l"(flag) : "memory");
  }
  return polls < kMaxPolls;
}

// A word can be its own flag, which spares both fences. One warp posts it, and the lanes of another
// wait until theirs is no longer `absent`. A lane with a null address gets `absent`, and so does
// one that has waited for many seconds.
GST_GPU_DEVICE void post_word(void* address, uint64_t word) {
  *static_cast<volatile uint64_t*>(address) = word;
}
GST_GPU_DEVICE Lanes<uint64_t> wait_for_words(const Lanes<const void*>& addresses,
                                              uint64_t absent) {
  constexpr int kMaxPolls = 1 << 25;
  const auto* address = static_cast<const volatile uint64_t*>(addresses.value);
  uint64_t word = absent;
  GST_GPU_LOOP
  for (int polls = 0; polls < kMaxPolls; ++polls) {
    if (address && word == absent) word = *address;
    if (!__any_sync(kAllLanes, address && word == absent)) break;
    __nanosleep(20);
  }
  return {word};
}

GST_GPU_DEVICE int popcount(uint32_t bits) {
  return __popc(bits);
}
// These return the index of the highest and of the lowest set bit. `bits` must not be zero.
GST_GPU_DEVICE int top_bit(uint32_t bits) {
  return 31 - __clz(static_cast<int>(bits));
}
GST_GPU_DEVICE int bottom_bit(uint32_t bits) {
  return __ffs(static_cast<int>(bits)) - 1;
}

#else

#define GST_GPU_TABLE inline constexpr

// The host runs lane `i ^ lane_order` in step `i`. Tests set it to 31, to show that the order does
// not matter.
inline thread_local int lane_order = 0;
inline thread_local int shuffles = 0;

// On the GPU, a shuffle that only some lanes reach may hang. Here it traps.
struct EachLane {
  struct Iterator {
    int step = 0;
    int shuffles_before = shuffles;
    int shuffles_in_lane = 0;
    int order = lane_order;

    int operator*() const { return (step ^ order) & (kWarpSize - 1); }
    void operator++() {
      if (step++ == 0) shuffles_in_lane = shuffles - shuffles_before;
      if (shuffles - shuffles_before != shuffles_in_lane) __builtin_trap();
      shuffles = shuffles_before;
    }
    bool operator!=(const Iterator& /*end*/) const { return step < kWarpSize; }
  };
  static Iterator begin() { return {}; }
  static Iterator end() { return {}; }
};

template <typename T>
struct Lanes {
  T values[kWarpSize];
  T& operator[](int lane) { return values[lane]; }
  const T& operator[](int lane) const { return values[lane]; }
  T of(int lane) const { return ++shuffles, values[lane & (kWarpSize - 1)]; }
};

template <typename Function>
auto per_lane(Function function) {
  Lanes<decltype(function(0))> results{};
  for (const int lane : EachLane()) results[lane] = function(lane);
  return results;
}

template <typename Function>
uint32_t ballot(Function function) {
  uint32_t votes = 0;
  for (const int lane : EachLane()) votes |= (function(lane) ? 1U : 0U) << lane;
  return votes;
}
inline Lanes<uint32_t> match_any(const Lanes<int>& values) {
  Lanes<uint32_t> peers{};
  for (int lane = 0; lane < kWarpSize; ++lane) {
    for (int other = 0; other < kWarpSize; ++other)
      peers[lane] |= (values[other] == values[lane] ? 1U : 0U) << other;
  }
  return peers;
}

template <typename T>
T atomic_add(T* sum, T value) {
  return (*sum += value) - value;
}

inline void set_flag(int* flag) {
  *flag = 1;
}
inline bool wait_for_flags(const Lanes<const int*>& flags) {
  return ballot([&](int lane) { return flags[lane] && *flags[lane] == 0; }) == 0;
}

inline void post_word(void* address, uint64_t word) {
  write(address, word);
}
inline Lanes<uint64_t> wait_for_words(const Lanes<const void*>& addresses, uint64_t absent) {
  return per_lane(
      [&](int lane) { return addresses[lane] ? read<uint64_t>(addresses[lane]) : absent; });
}

inline int popcount(uint32_t bits) {
  return std::popcount(bits);
}
inline int top_bit(uint32_t bits) {
  return 31 - __builtin_clz(bits);
}
inline int bottom_bit(uint32_t bits) {
  return std::countr_zero(bits);
}

#endif

GST_GPU_DEVICE int magnitude(int value) {
  return value < 0 ? -value : value;
}
GST_GPU_DEVICE int clip(int value, int low, int high) {
  return min(max(value, low), high);
}
GST_GPU_DEVICE int bit(uint32_t bits, int number) {
  return static_cast<int>(bits >> number & 1);
}
GST_GPU_DEVICE uint32_t bits_below(int number) {
  return (1U << number) - 1;
}

// Combines the values within each group of kSize adjacent lanes. Every lane gets its group's
// result.
template <int kSize, typename Combine>
GST_GPU_DEVICE Lanes<int> reduce(Lanes<int> values, Combine combine) {
  GST_GPU_UNROLL
  for (int distance = 1; distance < kSize; distance *= 2)
    values = per_lane([&](int lane) { return combine(values[lane], values.of(lane ^ distance)); });
  return values;
}
template <int kSize>
GST_GPU_DEVICE Lanes<int> group_sum(const Lanes<int>& values) {
#if __CUDA_ARCH__ >= 800
  if constexpr (kSize == kWarpSize) return {__reduce_add_sync(kAllLanes, values.value)};
#endif
  return reduce<kSize>(values, [](int a, int b) { return a + b; });
}
template <int kSize>
GST_GPU_DEVICE Lanes<int> group_min(const Lanes<int>& values) {
#if __CUDA_ARCH__ >= 800
  if constexpr (kSize == kWarpSize) return {__reduce_min_sync(kAllLanes, values.value)};
#endif
  return reduce<kSize>(values, [](int a, int b) { return min(a, b); });
}

template <typename Function>
GST_GPU_DEVICE int warp_sum(Function function) {
  return group_sum<kWarpSize>(per_lane(function))[0];
}
template <typename Function>
GST_GPU_DEVICE int warp_min(Function function) {
  return group_min<kWarpSize>(per_lane(function))[0];
}

// Returns, for each lane, the sum over the lanes before it in its group of kSize.
template <int kSize>
GST_GPU_DEVICE Lanes<int> exclusive_scan(const Lanes<int>& values) {
  Lanes<int> sums = values;
  GST_GPU_UNROLL
  for (int distance = 1; distance < kSize; distance *= 2) {
    sums = per_lane([&](int lane) {
      const int earlier = sums.of((lane - distance) & (kWarpSize - 1));
      return sums[lane] + (lane % kSize >= distance ? earlier : 0);
    });
  }
  return per_lane([&](int lane) { return sums[lane] - values[lane]; });
}

// These three take a power of two that only the running kernel knows.
GST_GPU_DEVICE Lanes<int> group_sum(Lanes<int> values, int size) {
  if (size == kWarpSize) return group_sum<kWarpSize>(values);
  for (int distance = 1; distance < size; distance *= 2)
    values = per_lane([&](int lane) { return values[lane] + values.of(lane ^ distance); });
  return values;
}
GST_GPU_DEVICE Lanes<int> group_min(Lanes<int> values, int size) {
  if (size == kWarpSize) return group_min<kWarpSize>(values);
  for (int distance = 1; distance < size; distance *= 2)
    values = per_lane([&](int lane) { return min(values[lane], values.of(lane ^ distance)); });
  return values;
}
GST_GPU_DEVICE Lanes<int> exclusive_scan(const Lanes<int>& values, int size) {
  if (size == 1) return {};
  const Lanes<int> sums = exclusive_scan<kWarpSize>(values);
  return per_lane([&](int lane) { return sums[lane] - sums.of(lane & -size); });
}

// Runs serial work, or a single store, in lane 0.
template <typename Function>
GST_GPU_DEVICE void in_one_lane(Function function) {
  for (const int lane : EachLane()) {
    if (lane == 0) function();
  }
}

// Copies with all lanes. Both addresses must be aligned to a Piece.
template <int kBytes, typename Piece = Words<4>>
GST_GPU_DEVICE void warp_copy(void* to, const void* from) {
  static_assert(kBytes % sizeof(Piece) == 0);
  constexpr int kStep = sizeof(Piece);
  for (const int lane : EachLane()) {
    GST_GPU_UNROLL
    for (int first = 0; first < kBytes; first += kWarpSize * kStep) {
      const int at = first + lane * kStep;
      if (at < kBytes)
        write(static_cast<char*>(to) + at, read<Piece>(static_cast<const char*>(from) + at));
    }
  }
}

// A program with a `next_unit(job)` counter runs on fewer warps than it has units. Each warp takes
// one unit after the other from that counter, so warps that wait do not fill the GPU.
template <typename Program, typename Job>
concept TakesTurns = requires(const Job& job) { Program::next_unit(job); };

// A program's `Shared` type is the shared memory that each of its warps gets. This one is for
// programs that need none.
struct NoShared {};

}  // namespace gstgpu::cudaenc
