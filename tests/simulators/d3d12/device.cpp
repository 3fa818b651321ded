#include "device.h"

#include "command_list.h"
#include "encoder.h"
#include "processor.h"

namespace simulator::d3d12 {

HRESULT Device::open(unsigned adapter, REFIID wanted, void** out) {
  static std::mutex mutex;
  static auto& known = *new std::map<unsigned, std::weak_ptr<Device>>;
  const std::scoped_lock lock(mutex);
  if (const auto device = known[adapter].lock(); device && device->revive()) {
    const HRESULT result =
        device->removed_ ? DXGI_ERROR_DEVICE_REMOVED : device->query(wanted, out);
    device->release();
    return result;
  }
  const auto device = std::make_shared<Device>(adapter);
  known[adapter] = device;
  return give(device, wanted, out);
}

Device::Device(unsigned adapter) : Object(nullptr, methods()), adapter_(adapter) {}

const void* Device::methods() {
  static const auto table = [] {
    auto methods = basic_methods<ID3D12DeviceVtbl>();
    METHOD(Device, GetAdapterLuid, luid);
    bind<Device, &Device::removed_reason>(methods.GetDeviceRemovedReason);
    METHOD(Device, CreateCommandQueue, create_queue);
    METHOD(Device, CreateCommandAllocator, create_allocator);
    METHOD(Device, CreateCommandList, create_list);
    METHOD(Device, CreateFence, create_fence);
    METHOD(Device, CreateCommittedResource, create_resource);
    METHOD(Device, GetCopyableFootprints, get_footprints);
#ifdef _WIN32
    methods.CreateSharedHandle = [](ID3D12Device*, ID3D12DeviceChild* object,
                                    const SECURITY_ATTRIBUTES*, DWORD access, LPCWSTR,
                                    HANDLE* out) {
      if (!object_at<Object>(object).is_shared || access != GENERIC_ALL) return E_INVALIDARG;
      *out = handle_for(reinterpret_cast<IUnknown*>(object));
      return S_OK;
    };
#endif
    return methods;
  }();
  return &table;
}

const void* Device::video_methods() {
  static const auto table = [] {
    auto methods = basic_methods<ID3D12VideoDevice4Vtbl>();
    METHOD(Device, CheckFeatureSupport, check_support);
    METHOD(Device, CreateVideoProcessor, create_processor);
    METHOD(Device, CreateVideoEncoder, create_encoder);
    METHOD(Device, CreateVideoEncoderHeap, create_heap);
    METHOD(Device, CreateVideoEncoderHeap1, create_newer_heap);
    return methods;
  }();
  return &table;
}

void* Device::interface_for(REFIID wanted) {
  const bool video = face_if<ID3D12VideoDevice>(wanted) ||
                     (face_if<ID3D12VideoDevice3>(wanted) && !options().has("no-video-device")) ||
                     (face_if<ID3D12VideoDevice4>(wanted) && !hardware().old);
  return video ? &video_face_ : face_if<ID3D12Device>(wanted);
}

void Device::remove() {
  const std::scoped_lock lock(world().mutex);
  removed_ = true;
  for (const auto& known : fences_) {
    if (const auto fence = known.lock()) fence->set(UINT64_MAX, {});
  }
}

HRESULT Device::create_queue(const D3D12_COMMAND_QUEUE_DESC* desc, REFIID wanted, void** out) {
  return give(std::make_shared<Queue>(this, desc->Type), wanted, out);
}

HRESULT Device::create_allocator(D3D12_COMMAND_LIST_TYPE type, REFIID wanted, void** out) {
  return give(std::make_shared<Allocator>(this, type), wanted, out);
}

HRESULT Device::create_list(UINT /*nodes*/, D3D12_COMMAND_LIST_TYPE type,
                            ID3D12CommandAllocator* allocator, ID3D12PipelineState* /*pipeline*/,
                            REFIID wanted, void** out) {
  if (object_at<Allocator>(allocator).type != type) return E_INVALIDARG;
  switch (type) {
    case D3D12_COMMAND_LIST_TYPE_COPY: return give(make_copy_list(this, allocator), wanted, out);
    case D3D12_COMMAND_LIST_TYPE_VIDEO_PROCESS:
      return give(make_process_list(this, allocator), wanted, out);
    case D3D12_COMMAND_LIST_TYPE_VIDEO_ENCODE:
      return give(make_encode_list(this, allocator), wanted, out);
    default: return E_NOTIMPL;
  }
}

HRESULT Device::create_fence(UINT64 value, D3D12_FENCE_FLAGS flags, REFIID wanted, void** out) {
  const auto fence = std::make_shared<Fence>(this, value);
  fence->is_shared = has(flags, D3D12_FENCE_FLAG_SHARED);
  std::unique_lock lock(world().mutex);
  std::erase_if(fences_, std::mem_fn(&std::weak_ptr<Fence>::expired));
  fences_.push_back(fence);
  lock.unlock();
  return give(fence, wanted, out);
}

HRESULT Device::create_resource(const D3D12_HEAP_PROPERTIES* heap, D3D12_HEAP_FLAGS flags,
                                const D3D12_RESOURCE_DESC* desc, D3D12_RESOURCE_STATES state,
                                const D3D12_CLEAR_VALUE* /*clear*/, REFIID wanted, void** out) {
  if (!Resource::can_be(*heap, *desc, state)) return E_INVALIDARG;
  options().trace("resource adapter=" + std::to_string(adapter_) + " format=" +
                  std::to_string(desc->Format) + " width=" + std::to_string(desc->Width));
  const auto resource = std::make_shared<Resource>(this, *heap, *desc, state);
  resource->is_shared = has(flags, D3D12_HEAP_FLAG_SHARED);
  return give(resource, wanted, out);
}

void Device::get_footprints(const D3D12_RESOURCE_DESC* desc, UINT first, UINT count, UINT64 offset,
                            D3D12_PLACED_SUBRESOURCE_FOOTPRINT* footprints, UINT* rows,
                            UINT64* row_bytes, UINT64* total) {
  require(first == 0 && count == planes_of(desc->Format) && !rows && !row_bytes && !total,
          "footprints are asked for whole pictures, as far as this simulator goes");
  require((desc->Width | desc->Height) % count == 0, "4:2:0 has even sizes");
  for (UINT plane = 0; plane < count; ++plane) {
    const UINT width = desc->Width >> plane;
    const UINT height = desc->Height >> plane;
    const UINT pitch = (width * bytes_of(desc->Format, plane) + 255) / 256 * 256;
    footprints[plane] = {offset, {plane_format(desc->Format, plane), width, height, 1, pitch}};
    offset = (offset + UINT64{pitch} * height + 511) / 512 * 512;
  }
}

HRESULT Device::check_support(D3D12_FEATURE_VIDEO feature, void* data, UINT size) const {
  if (removed_) return DXGI_ERROR_DEVICE_REMOVED;
  if (feature != D3D12_FEATURE_VIDEO_PROCESS_SUPPORT)
    return answer(hardware(), feature, data, size);
  auto& support = sized(size, static_cast<D3D12_FEATURE_DATA_VIDEO_PROCESS_SUPPORT*>(data));
  if (hardware().has_processor && can_process(support.InputSample.Format, support.OutputFormat))
    support.SupportFlags = D3D12_VIDEO_PROCESS_SUPPORT_FLAG_SUPPORTED;
  return S_OK;
}

HRESULT Device::create_processor(UINT /*nodes*/,
                                 const D3D12_VIDEO_PROCESS_OUTPUT_STREAM_DESC* output, UINT count,
                                 const D3D12_VIDEO_PROCESS_INPUT_STREAM_DESC* inputs, REFIID wanted,
                                 void** out) {
  const auto processor = count == 1 ? make_processor(this, *inputs, *output) : nullptr;
  return processor && hardware().has_processor ? give(processor, wanted, out) : E_INVALIDARG;
}

HRESULT Device::create_encoder(const D3D12_VIDEO_ENCODER_DESC* desc, REFIID wanted, void** out) {
  D3D12_FEATURE_DATA_VIDEO_ENCODER_INPUT_FORMAT format{0, desc->EncodeCodec, desc->EncodeProfile,
                                                       desc->InputFormat};
  answer(hardware(), D3D12_FEATURE_VIDEO_ENCODER_INPUT_FORMAT, &format, sizeof(format));
  if (!format.IsSupported) return E_INVALIDARG;
  options().trace("encoder adapter=" + std::to_string(adapter_));
  return give(std::make_shared<Encoder>(this, *desc), wanted, out);
}

HRESULT Device::create_heap(const D3D12_VIDEO_ENCODER_HEAP_DESC* desc, REFIID wanted, void** out) {
  return give(std::make_shared<EncoderHeap>(this, *desc, false), wanted, out);
}

HRESULT Device::create_newer_heap(const D3D12_VIDEO_ENCODER_HEAP_DESC1* desc, REFIID wanted,
                                  void** out) {
  const D3D12_VIDEO_ENCODER_HEAP_DESC start{desc->NodeMask,       desc->Flags,
                                            desc->EncodeCodec,    desc->EncodeProfile,
                                            desc->EncodeLevel,    desc->ResolutionsListCount,
                                            desc->pResolutionList};
  return give(std::make_shared<EncoderHeap>(this, start, true), wanted, out);
}

}  // namespace simulator::d3d12

extern "C" [[gnu::visibility("default")]] HRESULT D3D12CreateDevice(IUnknown* adapter,
                                                                    D3D_FEATURE_LEVEL /*level*/,
                                                                    REFIID wanted, void** out) {
  using namespace simulator::d3d12;
  if (const HRESULT failure = injected("D3D12CreateDevice")) return failure;
  return Device::open(adapter ? gst_gpu_simulated_adapter_index(adapter) : 0, wanted, out);
}
