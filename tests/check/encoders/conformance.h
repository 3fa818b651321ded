// What every encoder on the base class has to do. A new one joins in conformance.cpp.
#pragma once

#include "gst/gpu/codec/codec.h"

#include "support/encoder_run.h"
#include "support/shell.h"

namespace gstgpu::test {

struct EncoderCase {
  const char* element;
  Codec codec;

  bool is_vulkan() const { return element == std::string_view("gpuvkenc"); }
  bool is_d3d12() const { return element == std::string_view("gpud3d12enc"); }
  bool is_cuda() const { return element == std::string_view("gpucudaenc"); }
  bool on_simulator() const;
  // The full simulator is the model that has every feature.
  bool on_full_simulator() const;
};

// Its tests exist for each encoder and codec that this machine, or its simulator, has.
class Conformance : public testing::TestWithParam<EncoderCase> {
 protected:
  // Skips if the element cannot start here, or lacks the codec.
  void SetUp() override;

  static Codec codec() { return GetParam().codec; }
  // Describes the element with `properties`, followed by the codec's caps with `fields`.
  static std::string encoder(const std::string& properties = "", const std::string& fields = "");
  // These read the pad templates. They return the values of a field of the codec's caps, and the
  // input formats for that codec.
  static std::vector<std::string> offered(const char* field);
  static std::vector<std::string> input_formats();
  static bool offers_format(const std::string& format);

  static bool is_vulkan() { return GetParam().is_vulkan(); }
  static bool is_d3d12() { return GetParam().is_d3d12(); }
  static bool is_cuda() { return GetParam().is_cuda(); }
  // Whether the element plans references and writes headers itself. Such elements encode only lossy
  // 4:2:0.
  static bool plans_pictures() { return is_vulkan() || is_d3d12() || is_cuda(); }
  static bool on_simulator() { return GetParam().on_simulator(); }
  static bool on_full_simulator() { return GetParam().on_full_simulator(); }
  // Whether the stream is really compressed. The simulated Vulkan and D3D12 encoders code H.264 and
  // H.265 losslessly at any QP and bit rate.
  static bool compresses() { return !plans_pictures() || !on_simulator() || codec() == Codec::Av1; }

  // Returns the first error or warning that says that the device lacks a feature, or "".
  static std::string lack_in(EncoderRun& run);
};

// These fixtures are for tests that concern only some codecs. The first is for H.264 and H.265.
using NalConformance = Conformance;
using H264Conformance = Conformance;
using H265Conformance = Conformance;
using Av1Conformance = Conformance;

// Skips the test if the device lacks an optional feature. The full simulator must have them all.
#define GST_GPU_SKIP_IF_LACKING(run)                          \
  if (const std::string lack = lack_in(run); !lack.empty()) { \
    ASSERT_FALSE(on_full_simulator()) << lack;                \
    GTEST_SKIP() << lack;                                     \
  }

#define GST_GPU_SKIP_UNLESS_IT_COMPRESSES() \
  if (!compresses()) GTEST_SKIP() << "the simulator codes H.264 and H.265 without loss"

bool on_simulated_nvenc();
bool on_full_simulated_nvenc();
// These return the model of the simulated GPU, such as the one that GST_GPU_SIMULATE_VULKAN names,
// or "" without that simulator.
std::string simulated_vulkan_gpu();
std::string simulated_d3d12_gpu();

// The types of a buffer's NAL units or OBUs.
std::vector<int> unit_types(const CodedStream& stream, size_t index);
bool has_parameter_sets(const CodedStream& stream, size_t index);
double kbits_per_second(const CodedStream& stream, size_t first, size_t end);

}  // namespace gstgpu::test
