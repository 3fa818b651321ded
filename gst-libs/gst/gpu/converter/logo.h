// The picture that a converter's `logo` property names.
#pragma once

#include <optional>

#include "gst/gpu/convert/overlay.h"

namespace gstgpu::converter {

class Logo {
 public:
  // Returns the logo of `options` at its place in a frame, or nothing if there is none. It reads
  // the file whenever the name changes, and throws if that fails.
  std::optional<convert::Overlay> for_frame(const convert::Options& options, Size frame);

 private:
  std::string location_;
  std::optional<convert::Overlay> picture_;
};

}  // namespace gstgpu::converter
