// Conversions of random pixels, in more frames than the L2 cache holds.
#include <gst/check/gstharness.h>

#include <deque>
#include <map>

#include "benchmark.h"
#include "gst/gpu/convert/deinterlace_plan.h"
#include "gst/gpu/core/library.h"
#include "gst/gpu/cuda/converter.h"
#include "support/colour_reference.h"

namespace gstgpu::bench {
namespace {

using test::info_of;

constexpr size_t kFrames = 8;
constexpr Size k4k{3840, 2160};
constexpr Size kFullHd{1920, 1080};

CapsRef caps_of(const std::string& format, Size size = k4k) {
  const std::string width = std::to_string(size.width);
  const std::string height = std::to_string(size.height);
  return cuda::in_cuda_memory(test::caps_of(
      format.starts_with("float") ? "other/tensors,framerate=60/1,types=" + format +
                                        ",dimensions=(string)" + width + ":" + height + ":3:1"
                                  : "video/x-raw,framerate=60/1,pixel-aspect-ratio=1/1,width=" +
                                        width + ",height=" + height + ",format=" + format));
}

template <typename Function>
Function* driver_function(const char* name) {
  return DriverLibrary("libcuda.so.1", "").function<Function>(name);
}

// Returns the median time of a step over 5 batches. Each batch ends by waiting for the whole GPU.
double microseconds_each(const cuda::ContextRef& context, int batch,
                         const std::function<void(size_t)>& step) {
  static const auto synchronise = driver_function<CUresult()>("cuCtxSynchronize");
  const cuda::ContextScope scope(context);
  std::vector<double> times;
  while (times.size() < 5) {
    const double start = seconds_now();
    for (int index = 0; index < batch; ++index) step(index % kFrames);
    cuda::check(synchronise(), "finish a batch");
    times.push_back((seconds_now() - start) / batch * 1e6);
  }
  return median(times);
}

std::vector<BufferRef> random_frames(const CapsRef& caps,
                                     const std::shared_ptr<cuda::Stream>& stream) {
  const QueryRef query(gst_query_new_allocation(caps.get(), TRUE));
  cuda::add_allocation_pool(query.get(), *stream, caps.get(), 0);
  ObjectRef<GstBufferPool> pool;
  gst_query_parse_nth_allocation_pool(query.get(), 0, pool.out(), nullptr, nullptr, nullptr);
  // Making noise on the host is slow, so a little of it is scaled up.
  std::mt19937 random(1);
  const GstVideoInfo small = info_of(caps_of("RGBA", {1024, 1024}));
  static const BufferRef noise = test::random_frame(small, 0, random);
  cuda::Converter fill(small, info_of(caps),
                       {.method = convert::Method::Nearest, .add_borders = false});
  gst_buffer_pool_set_active(pool.get(), TRUE);
  std::vector<BufferRef> frames(kFrames);
  for (BufferRef& frame : frames) {
    if (gst_buffer_pool_acquire_buffer(pool.get(), frame.out(), nullptr) != GST_FLOW_OK)
      cuda::throw_out_of_memory("allocate a frame");
    fill.convert(noise.get(), frame.get(), stream);
  }
  gst_buffer_pool_set_active(pool.get(), FALSE);
  return frames;
}

// Times the kernels alone, beside a device copy that reads and writes as many bytes in all.
class KernelTimer {
 public:
  explicit KernelTimer(const cuda::ContextRef& context)
      : context_(context), stream_(cuda::Stream::create_shared(context)), kernels_(context) {}

  struct Times {
    double ours, copy;
  };

  Times time(const std::string& from, const std::string& to, GstVideoOrientationMethod direction,
             int batch) {
    const CapsRef in = caps_of(from);
    const CapsRef out =
        caps_of(to, convert::transposes(direction) ? Size{k4k.height, k4k.width} : k4k);
    const auto& inputs = views_of(in, false);
    const auto& outputs = views_of(out, true);
    const convert::Plan plan(info_of(in), {0, 0, k4k.width, k4k.height}, false, info_of(out),
                             {.direction = direction});
    if (!plan.tables().empty())
      throw std::runtime_error(from + " to " + to + " takes the kernel that scales");
    std::vector<convert::Launch> launches;
    launches.reserve(kFrames);
    for (size_t index = 0; index < kFrames; ++index)
      launches.push_back(
          plan.launches(inputs[index].for_kernels(), outputs[index].for_kernels(), nullptr).at(0));
    return {microseconds_each(context_, batch,
                              [&](size_t index) { kernels_.launch(launches[index], *stream_); }),
            copy_time(info_of(in).size + info_of(out).size)};
  }

