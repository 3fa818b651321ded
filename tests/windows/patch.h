// Puts our functions in the place of Wine's.
#pragma once

#include <windows.h>

#include <map>

namespace gstgpu::test {

// Overwrites an entry in a read-only table of functions.
inline void patch(void** entry, void* function) {
  DWORD before = 0;
  VirtualProtect(static_cast<void*>(entry), sizeof(void*), PAGE_EXECUTE_READWRITE, &before);
  *entry = function;
}

// Replaces COM methods, by their index, for all objects of a class. Wine checks which table of
// methods an object has, so its own tables are changed.
class MethodPatches {
 public:
  MethodPatches() = default;
  MethodPatches(const MethodPatches&) = delete;
  MethodPatches& operator=(const MethodPatches&) = delete;
  ~MethodPatches() { undo(); }

  void replace(void* object, int method, auto* function) {
    void** entry = entry_of(object, method);
    replaced_.emplace(entry, *entry);
    patch(entry, reinterpret_cast<void*>(function));
  }
  template <typename Function>
  Function* original(void* object, int method, Function* /*like*/) const {
    return reinterpret_cast<Function*>(replaced_.at(entry_of(object, method)));
  }
  void undo() {
    for (const auto& [entry, function] : replaced_) patch(entry, function);
    replaced_.clear();
  }

 private:
  static void** entry_of(void* object, int method) {
    return *static_cast<void***>(object) + method;
  }

  std::map<void**, void*> replaced_;
};

}  // namespace gstgpu::test
