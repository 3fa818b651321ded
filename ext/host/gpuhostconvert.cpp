// The gpuhostconvert element.
#include <list>

#include "gst/gpu/convert/formats.h"
#include "gst/gpu/convert/plan.h"
#include "gst/gpu/converter/caps.h"
#include "gst/gpu/converter/element.h"
#include "gst/gpu/core/element_class.h"
#include "gst/gpu/core/plugin.h"
#include "gst/gpu/cuda/mapped_picture.h"
#include "gst/gpu/kernel/basics.h"
#include "on_host.h"

namespace gstgpu::host {
namespace {

class ConvertBackend final : public converter::Backend {
 public:
  explicit ConvertBackend(GstElement* element) : log_(element) {}

  void set_formats(const GstVideoInfo& from, const GstVideoInfo& to,
                   const convert::Options& options) override {
    from_ = from;
    to_ = to;
    set_options(options);
  }

  void set_options(const convert::Options& options) override {
    is_copy_ = convert::is_copy(from_, to_, options);
    options_ = options;
    plan_.reset();
  }

  void decide_allocation(GstQuery* query) override { offer_aligned_pool(query); }

  void propose_allocation(GstQuery* query) override {
    gst_query_add_allocation_meta(query, GST_VIDEO_CROP_META_API_TYPE, nullptr);
    gst_query_add_allocation_meta(query, GST_VIDEO_OVERLAY_COMPOSITION_META_API_TYPE, nullptr);
  }

  void convert(GstBuffer* input, GstBuffer* output, const convert::Overlays& overlays) override {
    const Rect visible = cuda::visible_area(from_, input);
    const bool fields = has_fields(from_, input);
    GstVideoInfo needed = from_;
    needed.width = visible.x + visible.width;
    needed.height = visible.y + visible.height;
    const cuda::MappedPicture mapped(needed, input, GST_MAP_READ, {});
    const cuda::MappedPicture to(to_, output, GST_MAP_WRITE, {});
    cuda::FrameView from = mapped.view();
    if (!overlays.on_input.empty()) {
      from = copy_of(from);
      blend(overlays.on_input, {from_, from.for_kernels(), visible, fields});
    }
    if (is_copy_ && visible == Rect{0, 0, from_.width, from_.height}) {
      cuda::copy_host_frame(from, to.view());
    } else {
      if (!plan_ || planned_ != std::pair{visible, fields})
        plan_.emplace(from_, visible, fields, to_, options_, log_);
      planned_ = {visible, fields};
      std::ranges::for_each(
          plan_->launches(from.for_kernels(), to.view().for_kernels(), plan_->tables().data()),
          run_on_cores);
    }
    blend(overlays.on_output, {to_,
                               to.view().for_kernels(),
                               {0, 0, to_.width, to_.height},
                               fields && GST_VIDEO_INFO_IS_INTERLACED(&to_)});
  }

 private:
  // The input is not ours to draw on.
  cuda::FrameView copy_of(const cuda::FrameView& frame) {
    cuda::FrameView copy = frame;
    for (unsigned plane = 0; plane < frame.format->n_planes; ++plane) {
      const size_t chunks = (frame.row_bytes(plane) + convert::kChunk - 1) / convert::kChunk;
      scratch_.at(plane).resize(chunks * frame.rows(plane));
      copy.planes.at(plane) = reinterpret_cast<uint8_t*>(scratch_.at(plane).data());
      copy.strides.at(plane) = static_cast<int>(chunks * convert::kChunk);
    }
    cuda::copy_host_frame(frame, copy);
    return copy;
  }

  void blend(std::span<const convert::Overlay> overlays, const convert::Canvas& canvas) const {
    std::list<MappedFrame> maps;
    const auto pixels_of = [&](const convert::Overlay& overlay) {
      const auto& map = maps.emplace_back(overlay.info, overlay.pixels.get(), GST_MAP_READ);
      return cuda::FrameView::of(*map.get()).for_kernels()[0];
    };
    std::ranges::for_each(convert::plan_blending(overlays, pixels_of, canvas, options_),
                          run_on_cores);
  }

  const Log log_;
  GstVideoInfo from_{};
  GstVideoInfo to_{};
  convert::Options options_;
  bool is_copy_ = false;
  std::optional<convert::Plan> plan_;
  // The visible area that `plan_` is for, and whether it is for a frame with fields.
  std::pair<Rect, bool> planned_;
  std::array<std::vector<Words<convert::kChunk / 4>>, GST_VIDEO_MAX_PLANES> scratch_;
};

using GstGpuHostConvert = converter::GstGpuConverter;
using GstGpuHostConvertClass = converter::GstGpuConverterClass;

G_DEFINE_TYPE(GstGpuHostConvert, gst_gpu_host_convert, converter::gst_gpu_converter_get_type())

void gst_gpu_host_convert_init(GstGpuHostConvert* self) {
  converter::set_backend(self, std::make_unique<ConvertBackend>(GST_ELEMENT(self)));
}

void gst_gpu_host_convert_class_init(GstGpuHostConvertClass* klass) {
  GstElementClass* element = GST_ELEMENT_CLASS(klass);
  describe_element(element, "Host video converter", "Filter/Converter/Video/Scaler",
                   "Does the conversions of gpucudaconvert on the CPU");
  const CapsRef caps(
      gst_caps_merge(convert::video_caps().release(), convert::tensor_caps().release()));
  add_pad_template(element, GST_PAD_SINK, converter::with_overlays(caps).get());
  add_pad_template(element, GST_PAD_SRC, caps.get());
}

}  // namespace

bool register_converter(GstPlugin* plugin) {
  return register_element(plugin, "gpuhostconvert", GST_RANK_NONE, gst_gpu_host_convert_get_type());
}

}  // namespace gstgpu::host
