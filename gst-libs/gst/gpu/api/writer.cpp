// The functions of gstgpuwriter.h.
#include "gst/gpu/writer/writer.h"

#include "gst/gpu/api/cuda_arguments.h"
#include "gst/gpu/core/bus.h"
#include "gst/gpu/gstgpuwriter.h"

using namespace gstgpu;

// NOLINTNEXTLINE(bugprone-reserved-identifier): GLib's macros choose this name.
struct _GstGpuWriter {
  GObject parent;
  // This is null in an object that g_object_new() has made alone.
  writer::Writer* members;
};

G_DEFINE_TYPE(GstGpuWriter, gst_gpu_writer, G_TYPE_OBJECT)

static void gst_gpu_writer_init(GstGpuWriter* /*self*/) {}

static void gst_gpu_writer_class_init(GstGpuWriterClass* klass) {
  G_OBJECT_CLASS(klass)->finalize = [](GObject* self) {
    delete GST_GPU_WRITER(self)->members;
    G_OBJECT_CLASS(gst_gpu_writer_parent_class)->finalize(self);
  };
}

namespace {

GstGpuWriter* new_writer(const std::optional<std::string>& path, Ratio rate, GError** error) {
  return or_error<GstGpuWriter*>(error, nullptr, [&] {
    auto members = std::make_unique<writer::Writer>(path, rate);
    auto* self = static_cast<GstGpuWriter*>(g_object_new(GST_TYPE_GPU_WRITER, nullptr));
    self->members = members.release();
    return self;
  });
}

bool is_writer(GstGpuWriter* self) {
  return GST_IS_GPU_WRITER(self) && self->members;
}

gboolean with_writer(GstGpuWriter* self, GError** error, auto use) {
  g_return_val_if_fail(is_writer(self), FALSE);
  return or_error(error, FALSE, [&] {
    use(*self->members);
    return TRUE;
  });
}

}  // namespace

GstGpuWriter* gst_gpu_writer_new(const gchar* path, gint fps_n, gint fps_d, GError** error) {
  g_return_val_if_fail(path, nullptr);
  return new_writer(path, {fps_n, fps_d}, error);
}

GstGpuWriter* gst_gpu_writer_new_for_bytes(gint fps_n, gint fps_d, GError** error) {
  return new_writer(std::nullopt, {fps_n, fps_d}, error);
}

gboolean gst_gpu_writer_set_option(GstGpuWriter* writer, const gchar* name, const gchar* value,
                                   GError** error) {
  g_return_val_if_fail(name && value, FALSE);
  return with_writer(writer, error, [&](auto& self) { self.set_option(name, value); });
}

gboolean gst_gpu_writer_write_cuda_frames(GstGpuWriter* writer, const GstGpuFrames* frames,
                                          GstContext* context, guint64 address, guint64 stream,
                                          GError** error) {
  g_return_val_if_fail(frames, FALSE);
  return with_writer(writer, error, [&](auto& self) {
    self.check_open();
    if (frames->n_frames == 0) return;
    const writer::Frames given(*frames, reinterpret_cast<const uint8_t*>(address));
    const writer::Origin origin{cuda::context_in(context), reinterpret_cast<CUstream>(stream)};
    cuda::check_accessible(origin.context, given.extent(), "The array of frames");
    self.write(given, origin);
  });
}

gboolean gst_gpu_writer_write_host_frames(GstGpuWriter* writer, const GstGpuFrames* frames,
                                          gconstpointer data, GError** error) {
  g_return_val_if_fail(frames, FALSE);
  return with_writer(writer, error, [&](auto& self) {
    self.check_open();
    if (frames->n_frames == 0) return;
    self.write(writer::Frames(*frames, static_cast<const uint8_t*>(data)), writer::Origin{});
  });
}

gboolean gst_gpu_writer_write_audio(GstGpuWriter* writer, const GstGpuAudio* audio,
                                    gconstpointer data, GError** error) {
  g_return_val_if_fail(audio, FALSE);
  return with_writer(writer, error,
                     [&](auto& self) { self.write(*audio, static_cast<const uint8_t*>(data)); });
}

gboolean gst_gpu_writer_finish(GstGpuWriter* writer, GError** error) {
  return with_writer(writer, error, [](auto& self) { self.finish(); });
}

GBytes* gst_gpu_writer_get_bytes(GstGpuWriter* writer) {
  g_return_val_if_fail(is_writer(writer), nullptr);
  return writer->members->bytes().copy();
}

gchar* gst_gpu_writer_get_encoder(GstGpuWriter* writer) {
  g_return_val_if_fail(is_writer(writer), nullptr);
  const std::string& name = writer->members->encoder_name();
  return name.empty() ? nullptr : g_strdup(name.c_str());
}

gchar** gst_gpu_writer_take_warnings(GstGpuWriter* writer) {
  g_return_val_if_fail(is_writer(writer), nullptr);
  const writer::Warnings warnings = writer->members->take_warnings();
  gchar** texts = g_new0(gchar*, warnings.size() + 1);
  std::ranges::transform(warnings, texts, [](const auto& text) { return g_strdup(text.c_str()); });
  return texts;
}
