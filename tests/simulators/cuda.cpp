// A libcuda on host memory. Queued work runs as late as CUDA allows, so a missing wait shows as a
// wrong picture. Calls with no current context, and copies outside an allocation, fail.
//
// GST_GPU_SIMULATE_GPUS sets the number of GPUs (default 1). It exports no function that driver 535
// lacks, so a client that asks for a newer one fails here.
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <string_view>

#include "cuda_model.h"
#include "cuda_state.h"
#include "gst/gpu/convert/kernel/job.h"
#include "host_kernels.h"
#include "shared_objects.h"

using namespace simulator;

struct CUextMemory_st {
  std::shared_ptr<SharedMemory> shared;
};
struct CUextSemaphore_st {
  std::shared_ptr<SharedSemaphore> shared;
  std::map<uint64_t, CUevent_st> signals;
};

namespace {

constexpr std::align_val_t kAlignment{512};

CUresult allocate(void** address, size_t size, bool on_device) {
  return in_context([&] {
    if (on_device && gpu().used + size > kTotalMemory) return CUDA_ERROR_OUT_OF_MEMORY;
    *address = operator new(size, kAlignment, std::nothrow);
    if (!*address) return CUDA_ERROR_OUT_OF_MEMORY;
    gpu().allocations[static_cast<char*>(*address)] = {size, on_device, context_stack.back()};
    gpu().used += on_device ? size : 0;
    return CUDA_SUCCESS;
  });
}

CUresult deallocate(void* address) {
  return release("memory", [&] {
    const auto node = gpu().allocations.extract(static_cast<char*>(address));
    if (!node) return CUDA_ERROR_INVALID_VALUE;
    gpu().finish();
    if (node.mapped().imported) return CUDA_SUCCESS;
    gpu().used -= node.mapped().on_device ? node.mapped().size : 0;
    operator delete(address, kAlignment);
    return CUDA_SUCCESS;
  });
}

int gpu_count() {
  const char* count = std::getenv("GST_GPU_SIMULATE_GPUS");
  return count ? static_cast<int>(std::strtol(count, nullptr, 10)) : 1;
}

CUDA_MEMCPY2D one_row(CUmemorytype from, CUmemorytype to, size_t size) {
  CUDA_MEMCPY2D copy{};
  copy.srcMemoryType = from;
  copy.dstMemoryType = to;
  copy.srcPitch = copy.dstPitch = copy.WidthInBytes = size;
  copy.Height = 1;
  return copy;
}

CUresult copy_2d(const CUDA_MEMCPY2D& copy, CUstream stream) {
  const bool from_device = copy.srcMemoryType == CU_MEMORYTYPE_DEVICE;
  const bool to_device = copy.dstMemoryType == CU_MEMORYTYPE_DEVICE;
  const auto* from =
      from_device ? std::bit_cast<char*>(copy.srcDevice) : static_cast<const char*>(copy.srcHost);
  auto* to = to_device ? std::bit_cast<char*>(copy.dstDevice) : static_cast<char*>(copy.dstHost);
  const auto extent = [&](size_t pitch) { return (copy.Height - 1) * pitch + copy.WidthInBytes; };
  const bool from_known = gpu().holds(from, extent(copy.srcPitch), from_device);
  const bool to_known = gpu().holds(to, extent(copy.dstPitch), to_device);
  if ((from_device && !from_known) || (to_device && !to_known) ||
      copy.WidthInBytes > std::min(copy.srcPitch, copy.dstPitch)) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  // Pageable memory is read, or written, before the call returns.
  std::vector<char> staged(from, from_known ? from : from + extent(copy.srcPitch));
  gpu().enqueue(stream, [=, staged = std::move(staged)] {
    for (size_t row = 0; row < copy.Height; ++row) {
      std::memcpy(to + row * copy.dstPitch,
                  (from_known ? from : staged.data()) + row * copy.srcPitch, copy.WidthInBytes);
    }
  });
  if (!to_known && stream) stream->queue->run_until(stream->queue->end());
  return CUDA_SUCCESS;
}

}  // namespace

extern "C" {

CUresult cuInit(unsigned) {
  // The driver does not survive a fork.
  static const pid_t process = getpid();
  if (process != getpid()) return CUDA_ERROR_NOT_INITIALIZED;
  return gpu_count() > 0 ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}
CUresult cuDriverGetVersion(int* version) {
  return *version = cuda_model().cuda_version, CUDA_SUCCESS;
}
CUresult cuGetErrorName(CUresult, const char** name) {
  return *name = "simulated", CUDA_SUCCESS;
}
CUresult cuGetErrorString(CUresult error, const char** text) {
  return cuGetErrorName(error, text);
}
CUresult cuDeviceGetCount(int* count) {
  return *count = gpu_count(), CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return ordinal < gpu_count() ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char* name, int size, CUdevice) {
  std::snprintf(name, size, "%s", cuda_model().name.c_str());
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
  std::memcpy(uuid->bytes, kGpuUuid, sizeof(uuid->bytes));
  uuid->bytes[15] = static_cast<char>(device);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  *value = 0;
  if (attribute == CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT) *value = 512;
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
    *value = cuda_model().capability / 10;
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
    *value = cuda_model().capability % 10;
#ifndef _WIN32
  if (attribute == CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED ||
      attribute == CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED)
    *value = 1;
#endif
  return CUDA_SUCCESS;
}

CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice) {
  return *major = cuda_model().capability / 10, *minor = cuda_model().capability % 10, CUDA_SUCCESS;
}

