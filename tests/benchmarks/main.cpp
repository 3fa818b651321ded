// Measures our elements beside their peers, in one run.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <ctime>

#include "benchmark.h"
#include "support/pipeline.h"

namespace gstgpu::bench {

void report(const std::string& name, const char* unit, Better better, double ours, double peer) {
  std::printf("%-52s %10.2f %10.2f %-9s %6.2fx\n", name.c_str(), ours, peer, unit,
              better == Better::Higher ? ours / peer : peer / ours);
  std::fflush(stdout);
}

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double cpu_seconds() {
  return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

void expect_success(const std::string& error) {
  if (!error.empty()) throw std::runtime_error(error);
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values.at(values.size() / 2);
}

namespace {

struct Benchmark {
  std::string_view name;
  // This names the element that the benchmark needs.
  const char* needs;
  void (*run_on_cuda)(const cuda::ContextRef&);
  void (*run)() = nullptr;
};

constexpr Benchmark kBenchmarks[] = {
    {"file", "nvh264dec", decode_long_files},
    {"gop250", "nvh264dec", decode_long_gops},
    {"short", "nvh264dec", decode_short_clips},
    {"streams", "nvh264dec", decode_many_streams},
    {"processes", "x264enc", decode_in_many_processes},
    {"clips", "nvh264dec", decode_clips},
    {"clip-transcode", "nvh264dec", transcode_clips},
    {"sampling", "nvh264dec", sample_frames},
    {"sampling-scale", "x264enc", sample_at_scale},
    {"kernels", "gpucudaconvert", convert_kernels},
    {"pairs", "gpucudaconvert", convert_every_pair},
    {"convert", "cudaconvert", convert_in_pipelines},
    {"upstream", "cudaconvertscale", convert_beside_upstream},
    {"scale", "cudaconvertscale", convert_sizes},
    {"cameras", "nvh264dec", batch_live_cameras},
    {"most-cameras", "x264enc", batch_most_cameras},
    {"deinterlace", "gpucudadeinterlace", deinterlace_kernels},
    {"bwdif", "gpucudadeinterlace", deinterlace_footage},
    {"overlays", "timeoverlay", transcode_with_overlays},
    {"encode", "nvh264enc", encode_overhead},
    {"cudaenc", "x264enc", cuda_encoder_speed},
    {"bdrate", "x264enc", cuda_encoder_size},
    {"presets", "x264enc", cuda_encoder_presets},
    {"low-latency", "x264enc", cuda_encoder_latency},
    {"h265", "x265peer", cuda_h265_speed},
    {"h265-bdrate", "x265peer", cuda_h265_size},
    {"h265-presets", "x265peer", cuda_h265_presets},
    {"transcode", "gpucudaenc", cuda_transcode},
    {"upload", "gpuvkenc", vulkan_inputs},
    {"shader", "gpuvkenc", vulkan_shader},
    {"share", "cudaipcsink", share_latency},
    {"length", "gpuenc", transcode_lengths},
    {"soak", "timeoverlay", soak},
    {"resolve", "gpud3d12enc", nullptr, resolve_latency},
};

int run(const std::vector<std::string>& names) {
  if (names.size() == 3 && names[0] == "--play") return play(names[1], std::stol(names[2]));
  if (names.size() == 2 && names[0] == "--receive") return receive(names[1]);
  for (const std::string& name : names) {
    if (std::ranges::count(kBenchmarks, name, &Benchmark::name) == 0) {
      std::string known;
      for (const Benchmark& benchmark : kBenchmarks) known.append(" ").append(benchmark.name);
      throw std::runtime_error("The benchmarks are:" + known);
    }
  }
  std::vector<Benchmark> chosen;
  std::ranges::copy_if(kBenchmarks, std::back_inserter(chosen), [&](const Benchmark& one) {
    // Benchmarks without CUDA need a simulator, so they run only when they are named.
    return names.empty() ? !one.run : std::ranges::count(names, one.name) > 0;
  });
  // A bundle may lack the plugin, and then its benchmarks are skipped.
  const ObjectRef<GstPlugin> x265(
      gst_plugin_load_file(test::test_file("libgstx265peer.so").c_str(), nullptr));
  const bool on_cuda = std::ranges::any_of(chosen, &Benchmark::run_on_cuda);
  const std::string gpu = on_cuda ? cuda::device_name(0) : "A simulated GPU";
  std::printf("%s, %u CPU cores, %s\n%-52s %10s %10s %-9s %7s\n", gpu.c_str(),
              g_get_num_processors(), take_string(gst_version_string()).c_str(), "", "ours", "peer",
              "", "ratio");
  const cuda::ContextRef context(on_cuda ? gst_cuda_context_new(0) : nullptr);
  for (const auto& [name, needs, run_on_cuda, run_plain] : chosen) {
    if (!ObjectRef<GstElementFactory>(gst_element_factory_find(needs))) {
      std::printf("%s: skipped, as %s is not available (see docs/benchmarks.md)\n",
                  std::string(name).c_str(), needs);
    } else if (run_plain) {
      run_plain();
    } else {
      run_on_cuda(context);
    }
  }
  return 0;
}

}  // namespace
}  // namespace gstgpu::bench

int main(int argc, char** argv) {
  gst_init(nullptr, nullptr);
  try {
    return gstgpu::bench::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
