// 4K conversions, on random pixels in more frames than the L2 cache holds.
#include <gst/check/gstharness.h>

#include "benchmark.h"
#include "gst/gpu/core/library.h"
#include "gst/gpu/core/mapped_frame.h"
#include "gst/gpu/cuda/frame_pools.h"
#include "gst/gpu/cuda/kernels.h"
#include "support/colour_reference.h"

namespace gstgpu::bench {
namespace {

using test::info_of;

constexpr size_t kFrames = 8;
constexpr std::array<std::pair<const char*, const char*>, 2> kDirections = {
    {{"NV12", "RGBA"}, {"RGBA", "NV12"}}};

CapsRef caps_of(const std::string& format) {
  const std::string text =
      "video/x-raw(memory:CUDAMemory),width=3840,height=2160,framerate=60/1,format=" + format;
  return CapsRef(gst_caps_from_string(text.c_str()));
}

template <typename Function>
Function* driver_function(const char* name) {
  return DriverLibrary("libcuda.so.1", "").function<Function>(name);
}

// The median of 7 batches, each ended by waiting for the whole GPU.
double microseconds_each(const cuda::ContextRef& context, const std::function<void(size_t)>& step) {
  constexpr size_t kBatch = 1000;
  const auto synchronise = driver_function<CUresult()>("cuCtxSynchronize");
  const cuda::ContextScope scope(context);
  std::vector<double> times;
  for (int batch = 0; batch < 7; ++batch) {
    const double start = seconds_now();
    for (size_t index = 0; index < kBatch; ++index) step(index % kFrames);
    cuda::check(synchronise(), "finish a batch");
    times.push_back((seconds_now() - start) / kBatch * 1e6);
  }
  return median(times);
}

std::vector<BufferRef> random_frames(GstBufferPool* pool, const GstVideoInfo& info,
                                     cuda::Stream& stream) {
  std::mt19937 random(1);
  const BufferRef noise = test::random_frame(info, 0, random);
  gst_buffer_pool_set_active(pool, TRUE);
  std::vector<BufferRef> frames(kFrames);
  for (BufferRef& frame : frames) {
    if (gst_buffer_pool_acquire_buffer(pool, frame.out(), nullptr) != GST_FLOW_OK) {
      cuda::throw_out_of_memory("allocate a frame");
    }
    cuda::copy_frame(cuda::FrameView::of(*MappedFrame(info, noise.get(), GST_MAP_READ).get()),
                     cuda::FrameView::of(gst_buffer_peek_memory(frame.get(), 0), GST_MAP_WRITE),
                     stream);
  }
  gst_buffer_pool_set_active(pool, FALSE);
  stream.finish();
  return frames;
}

std::vector<BufferRef> random_frames(const CapsRef& caps, cuda::Stream& stream) {
  return random_frames(cuda::make_device_buffer_pool(stream, caps.get()).get(), info_of(caps),
                       stream);
}

cuda::FrameView view_of(const BufferRef& frame) {
  return cuda::FrameView::of(gst_buffer_peek_memory(frame.get(), 0), GST_MAP_READ);
}

// `own_stream`: the frames are on a stream of the producer's, not on the one that the element
// offers.
double through_element(const cuda::ContextRef& context, const char* factory, const CapsRef& from,
                       const CapsRef& to, bool own_stream) {
  const ElementRef element(
      GST_ELEMENT(gst_object_ref_sink(gst_element_factory_make(factory, nullptr))));
  gst_element_set_context(element.get(),
                          MiniRef<GstContext>(gst_context_new_cuda_context(context.get())).get());
  const Owned<GstHarness, gst_harness_teardown> harness(
      gst_harness_new_with_element(element.get(), "sink", "src"));
  gst_harness_set_caps(harness.get(), from.copy(), to.copy());
  gst_harness_set_drop_buffers(harness.get(), TRUE);
  const QueryRef query(gst_query_new_allocation(from.get(), TRUE));
  gst_pad_peer_query(harness->srcpad, query.get());
  const auto stream = cuda::Stream::create_shared(
      context, own_stream ? cuda::SharedStreamRef() : cuda::proposed_stream(query.get(), context));
  const auto frames = random_frames(from, *stream);
  return microseconds_each(context, [&](size_t index) {
    // As a producer leaves it.
    GST_MINI_OBJECT_FLAG_SET(gst_buffer_peek_memory(frames[index].get(), 0),
                             GST_CUDA_MEMORY_TRANSFER_NEED_SYNC);
    if (gst_harness_push(harness.get(), frames[index].copy()) != GST_FLOW_OK) {
      throw std::runtime_error(std::string(factory) + " failed");
    }
  });
}

}  // namespace

void convert_kernels(const cuda::ContextRef& context) {
  const auto stream = cuda::Stream::create_shared(context);
  const auto copy = driver_function<decltype(cuMemcpyDtoDAsync)>(G_STRINGIFY(cuMemcpyDtoDAsync));
  cuda::Kernels kernels(context);
  const auto rgb = random_frames(caps_of("RGBA"), *stream);
  const auto copy_targets = random_frames(caps_of("RGBA"), *stream);
  for (const std::string format : {"NV12", "P010_10LE", "I420"}) {
    const auto yuv = random_frames(caps_of(format), *stream);
    const GstVideoInfo yuv_info = info_of(caps_of(format));
    const GstVideoInfo rgb_info = info_of(caps_of("RGBA"));
    const auto address = [](const BufferRef& frame) {
      return reinterpret_cast<CUdeviceptr>(view_of(frame).planes[0]);
    };
    const double copy_time = microseconds_each(context, [&](size_t index) {
      cuda::check(copy(address(copy_targets[index]), address(rgb[index]),
                       (yuv_info.size + rgb_info.size) / 2, stream->handle()),
                  "copy");
    });
    for (const bool to_rgb : {false, true}) {
      const cuda::ConvertPlan plan(to_rgb ? yuv_info : rgb_info, to_rgb ? rgb_info : yuv_info);
      const double time = microseconds_each(context, [&](size_t index) {
        const auto launches =
            to_rgb ? plan.launches(view_of(yuv[index]), view_of(copy_targets[index]), false)
                   : plan.launches(view_of(rgb[index]), view_of(yuv[index]), false);
        kernels.launch(launches.at(0), *stream);
      });
      report(
          "4K " + (to_rgb ? format + " to RGBA" : "RGBA to " + format) + ", kernel / device copy",
          "us", Better::Lower, time, copy_time);
    }
  }
}

void convert_in_pipelines(const cuda::ContextRef& context) {
  for (const auto& [from, to] : kDirections) {
    for (const bool own_stream : {false, true}) {
      const auto time = [&](const char* factory) {
        return through_element(context, factory, caps_of(from), caps_of(to), own_stream);
      };
      report(own_stream ? "  from another CUDA stream"
                        : std::string("4K ") + from + " to " + to + ", element / cudaconvert",
             "us", Better::Lower, time("gpucudaconvert"), time("cudaconvert"));
    }
  }
}

}  // namespace gstgpu::bench
