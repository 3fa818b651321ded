#include "queue.h"

#include "command_list.h"
#include "device.h"

namespace simulator::d3d12 {

const void* Fence::methods() {
  static const auto table = [] {
    auto methods = basic_methods<ID3D12FenceVtbl>();
    METHOD(Fence, GetCompletedValue, completed_value);
    METHOD(Fence, SetEventOnCompletion, set_event);
    bind<Fence, &Fence::signal>(methods.Signal);
    return methods;
  }();
  return &table;
}

void Fence::set(UINT64 value, const Clock& clock) {
  if (value_ == UINT64_MAX) return;
  require(value >= value_, "a fence's values rise");
  value_ = value;
  signals_.emplace_back(value, clock);
  if (signals_.size() > 256) signals_.pop_front();
  while (!events_.empty() && events_.begin()->first <= value)
    events_.extract(events_.begin()).mapped().set();
  world().changed.notify_all();
}

bool Fence::has_reached(UINT64 value, Clock& clock) const {
  if (value_ < value) return false;
  const auto first =
      std::ranges::find_if(signals_, [&](const auto& one) { return one.first >= value; });
  if (first != signals_.end() && value > 0) clock.merge(first->second);
  return true;
}

void Fence::close() {
  const std::scoped_lock lock(world().mutex);
  events_.clear();
}

UINT64 Fence::completed_value() {
  const std::scoped_lock lock(world().mutex);
  has_reached(value_, Clock::of_host());
  return value_;
}

HRESULT Fence::set_event(UINT64 value, HANDLE event) {
  std::unique_lock lock(world().mutex);
  if (!event) {
    world().changed.wait(lock, [&] { return has_reached(value, Clock::of_host()); });
  } else if (value_ >= value) {
    return Event(event).set() ? S_OK : E_INVALIDARG;
  } else {
    events_.emplace(value, event);
  }
  return S_OK;
}

HRESULT Fence::signal(UINT64 value) {
  const std::scoped_lock lock(world().mutex);
  set(value, Clock::of_host());
  return S_OK;
}

Queue::Queue(Device* device, D3D12_COMMAND_LIST_TYPE type)
    : Object(device, methods()), type_(type) {
  const std::scoped_lock lock(world().mutex);
  number_ = Clock::add_queue();
  thread_ = std::thread([this] { run(); });
}

const void* Queue::methods() {
  static const auto table = [] {
    auto methods = basic_methods<ID3D12CommandQueueVtbl>();
    METHOD(Queue, ExecuteCommandLists, execute);
    METHOD(Queue, Wait, wait);
    bind<Queue, &Queue::signal>(methods.Signal);
    return methods;
  }();
  return &table;
}

void Queue::close() {
  std::unique_lock lock(world().mutex);
  closing_ = true;
  world().changed.notify_all();
  lock.unlock();
  thread_.join();
  lock.lock();
  Clock::remove_queue(number_);
}

void Queue::run() {
  for (std::unique_lock lock(world().mutex);; steps_.pop_front()) {
    world().changed.wait(lock, [&] { return closing_ || !steps_.empty(); });
    if (steps_.empty()) return;
    if (!device->is_removed()) steps_.front()(lock);
  }
}

void Queue::add(Step step) {
  steps_.push_back(std::move(step));
  world().changed.notify_all();
}

void Queue::execute(UINT count, ID3D12CommandList* const* lists) {
  const std::scoped_lock lock(world().mutex);
  for (const ID3D12CommandList* face : std::span(lists, count)) {
    const auto work = object_at<CommandList>(face).closed_work(device, type_);
    uses.note(number_, ++submitted_);
    for (const auto& object : work->objects) object->uses.note(number_, submitted_);
    for (const auto& [resource, writes] : work->resources) {
      if (writes) resource->submitted_writes.note(number_, submitted_);
    }
    add([this, work, own = submitted_, host = Clock::of_host()](auto& held) {
      clock_.merge(host);
      for (const auto& [resource, writes] : work->resources) {
        require(clock_.covers(resource->writes) && (!writes || clock_.covers(resource->reads)),
                "a fence orders two queues' uses of a resource");
        (writes ? resource->writes : resource->reads).note(number_, own);
      }
      held.unlock();
      std::this_thread::sleep_for(std::chrono::milliseconds(options().number("late")));
      for (const auto& command : work->commands) command();
      held.lock();
      clock_.note(number_, own);
    });
  }
}

HRESULT Queue::signal(ID3D12Fence* face, UINT64 value) {
  const std::scoped_lock lock(world().mutex);
  add([this, fence = share<Fence>(face), value](auto&) { fence->set(value, clock_); });
  return device->is_removed() ? DXGI_ERROR_DEVICE_REMOVED : S_OK;
}

HRESULT Queue::wait(ID3D12Fence* face, UINT64 value) {
  const std::scoped_lock lock(world().mutex);
  require(object_at<Fence>(face).device == device, "a queue waits for a fence of its device");
  add([this, fence = share<Fence>(face), value](auto& held) {
    world().changed.wait(held, [&] { return closing_ || fence->has_reached(value, clock_); });
  });
  return S_OK;
}

}  // namespace simulator::d3d12
