// For tests of what only gpunvenc has.
#pragma once

#include "simulator_test.h"

namespace gstgpu::test {

// Skips unless gpunvenc can encode.
class Nvenc : public testing::Test {
 protected:
  void SetUp() override {
    static const std::string error = EncoderRun("gpunvenc name=encoder").encode(1);
    if (!error.empty()) GTEST_SKIP() << "gpunvenc cannot encode here. " << error;
  }
};

// Skips unless it runs on the simulator with all its features.
class SimulatedNvenc : public SimulatorTest {
 protected:
  SimulatedNvenc() : SimulatorTest("GST_GPU_SIMULATE_NVENC") {}
  void SetUp() override {
    if (!on_full_simulated_nvenc())
      GTEST_SKIP() << "needs the simulated NVENC, with all its features";
    simulate("");
  }
};

}  // namespace gstgpu::test
