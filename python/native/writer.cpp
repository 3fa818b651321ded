// The functions of gstgpuwriter.h, for Python.
#include <unistd.h>

#include "gst/gpu/gstgpuwriter.h"
#include "process_state.h"
#include "runtime.h"

namespace gstgpu::python {
namespace {

class Writer {
 public:
  explicit Writer(GstGpuWriter* handle) : handle_(handle) {}
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  // The child of a fork has none of the writer's threads, and must not remove the parent's file.
  ~Writer() {
    if (process_ != getpid()) std::ignore = handle_.release();
  }

  GstGpuWriter* get() const {
    if (process_ == getpid()) return handle_.get();
    throw Error(Cause::Driver, "A writer cannot be used after a fork. Create one in this process.");
  }

 private:
  Owned<GstGpuWriter, g_object_unref> handle_;
  const pid_t process_ = getpid();
};

// Calls `work` without the GIL, and returns the writer's new warnings.
Object with_writer(PyObject* capsule, auto work) {
  GstGpuWriter* writer = from_capsule<Writer>(capsule)->get();
  try {
    const LibraryCall scope;
    work(writer);
  } catch (const Error& error) {
    // The file is open by now, so what is not found is an encoder.
    if (error.cause() == Cause::MissingFile) throw Error(Cause::MissingPlugin, error.what());
    throw;
  }
  const Owned<gchar*, g_strfreev> warnings(gst_gpu_writer_take_warnings(writer));
  return list_of(std::span(warnings.get(), g_strv_length(warnings.get())),
                 [](const char* text) { return build("s", text); });
}

Object open_writer(PyObject* arguments) {
  int numerator = 0;
  int denominator = 0;
  const char* path = nullptr;
  parse(arguments, "(ii)|y", &numerator, &denominator, &path);
  return to_capsule([&] {
    const LibraryCall scope;
    start_cuda();
    load_gpu_plugins();
    return std::make_shared<Writer>(
        path ? call(gst_gpu_writer_new, path, numerator, denominator)
             : call(gst_gpu_writer_new_for_bytes, numerator, denominator));
  }());
}

Object set_writer_option(PyObject* arguments) {
  PyObject* capsule = nullptr;
  const char* name = nullptr;
  const char* value = nullptr;
  parse(arguments, "Oss", &capsule, &name, &value);
  return with_writer(
      capsule, [&](GstGpuWriter* writer) { call(gst_gpu_writer_set_option, writer, name, value); });
}

Object write_frames(PyObject* arguments) {
  PyObject* capsule = nullptr;
  int device = 0;
  guint64 address = 0;
  GstGpuFrames frames{};
  parse(arguments, "OiKi(Iii)(LLLL)", &capsule, &device, &address, &frames.type, &frames.n_frames,
        &frames.height, &frames.width, &frames.frame_stride, &frames.channel_stride,
        &frames.row_stride, &frames.column_stride);
  return with_writer(capsule, [&](GstGpuWriter* writer) {
    if (device < 0) {
      call(gst_gpu_writer_write_host_frames, writer, &frames, reinterpret_cast<void*>(address));
    } else {
      // The tensor's library has made the default stream wait for the frames.
      call(gst_gpu_writer_write_cuda_frames, writer, &frames, api_context_of(device).get(), address,
           0);
    }
  });
}

Object write_audio(PyObject* arguments) {
  PyObject* capsule = nullptr;
  guint64 address = 0;
  GstGpuAudio audio{};
  parse(arguments, "OKi(iK)(LL)", &capsule, &address, &audio.sample_rate, &audio.n_channels,
        &audio.n_samples, &audio.channel_stride, &audio.sample_stride);
  return with_writer(capsule, [&](GstGpuWriter* writer) {
    call(gst_gpu_writer_write_audio, writer, &audio, reinterpret_cast<void*>(address));
  });
}

Object finish_writer(PyObject* arguments) {
  PyObject* capsule = nullptr;
  parse(arguments, "O", &capsule);
  Owned<GBytes, g_bytes_unref> file;
  std::string encoder;
  const Object warnings = with_writer(capsule, [&](GstGpuWriter* writer) {
    call(gst_gpu_writer_finish, writer);
    file.reset(gst_gpu_writer_get_bytes(writer));
    encoder = take_string(gst_gpu_writer_get_encoder(writer));
  });
  gsize size = 0;
  const void* data = file ? g_bytes_get_data(file.get(), &size) : nullptr;
  const Object bytes = data ? checked(PyBytes_FromStringAndSize(static_cast<const char*>(data),
                                                                static_cast<Py_ssize_t>(size)))
                            : build("");
  return build("(OsO)", bytes.get(), encoder.c_str(), warnings.get());
}

}  // namespace

PyMethodDef* writer_methods() {
  static PyMethodDef methods[] = {
      method<open_writer>("open_writer"),     method<set_writer_option>("set_writer_option"),
      method<write_frames>("write_frames"),   method<write_audio>("write_audio"),
      method<finish_writer>("finish_writer"), {}};
  return methods;
}

}  // namespace gstgpu::python
