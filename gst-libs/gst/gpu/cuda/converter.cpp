#include "gst/gpu/cuda/converter.h"

namespace gstgpu::cuda {
namespace {

// Among memories that the CPU maps, only plain system memory is sure to keep its address once it is
// unmapped.
bool is_plain_memory(GstBuffer* buffer) {
  return gst_buffer_n_memory(buffer) == 1 &&
         gst_memory_is_type(gst_buffer_peek_memory(buffer, 0), GST_ALLOCATOR_SYSMEM);
}

GstVideoInfo at_size_of(const GstVideoInfo& model, GstVideoInfo info) {
  info.width = model.width;
  info.height = model.height;
  return info;
}

}  // namespace

Converter::Converter(const GstVideoInfo& from, const GstVideoInfo& to, convert::Options options,
                     Log log, std::shared_ptr<Kernels> kernels)
    : log_(log), from_(from), to_(to), kernels_(std::move(kernels)) {
  set_options(std::move(options));
}

Converter::Converter(const GstVideoInfo& from, const GstVideoInfo& to, Log log)
    : Converter(from, at_size_of(from, to),
                {.add_borders = false, .colour_mode = convert::ColourMode::Matrix, .dither = false},
                log) {}

Converter::~Converter() {
  use(nullptr);
}

void Converter::set_options(convert::Options options) {
  is_copy_ = convert::is_copy(from_, to_, options);
  if (is_copy_) GPU_INFO(log_, "whole frames need no conversion");
  options_ = std::move(options);
  plan_.reset();
}

Converter::Route Converter::route_of(GstBuffer* buffer, const FrameView& mapped) {
  if (mapped.on_device) return Route::OnDevice;
  return cuda_memory_of(buffer) ? Route::OtherContext : Route::SystemMemory;
}

void Converter::log_route(GstPadDirection side, Route route) {
  const bool is_input = side == GST_PAD_SINK;
  if (std::exchange(is_input ? input_route_ : output_route_, route) == route) return;
  const char* text = "CUDA memory of another context, and is copied through system memory";
  if (route == Route::OnDevice) text = "CUDA memory of our context, and is used in place";
  if (route == Route::SystemMemory)
    text = is_input ? "not CUDA memory, and is uploaded" : "not CUDA memory, and is downloaded";
  GPU_INFO(log_, "the %s is %s", is_input ? "input" : "output", text);
}

void Converter::log_launch(const convert::Launch& launch, const convert::Plan& plan) {
  if (std::exchange(kernel_, launch.kernel) != launch.kernel) {
    GPU_INFO(log_, "using the %s kernel %s%s", launch.is_tiled() ? "tiled" : "direct",
             name_of(launch.kernel),
             launch.is_tiled() && plan.has_direct_kernel()
                 ? ", because the frames' addresses or strides do not suit the faster direct one"
                 : "");
  }
  GPU_LOG(log_, "launching %s on %dx%d blocks", name_of(launch.kernel), launch.tiles[0],
          launch.tiles[1]);
}

// Queued work uses the kernels and the staging frames, so the old stream finishes before another
// one gets them.
void Converter::use(const std::shared_ptr<Stream>& stream) {
  if (const auto old = std::exchange(stream_, stream); old && old != stream) old->finish();
}

// Returns a device frame of the format and size of `like`, and grows `surface` for it if need be.
FrameView Converter::staging(std::optional<Surface>& surface, const FrameView& like) {
  const Size had = surface ? Size{surface->view().width, surface->view().height} : Size{};
  if (!surface || !had.contains({like.width, like.height})) {
    if (surface) stream_->finish();
    GstVideoInfo info{};
    info.finfo = like.format;
    info.width = std::max(had.width, like.width);
    info.height = std::max(had.height, like.height);
    GPU_DEBUG(log_, "allocating a %dx%d %s staging frame", info.width, info.height,
              info.finfo->name);
    surface.emplace(stream_->context(), info);
  }
  FrameView view = surface->view();
  view.width = like.width;
  view.height = like.height;
  return view;
}

const convert::Plan& Converter::plan_for(Rect visible, bool fields) {
  if (plan_ && planned_ == std::pair{visible, fields}) return *plan_;
  convert::Plan plan(from_, visible, fields, to_, options_, log_);
  plan_.reset();
  kernel_.reset();
  if (const auto tables = std::as_bytes(plan.tables()); !tables.empty()) {
    const FrameView row{gst_video_format_get_info(GST_VIDEO_FORMAT_GRAY8),
                        static_cast<int>(tables.size()),
                        1,
                        {reinterpret_cast<uint8_t*>(const_cast<std::byte*>(tables.data()))},
                        {static_cast<int>(tables.size())}};
    const FrameView uploaded = staging(table_memory_, row);
    copy_frame(row, uploaded, *stream_);
    tables_ = uploaded.planes[0];
  }
  planned_ = {visible, fields};
  return plan_.emplace(std::move(plan));
}

void Converter::launch(const convert::Launch& launch) {
  if (!kernels_) kernels_ = std::make_shared<Kernels>(stream_->context());
  kernels_->launch(launch, *stream_);
}

void Converter::blend(std::span<const convert::Overlay> overlays, const convert::Canvas& canvas) {
  const auto pixels_of = [&](const auto& overlay) { return overlays_.pixels_of(overlay); };
  for (const convert::Launch& each : convert::plan_blending(overlays, pixels_of, canvas, options_))
    launch(each);
}

void Converter::transform(FrameView from, Rect visible, bool fields, const FrameView& to,
                          const convert::Overlays& overlays) {
  const bool copies = is_copy_ && visible == Rect{0, 0, from_.width, from_.height};
  if (copies && overlays.empty()) {
    GPU_LOG(log_, "copying a frame");
    return copy_frame(from, to, *stream_);
  }
  const convert::Plan* plan = copies ? nullptr : &plan_for(visible, fields);
  const FrameView target = to.on_device ? to : staging(staged_output_, to);
  if (!overlays.empty()) overlays_.update(overlays, *stream_);
  // The input is not ours to draw on.
  if (copies || !from.on_device || !overlays.on_input.empty()) {
    const FrameView own = copies ? target : staging(staged_input_, from);
    copy_frame(from, own, *stream_);
    from = own;
    blend(overlays.on_input, {from_, from.for_kernels(), visible, fields});
  }
  if (plan) {
    for (const convert::Launch& each :
         plan->launches(from.for_kernels(), target.for_kernels(), tables_)) {
      log_launch(each, *plan);
      launch(each);
    }
  }
  blend(overlays.on_output, {to_,
                             target.for_kernels(),
                             {0, 0, to_.width, to_.height},
                             fields && GST_VIDEO_INFO_IS_INTERLACED(&to_)});
  if (!to.on_device) copy_frame(target, to, *stream_);
}

std::optional<FrameView> Converter::in_place(GstBuffer* input, Stream& stream) {
  GstCudaMemory* memory = cuda_memory_of(input, stream.context());
  if (!memory || !is_copy_ || visible_area(from_, input) != Rect{0, 0, from_.width, from_.height})
    return std::nullopt;
  // Every frame is mapped, because mapping is what uploads data that the CPU wrote.
  const MappedPicture mapped(from_, input, GST_MAP_READ, stream.context());
  log_route(GST_PAD_SINK, Route::OnDevice);
  writer_.enqueue_wait(stream, memory);
  return mapped.view();
}

void Converter::convert(GstBuffer* input, const FrameView& output,
                        const std::shared_ptr<Stream>& stream, const convert::Overlays& overlays) {
  use(stream);
  const Rect visible = visible_area(from_, input);
  GstVideoInfo needed = from_;
  needed.width = visible.x + visible.width;
  needed.height = visible.y + visible.height;
  const MappedPicture from(needed, input, GST_MAP_READ, stream->context());
  log_route(GST_PAD_SINK, route_of(input, from.view()));
  for (GstCudaMemory* memory : from.memories()) writer_.enqueue_wait(*stream, memory);
  transform(from.view(), visible, has_fields(from_, input), output, overlays);
  if (!from.view().on_device && !is_plain_memory(input)) {
    GPU_LOG(log_, "waiting for the GPU, because the input is valid only while it is mapped");
    stream->signal().wait();
  }
}

void Converter::convert(GstBuffer* input, GstBuffer* output, const std::shared_ptr<Stream>& stream,
                        const convert::Overlays& overlays) {
  GstCudaMemory* const memory = cuda_memory_of(input, stream->context());
  // Our stream alone protects the input only if the input is on it and needs no upload. Mapping
  // queues an upload of what the CPU wrote, and the CPU's next write would not wait for that.
  const bool is_ordered = memory && gst_cuda_memory_get_stream(memory) == stream->shared() &&
                          !GST_MEMORY_FLAG_IS_SET(memory, GST_CUDA_MEMORY_TRANSFER_NEED_UPLOAD);
  const MappedPicture to(to_, output, GST_MAP_WRITE, stream->context());
  log_route(GST_PAD_SRC, route_of(output, to.view()));
  convert(input, to.view(), stream, overlays);

  if (!to.is_on(*stream)) {
    GPU_LOG(log_, "waiting for the GPU, because the output is not CUDA memory on our stream");
    stream->signal().wait();
  } else if (!is_ordered || !overlays.on_input.empty()) {
    // The input and its overlays are held until they have been read, because nothing else makes
    // their next writer wait.
    inputs_in_use_.hold(BufferRef::share(input), stream->signal());
  }
}

}  // namespace gstgpu::cuda
