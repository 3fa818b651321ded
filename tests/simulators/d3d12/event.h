// The event that a client gives to a fence: an event object on Windows, and an eventfd in WSL2.
#pragma once

namespace simulator::d3d12 {

// It holds a handle of its own, because the client may close its handle first.
class Event {
 public:
  explicit Event(void* handle);
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event();

  // Returns false if the client's handle was no event.
  bool set() const;

 private:
#ifdef _WIN32
  void* handle_ = nullptr;
#else
  int file_;
#endif
};

}  // namespace simulator::d3d12