CUresult cuCtxCreate_v2(CUcontext* context, unsigned, CUdevice device) {
  // A real context takes hundreds of MiB. This one only needs the GPU not to be full.
  if (const std::scoped_lock lock(gpu().mutex); gpu().used + (1 << 20) > kTotalMemory)
    return CUDA_ERROR_OUT_OF_MEMORY;
  return cuCtxPushCurrent(*context = new CUctx_st{device});
}

CUresult cuCtxDestroy(CUcontext context) {
  std::erase(context_stack, context);
  delete context;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  static std::map<CUdevice, CUctx_st> primaries;
  const std::scoped_lock lock(gpu().mutex);
  return *context = &primaries.try_emplace(device, device).first->second, CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice) {
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  context_stack.push_back(context);
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  if (context_stack.empty()) return CUDA_ERROR_INVALID_CONTEXT;
  if (context) *context = context_stack.back();
  context_stack.pop_back();
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return in_context([&] { *device = context_stack.back()->device; });
}

CUresult cuCtxSynchronize() {
  return in_context([] { gpu().finish(); });
}

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  return in_context([&] { *free = (*total = kTotalMemory) - gpu().used; });
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
  return allocate(reinterpret_cast<void**>(address), size, true);
}

CUresult cuMemAllocPitch(CUdeviceptr* address, size_t* pitch, size_t width, size_t rows, unsigned) {
  *pitch = (width + 511) / 512 * 512;
  return cuMemAlloc(address, *pitch * rows);
}

CUresult cuMemAllocHost(void** address, size_t size) {
  return allocate(address, size, false);
}
CUresult cuMemFree(CUdeviceptr address) {
  return deallocate(std::bit_cast<void*>(address));
}
CUresult cuMemFreeHost(void* address) {
  return deallocate(address);
}

CUresult cuMemGetAddressRange(CUdeviceptr* base, size_t* size, CUdeviceptr address) {
  return in_context([&] {
    if (!gpu().holds(std::bit_cast<char*>(address), 1, true)) return CUDA_ERROR_NOT_FOUND;
    const auto& [start, allocation] =
        *std::prev(gpu().allocations.upper_bound(std::bit_cast<char*>(address)));
    *base = std::bit_cast<CUdeviceptr>(start);
    *size = allocation.size;
    return allocation.context == context_stack.back() ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
  });
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  if (attribute != CU_POINTER_ATTRIBUTE_DEVICE_POINTER) return CUDA_ERROR_NOT_SUPPORTED;
  *static_cast<CUdeviceptr*>(value) = address;
  CUdeviceptr base = 0;
  size_t size = 0;
  return cuMemGetAddressRange(&base, &size, address);
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* copy, CUstream stream) {
  return in_context([&] { return copy_2d(*copy, stream); });
}
CUresult cuMemcpy2D(const CUDA_MEMCPY2D* copy) {
  return cuMemcpy2DAsync(copy, nullptr);
}
CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t size) {
  CUDA_MEMCPY2D copy = one_row(CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_DEVICE, size);
  copy.srcHost = from;
  copy.dstDevice = to;
  return cuMemcpy2D(&copy);
}
CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t size) {
  CUDA_MEMCPY2D copy = one_row(CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_HOST, size);
  copy.srcDevice = from;
  copy.dstHost = to;
  return cuMemcpy2D(&copy);
}

CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char value, size_t size, CUstream stream) {
  return in_context([&] {
    auto* start = std::bit_cast<char*>(address);
    if (!gpu().holds(start, size, true)) return CUDA_ERROR_INVALID_VALUE;
    gpu().enqueue(stream, [=] { std::memset(start, value, size); });
    return CUDA_SUCCESS;
  });
}

// The simulator captures no graphs.
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return *mode = CU_STREAM_CAPTURE_MODE_GLOBAL, CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream* stream, unsigned) {
  return in_context([&] { gpu().streams.insert(*stream = new CUstream_st{context_stack.back()}); });
}

CUresult cuStreamDestroy(CUstream stream) {
  return release("a stream", [&] {
    stream->queue->run_until(stream->queue->end());
    gpu().streams.erase(stream);
    delete stream;
  });
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  return in_context([&] {
    if (!gpu().streams.contains(stream)) return CUDA_ERROR_INVALID_HANDLE;
    return *context = stream->context, CUDA_SUCCESS;
  });
}

CUresult cuStreamSynchronize(CUstream stream) {
  if (!stream) return cuCtxSynchronize();
  return in_context([&] { stream->queue->run_until(stream->queue->end()); });
}

