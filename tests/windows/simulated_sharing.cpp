#include "simulated_sharing.h"

#include <atomic>

#include "named_memory.h"
#include "simulators/coder/picture.h"

namespace gstgpu::test {
namespace {

using simulator::require;

constexpr UINT kNamedTexture =
    D3D11_RESOURCE_MISC_SHARED_KEYEDMUTEX | D3D11_RESOURCE_MISC_SHARED_NTHANDLE;

// An event has a name for as long as it has a handle, as a shared resource does.
bool name_exists(const std::wstring& name) {
  HANDLE handle = OpenEventW(SYNCHRONIZE, FALSE, name.c_str());
  return handle && CloseHandle(handle);
}

bool has_ended(DWORD process_id) {
  const std::unique_ptr<void, decltype(&CloseHandle)> process(
      OpenProcess(SYNCHRONIZE, FALSE, process_id), CloseHandle);
  return !process || WaitForSingleObject(process.get(), 0) == WAIT_OBJECT_0;
}

// Wine has no planar textures, so there is one plane.
UINT pitch_of(const D3D11_TEXTURE2D_DESC& desc) {
  return d3d::format_of(desc.Format).row_bytes(0, {static_cast<int>(desc.Width), 1});
}

}  // namespace

// All processes see this. The pixels follow it.
struct SimulatedSharing::Shared {
  static std::wstring name_for(const std::wstring& texture) { return texture + L"-contents"; }
  uint8_t* pixels() { return reinterpret_cast<uint8_t*>(this + 1); }

  D3D11_TEXTURE2D_DESC desc;
  std::atomic<DWORD> owning_process;
  std::atomic<DWORD> owning_thread;
  std::atomic<UINT64> key;
  std::atomic<bool> is_abandoned;
};

class SimulatedSharing::Resource final : public DxgiPart<IDXGIResource1> {
 public:
  explicit Resource(Opening& opening) : opening_(opening) {}

  HRESULT WINAPI CreateSharedHandle(const SECURITY_ATTRIBUTES*, DWORD access, LPCWSTR name,
                                    HANDLE* handle) override;
  HRESULT WINAPI GetSharedHandle(HANDLE*) override { return E_INVALIDARG; }
  HRESULT WINAPI GetUsage(DXGI_USAGE*) override { return E_NOTIMPL; }
  HRESULT WINAPI SetEvictionPriority(UINT) override { return E_NOTIMPL; }
  HRESULT WINAPI GetEvictionPriority(UINT*) override { return E_NOTIMPL; }
  HRESULT WINAPI CreateSubresourceSurface(UINT, IDXGISurface2**) override { return E_NOTIMPL; }

 private:
  Opening& opening_;
};

class SimulatedSharing::Opening final : public DxgiPart<IDXGIKeyedMutex> {
 public:
  Opening(ID3D11Texture2D* texture, EndlessWaits waits) : texture{texture}, waits_(waits) {}

  HRESULT WINAPI AcquireSync(UINT64 key, DWORD timeout) override {
    require(timeout != INFINITE || waits_ == EndlessWaits::Allowed,
            "a wait for another process has a timeout");
    require(shared != nullptr, "a texture has its name before it is used, in this simulator");
    if (is_held) return E_FAIL;
    for (const ULONGLONG end = GetTickCount64() + timeout; !try_to_take(key); Sleep(1)) {
      if (shared->is_abandoned) return WAIT_ABANDONED;
      // Nobody else would release it, so the wait is left out.
      if (shared->owning_thread == GetCurrentThreadId() && timeout != INFINITE) return WAIT_TIMEOUT;
      if (GetTickCount64() >= end) return WAIT_TIMEOUT;
    }
    shared->owning_thread = GetCurrentThreadId();
    is_held = true;
    d3d::LockedContext(texture.device().Get())
        ->UpdateSubresource(texture.resource.Get(), 0, nullptr, shared->pixels(),
                            pitch_of(shared->desc), 0);
    return S_OK;
  }

  HRESULT WINAPI ReleaseSync(UINT64 key) override {
    require(is_held, "only its owner releases a mutex");
    d3d::download(texture, {{{shared->pixels(), pitch_of(shared->desc)}, {}}});
    is_held = false;
    shared->key = key;
    shared->owning_thread = 0;
    shared->owning_process = 0;
    return S_OK;
  }

  const d3d::Texture11 texture;
  Resource resource{*this};
  std::shared_ptr<Shared> shared;
  // Only the texture's creator has this.
  std::wstring name;
  std::atomic<bool> is_held = false;

 private:
  bool try_to_take(UINT64 key) const {
    if (shared->is_abandoned || shared->key != key) return false;
    DWORD owner = 0;
    if (shared->owning_process.compare_exchange_strong(owner, GetCurrentProcessId())) return true;
    if (has_ended(owner) && shared->owning_process == owner) shared->is_abandoned = true;
    return false;
  }

