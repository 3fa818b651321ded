// Fences, and queues that each run their lists on a thread.
#pragma once

#include <deque>
#include <thread>

#include "event.h"
#include "object.h"

namespace simulator::d3d12 {

class Fence final : public Object {
 public:
  Fence(Device* device, UINT64 value) : Object(device, methods()), value_(value) {}

  // These two need the world's mutex. has_reached() merges the signaller's clock into `clock`.
  void set(UINT64 value, const Clock& clock);
  bool has_reached(UINT64 value, Clock& clock) const;

 private:
  static const void* methods();
  void* interface_for(REFIID wanted) override { return face_if<ID3D12Fence>(wanted); }
  void close() override;
  UINT64 completed_value();
  HRESULT set_event(UINT64 value, HANDLE event);
  HRESULT signal(UINT64 value);

  UINT64 value_;
  std::deque<std::pair<UINT64, Clock>> signals_;
  std::multimap<UINT64, Event> events_;
};

class Queue final : public Object {
 public:
  Queue(Device* device, D3D12_COMMAND_LIST_TYPE type);

 private:
  using Step = std::function<void(std::unique_lock<std::mutex>&)>;

  static const void* methods();
  void* interface_for(REFIID wanted) override { return face_if<ID3D12CommandQueue>(wanted); }
  void close() override;
  void execute(UINT count, ID3D12CommandList* const* lists);
  HRESULT signal(ID3D12Fence* fence, UINT64 value);
  HRESULT wait(ID3D12Fence* fence, UINT64 value);
  void add(Step step);
  void run();

  const D3D12_COMMAND_LIST_TYPE type_;
  int number_;
  uint64_t submitted_ = 0;
  Clock clock_;
  std::deque<Step> steps_;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace simulator::d3d12
