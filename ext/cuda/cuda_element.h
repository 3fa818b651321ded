// What the converter, the deinterlacer and the batcher have in common as CUDA elements.
#pragma once

#include <gst/base/gstbasetransform.h>

#include "gst/gpu/core/bus.h"
#include "gst/gpu/core/log.h"
#include "gst/gpu/cuda/frame_pools.h"
#include "gst/gpu/cuda/kernels.h"
#include "gst/gpu/pool/host_pool.h"

namespace gstgpu::cuda {

// Makes an element class open its context between NULL and READY, and take contexts from others.
template <ElementContext& (*kContextOf)(gpointer)>
void manage_context(GstElementClass* klass) {
  static const auto* const parent = GST_ELEMENT_CLASS(g_type_class_peek_parent(klass));
  klass->change_state = [](GstElement* element, GstStateChange transition) {
    const auto open = [&] {
      kContextOf(element).open();
      return true;
    };
    if (transition == GST_STATE_CHANGE_NULL_TO_READY && !guarded(element, false, open))
      return GST_STATE_CHANGE_FAILURE;
    const GstStateChangeReturn result = parent->change_state(element, transition);
    if (transition == GST_STATE_CHANGE_READY_TO_NULL) kContextOf(element).close();
    return result;
  };
  klass->set_context = [](GstElement* element, GstContext* context) {
    kContextOf(element).offer(context);
    parent->set_context(element, context);
  };
}

// The same for a filter, which also gets the `device` property and answers queries for the context.
template <ElementContext& (*kContextOf)(gpointer)>
void manage_filter_context(GstBaseTransformClass* klass) {
  manage_context<kContextOf>(GST_ELEMENT_CLASS(klass));
  GObjectClass* object = G_OBJECT_CLASS(klass);
  object->set_property = [](GObject* self, guint /*id*/, const GValue* value,
                            GParamSpec* /*spec*/) {
    kContextOf(self).set_device(g_value_get_int(value));
  };
  object->get_property = [](GObject* self, guint /*id*/, GValue* value, GParamSpec* /*spec*/) {
    g_value_set_int(value, kContextOf(self).device());
  };
  g_object_class_install_property(object, 1, ElementContext::device_property());
  static const auto parent_query = klass->query;
  klass->query = [](GstBaseTransform* self, GstPadDirection side, GstQuery* query) -> gboolean {
    return kContextOf(self).answer(query) || parent_query(self, side, query);
  };
}

// Adds a pool on `stream` for the query's caps, in place of any others.
inline void offer_pool(GstQuery* query, const Stream& stream) {
  GstCaps* caps = nullptr;
  gst_query_parse_allocation(query, &caps, nullptr);
  if (!caps) return;
  remove_pools(query);
  add_allocation_pool(query, stream, caps, 0);
}

// A filter's back end with a context, a stream and a pool for its output.
template <typename Interface>
class OnCuda : public Interface {
 public:
  explicit OnCuda(GstElement* element) : context(element), log_(element) {}

  void start() override { stream_ = Stream::create_shared(context.get()); }
  void stop() override { stream_.reset(); }

  // Working on downstream's stream, and offering it upstream, orders the whole chain with no waits.
  void decide_allocation(GstQuery* query) override {
    auto stream = proposed_stream(query, context.get());
    if (stream && stream.get() != stream_->shared()) {
      GPU_INFO(log_, "moving to the CUDA stream of downstream's pool");
      std::exchange(stream_, Stream::create_shared(context.get(), std::move(stream)))->finish();
    }
    const bool has_ring = proposed_ring(query, context.get()) != nullptr;
    GPU_INFO(log_, "output frames come from %s", has_ring ? "downstream's ring" : "our own pool");
    if (!has_ring) offer_pool(query, *stream_);
  }

  void propose_allocation(GstQuery* query) override {
    try {
      offer_pool(query, *stream_);
    } catch (const Error& error) {
      // A download needs no GPU memory, so it goes on with upstream's own pool.
      if (error.cause() != Cause::OutOfMemory) throw;
      GPU_INFO(log_, "offering no pool: %s", error.what());
    }
  }

  ElementContext context;

 protected:
  Log log() const { return log_; }
  const std::shared_ptr<Stream>& stream() const { return stream_; }

 private:
  const Log log_;
  std::shared_ptr<Stream> stream_;
};

}  // namespace gstgpu::cuda
