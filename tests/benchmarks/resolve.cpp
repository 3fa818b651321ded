// The time from a frame going into gpud3d12enc to its bytes coming out, with each way to resolve,
// on a simulated GPU that is shared in time slices.
#include <semaphore>

#include "benchmark.h"
#include "support/pipeline.h"

namespace gstgpu::bench {
namespace {

double median_milliseconds(const std::string& properties) {
  // The picture is small, so that the simulator's own work counts for little.
  test::Pipeline pipeline(
      "videotestsrc num-buffers=60 pattern=black ! video/x-raw,format=NV12,width=128,height=64 ! "
      "gpud3d12enc name=encoder tune=low-latency " +
      properties + " ! video/x-h264 ! fakesink name=sink async=false");
  std::binary_semaphore idle(1);
  double entered = 0;
  std::vector<double> delays;
  pipeline.on_buffer("encoder", "sink", [&](GstPad*, GstBuffer*) {
    // After an error no frame comes out.
    if (idle.try_acquire_for(std::chrono::seconds(5))) entered = seconds_now();
  });
  pipeline.on_buffer("sink", "sink", [&](GstPad*, GstBuffer*) {
    delays.push_back((seconds_now() - entered) * 1e3);
    idle.release();
  });
  if (const std::string error = pipeline.run(); !error.empty()) throw std::runtime_error(error);
  return median(delays);
}

}  // namespace

void resolve_latency() {
  if (!g_getenv("GST_GPU_SIMULATE_D3D12")) throw std::runtime_error("It needs --simulate d3d12.");
  for (const std::string guests : {"1", "4", "8"}) {
    g_setenv("GST_GPU_SIMULATE_D3D12", ("slice=2,guests=" + guests).c_str(), TRUE);
    for (const std::string statistics : {"", " statistics=qp-map+satd-map+bits-map+psnr"}) {
      report("Simulated, " + guests + " x 2 ms: resolve=cpu, gpu" +
                 (statistics.empty() ? "" : "; statistics"),
             "ms", Better::Lower, median_milliseconds("resolve=cpu" + statistics),
             median_milliseconds("resolve=gpu" + statistics));
    }
  }
}

}  // namespace gstgpu::bench
