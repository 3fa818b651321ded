#include "support/host_convert.h"

#include "gst/gpu/convert/plan.h"
#include "gst/gpu/cuda/mapped_picture.h"
#include "simulators/host_kernels.h"

namespace gstgpu::test {

std::vector<std::string> convert_on_host(const GstVideoInfo& from, GstBuffer* input,
                                         const GstVideoInfo& to, GstBuffer* output,
                                         const convert::Options& options) {
  using namespace convert;
  const cuda::MappedPicture in(from, input, GST_MAP_READ, {});
  const cuda::MappedPicture out(to, output, GST_MAP_WRITE, {});
  const Plan plan(from, {0, 0, from.width, from.height}, has_fields(from, input), to, options);
  const auto launches =
      plan.launches(in.view().for_kernels(), out.view().for_kernels(), plan.tables().data());
  std::vector<std::string> names;
  names.reserve(launches.size());
  for (const Launch& launch : launches) {
    const void* job = launch.argument();
    const auto& kernel = simulator::host_kernels()[static_cast<size_t>(launch.kernel)];
    kernel.run(job, launch.tiles[0], launch.tiles[1], launch.shared_bytes);
    names.emplace_back(kernel.name);
  }
  return names;
}

Picture converted(const std::string& from, std::span<const uint8_t> input, const std::string& to,
                  const convert::Options& options) {
  const GstVideoInfo info = info_of(caps_of(to));
  const BufferRef output(gst_buffer_new_allocate(nullptr, info.size, nullptr));
  convert_on_host(info_of(caps_of(from)),
                  BufferRef(gst_buffer_new_memdup(input.data(), input.size())).get(), info,
                  output.get(), options);
  return {info, output.get()};
}

}  // namespace gstgpu::test
