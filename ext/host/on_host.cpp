#include "on_host.h"

#include <atomic>
#include <thread>

#include "gst/gpu/convert/formats.h"
#include "gst/gpu/convert/host_kernels.h"
#include "gst/gpu/pool/host_pool.h"

namespace gstgpu::host {

void run_on_cores(const convert::Launch& launch) {
  // Starting a thread takes about as long as one block.
  constexpr int kMinBlocksPerThread = 8;
  static const int cores = static_cast<int>(g_get_num_processors());
  const int columns = launch.tiles[0];
  const int blocks = columns * launch.tiles[1];
  const void* job = launch.argument();
  std::atomic<int> next = 0;
  const auto work = [&] {
    std::vector<uint8_t> shared(launch.shared_bytes);
    for (int block = next++; block < blocks; block = next++)
      convert::run_block(launch.kernel, job, block % columns, block / columns, shared.data());
  };
  std::vector<std::jthread> others(std::clamp(blocks / kMinBlocksPerThread, 1, cores) - 1);
  for (std::jthread& thread : others) thread = std::jthread(work);
  work();
}

void offer_aligned_pool(GstQuery* query) {
  GstCaps* caps = nullptr;
  gst_query_parse_allocation(query, &caps, nullptr);
  if (!caps) return;
  remove_pools(query);
  add_fixed_pool(query, caps, 0, convert::info_of(caps), [](size_t size) {
    GstAllocationParams aligned{};
    aligned.align = 63;
    return MemoryRef(gst_allocator_alloc(nullptr, size, &aligned));
  });
}

}  // namespace gstgpu::host
