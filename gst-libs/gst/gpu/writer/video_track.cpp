#include "gst/gpu/writer/video_track.h"

#include "gst/gpu/convert/formats.h"
#include "gst/gpu/core/bus.h"
#include "gst/gpu/core/pads.h"
#include "gst/gpu/cuda/byte_copy.h"
#include "gst/gpu/cuda/device_bytes.h"
#include "gst/gpu/cuda/frame_pools.h"
#include "gst/gpu/cuda/kernels.h"

namespace gstgpu::writer {
namespace {

// Most encoders and muxers take no smaller width or height.
constexpr int kMinSide = 16;

// BT.709 in the limited range is what players assume. The transfer function stays that of sRGB, so
// that one which manages colour shows the frames as they were given.
constexpr const char* kColorimetry = "2:3:7:1";

// Returns the context on which to convert host frames, or null if only the CPU can.
cuda::ContextRef context_for_host_frames(const ElementRef& encoder) {
  int device = -1;
  g_object_get(encoder.get(), "device", &device, nullptr);
  device = std::max(device, 0);
  return or_error(nullptr, cuda::ContextRef(), [&] {
    const bool is_usable =
        device < cuda::device_count() && cuda::Kernels::targets().load_on(device);
    return is_usable ? cuda::default_context(device) : cuda::ContextRef();
  });
}

ElementRef filter_for(const CapsRef& caps) {
  ElementRef filter = make_element("capsfilter");
  g_object_set(filter.get(), "caps", caps.get(), nullptr);
  return filter;
}

// Each format is the one that the likely encoders read without another conversion.
CapsRef yuv_caps(Size size, bool on_device) {
  const CapsRef caps(gst_caps_new_simple(
      "video/x-raw", "format", G_TYPE_STRING, on_device ? "NV12" : "I420", "width", G_TYPE_INT,
      size.width, "height", G_TYPE_INT, size.height, "pixel-aspect-ratio", GST_TYPE_FRACTION, 1, 1,
      "colorimetry", G_TYPE_STRING, kColorimetry, "chroma-site", G_TYPE_STRING, "mpeg2", nullptr));
  return on_device ? cuda::in_cuda_memory(caps) : caps;
}

// The converter finds out from each buffer where its memory is, so the caps need not say.
CapsRef rgb_caps(const GstVideoFormatInfo& format, Size size, Ratio rate) {
  CapsRef caps(convert::is_tensor(format)
                   ? gst_caps_new_simple(convert::kTensors, "format", G_TYPE_STRING, "static",
                                         "num_tensors", G_TYPE_INT, 1, "types", G_TYPE_STRING,
                                         format.name, "dimensions", G_TYPE_STRING,
                                         convert::tensor_dimensions(format, size).c_str(), nullptr)
                   : gst_caps_new_simple("video/x-raw", "format", G_TYPE_STRING, format.name,
                                         "width", G_TYPE_INT, size.width, "height", G_TYPE_INT,
                                         size.height, "colorimetry", G_TYPE_STRING,
                                         GST_VIDEO_COLORIMETRY_SRGB, nullptr));
  gst_caps_set_simple(caps.get(), "framerate", GST_TYPE_FRACTION, rate.numerator, rate.denominator,
                      nullptr);
  return caps;
}

// A tensor's buffer has no video meta that could give a stride.
bool needs_packing(const cuda::FrameView& view) {
  return convert::is_tensor(*view.format) && std::cmp_not_equal(view.strides[0], view.row_bytes(0));
}

MemoryRef wrap_host_bytes(std::span<uint8_t> bytes, std::shared_ptr<void> owner) {
  return MemoryRef(gst_memory_new_wrapped(
      GstMemoryFlags{}, bytes.data(), bytes.size(), 0, bytes.size(),
      new std::shared_ptr<void>(std::move(owner)),
      [](gpointer held) { delete static_cast<std::shared_ptr<void>*>(held); }));
}

Bytes download(ByteSpan device_bytes, cuda::Stream& stream) {
  Bytes bytes(device_bytes.size());
  cuda::copy_from_device(device_bytes, bytes.data(), false, stream);
  return bytes;
}

}  // namespace

VideoTrack::VideoTrack(const VideoSettings& settings, Size size, const cuda::ContextRef& context,
                       std::unique_ptr<mux::Storage> storage, Warnings& warnings)
    : frame_rate_(settings.frame_rate),
      size_(size),
      encoder_(make_element("gpuenc")),
      track_(std::move(storage), warnings) {
  for (const auto& [name, value] : settings.options)
    gst_util_set_object_arg(G_OBJECT(encoder_.get()), name.c_str(), value.c_str());
  context_ = context ? context : context_for_host_frames(encoder_);

  const ElementRef converter = make_element(context_ ? "gpucudaconvert" : "gpuhostconvert");
  // Noise would only cost bits.
  g_object_set(converter.get(), "dither", FALSE, nullptr);
  const int factor = divide_up(kMinSide, std::min(size.width, size.height));
  const Size coded{size.width * factor, size.height * factor};
  if (factor > 1) {
    gst_util_set_object_arg(G_OBJECT(converter.get()), "method", "nearest");
    warnings.push_back(to_string(size) + " becomes " + to_string(coded) +
                       " by repeating each pixel: a video has at least 16 pixels on each side.");
  }
  add_probe(pad_of(converter.get(), "src").get(), GST_PAD_PROBE_TYPE_BUFFER,
            [this](GstPadProbeInfo* info) {
              on_converted(GST_PAD_PROBE_INFO_BUFFER(info));
              return GST_PAD_PROBE_OK;
            });
  const MiniRef<GstContext> shared(context_ ? gst_context_new_cuda_context(context_.get())
                                            : nullptr);
  track_.start({converter, filter_for(yuv_caps(coded, static_cast<bool>(context_))), encoder_,
                filter_for(settings.caps)},
               shared.get());
}

VideoTrack::~VideoTrack() {
  if (input_stream_) input_stream_->finish();
}

// Unless the converter has waited for the GPU, it works on the stream that its output carries.
void VideoTrack::on_converted(GstBuffer* buffer) {
  GstCudaMemory* memory = context_ ? cuda::cuda_memory_of(buffer, context_) : nullptr;
  GstCudaStream* stream = memory ? gst_cuda_memory_get_stream(memory) : nullptr;
  if (!stream) return;
  if (!converter_stream_ || converter_stream_->shared() != stream)
    converter_stream_ = cuda::Stream::create_shared(context_, cuda::SharedStreamRef::share(stream));
  read_ = converter_stream_->signal();
}

void VideoTrack::write(const Frames& frames, const Origin& origin) {
  if (origin.context) {
    const Fence written = cuda::Stream::borrow(origin.context, origin.stream)->signal();
    if (origin.context.get() == context_.get() && frames.view(0)) {
      if (!input_stream_) input_stream_ = cuda::Stream::create_shared(context_);
      input_stream_->enqueue_wait(written);
      write_from_device(frames);
    } else {
      const auto stream = cuda::Stream::create_private(origin.context);
      stream->enqueue_wait(written);
      write_through_host(frames, *stream);
    }
  } else {
    write_from_host(frames);
  }
  // Making the application's stream wait would not do: its allocator may use the memory on another.
  read_.wait();
  gchar* name = nullptr;
  g_object_get(encoder_.get(), "encoder", &name, nullptr);
  encoder_name_ = take_string(name);
}

void VideoTrack::write_from_host(const Frames& frames) {
  for (guint index = 0; index < frames.count(); ++index) {
    if (const auto view = frames.view(index); view && !needs_packing(*view)) {
      push(*view, nullptr);
    } else {
      const auto bytes = std::make_shared<Bytes>();
      push(frames.gather(index, *bytes), bytes);
    }
  }
}

void VideoTrack::write_from_device(const Frames& frames) {
  for (guint index = 0; index < frames.count(); ++index) {
    cuda::FrameView view = frames.view(index).value_or(cuda::FrameView{});
    view.on_device = true;
    push(needs_packing(view) ? without_gaps(view) : view, nullptr);
  }
}

// Frames whose elements lie among each other's come down together.
void VideoTrack::write_through_host(const Frames& frames, cuda::Stream& stream) {
  const bool together = frames.extent().size() <= 2 * frames.part(0, 1).extent().size();
  const guint step = together ? frames.count() : 1;
  for (guint first = 0; first < frames.count(); first += step) {
    const Frames part = frames.part(first, step);
    const Bytes copy = download(part.extent(), stream);
    write_from_host(part.moved_to(copy.data()));
    read_.wait();
  }
}

// One staging frame suffices, because the copy waits on the GPU for the converter.
cuda::FrameView VideoTrack::without_gaps(const cuda::FrameView& view) {
  const size_t size = packed_size(view);
  if (!staging_ || std::cmp_less(staging_->view().width, size)) {
    read_.wait();
    staging_.emplace(context_, cuda::row_of_bytes(size));
  }
  const cuda::FrameView packed = packed_at(staging_->view().planes[0], view);
  input_stream_->enqueue_wait(read_);
  cuda::copy_frame(view, packed, *input_stream_);
  return packed;
}

GstClockTime VideoTrack::time() const {
  return gst_util_uint64_scale_round(written_, GST_SECOND * frame_rate_.denominator,
                                     frame_rate_.numerator);
}

// Each plane is a memory of its own, so the planes may lie anywhere.
void VideoTrack::push(const cuda::FrameView& view, const std::shared_ptr<void>& owner) {
  BufferRef buffer(gst_buffer_new());
  std::array<gsize, GST_VIDEO_MAX_PLANES> offsets{};
  for (unsigned plane = 0; plane < view.format->n_planes; ++plane) {
    const std::span bytes(view.planes.at(plane),
                          (view.rows(plane) - 1) * view.strides.at(plane) + view.row_bytes(plane));
    MemoryRef memory = view.on_device ? cuda::wrap_device_bytes(*input_stream_, bytes, owner)
                                      : wrap_host_bytes(bytes, owner);
    GST_MINI_OBJECT_FLAG_SET(memory.get(), GST_MEMORY_FLAG_READONLY);
    // The planes share a stream, so the converter needs to wait for only one.
    if (view.on_device && plane == 0)
      GST_MINI_OBJECT_FLAG_SET(memory.get(), GST_CUDA_MEMORY_TRANSFER_NEED_SYNC);
    offsets.at(plane) = gst_buffer_get_size(buffer.get());
    gst_buffer_append_memory(buffer.get(), memory.release());
  }
  if (!convert::is_tensor(*view.format)) {
    auto strides = view.strides;
    gst_buffer_add_video_meta_full(buffer.get(), GST_VIDEO_FRAME_FLAG_NONE, view.format->format,
                                   view.width, view.height, view.format->n_planes, offsets.data(),
                                   strides.data());
  }
  buffer->pts = time();
  ++written_;
  buffer->duration = time() - buffer->pts;
  if (std::exchange(format_, view.format) != view.format)
    caps_ = rgb_caps(*view.format, size_, frame_rate_);
  track_.push(caps_, std::move(buffer));
}

}  // namespace gstgpu::writer
