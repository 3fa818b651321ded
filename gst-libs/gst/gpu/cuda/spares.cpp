#include "gst/gpu/cuda/spares.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <list>
#include <map>
#include <set>
#include <thread>
#include <typeindex>

namespace gstgpu::cuda {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kCheckInterval = 40ms;
// This is for each device and type of spare.
constexpr size_t kMaxSpares = 16;
// With less free memory than this, another program could not even create a context.
constexpr size_t kMinFreeBytes = size_t{512} << 20;

class SpareStore {
 public:
  // It is never destroyed, because its thread and the contexts may outlive static objects.
  static SpareStore& get() {
    static auto* const store = new SpareStore;
    return *store;
  }

  void keep(const ContextRef& context, std::unique_ptr<Spare> spare) {
    Entry entry{context.get(), static_cast<CUcontext>(gst_cuda_context_get_handle(context.get())),
                device_of(context), Clock::now() + kSpareLifetime, std::move(spare)};
    if (!entry.spare) entry.keep_alive = context;
    const Lock lock(mutex_);
    watch(context.get());
    // Exit handlers run in reverse, so this one precedes those of the libraries that a spare needs.
    if (types_.insert(entry.type()).second) std::atexit(stop_for_exit);
    if (entry.keep_alive) {
      // The caller holds the context, so this is not its last reference.
      idle_.remove_if([&](const Entry& other) { return other.keep_alive.get() == context.get(); });
    }
    idle_.push_back(std::move(entry));
    if (!std::exchange(has_thread_, true)) std::thread(&SpareStore::run, this).detach();
  }

  std::unique_ptr<Spare> take(const ContextRef& context, const std::type_info& type,
                              const SpareCost& cost) {
    const Lock lock(mutex_);
    auto best = idle_.end();
    size_t best_cost = SIZE_MAX;
    // Of equal ones the newest is taken, so that the surplus grows old.
    for (auto entry = idle_.begin(); entry != idle_.end(); ++entry) {
      if (entry->owner != context.get() || entry->type() != type) continue;
      if (const auto rating = cost(*entry->spare); rating && *rating <= best_cost) {
        best = entry;
        best_cost = *rating;
      }
    }
    if (best == idle_.end()) return nullptr;
    std::unique_ptr<Spare> spare = std::move(best->spare);
    idle_.erase(best);
    return spare;
  }

  bool drop(int device) {
    Lock lock(mutex_);
    const auto is_on_device = [&](const Entry& entry) { return entry.device == device; };
    const bool had_any = std::ranges::any_of(idle_, is_on_device) || !in_use_.empty();
    destroy_all(lock, is_on_device);
    changed_.wait(lock, [&] { return in_use_.empty(); });
    return had_any;
  }

 private:
  using Lock = std::unique_lock<std::timed_mutex>;

  // Without a spare, it only keeps its context alive.
  struct Entry {
    const GstCudaContext* owner;
    CUcontext handle;
    int device;
    Clock::time_point expiry;
    std::unique_ptr<Spare> spare;
    ContextRef keep_alive{};

    std::type_index type() const {
      const Spare* object = spare.get();
      return object ? typeid(*object) : typeid(void);
    }
  };

  // On Windows, and after a fork, the thread is gone and may have left the mutex locked.
  static void stop_for_exit() {
    SpareStore& store = get();
    if (store.exiting_.exchange(true)) return;
    if (Lock lock(store.mutex_, 1s); lock)
      store.changed_.wait_for(lock, 2s, [&] { return store.in_use_.empty(); });
  }

  void watch(GstCudaContext* context) {
    constexpr const char* kKey = "gst-gpu-has-spares";
    if (g_object_get_data(G_OBJECT(context), kKey)) return;
    g_object_set_data(G_OBJECT(context), kKey, this);
    g_object_weak_ref(G_OBJECT(context), context_ends, this);
  }

  // The application may destroy a CUcontext of its own as soon as this returns.
  static void context_ends(gpointer self, GObject* object) {
    auto& store = *static_cast<SpareStore*>(self);
    const auto* context = reinterpret_cast<GstCudaContext*>(object);
    if (store.exiting_) return;
    Lock lock(store.mutex_);
    store.destroy_all(lock, [&](const Entry& entry) { return entry.owner == context; });
    store.changed_.wait(lock, [&] { return std::ranges::count(store.in_use_, context) == 0; });
  }

