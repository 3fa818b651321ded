// Textures of Direct3D 11, which only Windows has. No GStreamer.
#pragma once

#include "gst/gpu/d3d/download.h"

// After DirectX-Headers.
#include <d3d11_4.h>

namespace gstgpu::d3d {

struct Texture11 {
  Com<ID3D11Texture2D> resource;
  unsigned slice = 0;

  D3D11_TEXTURE2D_DESC desc() const;
  Com<ID3D11Device> device() const;
  int64_t luid() const;
};

// The device's immediate context, kept from all other threads.
class LockedContext {
 public:
  explicit LockedContext(ID3D11Device* device);
  LockedContext(const LockedContext&) = delete;
  LockedContext& operator=(const LockedContext&) = delete;
  ~LockedContext() { threads_->Leave(); }

  ID3D11DeviceContext* get() const { return context_.Get(); }
  ID3D11DeviceContext* operator->() const { return get(); }

 private:
  Com<ID3D11DeviceContext> context_;
  Com<ID3D11Multithread> threads_;
};

struct Keys {
  UINT64 acquire;
  UINT64 release;
  DWORD timeout_ms;
};

// Holds a keyed mutex. Throws on a timeout, and if the sender has abandoned it.
class KeyedLock {
 public:
  KeyedLock(Com<IDXGIKeyedMutex> mutex, const Keys& keys);
  KeyedLock(const KeyedLock&) = delete;
  KeyedLock& operator=(const KeyedLock&) = delete;
  ~KeyedLock() {
    if (mutex_) mutex_->ReleaseSync(release_key_);
  }

  // Unlike the destructor, it reports a failure.
  void release();

 private:
  Com<IDXGIKeyedMutex> mutex_;
  const UINT64 release_key_;
};

// An NT handle of this process, or a legacy one.
Texture11 open_shared(ID3D11Device* device, HANDLE handle);
// A copy on its device, made on the GPU while `mutex` is held. The sender then has it back at once,
// however long the frame waits and even if it is dropped.
Texture11 take_frame(const Texture11& shared, Com<IDXGIKeyedMutex> mutex, const Keys& keys);

// Waits for the GPU.
void download(const Texture11& texture, const HostPlanes& to);

}  // namespace gstgpu::d3d
