// GstGpuEncoder is the base class of every encoder. A subclass provides a Backend (backend.h), its
// pad templates, its own properties and its element metadata.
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

// Returns the rank for an encoder of several codecs. That is `wanted`, but NONE without a usable
// device, and MARGINAL where the encoder would break encodebin.
guint rank_of(bool usable, guint wanted);
// A subclass calls this in its class_init, with what any device of its API can encode.
void add_pad_templates(GstElementClass* klass, const Offer& offer);
// A subclass calls this in its instance_init. The element owns the back end.
void set_backend(gpointer element, std::unique_ptr<Backend> backend);

Backend& backend_of(gpointer element);
// These two serve a subclass that has properties of its own for members of Settings.
Settings settings_of(gpointer element);
void change_settings(gpointer element, const std::function<void(Settings&)>& change);
// Makes the next frame start a new session. A subclass calls this, from any thread, when one of its
// own properties has changed.
void request_new_session(gpointer element);

}  // namespace gstgpu::encoder
