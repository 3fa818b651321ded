// For tests of what only gpuvkenc has.
#pragma once

#include <fstream>
#include <iterator>
#include <set>
#include <sstream>

#include "simulator_test.h"

namespace gstgpu::test {

// Skips unless it runs on the simulator, which may model any GPU.
class SimulatedVulkan : public SimulatorTest {
 protected:
  SimulatedVulkan() : SimulatorTest("GST_GPU_SIMULATE_VULKAN") {}
  void SetUp() override {
    if (gpu().empty()) GTEST_SKIP() << "needs the simulated Vulkan encoder";
    simulate("");
  }

  static std::string gpu() { return simulated_vulkan_gpu(); }
  // This is for tests that the validation layer cannot follow. If the layer is on, it runs the test
  // in a child process without the layer, and returns true.
  static bool ran_without_validation() {
    if (!says(g_getenv("VK_INSTANCE_LAYERS"), "validation")) return false;
    const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
    const auto [passed, output] = run_shell(
        "unset GTEST_TOTAL_SHARDS GTEST_SHARD_INDEX; GST_REGISTRY_UPDATE=no "
        "VK_INSTANCE_LAYERS=VK_LAYER_GSTGPU_simulated_encoder " +
        take_string(g_shell_quote(test_file("test-encoders").c_str())) +
        " --gtest_filter=" + test.test_suite_name() + "." + test.name());
    EXPECT_TRUE(passed && says(output, "1 passed")) << output;
    return true;
  }
  static std::vector<Codec> codecs() {
    if (gpu() == "anv") return {Codec::H264, Codec::H265};
    return {Codec::H264, Codec::H265, Codec::Av1};
  }
  static std::string encoder(const std::string& properties = "", Codec codec = Codec::H264,
                             const std::string& fields = "") {
    return "gpuvkenc name=encoder " + properties + " ! " + media_type_of(codec) + fields;
  }
};

// For tests that read the stream's headers with the ffmpeg command.
class TracedVulkan : public SimulatedVulkan {
 protected:
  void SetUp() override {
    SimulatedVulkan::SetUp();
    if (!IsSkipped() && take_string(g_find_program_in_path("ffmpeg")).empty())
      GTEST_SKIP() << "needs the ffmpeg command";
  }

  // Returns every value that FFmpeg reads for a syntax element, in a byte stream or in OBUs.
  static std::set<std::string> values_of(const std::string& element, const EncoderRun& run) {
    const TemporaryFile file;
    std::ofstream stream(file.path, std::ios::binary);
    for (const BufferRef& buffer : run.output().buffers) {
      std::string bytes(gst_buffer_get_size(buffer.get()), 0);
      gst_buffer_extract(buffer.get(), 0, bytes.data(), bytes.size());
      stream << bytes << std::flush;
    }
    std::istringstream values(run_shell("ffmpeg -nostdin -i " + file.path +
                                        " -c copy -bsf:v trace_headers -f null - 2>&1" +
                                        " | awk '$5 == \"" + element + "\" { print $NF }'")
                                  .second);
    return {std::istream_iterator<std::string>(values), {}};
  }
};

// For tests that need one model of GPU, or that any other would only repeat. Their names end in
// OnNvidia, OnRadv or OnAnv, by which tests/suites leaves them out of the other runs.
#define GST_GPU_NEEDS_MODEL(name) \
  if (gpu() != (name)) GTEST_SKIP() << "runs on the simulated Vulkan encoder that models " << (name)

}  // namespace gstgpu::test
