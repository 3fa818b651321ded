// The simulated GPU's queues and memory.
#pragma once

#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

namespace simulator {

struct Queue {
  std::deque<std::function<void()>> work;
  uint64_t done = 0;

  uint64_t end() const { return done + work.size(); }
  void run_until(uint64_t point) {
    while (done < point) {
      const auto next = std::move(work.front());
      work.pop_front();
      ++done;
      next();
    }
  }
  void add(std::function<void()> next) {
    constexpr size_t kDepth = 32;
    work.push_back(std::move(next));
    if (work.size() > kDepth) run_until(done + 1);
  }
};

}  // namespace simulator

struct CUctx_st {
  CUdevice device;
};
struct CUmod_st {};
struct CUstream_st {
  CUcontext context;
  std::shared_ptr<simulator::Queue> queue = std::make_shared<simulator::Queue>();
};
struct CUevent_st {
  std::shared_ptr<simulator::Queue> queue;
  uint64_t point = 0;
};

namespace simulator {

inline constexpr size_t kTotalMemory = size_t{4} << 30;

struct Allocation {
  size_t size;
  bool on_device;
  CUcontext context;
  bool imported = false;
};

struct Gpu {
  std::mutex mutex;
  std::map<const char*, Allocation> allocations;
  std::set<CUstream> streams;
  size_t used = 0;

  void finish() {
    for (CUstream stream : streams) stream->queue->run_until(stream->queue->end());
  }
  // The default stream waits for all others, and here it is synchronous too.
  void enqueue(CUstream stream, std::function<void()> work) {
    if (stream) return stream->queue->add(std::move(work));
    finish();
    work();
  }
  bool holds(const char* begin, size_t size, bool on_device) const {
    auto found = allocations.upper_bound(begin);
    if (found == allocations.begin()) return false;
    --found;
    return found->second.on_device == on_device &&
           begin + size <= found->first + found->second.size;
  }
};

// Never destroyed, as other libraries call in from their exit handlers.
inline Gpu& gpu() {
  static auto* instance = new Gpu;
  return *instance;
}

inline thread_local std::vector<CUcontext> context_stack;

template <typename Body>
CUresult in_context(Body body) {
  if (context_stack.empty()) return CUDA_ERROR_INVALID_CONTEXT;
  const std::scoped_lock lock(gpu().mutex);
  if constexpr (std::is_void_v<decltype(body())>) {
    body();
    return CUDA_SUCCESS;
  } else {
    return body();
  }
}

// Callers cannot report a failed release, so it ends the test.
template <typename Body>
CUresult release(const char* what, Body body) {
  if (in_context(body) == CUDA_SUCCESS) return CUDA_SUCCESS;
  std::fprintf(stderr, "simulated CUDA: invalid release of %s\n", what);
  std::abort();
}

}  // namespace simulator
