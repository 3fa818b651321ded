// GstGpuConverter is the base class of the converters. It has their caps, properties, tags and
// metas. A subclass provides a Backend, its pad templates and its element metadata.
#pragma once

#include <gst/base/gstbasetransform.h>

#include <memory>

#include "gst/gpu/convert/overlay.h"
#include "gst/gpu/video/filter_backend.h"

namespace gstgpu::converter {

class Backend : public FilterBackend {
 public:
  virtual void set_formats(const GstVideoInfo& from, const GstVideoInfo& to,
                           const convert::Options& options) = 0;
  virtual void set_options(const convert::Options& options) = 0;

  virtual void convert(GstBuffer* input, GstBuffer* output, const convert::Overlays& overlays) = 0;
};

struct GstGpuConverter {
  GstBaseTransform parent;
  struct Members* members;
};

struct GstGpuConverterClass {
  GstBaseTransformClass parent;
};

GType gst_gpu_converter_get_type();

// A subclass calls this in its instance_init. The element owns the back end.
void set_backend(gpointer element, std::unique_ptr<Backend> backend);
Backend& backend_of(gpointer element);

}  // namespace gstgpu::converter