  // A frame is made from five fields of three frames.
  Times time_deinterlacing(const std::string& format, Size size) {
    const CapsRef caps = caps_of(format, size);
    const auto& inputs = views_of(caps, false);
    std::vector<convert::Launch> launches;
    for (size_t index = 0; index < kFrames; ++index) {
      convert::FieldWindow window;
      for (size_t place = 0; place < window.size(); ++place) {
        window.at(place) = convert::field_of(
            inputs[(3 * index + place / 2) % kFrames].for_kernels(), static_cast<int>(place % 2));
      }
      launches.push_back(convert::plan_deinterlacing(*inputs[0].format, window, 0,
                                                     views_of(caps, true)[index].for_kernels()));
    }
    return {microseconds_each(context_, 500,
                              [&](size_t index) { kernels_.launch(launches[index], *stream_); }),
            copy_time(info_of(caps).size * 7 / 2)};
  }

 private:
  const std::vector<cuda::FrameView>& views_of(const CapsRef& caps, bool for_output) {
    auto& views = views_[{to_string(caps.get()), for_output}];
    if (!views.empty()) return views;
    for (const BufferRef& frame : frames_.emplace_back(random_frames(caps, stream_)))
      views.push_back(
          cuda::MappedPicture(info_of(caps), frame.get(), GST_MAP_READ, context_).view());
    return views;
  }

  double copy_time(size_t traffic) {
    static const auto copy =
        driver_function<decltype(cuMemcpyDtoDAsync)>(G_STRINGIFY(cuMemcpyDtoDAsync));
    double& time = copy_times_[traffic];
    if (time > 0) return time;
    const auto address = [&](bool for_output, size_t index) {
      return reinterpret_cast<CUdeviceptr>(
          views_of(caps_of("float32"), for_output)[index].planes[0]);
    };
    std::vector<std::pair<CUdeviceptr, CUdeviceptr>> pairs;
    while (pairs.size() < kFrames)
      pairs.emplace_back(address(true, pairs.size()), address(false, pairs.size()));
    return time = microseconds_each(context_, 200, [&](size_t index) {
             cuda::check(
                 copy(pairs[index].first, pairs[index].second, traffic / 2, stream_->handle()),
                 "copy");
           });
  }

