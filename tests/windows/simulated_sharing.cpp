#include "simulated_sharing.h"

#include <gtest/gtest.h>

namespace gstgpu::test {

struct SimulatedSharing::Shared {
  d3d::Com<ID3D11Texture2D> texture;
  std::wstring name;
  const Mutex* owner = nullptr;
  UINT64 key = 0;
  bool is_abandoned = false;
};

class SimulatedSharing::Mutex final : public DxgiPart<IDXGIKeyedMutex> {
 public:
  explicit Mutex(Shared& shared) : shared_(shared) {}

  HRESULT WINAPI AcquireSync(UINT64 key, DWORD timeout) override {
    EXPECT_NE(timeout, INFINITE) << "another process could make this hang";
    if (shared_.is_abandoned) return WAIT_ABANDONED;
    if (shared_.owner == this) return E_FAIL;
    if (shared_.owner || key != shared_.key) return WAIT_TIMEOUT;
    shared_.owner = this;
    return S_OK;
  }
  HRESULT WINAPI ReleaseSync(UINT64 key) override {
    EXPECT_EQ(shared_.owner, this) << "only its owner releases a mutex";
    shared_.owner = nullptr;
    shared_.key = key;
    return S_OK;
  }

 private:
  Shared& shared_;
};

class SimulatedSharing::Resource final : public DxgiPart<IDXGIResource1> {
 public:
  explicit Resource(Shared& shared) : shared_(shared) {}

  // An event has a name for as long as it has a handle, as a shared resource does.
  HRESULT WINAPI CreateSharedHandle(const SECURITY_ATTRIBUTES*, DWORD access, LPCWSTR name,
                                    HANDLE* handle) override {
    if (!shared_.name.empty() || !name || (access & DXGI_SHARED_RESOURCE_READ) == 0)
      return E_INVALIDARG;
    if (exists(name)) return DXGI_ERROR_NAME_ALREADY_EXISTS;
    shared_.name = name;
    *handle = CreateEventW(nullptr, FALSE, FALSE, name);
    return *handle ? S_OK : E_INVALIDARG;
  }
  static bool exists(LPCWSTR name) {
    HANDLE handle = OpenEventW(SYNCHRONIZE, FALSE, name);
    return handle && CloseHandle(handle);
  }

  HRESULT WINAPI GetSharedHandle(HANDLE*) override { return E_INVALIDARG; }
  HRESULT WINAPI GetUsage(DXGI_USAGE*) override { return E_NOTIMPL; }
  HRESULT WINAPI SetEvictionPriority(UINT) override { return E_NOTIMPL; }
  HRESULT WINAPI GetEvictionPriority(UINT*) override { return E_NOTIMPL; }
  HRESULT WINAPI CreateSubresourceSurface(UINT, IDXGISurface2**) override { return E_NOTIMPL; }

 private:
  Shared& shared_;
};

// Wine checks which table of methods an object has, so its own tables are changed.
struct SimulatedSharing::Hooks {
  enum Method {
    kQueryInterface = 0,
    kCreateTexture2D = 5,
    kCopySubresourceRegion = 46,
    kOpenSharedResourceByName = 49,
  };
  static inline SimulatedSharing* self = nullptr;

  static void** place_of(void* object, Method method) {
    return *static_cast<void***>(object) + method;
  }
  static void write(void** place, void* function) {
    DWORD before = 0;
    VirtualProtect(static_cast<void*>(place), sizeof(void*), PAGE_EXECUTE_READWRITE, &before);
    *place = function;
  }
  static void replace(void* object, Method method, auto* function) {
    void** place = place_of(object, method);
    self->replaced_.try_emplace(place, *place);
    write(place, reinterpret_cast<void*>(function));
  }
  template <typename Function>
  static Function* original(void* object, Method method, Function* /*like*/) {
    return reinterpret_cast<Function*>(self->replaced_.at(place_of(object, method)));
  }

