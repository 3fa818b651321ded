// COM objects, by D3D12's C interface: only the methods in use need to be written, and the others
// abort.
#pragma once

#define CINTERFACE
// clang-format off
#include <wsl/winadapter.h>
#include <directx/d3d12.h>
#include <directx/d3d12video.h>
#include <dxguids/dxguids.h>
// clang-format on

#include <bit>
#include <condition_variable>
#include <cstring>
#include <functional>
#include <mutex>
#include <utility>

#include "../coder/picture.h"
#include "adapters.h"
#include "gst/gpu/gop/planner.h"

namespace simulator::d3d12 {

class Device;
class Object;

// This is IID_IUnknown. The C interface only declares that symbol, which would have to be linked
// in.
inline constexpr GUID kUnknown = {0, 0, 0, {0xC0, 0, 0, 0, 0, 0, 0, 0x46}};

// The mutex guards all state that queues and clients share, and `changed` signals each change.
struct World {
  std::mutex mutex;
  std::condition_variable changed;
};
World& world();

// A vector clock, which tells for each queue how many of its command lists are known to have
// finished. The host has a clock too. Only fences advance that, so a missing wait is found however
// the threads happen to run.
class Clock {
 public:
  // These all need the world's mutex.
  static Clock& of_host();
  static int add_queue();
  static void remove_queue(int queue);

  void note(int queue, uint64_t lists) { lists_[queue] = lists; }
  void merge(const Clock& other);
  bool covers(const Clock& other) const;

 private:
  std::map<int, uint64_t> lists_;
};

// A client's interface pointer points to one of these.
struct Face {
  const void* methods;
  Object* object;
};

class Object : public std::enable_shared_from_this<Object> {
 public:
  // `device` is null for a device.
  Object(Device* device, const void* methods);
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object() = default;

  // Gives a new object to the client.
  static HRESULT give(const std::shared_ptr<Object>& object, REFIID wanted, void** out);
  HRESULT query(REFIID wanted, void** out);
  ULONG add_reference();
  // Adds a reference and returns true, unless the client has released its last one.
  bool revive();
  ULONG release();
  HRESULT get_device(REFIID wanted, void** out) const;

  Device* const device;
  // This clock covers the submitted command lists that use the object.
  Clock uses;
  // Whether it was created with the flag that lets it have a shared handle.
  bool is_shared = false;

 protected:
  virtual void* interface_for(REFIID wanted) = 0;
  // This is called when the client releases its last reference. Queued work may hold the object for
  // longer.
  virtual void close() {}

  template <typename... Interface>
  void* face_if(REFIID wanted) {
    return ((wanted == uuidof<Interface>()) || ...) ? &face_ : nullptr;
  }

 private:
  Face face_;
  ULONG references_ = 0;
  std::shared_ptr<Object> held_by_client_;
};

template <typename Class>
Class& object_at(const void* face) {
  auto* object = face ? dynamic_cast<Class*>(static_cast<const Face*>(face)->object) : nullptr;
  require(object, "an argument is an object of the kind that the call takes");
  return *object;
}

template <typename Class>
std::shared_ptr<Class> share(const void* face) {
  return std::static_pointer_cast<Class>(object_at<Class>(face).shared_from_this());
}

// Returns the error that the option "fail" injects into this call, or S_OK.
HRESULT injected(const char* name);

template <typename Class, auto kMethod, typename Result, typename Interface, typename... Arguments>
void bind(Result (*&slot)(Interface*, Arguments...), const char* failing_name = nullptr) {
  static const char* const name = failing_name;
  slot = [](Interface* face, Arguments... arguments) -> Result {
    if constexpr (std::is_same_v<Result, HRESULT>) {
      if (const HRESULT failure = name ? injected(name) : S_OK) return failure;
    }
    return (object_at<Class>(face).*kMethod)(arguments...);
  };
}
// On Windows, a method returns a structure through a pointer that follows `this`.
template <typename Class, auto kMethod, typename Result, typename Interface>
void bind(Result* (*&slot)(Interface*, Result*), const char* /*failing_name*/) {
  slot = [](Interface* face, Result* result) {
    *result = (object_at<Class>(face).*kMethod)();
    return result;
  };
}
// Binds a COM method to a member. Use it within a function of the class, on a table named
// `methods`.
#define METHOD(Class, name, method) bind<Class, &Class::method>(methods.name, #name)

template <typename Table>
Table basic_methods() {
  std::array<void (*)(), sizeof(Table) / sizeof(void*)> traps{};
  traps.fill([] { require(false, "only simulated methods are called"); });
  auto methods = std::bit_cast<Table>(traps);
  bind<Object, &Object::query>(methods.QueryInterface);
  bind<Object, &Object::add_reference>(methods.AddRef);
  bind<Object, &Object::release>(methods.Release);
  if constexpr (requires { methods.GetDevice; })
    bind<Object, &Object::get_device>(methods.GetDevice);
  return methods;
}

// Counts an event. Returns true if the option `name` gives this event's number, or "all".
bool is_due(const std::string& name, const std::string& event = "");

template <typename Flags>
bool has(Flags set, Flags wanted) {
  return (set & wanted) == wanted;
}

}  // namespace simulator::d3d12
