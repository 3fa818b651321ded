// The functions of gstgpureader.h.
#include "gst/gpu/api/cuda_arguments.h"
#include "gst/gpu/convert/formats.h"
#include "gst/gpu/convert/geometry.h"
#include "gst/gpu/core/bus.h"
#include "gst/gpu/core/options.h"
#include "gst/gpu/cuda/frame_pools.h"
#include "gst/gpu/gstgpureader.h"
#include "gst/gpu/reader/batch.h"
#include "gst/gpu/reader/run_decoder.h"

using namespace gstgpu;
using namespace gstgpu::reader;

// NOLINTBEGIN(bugprone-reserved-identifier): GLib's macros choose these names.
struct _GstGpuReader {
  GObject parent;
  std::shared_ptr<Video>* video;
};

struct _GstGpuBatch {
  GObject parent;
  Batch* members;
};
// NOLINTEND(bugprone-reserved-identifier)

G_DEFINE_TYPE(GstGpuReader, gst_gpu_reader, G_TYPE_OBJECT)
G_DEFINE_TYPE(GstGpuBatch, gst_gpu_batch, G_TYPE_OBJECT)

static void gst_gpu_reader_init(GstGpuReader* self) {
  self->video = new std::shared_ptr<Video>(std::make_shared<Video>(container::Source{}));
}

static void gst_gpu_reader_class_init(GstGpuReaderClass* klass) {
  G_OBJECT_CLASS(klass)->finalize = [](GObject* self) {
    delete GST_GPU_READER(self)->video;
    G_OBJECT_CLASS(gst_gpu_reader_parent_class)->finalize(self);
  };
}

static void gst_gpu_batch_init(GstGpuBatch* self) {
  self->members = new Batch;
}

static void gst_gpu_batch_class_init(GstGpuBatchClass* klass) {
  G_OBJECT_CLASS(klass)->finalize = [](GObject* self) {
    delete GST_GPU_BATCH(self)->members;
    G_OBJECT_CLASS(gst_gpu_batch_parent_class)->finalize(self);
  };
}

namespace {

GstGpuReader* new_reader(container::Source source) {
  auto* self = static_cast<GstGpuReader*>(g_object_new(GST_TYPE_GPU_READER, nullptr));
  *self->video = std::make_shared<Video>(std::move(source));
  return self;
}

// Calls `use` with the index, and puts the file's name into any error.
template <typename Result>
Result with_index(GstGpuReader* reader, GError** error, Result failure, auto use) {
  Video& video = **reader->video;
  return or_error(error, failure, [&]() -> Result {
    try {
      return use(video.index());
    } catch (const std::exception& cause) {
      throw video.named(cause);
    }
  });
}

GstGpuVideoInfo info_of(const Index& index) {
  // The clockwise degrees for each GstVideoOrientationMethod. The last four are mirrored.
  constexpr std::array kRotations = {0, 90, 180, 270, 0, 180, 270, 90};
  GstGpuVideoInfo info{};
  info.n_frames = index.frames.size();
  info.duration = index.duration;
  info.incomplete = !index.fault.empty();
  info.width = index.size.width;
  info.height = index.size.height;
  if (!gst_structure_get_fraction(index.first_format(), "pixel-aspect-ratio", &info.par_n,
                                  &info.par_d))
    info.par_n = info.par_d = 1;
  const Ratio rate = index.frame_rate();
  info.fps_n = rate.numerator;
  info.fps_d = rate.denominator;
  info.rotation = kRotations.at(index.direction);
  info.mirrored = index.direction >= GST_VIDEO_ORIENTATION_HORIZ;
  if (convert::transposes(index.direction)) {
    std::swap(info.width, info.height);
    std::swap(info.par_n, info.par_d);
  }
  return info;
}

CapsRef output_caps(Size size, GstGpuDataType type, GstGpuLayout layout) {
  const bool is_planar = layout == GST_GPU_LAYOUT_PLANAR;
  if (type == GST_GPU_DATA_TYPE_UINT8) {
    convert::check_frame(*gst_video_format_get_info(GST_VIDEO_FORMAT_RGB), size.width, size.height);
    return CapsRef(gst_caps_from_string(
        take_string(g_strdup_printf("video/x-raw, format=%s, width=%d, "
                                    "height=%d, pixel-aspect-ratio=1/1, colorimetry=sRGB",
                                    is_planar ? "RGBP" : "RGB", size.width, size.height))
            .c_str()));
  }
  const GstVideoFormatInfo& format =
      convert::tensor_format(type == GST_GPU_DATA_TYPE_FLOAT16 ? "float16" : "float32", !is_planar);
  convert::check_frame(format, size.width, size.height);
  if (!is_planar && size.height == 3)
    throw Error(Cause::Settings, "Interleaved floating-point frames cannot have a height of 3.");
  CapsRef caps(gst_caps_from_string("other/tensors"));
  gst_caps_set_simple(caps.get(), "types", G_TYPE_STRING, format.name, "dimensions", G_TYPE_STRING,
                      convert::tensor_dimensions(format, size).c_str(), nullptr);
  return caps;
}

guint add_clip(GstGpuBatch* batch, GstGpuReader* reader, Clip::By by,
               std::vector<uint64_t> values) {
  g_return_val_if_fail(GST_IS_GPU_BATCH(batch) && GST_IS_GPU_READER(reader), 0);
  return batch->members->add(*reader->video, by, std::move(values));
}

}  // namespace

