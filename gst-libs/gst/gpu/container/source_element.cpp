#include "gst/gpu/container/source_element.h"

#include <gst/base/gstbasesrc.h>

#include "gst/gpu/container/continuity.h"
#include "gst/gpu/container/short_tracks.h"
#include "gst/gpu/core/bus.h"
#include "gst/gpu/core/element_class.h"

namespace gstgpu::container {
namespace {

struct SourceState {
  File& file;
  std::optional<ContinuityMender> mender = ContinuityMender::for_file(file);
  DurationMask mask{file};
};

struct GstGpuFileSource {
  GstBaseSrc parent;
  SourceState* state;
};

struct GstGpuFileSourceClass {
  GstBaseSrcClass parent;
};

G_DEFINE_TYPE(GstGpuFileSource, gst_gpu_file_source, GST_TYPE_BASE_SRC)
G_DEFINE_QUARK(GstGpuFileOffset, file_offset)

SourceState& state_of(gpointer element) {
  return *static_cast<GstGpuFileSource*>(element)->state;
}

GstFlowReturn create(GstBaseSrc* element, guint64 offset, guint size, GstBuffer** result) {
  return guarded(element, GST_FLOW_ERROR, [&] {
    auto& [file, mender, mask] = state_of(element);
    Bytes bytes = mender ? mender->read(file, offset, size) : file.read(offset, size);
    mask.apply(offset, bytes);
    BufferRef buffer = buffer_of(std::move(bytes));
    if (gst_buffer_get_size(buffer.get()) == 0) return GST_FLOW_EOS;
    GstMemory* memory = gst_buffer_peek_memory(buffer.get(), 0);
    // An element that changes the bytes has to copy them, and the copy has no offset.
    GST_MINI_OBJECT_FLAG_SET(memory, GST_MEMORY_FLAG_READONLY);
    gst_mini_object_set_qdata(GST_MINI_OBJECT(memory), file_offset_quark(),
                              g_memdup2(&offset, sizeof offset), g_free);
    GST_BUFFER_OFFSET(buffer.get()) = offset;
    *result = buffer.release();
    return GST_FLOW_OK;
  });
}

void gst_gpu_file_source_init(GstGpuFileSource* self) {
  constexpr guint kBlockSize = 64 << 10;
  gst_base_src_set_blocksize(&self->parent, kBlockSize);
}

void gst_gpu_file_source_class_init(GstGpuFileSourceClass* klass) {
  add_pad_template(GST_ELEMENT_CLASS(klass), GST_PAD_SRC, CapsRef(gst_caps_new_any()).get());
  G_OBJECT_CLASS(klass)->finalize = [](GObject* self) {
    delete &state_of(self);
    G_OBJECT_CLASS(gst_gpu_file_source_parent_class)->finalize(self);
  };
  klass->parent.create = create;
  klass->parent.is_seekable = [](GstBaseSrc* element) -> gboolean {
    return !state_of(element).mender;
  };
  klass->parent.get_size = [](GstBaseSrc* element, guint64* size) -> gboolean {
    *size = state_of(element).file.size();
    return TRUE;
  };
}

}  // namespace

ElementRef make_source_element(File& file) {
  auto* self = static_cast<GstGpuFileSource*>(
      gst_object_ref_sink(g_object_new(gst_gpu_file_source_get_type(), nullptr)));
  self->state = new SourceState{file};
  return ElementRef(GST_ELEMENT(self));
}

std::optional<uint64_t> offset_in_file(GstBuffer* buffer) {
  if (gst_buffer_n_memory(buffer) != 1) return std::nullopt;
  GstMemory* memory = gst_buffer_peek_memory(buffer, 0);
  const auto* start = static_cast<const uint64_t*>(gst_mini_object_get_qdata(
      GST_MINI_OBJECT(memory->parent ? memory->parent : memory), file_offset_quark()));
  return start ? std::optional(*start + memory->offset) : std::nullopt;
}

}  // namespace gstgpu::container
