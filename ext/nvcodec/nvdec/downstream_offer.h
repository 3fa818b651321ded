// What the elements after gpunvdec take.
#pragma once

#include "gst/gpu/core/handles.h"

namespace gstgpu::nvdec {

// Asks downstream once, and then says in which form it should get a video. All `caps` arguments are
// fixed, and in system memory.
class DownstreamOffer {
 public:
  explicit DownstreamOffer(GstPad* source)
      : source_(source), offered_(gst_pad_peer_query_caps(source, nullptr)) {}

  // Caps that take anything, like those of filesink and appsink, do not ask for CUDA memory. They
  // get frames that anything can read.
  bool asks_for_cuda(const CapsRef& caps) const;

  // Returns `caps` if downstream takes them. Else it tries the formats that a software decoder
  // would offer: the planar one, and `decoded`, which may be unknown. Returns null if none fits.
  CapsRef in_system_memory(const CapsRef& caps, GstVideoFormat decoded) const;
  // The same for a filter on the way that lets any frames pass, but can do its job only on some
  // formats in system memory. Returns null if there is no such filter.
  CapsRef for_filter(const CapsRef& caps, GstVideoFormat decoded) const;
  // Returns caps that say that each picture is one field, or null if downstream takes none.
  CapsRef as_single_fields(const CapsRef& caps, bool may_use_cuda) const;

 private:
  GstPad* source_;
  CapsRef offered_;
};

}  // namespace gstgpu::nvdec
