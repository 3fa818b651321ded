// Runs conversions on a CUDA stream, with the uploads, downloads and waits that they need.
#pragma once

#include <optional>

#include "gst/gpu/core/log.h"
#include "gst/gpu/cuda/frame_pools.h"
#include "gst/gpu/cuda/kernels.h"
#include "gst/gpu/cuda/mapped_picture.h"
#include "gst/gpu/cuda/overlay_store.h"
#include "gst/gpu/cuda/surface.h"
#include "gst/gpu/sync/release_queue.h"

namespace gstgpu::cuda {

// Converts buffers of one format into another, with system or CUDA memory on either side.
class Converter {
 public:
  // Throws Cause::Unsupported or Cause::Settings. Converters of one thread may share `kernels`.
  Converter(const GstVideoInfo& from, const GstVideoInfo& to, convert::Options options,
            Log log = {}, std::shared_ptr<Kernels> kernels = nullptr);
  // Converts for an encoder. The picture keeps its size, primaries and transfer function, whatever
  // `to` says of them.
  Converter(const GstVideoInfo& from, const GstVideoInfo& to, Log log = {});
  Converter(const Converter&) = delete;
  Converter& operator=(const Converter&) = delete;
  ~Converter();

  // It throws as the constructor does.
  void set_options(convert::Options options);
  bool is_copy() const { return is_copy_; }

  // Returns the input itself, if it needs no conversion and `stream` can read it where it lies.
  // `stream` is then made to wait for the input's writer.
  std::optional<FrameView> in_place(GstBuffer* input, Stream& stream);

  // Queues the work on `stream`. The call blocks in three cases: `output` is not CUDA memory on
  // that stream, the input is valid only while it is mapped, or the GPU is 16 inputs behind.
  void convert(GstBuffer* input, GstBuffer* output, const std::shared_ptr<Stream>& stream,
               const convert::Overlays& overlays = {});
  // Converts into a frame on the device. The caller keeps `input` until the work is done.
  void convert(GstBuffer* input, const FrameView& output, const std::shared_ptr<Stream>& stream,
               const convert::Overlays& overlays = {});

 private:
  // The way that a frame takes to the kernel, or from it.
  enum class Route { OnDevice, SystemMemory, OtherContext };

  static Route route_of(GstBuffer* buffer, const FrameView& mapped);
  void log_route(GstPadDirection side, Route route);
  void log_launch(const convert::Launch& launch, const convert::Plan& plan);
  void use(const std::shared_ptr<Stream>& stream);
  FrameView staging(std::optional<Surface>& surface, const FrameView& like);
  const convert::Plan& plan_for(Rect visible, bool fields);
  void transform(FrameView from, Rect visible, bool fields, const FrameView& to,
                 const convert::Overlays& overlays);
  void launch(const convert::Launch& launch);
  void blend(std::span<const convert::Overlay> overlays, const convert::Canvas& canvas);

  const Log log_;
  const GstVideoInfo from_;
  const GstVideoInfo to_;
  convert::Options options_;
  bool is_copy_ = false;
  std::optional<convert::Plan> plan_;
  // The visible area that `plan_` is for, and whether it is for a frame with fields.
  std::pair<Rect, bool> planned_;
  std::shared_ptr<Stream> stream_;
  WriterWatch writer_;
  std::shared_ptr<Kernels> kernels_;
  OverlayStore overlays_{log_};
  std::optional<Surface> table_memory_;
  const void* tables_ = nullptr;
  std::optional<Surface> staged_input_;
  std::optional<Surface> staged_output_;
  ReleaseQueue inputs_in_use_{16};
  // What the log last said, so that INFO has a line only for a change.
  std::optional<Route> input_route_;
  std::optional<Route> output_route_;
  std::optional<convert::Kernel> kernel_;
};

}  // namespace gstgpu::cuda
