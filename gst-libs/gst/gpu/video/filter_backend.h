// What a filter's base class needs from the device that does its work.
#pragma once

#include <gst/gst.h>

namespace gstgpu {

// Its functions throw Error, and only one thread calls them at a time.
class FilterBackend {
 public:
  FilterBackend() = default;
  FilterBackend(const FilterBackend&) = delete;
  FilterBackend& operator=(const FilterBackend&) = delete;
  virtual ~FilterBackend() = default;

  virtual void start() {}
  virtual void stop() {}

  // Leaves the pool for the output in the query.
  virtual void decide_allocation(GstQuery* query) = 0;
  // Offers upstream a pool, and the crop meta if it can crop.
  virtual void propose_allocation(GstQuery* /*query*/) {}
};

}  // namespace gstgpu