GstGpuReader* gst_gpu_reader_new(const gchar* path) {
  g_return_val_if_fail(path, nullptr);
  return new_reader({path});
}

GstGpuReader* gst_gpu_reader_new_from_bytes(GBytes* bytes, const gchar* name) {
  g_return_val_if_fail(bytes, nullptr);
  return new_reader({name ? name : "(bytes)", container::BytesRef::share(bytes)});
}

gboolean gst_gpu_reader_get_info(GstGpuReader* reader, GstGpuVideoInfo* info, GError** error) {
  g_return_val_if_fail(GST_IS_GPU_READER(reader) && info, FALSE);
  *info = {};
  return with_index(reader, error, FALSE, [&](const Index& index) {
    *info = info_of(index);
    return TRUE;
  });
}

GstCaps* gst_gpu_reader_get_caps(GstGpuReader* reader, GError** error) {
  g_return_val_if_fail(GST_IS_GPU_READER(reader), nullptr);
  return with_index<GstCaps*>(reader, error, nullptr, [](const Index& index) {
    return gst_caps_new_full(gst_structure_copy(index.first_format()), nullptr);
  });
}

GstClockTime gst_gpu_reader_get_frame_time(GstGpuReader* reader, guint64 number, GError** error) {
  g_return_val_if_fail(GST_IS_GPU_READER(reader), GST_CLOCK_TIME_NONE);
  return with_index(reader, error, GST_CLOCK_TIME_NONE,
                    [&](const Index& index) { return index.frame(number).time; });
}

GstGpuBatch* gst_gpu_batch_new(GstContext* context, gint width, gint height, GstGpuDataType type,
                               GstGpuLayout layout, GError** error) {
  g_return_val_if_fail(type <= GST_GPU_DATA_TYPE_FLOAT32, nullptr);
  g_return_val_if_fail(layout <= GST_GPU_LAYOUT_INTERLEAVED, nullptr);
  return or_error<GstGpuBatch*>(error, nullptr, [&] {
    Target target{.caps = output_caps({width, height}, type, layout)};
    if (context) {
      target.context = cuda::context_in(context);
      target.caps = cuda::in_cuda_memory(target.caps);
    }
    target.info = convert::info_of(target.caps.get());
    auto* self = static_cast<GstGpuBatch*>(g_object_new(GST_TYPE_GPU_BATCH, nullptr));
    self->members->target = std::move(target);
    return self;
  });
}

gboolean gst_gpu_batch_set_option(GstGpuBatch* batch, const gchar* name, const gchar* value,
                                  GError** error) {
  g_return_val_if_fail(GST_IS_GPU_BATCH(batch) && name && value, FALSE);
  return or_error(error, FALSE, [&] {
    Target& target = batch->members->target;
    if (g_str_equal(name, "deinterlace")) {
      const Owned<GParamSpec, g_param_spec_unref> spec(g_param_spec_ref_sink(
          g_param_spec_boolean(name, nullptr, nullptr, TRUE, G_PARAM_READWRITE)));
      check_option_value(spec.get(), value);
      Value parsed(G_TYPE_BOOLEAN);
      gst_value_deserialize(parsed.get(), value);
      target.deinterlaces = g_value_get_boolean(parsed.get());
      return TRUE;
    }
    check_converter_option(name, value);
    if ((g_str_equal(name, "mean") || g_str_equal(name, "deviation")) && target.caps &&
        !convert::is_tensor(*target.info.finfo)) {
      throw Error(Cause::Settings, std::string(name) + " needs a floating-point batch.");
    }
    target.options[name] = value;
    return TRUE;
  });
}

