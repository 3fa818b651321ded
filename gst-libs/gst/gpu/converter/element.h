// GstGpuConverter is the base class of the converters. It has their caps, properties, tags and
// metas. A subclass provides a Backend, its pad templates and its element metadata.
#pragma once

#include <gst/base/gstbasetransform.h>

#include <memory>

#include "gst/gpu/convert/options.h"

namespace gstgpu::converter {

// Converts the frames. Its functions throw Error, and only one thread calls them at a time.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  virtual void start() {}
  virtual void stop() {}

  virtual void set_formats(const GstVideoInfo& from, const GstVideoInfo& to,
                           const convert::Options& options) = 0;
  virtual void set_options(const convert::Options& options) = 0;

  // Leaves the pool for the output in the query.
  virtual void decide_allocation(GstQuery* query) = 0;
  // Offers upstream a pool, and the crop meta if it can crop.
  virtual void propose_allocation(GstQuery* query) = 0;

  virtual void convert(GstBuffer* input, GstBuffer* output) = 0;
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