  cuda::ContextRef context_;
  std::shared_ptr<cuda::Stream> stream_;
  cuda::Kernels kernels_;
  std::deque<std::vector<BufferRef>> frames_;
  std::map<std::pair<std::string, bool>, std::vector<cuda::FrameView>> views_;
  std::map<size_t, double> copy_times_;
};

// With `own_stream` the frames are on a stream of the producer's, not on the one that the element
// offers. A `batch` of zero times the first frame alone, with the negotiation.
double through_element(const cuda::ContextRef& context, const std::string& description,
                       const CapsRef& from, const CapsRef& to, int batch = 500,
                       bool own_stream = false) {
  const double start = seconds_now();
  const ElementRef element(
      GST_ELEMENT(gst_object_ref_sink(gst_parse_launch(description.c_str(), nullptr))));
  gst_element_set_context(element.get(),
                          MiniRef<GstContext>(gst_context_new_cuda_context(context.get())).get());
  const Owned<GstHarness, gst_harness_teardown> harness(
      gst_harness_new_with_element(element.get(), "sink", "src"));
  gst_harness_set_caps(harness.get(), from.copy(), to.copy());
  gst_harness_set_drop_buffers(harness.get(), TRUE);
  const QueryRef query(gst_query_new_allocation(from.get(), TRUE));
  gst_pad_peer_query(harness->srcpad, query.get());
  const double set_up = seconds_now() - start;
  const auto frames =
      random_frames(from, cuda::Stream::create_shared(
                              context, own_stream ? cuda::SharedStreamRef()
                                                  : cuda::proposed_stream(query.get(), context)));
  const auto push = [&](size_t index) {
    // A producer leaves this flag set on what it has written.
    GST_MINI_OBJECT_FLAG_SET(gst_buffer_peek_memory(frames[index].get(), 0),
                             GST_CUDA_MEMORY_TRANSFER_NEED_SYNC);
    if (gst_harness_push(harness.get(), frames[index].copy()) != GST_FLOW_OK) {
      throw std::runtime_error(description + " failed");
    }
  };
  if (batch > 0) return microseconds_each(context, batch, push);
  const double ready = seconds_now();
  push(0);
  return (set_up + seconds_now() - ready) * 1e6;
}

struct Case {
  const char* from;
  const char* to;
  GstVideoOrientationMethod direction = GST_VIDEO_ORIENTATION_IDENTITY;
};

std::string name_of(const std::string& from, const std::string& to,
                    GstVideoOrientationMethod direction) {
  constexpr std::array kNames = {"",        ", 90r",  ", 180",   ", 90l",
                                 ", horiz", ", vert", ", ul-lr", ", ur-ll"};
  const auto plain = [](const std::string& format) { return format.substr(0, format.find(',')); };
  return plain(from) +
         (from.ends_with("pq")    ? " PQ"
          : from.ends_with("hlg") ? " HLG"
                                  : "") +
         " to " + plain(to) + kNames.at(direction);
}

// There is one format for each way to store samples.
const std::vector<std::string> kLayouts = {
    "NV12",   "I420", "P010_10LE", "I420_10LE", "Y42B",      "NV16",    "I422_10LE", "YUY2",
    "Y210",   "Y444", "Y444_16LE", "VUYA",      "Y410",      "RGBA",    "RGB",       "RGB10A2_LE",
    "ARGB64", "RGBP", "GBRA",      "GRAY8",     "GRAY16_LE", "float16", "float32"};

// Each entry is how many times as long as its peer a case takes.
void summarise(const char* title, std::vector<std::pair<double, std::string>> ratios,
               double limit) {
  std::ranges::sort(ratios);
  const auto within =
      std::ranges::count_if(ratios, [&](const auto& one) { return one.first <= limit; });
  std::printf("%s: %td of %zu take at most %.1fx; median %.2fx; worst %.2fx (%s)\n", title, within,
              ratios.size(), limit, ratios[ratios.size() / 2].first, ratios.back().first,
              ratios.back().second.c_str());
  std::fflush(stdout);
}

}  // namespace

void convert_kernels(const cuda::ContextRef& context) {
  KernelTimer timer(context);
  for (const auto& [from, to, direction] :
       std::vector<Case>{{"NV12", "RGBA"},
                         {"RGBA", "NV12"},
                         {"P010_10LE", "RGBA"},
                         {"RGBA", "P010_10LE"},
                         {"I420", "RGBA"},
                         {"RGBA", "I420"},
                         {"NV12", "I420"},
                         {"P010_10LE", "NV12"},
                         {"NV12", "RGB"},
                         {"RGBA", "BGRA"},
                         {"NV12", "float32"},
                         {"float32", "NV12"},
                         {"NV12", "NV12", GST_VIDEO_ORIENTATION_90R},
                         {"NV12", "NV12", GST_VIDEO_ORIENTATION_180},
                         {"NV12", "RGBA", GST_VIDEO_ORIENTATION_90R},
                         {"RGBA", "RGBA", GST_VIDEO_ORIENTATION_90R},
                         {"P010_10LE,colorimetry=bt2100-pq", "RGBA"},
                         {"P010_10LE,colorimetry=bt2100-hlg", "RGBA"}}) {
    const auto [ours, copy] = timer.time(from, to, direction, 500);
    report("4K " + name_of(from, to, direction) + ", kernel / copy", "us", Better::Lower, ours,
           copy);
  }
}

void deinterlace_kernels(const cuda::ContextRef& context) {
  KernelTimer timer(context);
  for (const Size size : {Size{720, 576}, kFullHd, k4k}) {
    for (const std::string format : {"NV12", "UYVY", "P010_10LE", "I422_10LE"}) {
      const auto [ours, copy] = timer.time_deinterlacing(format, size);
      report(to_string(size) + " " + format + ", deinterlacing / copy", "us", Better::Lower, ours,
             copy);
    }
  }
}

void convert_every_pair(const cuda::ContextRef& context) {
  KernelTimer timer(context);
  for (const auto direction :
       {GST_VIDEO_ORIENTATION_IDENTITY, GST_VIDEO_ORIENTATION_180, GST_VIDEO_ORIENTATION_90R}) {
    std::vector<std::pair<double, std::string>> ratios;
    std::printf("4K, kernel time over a copy's%s. Columns are outputs, in the order of the rows.\n",
                name_of("", "", direction).substr(4).c_str());
    for (const std::string& from : kLayouts) {
      std::printf("%-10s", from.c_str());
      for (const std::string& to : kLayouts) {
        const auto [ours, copy] = timer.time(from, to, direction, 64);
        std::printf(" %.2f", ratios.emplace_back(ours / copy, name_of(from, to, direction)).first);
      }
      std::printf("\n");
    }
    summarise("Pairs", std::move(ratios), 1.3);
  }
}

void convert_in_pipelines(const cuda::ContextRef& context) {
  const auto compare = [&](const char* name, const CapsRef& from, const CapsRef& to, int batch) {
    const double ours = through_element(context, "gpucudaconvert", from, to, batch);
    report(name, "us", Better::Lower, ours,
           through_element(context, "cudaconvert", from, to, batch));
  };
  compare("4K NV12 to RGBA, the first frame", caps_of("NV12"), caps_of("RGBA"), 0);
  compare("3838x2158 NV12 to RGBA", caps_of("NV12", {3838, 2158}), caps_of("RGBA", {3838, 2158}),
          500);
  for (const auto& [from, to] : {std::pair{"NV12", "RGBA"}, {"RGBA", "NV12"}}) {
    for (const bool own_stream : {false, true}) {
      const auto time = [&, from = from, to = to](const char* factory) {
        return through_element(context, factory, caps_of(from), caps_of(to), 500, own_stream);
      };
      report(own_stream ? "  from another CUDA stream"
                        : std::string("4K ") + from + " to " + to + ", element / cudaconvert",
             "us", Better::Lower, time("gpucudaconvert"), time("cudaconvert"));
    }
  }
}

void convert_beside_upstream(const cuda::ContextRef& context) {
  const std::vector<std::string> formats = {"NV12", "I420",       "P010_10LE", "Y42B",
                                            "Y444", "Y444_16LE",  "VUYA",      "RGBA",
                                            "RGB",  "RGB10A2_LE", "RGBP"};
  for (const std::string direction : {"identity", "90r"}) {
    std::vector<std::pair<double, std::string>> ratios;
    for (const std::string& from : formats) {
      for (const std::string& to : formats) {
        if (from == to && direction == "identity") continue;
        const auto time = [&](const std::string& factory) {
          return through_element(
              context, factory + " video-direction=" + direction, caps_of(from),
              caps_of(to, direction == "90r" ? Size{k4k.height, k4k.width} : k4k), 48);
        };
        ratios.emplace_back(time("gpucudaconvert") / time("cudaconvertscale"), from + " to " + to);
      }
    }
    summarise(("4K pairs beside cudaconvertscale, " + direction).c_str(), std::move(ratios), 1);
  }
}

void convert_sizes(const cuda::ContextRef& context) {
  struct Scaling {
    const char* from;
    Size from_size;
    std::string to;
    Size to_size;
  };
  for (const auto& [from, from_size, to, to_size] :
       std::vector<Scaling>{{"NV12", k4k, "float32", {640, 640}},
                            {"NV12", kFullHd, "float16", {224, 224}},
                            {"NV12", k4k, "NV12", kFullHd},
                            {"RGBA", k4k, "RGBA", kFullHd},
                            {"NV12", kFullHd, "NV12", {1280, 720}},
                            {"NV12", kFullHd, "RGBA", k4k}}) {
    // cudaconvertscale has one filter, which is bilinear without anti-aliasing, and no tensors.
    const double peer = through_element(context, "cudaconvertscale", caps_of(from, from_size),
                                        caps_of(to.starts_with("float") ? "RGB" : to, to_size));
    std::string name = to_string(from_size) + " " + from + " to " + to_string(to_size) + " " + to;
    for (const std::string options : {"antialias=false", "method=bilinear", "method=lanczos"}) {
      report(name + (name.empty() ? "  anti-aliased, " + options : ""), "us", Better::Lower,
             through_element(context, "gpucudaconvert " + options, caps_of(from, from_size),
                             caps_of(to, to_size)),
             peer);
      name.clear();
    }
  }
}

}  // namespace gstgpu::bench
