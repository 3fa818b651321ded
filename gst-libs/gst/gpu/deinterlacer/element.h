// GstGpuDeinterlacer is the base class of the deinterlacers. It has their caps, properties, times
// and metas. A subclass provides a Backend, its pad templates and its element metadata.
#pragma once

#include <gst/base/gstbasetransform.h>

#include <functional>

#include "gst/gpu/deinterlacer/field_queue.h"
#include "gst/gpu/video/filter_backend.h"

namespace gstgpu::deinterlacer {

class Backend : public FilterBackend {
 public:
  // `stored` describes an input buffer, which may hold a frame or one field. No Samples exist then.
  virtual void set_formats(const GstVideoInfo& stored, const GstVideoInfo& output) = 0;

  virtual std::unique_ptr<Samples> samples_of(GstBuffer* input) = 0;
  // Runs the launch that `plan` makes for the planes of the output. It reads `window`.
  using Planner = std::function<convert::Launch(const convert::Planes&)>;
  virtual void run(const Planner& plan, const Window& window, GstBuffer* output) = 0;
  // Copies a progressive frame to other memory.
  virtual void copy(GstBuffer* input, GstBuffer* output) = 0;
};

struct GstGpuDeinterlacer {
  GstBaseTransform parent;
  struct State* state;
};

struct GstGpuDeinterlacerClass {
  GstBaseTransformClass parent;
};

GType gst_gpu_deinterlacer_get_type();

// A subclass calls this in its instance_init. The element owns the back end.
void set_backend(gpointer element, std::unique_ptr<Backend> backend);
Backend& backend_of(gpointer element);

}  // namespace gstgpu::deinterlacer
