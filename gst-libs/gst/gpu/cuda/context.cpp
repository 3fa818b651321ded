#include "gst/gpu/cuda/context.h"

#include <map>

#include "gst/gpu/core/element_class.h"
#include "gst/gpu/core/error.h"
#include "gst/gpu/core/log.h"
#include "gst/gpu/cuda/spares.h"

namespace gstgpu::cuda {
namespace {

// The context that elements share by default has this key.
constexpr const char* kDefaultKey = "gst-gpu-default";

// Remembers a context for each device, without keeping it alive.
class LivingContexts {
 public:
  ContextRef get(int device, const std::function<ContextRef()>& create) {
    const std::scoped_lock lock(mutex_);
    // A GWeakRef that is zero is initialised and empty.
    GWeakRef& known = contexts_[device];
    ContextRef context(static_cast<GstCudaContext*>(g_weak_ref_get(&known)));
    if (!context) g_weak_ref_set(&known, (context = create()).get());
    return context;
  }

 private:
  std::mutex mutex_;
  std::map<int, GWeakRef> contexts_;
};

void check_device(int wanted) {
  const int count = device_count();
  if (wanted >= 0 && wanted < count) return;
  std::string devices;
  for (int index = 0; index < count; ++index) {
    devices += (index > 0 ? ", " : "") + std::to_string(index) + " (" + device_name(index) + ")";
  }
  throw Error(Cause::MissingDevice, "There is no CUDA device " + std::to_string(wanted) +
                                        ". Set the device property to one of: " + devices + ".");
}

ContextRef wrap_primary_context(int device) {
  CUdevice handle = 0;
  CUcontext primary = nullptr;
  check(driver().cuDeviceGet(&handle, device), "find a CUDA device");
  check(driver().cuDevicePrimaryCtxRetain(&primary, handle), "use the primary CUDA context");
  const auto release = [](gpointer plus_one) {
    driver().cuDevicePrimaryCtxRelease(GPOINTER_TO_INT(plus_one) - 1);
  };
  ContextRef context(gst_cuda_context_new_wrapped(primary, handle));
  if (!context) {
    release(GINT_TO_POINTER(handle + 1));
    throw Error(Cause::Driver, "GStreamer cannot use the primary CUDA context.");
  }
  g_object_set_data_full(G_OBJECT(context.get()), "gst-gpu-primary", GINT_TO_POINTER(handle + 1),
                         release);
  return context;
}

// Offers the element the context of its neighbour on the pads of one direction, if that has one.
void ask_neighbour(GstElement* element, GstPadDirection direction) {
  const auto ask = [](GstElement* self, GstPad* pad, gpointer) -> gboolean {
    const QueryRef query(gst_query_new_context(GST_CUDA_CONTEXT_TYPE));
    GstContext* answer = nullptr;
    if (gst_pad_peer_query(pad, query.get())) gst_query_parse_context(query.get(), &answer);
    if (answer) gst_element_set_context(self, answer);
    return !answer;
  };
  direction == GST_PAD_SRC ? gst_element_foreach_src_pad(element, ask, nullptr)
                           : gst_element_foreach_sink_pad(element, ask, nullptr);
}

}  // namespace

size_t free_memory(const ContextRef& context) {
  const ContextScope scope(context);
  size_t free = 0;
  size_t total = 0;
  return driver().cuMemGetInfo(&free, &total) == CUDA_SUCCESS ? free : 0;
}

ContextRef primary_context(int device) {
  check_device(device);
  // A context may end, and clear its weak reference, after static objects have been destroyed.
  static auto* const contexts = new LivingContexts;
  return contexts->get(device, [&] { return wrap_primary_context(device); });
}

ContextRef default_context(int device) {
  static auto* const contexts = new LivingContexts;
  return contexts->get(device, [&] {
    ContextRef context(gst_cuda_context_new(device));
    if (!context && drop_spares(device)) context = ContextRef(gst_cuda_context_new(device));
    if (!context) return context;
    g_object_set_data(G_OBJECT(context.get()), kDefaultKey, context.get());
    GST_OBJECT_FLAG_SET(context.get(), GST_OBJECT_FLAG_MAY_BE_LEAKED);
    return context;
  });
}

int device_of(const ContextRef& context) {
  guint device = 0;
  g_object_get(context.get(), "cuda-device-id", &device, nullptr);
  return static_cast<int>(device);
}

GParamSpec* ElementContext::device_property() {
  return gstgpu::device_property(
      "CUDA device number (-1 = the one that the pipeline uses, else the first)");
}

int ElementContext::device() const {
  const std::scoped_lock lock(mutex_);
  return device_;
}

void ElementContext::set_device(int device) {
  const std::scoped_lock lock(mutex_);
  device_ = device;
}

void ElementContext::open() {
  const int wanted = device();
  check_device(std::max(wanted, 0));
  // The element keeps a persistent context through NULL, and one may have come before `device` did.
  close();
  offer(MiniRef<GstContext>(gst_element_get_context(element_, GST_CUDA_CONTEXT_TYPE)).get());

  // Each step of the search may call offer().
  if (!get()) ask_neighbour(element_, GST_PAD_SRC);
  if (!get()) ask_neighbour(element_, GST_PAD_SINK);
  if (!get()) {
    gst_element_post_message(
        element_, gst_message_new_need_context(GST_OBJECT(element_), GST_CUDA_CONTEXT_TYPE));
  }
  if (!get()) announce_default_context(std::max(wanted, 0));
  log_context(get());
}

void ElementContext::announce_default_context(int device) {
  const ContextRef context = default_context(device);
  if (!context) {
    throw Error(Cause::OutOfMemory,
                "Cannot create a CUDA context on " + device_name(device) +
                    ". The GPU is out of memory, or another process has it in exclusive mode; "
                    "nvidia-smi shows both. Free it or choose another with the device property.");
  }
  {
    // offer() would refuse the context if `device` had been set again in the meantime.
    const std::scoped_lock lock(mutex_);
    if (!context_) context_ = context;
  }
  MiniRef<GstContext> wrapped(gst_context_new_cuda_context(context.get()));
  gst_element_set_context(element_, wrapped.get());
  gst_element_post_message(element_,
                           gst_message_new_have_context(GST_OBJECT(element_), wrapped.release()));
}

void ElementContext::log_context(const ContextRef& context) const {
  const Log log(element_);
  if (!log.is_enabled(Log::Level::Info)) return;
  const int device = device_of(context);
  GPU_INFO(log, "CUDA device %d is %s, of compute capability %d.%d with %d multiprocessors", device,
           device_name(device).c_str(),
           device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
           device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
           device_attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
  GPU_INFO(log, "the driver supports %s, and the plugin was built with CUDA %d.%d",
           driver_version().c_str(), CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10);
  const char* name = GST_OBJECT_NAME(context.get());
  if (g_object_get_data(G_OBJECT(context.get()), kDefaultKey)) {
    GPU_INFO(log, "sharing %s, which is the default for this device in this process", name);
  } else {
    // A GstContext does not say who made it, and the pipeline hands on both kinds alike.
    GPU_INFO(
        log,
        "sharing %s, which came from the application or from an element outside gst-plugins-gpu",
        name);
  }
}

void ElementContext::close() {
  std::unique_lock lock(mutex_);
  const ContextRef context = std::exchange(context_, {});
  lock.unlock();
  if (context && g_object_get_data(G_OBJECT(context.get()), kDefaultKey)) keep_context(context);
}

ContextRef ElementContext::get() const {
  const std::scoped_lock lock(mutex_);
  return context_;
}

ContextRef ElementContext::to_follow(const GstCudaMemory* memory, const ContextRef& current) const {
  if (!memory || memory->context == current.get()) return {};
  const auto context = ContextRef::share(memory->context);
  const int wanted = device();
  const bool follows = wanted < 0 || wanted == device_of(context);
  if (follows) {
    GPU_INFO(Log(element_), "the input is on %s of device %d, which the element can move to",
             GST_OBJECT_NAME(context.get()), device_of(context));
  } else {
    GPU_LOG(Log(element_), "the input is on device %d, but the device property says %d",
            device_of(context), wanted);
  }
  return follows ? context : ContextRef();
}

void ElementContext::offer(GstContext* context) {
  const std::scoped_lock lock(mutex_);
  if (context_) return;
  gst_cuda_handle_set_context(element_, context, device_, context_.out());
}

bool ElementContext::answer(GstQuery* query) const {
  return GST_QUERY_TYPE(query) == GST_QUERY_CONTEXT &&
         gst_cuda_handle_context_query(element_, query, get().get());
}

void describe_gpus(info::Report& report, const std::function<void(info::Device&)>& examine) {
  const std::string version = driver_version();
  for (int index = 0; index < device_count(); ++index) {
    report.add_device({.index = index, .name = device_name(index), .version = version}, examine);
  }
}

bool watch_for_gpu(GstPlugin* plugin) {
  gst_plugin_add_dependency_simple(plugin, "CUDA_VISIBLE_DEVICES:CUDA_DEVICE_ORDER", nullptr,
                                   nullptr, GST_PLUGIN_DEPENDENCY_FLAG_NONE);
#ifdef _WIN32
  gst_plugin_add_dependency_simple(plugin, "SystemRoot/System32", nullptr,
                                   "nvcuda.dll,nvcuvid.dll,nvEncodeAPI64.dll",
                                   GST_PLUGIN_DEPENDENCY_FLAG_NONE);
#else
  gst_plugin_add_dependency_simple(plugin, nullptr, "/dev", "nvidia,dxg",
                                   GST_PLUGIN_DEPENDENCY_FLAG_FILE_NAME_IS_PREFIX);
  gst_plugin_add_dependency_simple(plugin, nullptr, "/etc", "ld.so.cache",
                                   GST_PLUGIN_DEPENDENCY_FLAG_NONE);
  gst_plugin_add_dependency_simple(plugin, "LD_LIBRARY_PATH", nullptr,
                                   "libcuda.so.1,libnvcuvid.so.1,libnvidia-encode.so.1",
                                   GST_PLUGIN_DEPENDENCY_FLAG_NONE);
#endif
  try {
    return device_count() > 0;
  } catch (const Error& error) {
    gst_plugin_add_status_info(plugin, error.what());
    return false;
  }
}

}  // namespace gstgpu::cuda
