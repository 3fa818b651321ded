#include "process_state.h"

#include <pthread.h>

#include <atomic>
#include <future>
#include <map>
#include <thread>

#include "runtime.h"

namespace gstgpu::python {
namespace {

constexpr const char* kForkCure =
    " Start worker processes with 'spawn', as in DataLoader(multiprocessing_context='spawn'), or "
    "use threads.";

std::atomic<int> calls_in_progress = 0;
std::atomic<bool> has_started_cuda = false;
// The thread that is ending Python, once one is.
std::atomic<std::thread::id> exiting_thread;
// These are set in the child of a fork.
bool has_lost_cuda = false;
bool has_lost_locks = false;

// GLib's thread pools would wait for ever for threads that only the parent has.
void start_tasks_without_a_pool() {
  for (const GType type : {GST_TYPE_TASK_POOL, GST_TYPE_SHARED_TASK_POOL}) {
    auto* pools = static_cast<GstTaskPoolClass*>(g_type_class_ref(type));
    pools->push = [](GstTaskPool* /*pool*/, GstTaskPoolFunction task, gpointer data,
                     GError** /*error*/) -> gpointer {
      return new std::future<void>(std::async(std::launch::async, task, data));
    };
    pools->join = [](GstTaskPool* /*pool*/, gpointer id) {
      delete static_cast<std::future<void>*>(id);
    };
    pools->dispose_handle = nullptr;
  }
}

void after_fork() {
  has_lost_cuda = has_started_cuda;
  has_lost_locks = calls_in_progress > 0;
  if (!has_lost_locks && gst_is_initialized()) start_tasks_without_a_pool();
}

// The libraries are torn down at the exit, so daemon threads have to be out of them by then.
Object finish_calls(PyObject* /*arguments*/) {
  exiting_thread = std::this_thread::get_id();
  {
    const WithoutGil others_run;
    while (calls_in_progress > 0 && !has_lost_locks)
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return build("");
}

// A daemon thread that stops here ends with the process.
void leave_call() {
  --calls_in_progress;
  while (is_left_behind()) std::this_thread::sleep_for(std::chrono::hours(1));
}

Object missing_gpu(PyObject* /*arguments*/) {
  const std::string reason = [] {
    const LibraryCall scope;
    return start_cuda();
  }();
  return build("s", reason.c_str());
}

}  // namespace

bool is_left_behind() {
  const std::thread::id exiting = exiting_thread;
  return exiting != std::thread::id() && exiting != std::this_thread::get_id();
}

void watch_for_forks() {
  pthread_atfork(nullptr, nullptr, after_fork);
}

LibraryCall::InProgress::InProgress() {
  ++calls_in_progress;
  if (is_left_behind()) leave_call();
}

LibraryCall::InProgress::~InProgress() {
  leave_call();
}

LibraryCall::LibraryCall() {
  if (has_lost_locks) {
    throw Error(
        Cause::Driver,
        std::string("This process was forked while another thread was using gstgpu.") + kForkCure);
  }
  start_gstreamer();
}

std::string start_cuda() {
  const Error forked(
      Cause::Driver,
      std::string("CUDA does not work in a process that was forked after CUDA had started.") +
          kForkCure + " Reading with device='cpu' needs no CUDA.");
  if (has_lost_cuda) throw Error(forked);
  try {
    cuda::driver();
    has_started_cuda = true;
    return "";
  } catch (const Error& error) {
    // Another library has started CUDA in the parent.
    if (error.cause() == Cause::Driver) throw Error(forked);
    return error.what();
  }
}

cuda::ContextRef context_of(int device) {
  if (device < 0) return {};
  if (const std::string reason = start_cuda(); !reason.empty())
    throw Error(Cause::MissingDevice, reason);
  if (device >= cuda::device_count()) {
    throw Error(Cause::Settings,
                "There is no device cuda:" + std::to_string(device) +
                    ". The last is cuda:" + std::to_string(cuda::device_count() - 1) + ".");
  }
  // The warm decoders would go with the context. It is never released, as CUDA may end first.
  static auto* const contexts = new std::map<int, cuda::ContextRef>;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  cuda::ContextRef& context = (*contexts)[device];
  if (!context) context = cuda::primary_context(device);
  // With the context at hand, the plugins need not create one to ask what the GPU can do.
  load_gpu_plugins();
  return context;
}

MiniRef<GstContext> api_context_of(int device) {
  const cuda::ContextRef context = context_of(device);
  return MiniRef<GstContext>(context ? gst_context_new_cuda_context(context.get()) : nullptr);
}

PyMethodDef* process_methods() {
  static PyMethodDef methods[] = {
      method<missing_gpu>("missing_gpu"), method<finish_calls>("finish_calls"), {}};
  return methods;
}

}  // namespace gstgpu::python
