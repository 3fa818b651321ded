// gpucudaconvert or another filter on its own, and frames for it.
#pragma once

#include <gst/check/gstharness.h>

#include "gst/gpu/cuda/frame_pools.h"
#include "support/gpu.h"
#include "support/picture.h"

namespace gstgpu::test {

class ConvertHarness {
 public:
  ConvertHarness(const CapsRef& from, const CapsRef& to, const std::string& properties = "",
                 GstContext* context = nullptr, const std::string& factory = "gpucudaconvert")
      : element_(GST_ELEMENT(
            gst_object_ref_sink(gst_parse_launch((factory + " " + properties).c_str(), nullptr)))) {
    context ? gst_element_set_context(element_.get(), context) : give_context(element_.get());
    gst_element_set_bus(element_.get(), bus_.get());
    harness_.reset(gst_harness_new_with_element(element_.get(), "sink", "src"));
    gst_harness_set_sink_caps(harness_.get(), to.copy());
    gst_harness_set_src_caps(harness_.get(), from.copy());
  }

  GstHarness* get() const { return harness_.get(); }
  void set(const char* property, const char* value) const {
    gst_util_set_object_arg(G_OBJECT(element_.get()), property, value);
  }

  // Throws the element's error.
  BufferRef convert(const BufferRef& input) const {
    if (gst_harness_push(get(), input.copy()) == GST_FLOW_OK)
      return BufferRef(gst_harness_pull(get()));
    const MessageRef message(gst_bus_pop_filtered(bus_.get(), GST_MESSAGE_ERROR));
    if (!message) throw std::runtime_error("not negotiated");
    GError* error = nullptr;
    gst_message_parse_error(message.get(), &error, nullptr);
    throw std::runtime_error(Owned<GError, g_error_free>(error)->message);
  }
  std::string error_for(const BufferRef& input) const {
    try {
      convert(input);
      return "";
    } catch (const std::runtime_error& error) {
      return error.what();
    }
  }

  CapsRef output_caps() const { return CapsRef(gst_pad_get_current_caps(harness_->sinkpad)); }

 private:
  ObjectRef<GstBus> bus_{gst_bus_new()};
  ElementRef element_;
  Owned<GstHarness, gst_harness_teardown> harness_;
};

inline BufferRef any_frame(const CapsRef& caps) {
  std::mt19937 random(1);
  return random_frame(info_of(caps), 0, random);
}

// Returns the same samples in CUDA memory, on a stream of their own.
inline BufferRef to_cuda(const CapsRef& caps, const BufferRef& frame,
                         GstContext* context = nullptr) {
  return ConvertHarness(caps, cuda::in_cuda_memory(caps), "", context).convert(frame);
}

}  // namespace gstgpu::test
