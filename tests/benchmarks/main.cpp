// Measures our elements beside their peers, in one run.
#include <algorithm>
#include <chrono>
#include <cstdio>

#include "benchmark.h"

namespace gstgpu::bench {

void report(const std::string& name, const char* unit, Better better, double ours, double peer) {
  std::printf("%-52s %10.2f %10.2f %-9s %6.2fx\n", name.c_str(), ours, peer, unit,
              better == Better::Higher ? ours / peer : peer / ours);
  std::fflush(stdout);
}

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values.at(values.size() / 2);
}

namespace {

struct Benchmark {
  std::string_view name;
  void (*run)(const cuda::ContextRef&);
  // An element.
  const char* needs;
};

constexpr Benchmark kBenchmarks[] = {
    {"file", decode_long_files, "nvh264dec"},
    {"gop250", decode_long_gops, "nvh264dec"},
    {"short", decode_short_clips, "nvh264dec"},
    {"streams", decode_many_streams, "nvh264dec"},
    {"kernels", convert_kernels, "gpucudaconvert"},
    {"convert", convert_in_pipelines, "cudaconvert"},
    {"encode", encode_overhead, "nvh264enc"},
    {"upload", vulkan_inputs, "gpuvkenc"},
    {"shader", vulkan_shader, "gpuvkenc"},
};

int run(const std::vector<std::string>& names) {
  if (names.size() == 3 && names[0] == "--play") return play(names[1], std::stol(names[2]));
  for (const std::string& name : names) {
    if (std::ranges::count(kBenchmarks, name, &Benchmark::name) == 0) {
      std::string known;
      for (const Benchmark& benchmark : kBenchmarks) known.append(" ").append(benchmark.name);
      throw std::runtime_error("The benchmarks are:" + known);
    }
  }
  const std::string gpu = cuda::device_name(0);
  std::printf("%s, %u CPU cores, %s\n%-52s %10s %10s %-9s %7s\n", gpu.c_str(),
              g_get_num_processors(), take_string(gst_version_string()).c_str(), "", "ours", "peer",
              "", "ratio");
  const cuda::ContextRef context(gst_cuda_context_new(0));
  for (const auto& [name, run_one, needs] : kBenchmarks) {
    if (!names.empty() && std::ranges::count(names, name) == 0) continue;
    if (ObjectRef<GstElementFactory>(gst_element_factory_find(needs))) {
      run_one(context);
    } else {
      std::printf("%s: skipped, as %s is not available (see docs/benchmarks.md)\n",
                  std::string(name).c_str(), needs);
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