  static HRESULT WINAPI create_texture(ID3D11Device* device, const D3D11_TEXTURE2D_DESC* desc,
                                       const D3D11_SUBRESOURCE_DATA* data,
                                       ID3D11Texture2D** texture) {
    constexpr UINT kNamed =
        D3D11_RESOURCE_MISC_SHARED_KEYEDMUTEX | D3D11_RESOURCE_MISC_SHARED_NTHANDLE;
    if (desc->MiscFlags != 0 && (desc->MiscFlags != kNamed || desc->MipLevels != 1 ||
                                 desc->CPUAccessFlags != 0 || desc->Usage != D3D11_USAGE_DEFAULT))
      return E_INVALIDARG;
    D3D11_TEXTURE2D_DESC plain = *desc;
    plain.MiscFlags = 0;
    const HRESULT result =
        original(device, kCreateTexture2D, create_texture)(device, &plain, data, texture);
    if (FAILED(result) || desc->MiscFlags == 0) return result;
    self->textures_[*texture] = std::make_shared<Shared>(Shared{*texture});
    replace(*texture, kQueryInterface, query_texture);
    return result;
  }

  template <typename Part>
  static HRESULT give(Shared& shared, void** part) {
    *part = self->parts_.emplace_back(std::make_shared<Part>(shared)).get();
    return S_OK;
  }
  static HRESULT WINAPI query_texture(ID3D11Texture2D* texture, REFIID id, void** part) {
    if (const auto shared = self->textures_.find(texture); shared != self->textures_.end()) {
      if (id == __uuidof(IDXGIKeyedMutex)) return give<Mutex>(*shared->second, part);
      if (id == __uuidof(IDXGIResource1)) return give<Resource>(*shared->second, part);
    }
    return original(texture, kQueryInterface, query_texture)(texture, id, part);
  }

  static HRESULT WINAPI open_by_name(ID3D11Device1*, LPCWSTR name, DWORD, REFIID id,
                                     void** opened) {
    for (const auto& [texture, shared] : self->textures_) {
      if (shared->name == name && Resource::exists(name))
        return texture->QueryInterface(id, opened);
    }
    return E_INVALIDARG;
  }

  static void WINAPI copy(ID3D11DeviceContext* context, ID3D11Resource* to, UINT to_part, UINT x,
                          UINT y, UINT z, ID3D11Resource* from, UINT from_part,
                          const D3D11_BOX* box) {
    for (ID3D11Resource* texture : {to, from}) {
      const auto shared = self->textures_.find(texture);
      EXPECT_TRUE(shared == self->textures_.end() || shared->second->owner)
          << "a shared texture is used without its mutex";
    }
    original(context, kCopySubresourceRegion, copy)(context, to, to_part, x, y, z, from, from_part,
                                                    box);
  }
};

SimulatedSharing::SimulatedSharing(ID3D11Device* device) {
  Hooks::self = this;
  Hooks::replace(device, Hooks::kCreateTexture2D, Hooks::create_texture);
  Hooks::replace(d3d::as<ID3D11Device1>(device).Get(), Hooks::kOpenSharedResourceByName,
                 Hooks::open_by_name);
  Hooks::replace(d3d::LockedContext(device).get(), Hooks::kCopySubresourceRegion, Hooks::copy);
}

SimulatedSharing::~SimulatedSharing() {
  for (const auto& [place, function] : replaced_) Hooks::write(place, function);
  for (const auto& [texture, shared] : textures_) {
    EXPECT_FALSE(shared->owner) << "a mutex is still held";
    EXPECT_FALSE(!shared->name.empty() && Resource::exists(shared->name.c_str()))
        << "a handle has leaked";
    shared->texture->AddRef();
    EXPECT_EQ(shared->texture->Release(), 1U) << "a texture has leaked";
  }
}

void SimulatedSharing::abandon(ID3D11Resource* texture) {
  textures_.at(texture)->is_abandoned = true;
}

}  // namespace gstgpu::test
