#include "conformance.h"

#include <gst/codecparsers/gstav1parser.h>

#include <cstring>
#include <filesystem>
#include <map>
#include <sstream>

#include "gst/gpu/core/error.h"
#include "gst/gpu/core/library.h"
#include "gst/gpu/parse/start_codes.h"
#include "simulators/options.h"

namespace gstgpu::test {
namespace {

constexpr EncoderCase kCases[] = {
    {"gpunvenc", Codec::H264},    {"gpunvenc", Codec::H265},    {"gpunvenc", Codec::Av1},
    {"gpuvkenc", Codec::H264},    {"gpuvkenc", Codec::H265},    {"gpuvkenc", Codec::Av1},
    {"gpud3d12enc", Codec::H264}, {"gpud3d12enc", Codec::H265}, {"gpud3d12enc", Codec::Av1},
    {"gpucudaenc", Codec::H264},  {"gpucudaenc", Codec::H265},
};

std::vector<std::string> strings_in(const GstCaps* caps, const char* field) {
  std::vector<std::string> strings;
  const CapsRef single(gst_caps_normalize(gst_caps_copy(caps)));
  for (guint index = 0; index < gst_caps_get_size(single.get()); ++index) {
    const char* text = gst_structure_get_string(gst_caps_get_structure(single.get(), index), field);
    if (text && std::ranges::count(strings, text) == 0) strings.emplace_back(text);
  }
  return strings;
}

CapsRef caps_at(const std::string& description, const char* pad) {
  Pipeline pipeline(description + " ! fakesink");
  share_context(pipeline.get());
  pipeline.set_state(GST_STATE_READY);
  return CapsRef(gst_pad_query_caps(
      PadRef(gst_element_get_static_pad(pipeline.element("encoder").get(), pad)).get(), nullptr));
}

std::vector<int> obu_types(ByteSpan bytes) {
  std::vector<int> types;
  const Owned<GstAV1Parser, gst_av1_parser_free> parser(gst_av1_parser_new());
  GstAV1OBU obu;
  for (guint32 size = 0; !bytes.empty(); bytes = bytes.subspan(size)) {
    if (gst_av1_parser_identify_one_obu(parser.get(), bytes.data(), bytes.size(), &obu, &size) !=
        GST_AV1_PARSER_OK) {
      throw std::runtime_error("a damaged OBU");
    }
    types.push_back(obu.obu_type);
  }
  return types;
}

ObjectRef<GstElementFactory> factory_of(const char* element) {
  return ObjectRef<GstElementFactory>(gst_element_factory_find(element));
}

// Without a device that encodes, an element has no rank.
bool has_device(const char* element) {
  return gst_plugin_feature_get_rank(GST_PLUGIN_FEATURE(factory_of(element).get())) > GST_RANK_NONE;
}

bool applies_here(const EncoderCase& one) {
  // The model of another simulated encoder makes no difference to gpucudaenc.
  if (one.is_cuda() && on_full_simulated_nvenc()) return true;
  if (one.is_cuda() && (on_simulated_nvenc() || !simulated_vulkan_gpu().empty())) return false;
  // A codec that a simulator is known to have is tested even if the element fails to offer it.
  if (one.on_full_simulator() || (one.on_simulator() && one.codec == Codec::H264)) return true;
  const CapsRef codec(gst_caps_new_empty_simple(media_type_of(one.codec)));
  return has_device(one.element) &&
         gst_element_factory_can_src_any_caps(factory_of(one.element).get(), codec.get());
}

std::vector<EncoderCase> encoder_cases(std::initializer_list<Codec> codecs) {
  std::vector<EncoderCase> cases;
  std::ranges::copy_if(kCases, std::back_inserter(cases), [&](const EncoderCase& one) {
    return std::ranges::count(codecs, one.codec) > 0 && applies_here(one);
  });
  return cases;
}

std::string name_of_case(const testing::TestParamInfo<EncoderCase>& test) {
  return identifier(std::string(test.param.element) + "_" + name_of(test.param.codec));
}

// This suite stands in for the conformance tests of an encoder that has no device, and skips with
// the reason.
using Hardware = testing::TestWithParam<const char*>;

TEST_P(Hardware, EncodesIfTheElementHasARank) {
  const std::string error = EncoderRun(GetParam() + std::string(" name=encoder")).encode(1);
  ASSERT_EQ(error.empty(), has_device(GetParam())) << error;
  if (!error.empty()) GTEST_SKIP() << GetParam() << " cannot encode here. " << error;
}

INSTANTIATE_TEST_SUITE_P(, Hardware,
                         testing::Values("gpunvenc", "gpuvkenc", "gpud3d12enc", "gpucudaenc"),
                         [](const auto& test) { return test.param; });

}  // namespace

// A machine may have none of the encoders.
#define GST_GPU_INSTANTIATE_CONFORMANCE(suite, ...)     \
  GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(suite); \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(encoder_cases({__VA_ARGS__})), name_of_case)

GST_GPU_INSTANTIATE_CONFORMANCE(Conformance, Codec::H264, Codec::H265, Codec::Av1);
GST_GPU_INSTANTIATE_CONFORMANCE(NalConformance, Codec::H264, Codec::H265);
GST_GPU_INSTANTIATE_CONFORMANCE(H264Conformance, Codec::H264);
GST_GPU_INSTANTIATE_CONFORMANCE(H265Conformance, Codec::H265);
GST_GPU_INSTANTIATE_CONFORMANCE(Av1Conformance, Codec::Av1);

