// Memory that other processes find by its name, for as long as one of them has it.
#pragma once

#include <windows.h>

#include <memory>
#include <string>

namespace gstgpu::test {

// Takes the handle. Returns null if that is null.
template <typename Contents>
std::shared_ptr<Contents> view_of(HANDLE mapping) {
  if (!mapping) return nullptr;
  return {static_cast<Contents*>(MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, 0)),
          [mapping](Contents* view) {
            UnmapViewOfFile(view);
            CloseHandle(mapping);
          }};
}

// New memory is zero.
template <typename Contents>
std::shared_ptr<Contents> create_named(const std::wstring& name, DWORD size = sizeof(Contents)) {
  return view_of<Contents>(
      CreateFileMappingW(INVALID_HANDLE_VALUE, nullptr, PAGE_READWRITE, 0, size, name.c_str()));
}

// Returns null if no process has it.
template <typename Contents>
std::shared_ptr<Contents> open_named(const std::wstring& name) {
  return view_of<Contents>(OpenFileMappingW(FILE_MAP_WRITE, FALSE, name.c_str()));
}

}  // namespace gstgpu::test