  // Runs `body` without the mutex, in a context that cannot end meanwhile.
  void in_context(Lock& lock, const GstCudaContext* owner, CUcontext handle,
                  const std::function<void()>& body) {
    const auto mark = in_use_.insert(in_use_.end(), owner);
    lock.unlock();
    const bool pushed = driver().cuCtxPushCurrent(handle) == CUDA_SUCCESS;
    body();
    if (pushed) driver().cuCtxPopCurrent(&handle);
    lock.lock();
    in_use_.erase(mark);
    changed_.notify_all();
  }

  void destroy(Lock& lock, std::list<Entry>::iterator place) {
    Entry entry = std::move(*place);
    idle_.erase(place);
    if (entry.spare) return in_context(lock, entry.owner, entry.handle, [&] { entry.spare = {}; });
    // The context may end here, and then waits for all marks that name it.
    const auto mark = in_use_.insert(in_use_.end(), nullptr);
    lock.unlock();
    entry.keep_alive = {};
    lock.lock();
    in_use_.erase(mark);
    changed_.notify_all();
  }

  void destroy_all(Lock& lock, const std::function<bool(const Entry&)>& matches) {
    for (auto found = std::ranges::find_if(idle_, matches); found != idle_.end();
         found = std::ranges::find_if(idle_, matches)) {
      destroy(lock, found);
    }
  }

  // Returns an entry that has to go, or the end. Only newer spares that stay count against one.
  std::list<Entry>::iterator find_surplus(const std::map<int, size_t>& free) {
    struct Tally {
      size_t count = 0;
      size_t bytes = 0;
    };
    std::map<std::pair<int, std::type_index>, Tally> of_type;
    std::map<int, size_t> of_device;
    for (auto entry = idle_.end(); entry != idle_.begin();) {
      --entry;
      const size_t room = free.at(entry->device);
      if (Clock::now() >= entry->expiry || room < kMinFreeBytes) return entry;
      if (!entry->spare) continue;
      Tally& tally = of_type[{entry->device, entry->type()}];
      tally.bytes += entry->spare->bytes();
      of_device[entry->device] += entry->spare->bytes();
      // As with a decoder's frames, the limit for all is a quarter of what others leave.
      if (++tally.count > kMaxSpares || tally.bytes > entry->spare->budget() ||
          of_device[entry->device] > room / 3) {
        return entry;
      }
    }
    return idle_.end();
  }

  // Returns whether it has destroyed one.
  bool destroy_surplus(Lock& lock) {
    std::map<int, size_t> free;
    const auto is_unmeasured = [&](const Entry& entry) { return !free.contains(entry.device); };
    for (auto entry = std::ranges::find_if(idle_, is_unmeasured); entry != idle_.end();
         entry = std::ranges::find_if(idle_, is_unmeasured)) {
      size_t& bytes = free[entry->device];
      size_t total = 0;
      in_context(lock, entry->owner, entry->handle, [&] { driver().cuMemGetInfo(&bytes, &total); });
      if (exiting_) return false;
    }
    const auto surplus = find_surplus(free);
    if (surplus == idle_.end()) return false;
    destroy(lock, surplus);
    return true;
  }

  // It logs nothing, as it may run after gst_deinit().
  void run() {
    // Otherwise freeing memory here would spoil a CUDA graph that the application is capturing.
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    driver().cuThreadExchangeStreamCaptureMode(&mode);
    Lock lock(mutex_);
    while (!idle_.empty() && !exiting_) {
      if (destroy_surplus(lock)) continue;
      lock.unlock();
      std::this_thread::sleep_for(kCheckInterval);
      lock.lock();
    }
    has_thread_ = exiting_;
  }

  std::timed_mutex mutex_;
  std::condition_variable_any changed_;
  std::set<std::type_index> types_;
  // The oldest comes first.
  std::list<Entry> idle_;
  // The contexts in which a thread is calling the driver for the store.
  std::list<const GstCudaContext*> in_use_;
  bool has_thread_ = false;
  // What is left is freed with the process, which is quicker.
  std::atomic<bool> exiting_ = false;
};

}  // namespace

void keep_spare(const ContextRef& context, std::unique_ptr<Spare> spare) {
  SpareStore::get().keep(context, std::move(spare));
}

void keep_context(const ContextRef& context) {
  SpareStore::get().keep(context, nullptr);
}

bool drop_spares(int device) {
  return SpareStore::get().drop(device);
}

std::unique_ptr<Spare> take_spare(const ContextRef& context, const std::type_info& type,
                                  const SpareCost& cost) {
  return SpareStore::get().take(context, type, cost);
}

}  // namespace gstgpu::cuda