  const EndlessWaits waits_;
};

HRESULT SimulatedSharing::Resource::CreateSharedHandle(const SECURITY_ATTRIBUTES*, DWORD access,
                                                       LPCWSTR name, HANDLE* handle) {
  if (opening_.shared || !name || (access & DXGI_SHARED_RESOURCE_READ) == 0) return E_INVALIDARG;
  if (name_exists(name)) return DXGI_ERROR_NAME_ALREADY_EXISTS;
  const D3D11_TEXTURE2D_DESC desc = opening_.texture.desc();
  const DWORD pixels = pitch_of(desc) * desc.Height;
  opening_.shared = create_named<Shared>(Shared::name_for(name), sizeof(Shared) + pixels);
  if (!opening_.shared) return E_INVALIDARG;
  opening_.shared->desc = desc;
  opening_.name = name;
  *handle = CreateEventW(nullptr, FALSE, FALSE, name);
  return S_OK;
}

struct SimulatedSharing::Hooks {
  enum Method {
    kQueryInterface = 0,
    kCreateTexture2D = 5,
    kGetDesc = 10,
    kCopySubresourceRegion = 46,
    kOpenSharedResourceByName = 49,
  };
  static inline SimulatedSharing* self = nullptr;

  template <typename Function>
  static Function* original(void* object, Method method, Function* like) {
    return self->patches_.original(object, method, like);
  }

  static HRESULT WINAPI create_texture(ID3D11Device* device, const D3D11_TEXTURE2D_DESC* desc,
                                       const D3D11_SUBRESOURCE_DATA* data,
                                       ID3D11Texture2D** texture) {
    const auto create = original(device, kCreateTexture2D, create_texture);
    if (desc->MiscFlags == 0) return create(device, desc, data, texture);
    if (desc->MiscFlags != kNamedTexture || desc->MipLevels != 1 || desc->CPUAccessFlags != 0 ||
        desc->Usage != D3D11_USAGE_DEFAULT)
      return E_INVALIDARG;
    D3D11_TEXTURE2D_DESC plain = *desc;
    plain.MiscFlags = 0;
    if (const HRESULT result = create(device, &plain, data, texture); FAILED(result)) return result;
    const std::scoped_lock lock(self->mutex_);
    self->openings_[*texture] = std::make_unique<Opening>(*texture, self->waits_);
    return S_OK;
  }

  static HRESULT WINAPI query_texture(ID3D11Texture2D* texture, REFIID id, void** part) {
    Opening* opening = self->opening_of(texture);
    if (opening && id == __uuidof(IDXGIKeyedMutex)) {
      *part = opening;
    } else if (opening && id == __uuidof(IDXGIResource1)) {
      *part = &opening->resource;
    } else {
      return original(texture, kQueryInterface, query_texture)(texture, id, part);
    }
    return S_OK;
  }

  static void WINAPI describe(ID3D11Texture2D* texture, D3D11_TEXTURE2D_DESC* desc) {
    original(texture, kGetDesc, describe)(texture, desc);
    if (self->opening_of(texture)) desc->MiscFlags = kNamedTexture;
  }

  static HRESULT WINAPI open_by_name(ID3D11Device1* device, LPCWSTR name, DWORD, REFIID id,
                                     void** opened) {
    const auto shared = open_named<Shared>(Shared::name_for(name));
    if (!shared || !name_exists(name)) return E_INVALIDARG;
    d3d::Com<ID3D11Texture2D> texture;
    if (const HRESULT result = device->CreateTexture2D(&shared->desc, nullptr, &texture);
        FAILED(result))
      return result;
    self->opening_of(texture.Get())->shared = shared;
    return texture->QueryInterface(id, opened);
  }

  static void WINAPI copy(ID3D11DeviceContext* context, ID3D11Resource* to, UINT to_part, UINT x,
                          UINT y, UINT z, ID3D11Resource* from, UINT from_part,
                          const D3D11_BOX* box) {
    for (ID3D11Resource* texture : {to, from}) {
      const Opening* opening = self->opening_of(texture);
      require(!opening || opening->is_held, "a shared texture is used only with its mutex");
    }
    original(context, kCopySubresourceRegion, copy)(context, to, to_part, x, y, z, from, from_part,
                                                    box);
  }
};

SimulatedSharing::SimulatedSharing(ID3D11Device* device, EndlessWaits waits) : waits_(waits) {
  Hooks::self = this;
  const D3D11_TEXTURE2D_DESC desc{1, 1, 1, 1, DXGI_FORMAT_R8_UNORM, {1, 0}};
  d3d::Com<ID3D11Texture2D> texture;
  d3d::check(device->CreateTexture2D(&desc, nullptr, &texture), "create a texture");
  patches_.replace(texture.Get(), Hooks::kQueryInterface, Hooks::query_texture);
  patches_.replace(texture.Get(), Hooks::kGetDesc, Hooks::describe);
  patches_.replace(device, Hooks::kCreateTexture2D, Hooks::create_texture);
  patches_.replace(d3d::as<ID3D11Device1>(device).Get(), Hooks::kOpenSharedResourceByName,
                   Hooks::open_by_name);
  patches_.replace(d3d::LockedContext(device).get(), Hooks::kCopySubresourceRegion, Hooks::copy);
}

SimulatedSharing::~SimulatedSharing() {
  patches_.undo();
  for (const auto& [texture, opening] : openings_) {
    require(!opening->is_held, "every mutex is released");
    require(opening->name.empty() || !name_exists(opening->name), "every handle is closed");
    texture->AddRef();
    require(texture->Release() == 1, "every texture is released");
  }
}

SimulatedSharing::Opening* SimulatedSharing::opening_of(ID3D11Resource* texture) {
  const std::scoped_lock lock(mutex_);
  const auto found = openings_.find(texture);
  return found == openings_.end() ? nullptr : found->second.get();
}

void SimulatedSharing::abandon(ID3D11Resource* texture) {
  opening_of(texture)->shared->is_abandoned = true;
}

}  // namespace gstgpu::test
