// An opened texture is one of Wine's own. What is copied into it reaches D3D12 only with a fence's
// signal, some time after the context is flushed. So a missing wait shows as a wrong picture.
#include "simulated_d3d12_interop.h"

#include <future>
#include <mutex>
#include <utility>

#include "patch.h"
#include "simulators/coder/picture.h"
#include "simulators/d3d12/back_door.h"

namespace gstgpu::test {
namespace {

using simulator::require;
using simulator::d3d12::BackDoor;
using simulator::d3d12::kBackDoor;

enum UnknownMethod { kQueryInterface, kAddRef, kRelease };
enum DeviceMethod {
  kGetCreationFlags = 38,
  kGetImmediateContext = 40,
  kOpenSharedResource1 = 48,
  kOpenSharedFence = 67,
};
enum ContextMethod { kCopySubresourceRegion = 46, kFlush = 111, kSignal = 147 };
using Methods = std::array<void*, kSignal + 1>;

// An interface that Wine lacks, on top of an object that has the others.
template <typename Real>
struct Extension {
  const Methods* methods;
  Real* real;
};

struct Transfer {
  d3d::Com<ID3D12Resource> resource;
  Bytes pixels;
};
struct Signal {
  std::vector<Transfer> transfers;
  d3d::Com<ID3D12Fence> fence;
  UINT64 value;
};

struct Interop {
  MethodPatches patches;
  std::recursive_mutex mutex;
  std::map<std::pair<const Methods*, IUnknown*>, Extension<IUnknown>> extensions;
  // These are the commands since the last signal, and the signals since the last flush.
  std::vector<Transfer> transfers;
  std::vector<Signal> signals;
  std::future<void> flushed;
};

// It is never destroyed, as other threads use it until the process ends.
Interop& interop() {
  static auto* const one = new Interop;
  return *one;
}

void* erased(auto function) {
  return reinterpret_cast<void*>(+function);
}

Methods methods_with(std::initializer_list<std::pair<int, void*>> own) {
  using Self = Extension<IUnknown>;
  Methods methods;
  methods.fill(erased([] { require(false, "only simulated methods are called"); }));
  methods[kQueryInterface] =
      erased([](Self* self, REFIID id, void** out) { return self->real->QueryInterface(id, out); });
  methods[kAddRef] = erased([](Self* self) { return self->real->AddRef(); });
  methods[kRelease] = erased([](Self* self) { return self->real->Release(); });
  for (const auto& [index, function] : own) methods.at(index) = function;
  return methods;
}

HRESULT extend(IUnknown* real, const Methods& methods, void** out) {
  const std::scoped_lock lock(interop().mutex);
  real->AddRef();
  *out = &interop().extensions.try_emplace({&methods, real}, &methods, real).first->second;
  return S_OK;
}

template <typename Interface>
d3d::Com<Interface> object_behind(HANDLE handle) {
  IUnknown* object = simulator::d3d12::object_behind(handle);
  return object ? d3d::as<Interface>(object) : nullptr;
}

HRESULT open_fence(Extension<ID3D11Device>* /*self*/, HANDLE handle, REFIID id, void** out) {
  static const Methods kMethods = methods_with({});
  const auto fence = object_behind<ID3D12Fence>(handle);
  return fence && id == __uuidof(ID3D11Fence) ? extend(fence.Get(), kMethods, out) : E_INVALIDARG;
}

HRESULT open_texture(Extension<ID3D11Device>* self, HANDLE handle, REFIID id, void** out) {
  const auto resource = object_behind<ID3D12Resource>(handle);
  if (!resource) return E_INVALIDARG;
  const D3D12_RESOURCE_DESC theirs = d3d::desc_of(resource.Get());
  const D3D11_TEXTURE2D_DESC desc{
      static_cast<UINT>(theirs.Width), theirs.Height, 1, 1, theirs.Format, {1, 0}};
  d3d::Com<ID3D11Texture2D> texture;
  if (const HRESULT result = self->real->CreateTexture2D(&desc, nullptr, &texture); FAILED(result))
    return result;
  texture->SetPrivateData(kBackDoor, sizeof(void*),
                          static_cast<const void*>(resource.GetAddressOf()));
  return texture->QueryInterface(id, out);
}

HRESULT WINAPI query_device(ID3D11Device* device, REFIID id, void** out) {
  using Self = Extension<ID3D11Device>;
  static const Methods kMethods = methods_with(
      {{kGetCreationFlags, erased([](Self* self) { return self->real->GetCreationFlags(); })},
       {kGetImmediateContext, erased([](Self* self, ID3D11DeviceContext** context) {
          self->real->GetImmediateContext(context);
        })},
       {kOpenSharedResource1, erased(open_texture)},
       {kOpenSharedFence, erased(open_fence)}});
  if (id == __uuidof(ID3D11Device5)) return extend(device, kMethods, out);
  return interop().patches.original(device, kQueryInterface, query_device)(device, id, out);
}

HRESULT signal_fence(Extension<ID3D11DeviceContext>* /*self*/, Extension<ID3D12Fence>* fence,
                     UINT64 value) {
  const std::scoped_lock lock(interop().mutex);
  interop().signals.push_back({std::exchange(interop().transfers, {}), fence->real, value});
  return S_OK;
}

HRESULT WINAPI query_context(ID3D11DeviceContext* context, REFIID id, void** out) {
  static const Methods kMethods = methods_with({{kSignal, erased(signal_fence)}});
  if (id == __uuidof(ID3D11DeviceContext4)) return extend(context, kMethods, out);
  return interop().patches.original(context, kQueryInterface, query_context)(context, id, out);
}

void WINAPI copy(ID3D11DeviceContext* context, ID3D11Resource* to, UINT to_part, UINT x, UINT y,
                 UINT z, ID3D11Resource* from, UINT from_part, const D3D11_BOX* box) {
  interop().patches.original(context, kCopySubresourceRegion, copy)(context, to, to_part, x, y, z,
                                                                    from, from_part, box);
  ID3D12Resource* resource = nullptr;
  UINT size = sizeof(void*);
  if (FAILED(to->GetPrivateData(kBackDoor, &size, static_cast<void*>(&resource)))) return;
  // Wine has no planar textures, so there is one plane.
  const D3D12_RESOURCE_DESC desc = d3d::desc_of(resource);
  const size_t pitch = d3d::format_of(desc.Format).row_bytes(0, d3d::size_of(desc));
  Bytes pixels(pitch * desc.Height);
  d3d::download(d3d::Texture11{d3d::as<ID3D11Texture2D>(to)},
                {{{pixels.data(), static_cast<ptrdiff_t>(pitch)}, {}}});
  const std::scoped_lock lock(interop().mutex);
  interop().transfers.push_back({resource, std::move(pixels)});
}

void run_late(std::future<void> earlier, std::vector<Signal> signals) {
  if (earlier.valid()) earlier.get();
  Sleep(30);
  for (Signal& signal : signals) {
    for (const Transfer& transfer : std::exchange(signal.transfers, {})) {
      void* door = nullptr;
      transfer.resource->QueryInterface(kBackDoor, &door);
      static_cast<BackDoor*>(door)->write(transfer.pixels);
    }
    signal.fence->Signal(signal.value);
  }
}

void WINAPI flush(ID3D11DeviceContext* context) {
  interop().patches.original(context, kFlush, flush)(context);
  const std::scoped_lock lock(interop().mutex);
  if (interop().signals.empty()) return;
  interop().flushed = std::async(std::launch::async, run_late, std::move(interop().flushed),
                                 std::exchange(interop().signals, {}));
}

}  // namespace

void simulate_d3d12_interop(ID3D11Device* device) {
  MethodPatches& patches = interop().patches;
  const d3d::LockedContext context(device);
  patches.replace(device, kQueryInterface, query_device);
  patches.replace(context.get(), kQueryInterface, query_context);
  patches.replace(context.get(), kCopySubresourceRegion, copy);
  patches.replace(context.get(), kFlush, flush);
}

}  // namespace gstgpu::test
