// GstGpuEncoder, the base class of every encoder. A subclass brings a Backend, its own properties
// and its metadata.
#pragma once

#include "gst/gpu/encoder/backend.h"

namespace gstgpu::encoder {

struct GstGpuEncoder {
  GstVideoEncoder parent;
  struct Members* members;
};

struct GstGpuEncoderClass {
  GstVideoEncoderClass parent;
};

GType gst_gpu_encoder_get_type();

// The rank of an encoder of several codecs: `wanted`, unless it is unusable or would break
// encodebin.
guint rank_of(bool usable, guint wanted);
// For a subclass's class_init.
void add_pad_templates(GstElementClass* klass, const Offer& offer);
// For its instance_init.
void set_backend(gpointer element, std::unique_ptr<Backend> backend);

Backend& backend_of(gpointer element);
// From any thread, after one of the subclass's properties has changed.
void request_new_session(gpointer element);

}  // namespace gstgpu::encoder