CUresult cuStreamQuery(CUstream stream) {
  if (!stream) return cuCtxSynchronize();
  return in_context(
      [&] { return stream->queue->work.empty() ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY; });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
  return in_context(
      [&] { gpu().enqueue(stream, [event = *event] { event.queue->run_until(event.point); }); });
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  return in_context([&] { gpu().enqueue(stream, [=] { function(data); }); });
}

CUresult cuEventCreate(CUevent* event, unsigned) {
  return in_context([&] { *event = new CUevent_st{std::make_shared<Queue>()}; });
}

CUresult cuEventDestroy(CUevent event) {
  return release("an event", [&] { delete event; });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  if (!stream) return cuCtxSynchronize();
  return in_context([&] { *event = {stream->queue, stream->queue->end()}; });
}

CUresult cuEventQuery(CUevent event) {
  return in_context(
      [&] { return event->queue->done >= event->point ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY; });
}

CUresult cuEventSynchronize(CUevent event) {
  return in_context([&] { event->queue->run_until(event->point); });
}

CUresult cuImportExternalMemory(CUexternalMemory* memory,
                                const CUDA_EXTERNAL_MEMORY_HANDLE_DESC* handle) {
  return in_context([&] {
    auto shared = import_object<SharedMemory>(handle->handle.fd);
    if (!shared || shared->size != handle->size) return CUDA_ERROR_INVALID_VALUE;
    return *memory = new CUextMemory_st{std::move(shared)}, CUDA_SUCCESS;
  });
}

CUresult cuExternalMemoryGetMappedBuffer(CUdeviceptr* address, CUexternalMemory memory,
                                         const CUDA_EXTERNAL_MEMORY_BUFFER_DESC* part) {
  return in_context([&] {
    if (part->offset + part->size > memory->shared->size) return CUDA_ERROR_INVALID_VALUE;
    char* start = memory->shared->address + part->offset;
    gpu().allocations[start] = {part->size, true, context_stack.back(), true};
    return *address = std::bit_cast<CUdeviceptr>(start), CUDA_SUCCESS;
  });
}

CUresult cuDestroyExternalMemory(CUexternalMemory memory) {
  return release("external memory", [&] {
    if (gpu().allocations.contains(memory->shared->address)) return CUDA_ERROR_INVALID_VALUE;
    return delete memory, CUDA_SUCCESS;
  });
}

CUresult cuImportExternalSemaphore(CUexternalSemaphore* semaphore,
                                   const CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC* handle) {
  return in_context([&] {
    auto shared = import_object<SharedSemaphore>(handle->handle.fd);
    if (!shared) return CUDA_ERROR_INVALID_VALUE;
    shared->demand = [own = *semaphore = new CUextSemaphore_st{shared, {}}](uint64_t value) {
      const std::scoped_lock lock(gpu().mutex);
      if (const auto signal = own->signals.extract(value)) {
        signal.mapped().queue->run_until(signal.mapped().point);
      }
    };
    return CUDA_SUCCESS;
  });
}

CUresult cuSignalExternalSemaphoresAsync(const CUexternalSemaphore* semaphores,
                                         const CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS* points,
                                         unsigned count, CUstream stream) {
  if (count != 1 || !stream) return CUDA_ERROR_NOT_SUPPORTED;
  return in_context([&] {
    const uint64_t value = points->params.fence.value;
    gpu().enqueue(stream, [own = *semaphores, value] { own->shared->signal(value); });
    (*semaphores)->signals[value] = {stream->queue, stream->queue->end()};
  });
}

CUresult cuDestroyExternalSemaphore(CUexternalSemaphore semaphore) {
  return release("a semaphore", [&] {
    for (const auto& [value, signal] : semaphore->signals) {
      if (signal.queue->done < signal.point) return CUDA_ERROR_INVALID_VALUE;
    }
    semaphore->shared->demand = nullptr;
    return delete semaphore, CUDA_SUCCESS;
  });
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return in_context([&] {
    const CUresult result = cuda_model().load(image);
    if (result == CUDA_SUCCESS) *module = new CUmod_st;
    return result;
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return release("a module", [&] { delete module; });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule, const char* name) {
  for (const auto kernels : {host_kernels(), host_encoder_kernels()}) {
    const auto found = std::ranges::find(kernels, name, &HostKernel::name);
    if (found == kernels.end()) continue;
    *function = reinterpret_cast<CUfunction>(const_cast<HostKernel*>(&*found));
    return CUDA_SUCCESS;
  }
  return CUDA_ERROR_NOT_FOUND;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned,
                        unsigned block_x, unsigned block_y, unsigned, unsigned shared_bytes,
                        CUstream stream, void** arguments, void**) {
  if (block_x != gstgpu::convert::kThreads || block_y != 1 || shared_bytes > 48 << 10 ||
      grid_y > 65535)
    return CUDA_ERROR_INVALID_VALUE;
  const auto* kernel = reinterpret_cast<const HostKernel*>(function);
  const auto* bytes = static_cast<const char*>(arguments[0]);
  return in_context([&] {
    gpu().enqueue(stream, [=, job = std::vector<char>(bytes, bytes + kernel->job_size)] {
      kernel->run(job.data(), static_cast<int>(grid_x), static_cast<int>(grid_y), shared_bytes);
    });
  });
}

}  // extern "C"
