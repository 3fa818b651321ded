// The functions of gstgpureader.h, for Python.
#include <future>
#include <optional>
#include <vector>

#include "frame_memory.h"
#include "gst/gpu/core/geometry.h"
#include "gst/gpu/cuda/stream.h"
#include "gst/gpu/gstgpureader.h"
#include "process_state.h"

namespace gstgpu::python {
namespace {

struct Reader {
  Owned<GstGpuReader, g_object_unref> handle;
};

Object open_reader(PyObject* arguments) {
  const char* name = nullptr;
  PyObject* bytes = nullptr;
  parse(arguments, "y|S", &name, &bytes);
  const char* data = bytes ? PyBytes_AsString(bytes) : nullptr;
  const Py_ssize_t size = bytes ? PyBytes_Size(bytes) : 0;
  return to_capsule([&] {
    const LibraryCall scope;
    const Owned<GBytes, g_bytes_unref> file(g_bytes_new_static(data, size));
    auto reader = std::make_shared<Reader>();
    reader->handle.reset(bytes ? gst_gpu_reader_new_from_bytes(file.get(), name)
                               : gst_gpu_reader_new(name));
    return reader;
  }());
}

// Returns FFmpeg's name where that is not simply the end of the media type.
std::string codec_name(const GstStructure* format) {
  const std::string type = gst_structure_get_name(format);
  if (type == "video/x-h265") return "hevc";
  if (type == "image/jpeg") return "mjpeg";
  if (type == "video/x-raw") return "rawvideo";
  if (type == "video/x-ffv") return "ffv1";
  if (type == "video/x-divx" || type == "video/x-xvid") return "mpeg4";
  if (int version = 0; gst_structure_get_int(format, "mpegversion", &version))
    return "mpeg" + std::to_string(version) + (version < 4 ? "video" : "");
  const std::string end = type.substr(type.find('/') + 1);
  return end.starts_with("x-") ? end.substr(2) : end;
}

Object describe_video(PyObject* arguments) {
  PyObject* capsule = nullptr;
  parse(arguments, "O", &capsule);
  GstGpuReader* reader = from_capsule<Reader>(capsule)->handle.get();
  GstGpuVideoInfo info;
  const std::string codec = [&] {
    const LibraryCall scope;
    call(gst_gpu_reader_get_info, reader, &info);
    const CapsRef caps(call(gst_gpu_reader_get_caps, reader));
    return codec_name(gst_caps_get_structure(caps.get(), 0));
  }();
  return build("{sKsKsisis(ii)s(ii)sisisiss}", "frames", info.n_frames, "duration", info.duration,
               "width", info.width, "height", info.height, "pixel_aspect_ratio", info.par_n,
               info.par_d, "rate", info.fps_n, info.fps_d, "rotation", info.rotation, "mirrored",
               info.mirrored, "incomplete", info.incomplete, "codec", codec.c_str());
}

// Frames of one file: by their numbers, by their times, or else `count` evenly spaced ones.
struct Clip {
  explicit Clip(PyObject* tuple) {
    PyObject* capsule = nullptr;
    PyObject* frames = nullptr;
    parse(tuple, "OOp", &capsule, &frames, &by_time);
    reader = from_capsule<Reader>(capsule)->handle.get();
    if (PyLong_Check(frames)) {
      count = PyLong_AsUnsignedLong(frames);
    } else {
      for_each_item(frames,
                    [&](PyObject* value) { values.push_back(PyLong_AsUnsignedLongLong(value)); });
    }
  }

  void add_to(GstGpuBatch* batch) const {
    if (count) {
      gst_gpu_batch_add_evenly_spaced(batch, reader, *count);
    } else {
      (by_time ? gst_gpu_batch_add_times : gst_gpu_batch_add_frames)(batch, reader, values.data(),
                                                                     values.size());
    }
  }

  GstGpuReader* reader = nullptr;
  int by_time = 0;
  std::vector<guint64> values;
  std::optional<guint> count;
};

Object read_batch(PyObject* arguments) {
  int device = 0;
  Size size;
  int type = 0;
  int layout = 0;
  PyObject* option_list = nullptr;
  PyObject* clip_list = nullptr;
  parse(arguments, "i(ii)iiO!O!", &device, &size.height, &size.width, &type, &layout, &PyList_Type,
        &option_list, &PyList_Type, &clip_list);
  std::vector<std::pair<const char*, const char*>> options;
  for_each_item(option_list, [&](PyObject* pair) {
    auto& [name, value] = options.emplace_back();
    parse(pair, "ss", &name, &value);
  });
  std::vector<Clip> clips;
  for_each_item(clip_list, [&](PyObject* tuple) { clips.emplace_back(tuple); });

  Owned<GstGpuBatch, g_object_unref> batch;
  std::shared_ptr<Memory> memory;
  std::vector<std::optional<Error>> errors(clips.size());
  {
    LibraryCall scope;
    batch.reset(call(gst_gpu_batch_new, api_context_of(device).get(), size.width, size.height,
                     static_cast<GstGpuDataType>(type), static_cast<GstGpuLayout>(layout)));
    for (const auto& [name, value] : options)
      call(gst_gpu_batch_set_option, batch.get(), name, value);
    for (const Clip& clip : clips) clip.add_to(batch.get());
    const size_t bytes = gst_gpu_batch_get_size(batch.get());
    memory = std::make_shared<Memory>(device, bytes);
    // No stream has used the memory. The default one would make the batch wait for a model's work.
    const auto idle = device < 0 ? nullptr : cuda::Stream::create_private(context_of(device));
    auto done = std::async(std::launch::async, gst_gpu_batch_read, batch.get(),
                           reinterpret_cast<guintptr>(memory->data()), bytes,
                           reinterpret_cast<guintptr>(idle ? idle->handle() : nullptr), nullptr);
    while (done.wait_for(std::chrono::milliseconds(100)) == std::future_status::timeout) {
      if (is_left_behind()) gst_gpu_batch_cancel(batch.get());
      if (!scope.is_interrupted()) continue;
      gst_gpu_batch_cancel(batch.get());
      throw PythonError();
    }
    for (guint clip = 0; clip < clips.size(); ++clip) {
      if (const Owned<GError, g_error_free> error{gst_gpu_batch_get_clip_error(batch.get(), clip)})
        errors[clip] = error_of(*error);
    }
  }
  // A frame that was not read has -1 for both its number and its time.
  const auto each_frame = [&](auto getter) {
    guint count = 0;
    const guint64* values = getter(batch.get(), &count);
    return list_of(std::span(values, count),
                   [](guint64 value) { return build("L", static_cast<long long>(value)); });
  };
  const Object failures = list_of(errors, [](const std::optional<Error>& error) {
    return error ? exception_for(*error) : build("");
  });
  return build("(OOOO)", to_object(memory).get(), each_frame(gst_gpu_batch_get_numbers).get(),
               each_frame(gst_gpu_batch_get_times).get(), failures.get());
}

}  // namespace

PyMethodDef* reader_methods() {
  static PyMethodDef methods[] = {method<open_reader>("open_reader"),
                                  method<describe_video>("describe_video"),
                                  method<read_batch>("read_batch"),
                                  {}};
  return methods;
}

}  // namespace gstgpu::python
