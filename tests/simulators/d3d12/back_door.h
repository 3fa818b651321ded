// The interface by which the simulated NVENC and D3D11 reach the simulated D3D12's textures, as one
// driver serves all three in a real machine. QueryInterface() returns it without adding a
// reference.
#pragma once

#include <cstdint>
#include <vector>

namespace simulator::d3d12 {

inline constexpr GUID kBackDoor = {
    0x67737467, 0x7075, 0x7369, {'b', 'a', 'c', 'k', 'd', 'o', 'o', 'r'}};

class BackDoor {
 public:
  // Whether a write to the resource has been submitted, and nobody has waited for it.
  virtual bool is_being_written() = 0;
  // Returns all planes, in rows without padding.
  virtual std::vector<uint8_t> read() = 0;
  // Takes the only plane, in rows without padding.
  virtual void write(const std::vector<uint8_t>& pixels) = 0;

 protected:
  ~BackDoor() = default;
};

#ifdef _WIN32
// A shared handle is that of a page with the object's address. It holds no reference.
inline HANDLE handle_for(IUnknown* object) {
  HANDLE page =
      CreateFileMappingW(INVALID_HANDLE_VALUE, nullptr, PAGE_READWRITE, 0, sizeof(void*), nullptr);
  void* view = MapViewOfFile(page, FILE_MAP_WRITE, 0, 0, 0);
  *static_cast<IUnknown**>(view) = object;
  UnmapViewOfFile(view);
  return page;
}

// Returns null for a handle that is closed.
inline IUnknown* object_behind(HANDLE handle) {
  void* view = MapViewOfFile(handle, FILE_MAP_READ, 0, 0, 0);
  IUnknown* object = view ? *static_cast<IUnknown**>(view) : nullptr;
  UnmapViewOfFile(view);
  return object;
}
#endif

}  // namespace simulator::d3d12
