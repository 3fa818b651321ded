// Keeps the pixels of overlays in device memory for as long as they are shown.
#pragma once

#include <map>

#include "gst/gpu/convert/overlay.h"
#include "gst/gpu/core/log.h"
#include "gst/gpu/cuda/surface.h"

namespace gstgpu::cuda {

// All work that reads the pixels has to be on the stream that update() gets, or finished. The
// overlays share one allocation, because freeing device memory waits for the whole GPU.
class OverlayStore {
 public:
  explicit OverlayStore(Log log) : log_(log) {}

  // Uploads the overlays that are new, and forgets those that are gone.
  void update(const convert::Overlays& overlays, Stream& stream);
  convert::Plane pixels_of(const convert::Overlay& overlay) const;

 private:
  std::optional<size_t> find_room(size_t size) const;
  bool upload(const convert::Overlay& overlay, Stream& stream);

  const Log log_;
  std::unique_ptr<Surface> memory_;
  // Where each overlay starts in the memory, in pixels.
  std::map<convert::Overlay::Key, size_t> places_;
  // The number of pixels at each of those places.
  std::map<size_t, size_t> taken_;
};

}  // namespace gstgpu::cuda