void Conformance::SetUp() {
  static std::map<std::string, std::string> errors;
  const std::string element = GetParam().element;
  if (!errors.contains(element)) errors[element] = EncoderRun(element + " name=encoder").encode(1);
  if (!errors[element].empty()) {
    ASSERT_FALSE(on_simulator() || (is_cuda() && on_simulated_nvenc())) << errors[element];
    GTEST_SKIP() << element << " cannot encode here. " << errors[element];
  }
  if (offered("profile").empty()) {
    ASSERT_FALSE(on_full_simulator());
    GTEST_SKIP() << "the device has no " << name_of(codec());
  }
}

std::string Conformance::encoder(const std::string& properties, const std::string& fields) {
  return GetParam().element + (" name=encoder " + properties) +
         " ! capsfilter name=filter caps=\"" + media_type_of(codec()) +
         (fields.empty() ? "" : "," + fields) + "\"";
}

std::vector<std::string> Conformance::offered(const char* field) {
  const CapsRef all = caps_at(GetParam().element + std::string(" name=encoder"), "src");
  const CapsRef own(gst_caps_new_empty_simple(media_type_of(codec())));
  return strings_in(CapsRef(gst_caps_intersect(all.get(), own.get())).get(), field);
}

std::vector<std::string> Conformance::input_formats() {
  return strings_in(caps_at(encoder(), "sink").get(), "format");
}

bool Conformance::offers_format(const std::string& format) {
  return std::ranges::count(input_formats(), format) > 0;
}

std::string Conformance::lack_in(EncoderRun& run) {
  std::istringstream lines(run.error() + "\n" + run.warnings());
  for (std::string line; std::getline(lines, line);) {
    if (line.find("he device") != std::string::npos) return line.substr(0, line.find(" It offers"));
  }
  return "";
}

bool on_simulated_nvenc() {
  static const bool simulated = [] {
    // libcuda is loaded first, because the simulated NVENC would otherwise pull in the simulated
    // one.
    try {
      DriverLibrary("libcuda.so.1", "").function<void()>("cuInit");
      return DriverLibrary("libnvidia-encode.so.1", "")
                 .function<void()>("gst_gpu_simulated_nvenc") != nullptr;
    } catch (const Error&) {
      return false;
    }
  }();
  return simulated;
}

std::string simulated_vulkan_gpu() {
  const char* layers = g_getenv("VK_INSTANCE_LAYERS");
  if (!layers || !std::strstr(layers, "simulated_encoder")) return "";
  return simulator::Options::from_environment("GST_GPU_SIMULATE_VULKAN").text("gpu", "nvidia");
}

std::string simulated_d3d12_gpu() {
  static const bool simulated = [] {
    try {
      return DriverLibrary("libdxcore.so", "")
                 .function<void()>("gst_gpu_simulated_adapter_index") != nullptr;
    } catch (const Error&) {
      return false;
    }
  }();
  return simulated
             ? simulator::Options::from_environment("GST_GPU_SIMULATE_D3D12").text("gpu", "full")
             : "";
}

bool EncoderCase::on_simulator() const {
  if (is_cuda()) return false;
  if (is_d3d12()) return !simulated_d3d12_gpu().empty() && simulated_d3d12_gpu() != "none";
  return is_vulkan() ? !simulated_vulkan_gpu().empty() : on_simulated_nvenc();
}

bool EncoderCase::on_full_simulator() const {
  if (is_cuda()) return false;
  if (is_d3d12()) return simulated_d3d12_gpu() == "full";
  return is_vulkan() ? simulated_vulkan_gpu() == "nvidia" : on_full_simulated_nvenc();
}

bool on_full_simulated_nvenc() {
  const char* options = g_getenv("GST_GPU_SIMULATE_NVENC");
  return on_simulated_nvenc() && !g_getenv("GST_GPU_SIMULATE_MODEL") &&
         !(options && (std::strstr(options, "gpu=") || std::strstr(options, "api=")));
}

std::vector<int> unit_types(const CodedStream& stream, size_t index) {
  const GstStructure* caps = gst_caps_get_structure(stream.caps.at(index).get(), 0);
  const MappedBuffer mapped(stream.buffers.at(index).get());
  if (gst_structure_has_name(caps, "video/x-av1")) return obu_types(mapped.bytes());
  std::vector<int> types;
  const auto add = [&](uint8_t header) {
    types.push_back(gst_structure_has_name(caps, "video/x-h264") ? header & 0x1F : header >> 1);
  };
  if (gst_structure_has_field(caps, "codec_data")) {
    for (ByteSpan rest = mapped.bytes(); !rest.empty();
         rest = rest.subspan(4 + (rest[1] << 16 | rest[2] << 8 | rest[3]))) {
      add(rest[4]);
    }
  } else {
    for (const ByteSpan unit : split_at_start_codes(mapped.bytes())) add(unit[kStartCodeSize]);
  }
  return types;
}

bool has_parameter_sets(const CodedStream& stream, size_t index) {
  const GstStructure* caps = gst_caps_get_structure(stream.caps.at(index).get(), 0);
  const int sequence = gst_structure_has_name(caps, "video/x-h264")   ? 7
                       : gst_structure_has_name(caps, "video/x-h265") ? 33
                                                                      : 1;
  return std::ranges::count(unit_types(stream, index), sequence) == 1;
}

double kbits_per_second(const CodedStream& stream, size_t first, size_t end) {
  size_t bytes = 0;
  for (size_t i = first; i < end; ++i) bytes += gst_buffer_get_size(stream.buffers.at(i).get());
  return static_cast<double>(bytes) * 8 / 1000 / static_cast<double>(end - first) * 30;
}

}  // namespace gstgpu::test