guint gst_gpu_batch_add_frames(GstGpuBatch* batch, GstGpuReader* reader, const guint64* numbers,
                               guint n_numbers) {
  return add_clip(batch, reader, Clip::By::Number, {numbers, numbers + n_numbers});
}

guint gst_gpu_batch_add_times(GstGpuBatch* batch, GstGpuReader* reader, const GstClockTime* times,
                              guint n_times) {
  return add_clip(batch, reader, Clip::By::Time, {times, times + n_times});
}

guint gst_gpu_batch_add_evenly_spaced(GstGpuBatch* batch, GstGpuReader* reader, guint n_frames) {
  g_return_val_if_fail(n_frames <= container::kMaxFrames, 0);
  return add_clip(batch, reader, Clip::By::EvenSpacing, std::vector<uint64_t>(n_frames));
}

gsize gst_gpu_batch_get_size(GstGpuBatch* batch) {
  g_return_val_if_fail(GST_IS_GPU_BATCH(batch) && batch->members->target.caps, 0);
  return batch->members->numbers.size() * batch->members->target.frame_bytes();
}

gboolean gst_gpu_batch_read(GstGpuBatch* batch, guint64 address, gsize size, guint64 stream,
                            GError** error) {
  g_return_val_if_fail(GST_IS_GPU_BATCH(batch) && batch->members->target.caps, FALSE);
  Batch& self = *batch->members;
  const auto read = [&] {
    const size_t needed = gst_gpu_batch_get_size(batch);
    if (size < needed) {
      throw Error(Cause::Settings, "The batch needs " + std::to_string(needed) +
                                       " bytes, and was given " + std::to_string(size) + ".");
    }
    Target& target = self.target;
    target.memory = reinterpret_cast<uint8_t*>(address);
    if (target.context) {
      if (needed > 0) cuda::check_accessible(target.context, {target.memory, needed}, "The batch");
      target.writable =
          cuda::Stream::borrow(target.context, reinterpret_cast<CUstream>(stream))->signal();
    } else if (needed > 0 && !target.memory) {
      throw Error(Cause::Settings, "The batch was given no memory.");
    }
    self.read();
  };
  return or_error(error, FALSE, [&] {
    try {
      read();
    } catch (const std::exception& cause) {
      self.fail(Error(cause_of(cause), cause.what()));
      throw;
    }
    for (const Clip& clip : self.clips) {
      if (clip.error) throw Error(*clip.error);
    }
    return TRUE;
  });
}

void gst_gpu_batch_cancel(GstGpuBatch* batch) {
  g_return_if_fail(GST_IS_GPU_BATCH(batch));
  *batch->members->target.is_cancelled = true;
}

GError* gst_gpu_batch_get_clip_error(GstGpuBatch* batch, guint clip) {
  g_return_val_if_fail(GST_IS_GPU_BATCH(batch) && clip < batch->members->clips.size(), nullptr);
  GError* error = nullptr;
  if (const auto& cause = batch->members->clips[clip].error) set_error(&error, *cause);
  return error;
}

const GstClockTime* gst_gpu_batch_get_times(GstGpuBatch* batch, guint* n_times) {
  g_return_val_if_fail(GST_IS_GPU_BATCH(batch) && n_times, nullptr);
  *n_times = batch->members->times.size();
  return batch->members->times.data();
}

const guint64* gst_gpu_batch_get_numbers(GstGpuBatch* batch, guint* n_numbers) {
  g_return_val_if_fail(GST_IS_GPU_BATCH(batch) && n_numbers, nullptr);
  *n_numbers = batch->members->numbers.size();
  return batch->members->numbers.data();
}

void gst_gpu_batch_clear(GstGpuBatch* batch) {
  g_return_if_fail(GST_IS_GPU_BATCH(batch));
  batch->members->clear();
}
