// gst-gpu-info, on this machine and on each simulator.
#include <filesystem>
#include <nlohmann/json.hpp>

#include "gst/gpu/gstgpuinfo.h"
#include "gst/gpu/info/fields.h"
#include "support/pipeline.h"
#include "support/shell.h"

namespace gstgpu::test {
namespace {

using Json = nlohmann::ordered_json;
using info::Words;

Words keys_of(const Json& object) {
  Words keys;
  for (const auto& item : object.items()) keys.push_back(item.key());
  return keys;
}

Json json_from(const std::string& command) {
  return Json::parse(run_shell(command + " --json 2>/dev/null").second);
}

// Returns the names of the self-tests with that result, such as "decode h264 8".
Words tests_that(const Json& json, const char* result) {
  Words names;
  for (const Json& test : json["tests"]) {
    if (test["result"] == result)
      names.push_back(test["task"].get<std::string>() + " " + test["codec"].get<std::string>() +
                      " " + test["depth"].dump());
  }
  return names;
}

TEST(GpuInfo, HasAbilitiesOrAReasonForEveryApi) {
  const Json json = json_from("gst-gpu-info");
  EXPECT_EQ(keys_of(json), (Words{"version", "apis"}));
  EXPECT_EQ(json["version"], 1);
  const auto [succeeds, table] = run_shell("gst-gpu-info");
  EXPECT_TRUE(succeeds);
  Words names;
  for (const Json& api : json["apis"]) {
    names.push_back(api["api"]);
    EXPECT_EQ(keys_of(api), (Words{"api", "devices", "problems"}));
    EXPECT_NE(api["devices"].empty(), api["problems"].empty());
    for (const Json& problem : api["problems"]) EXPECT_TRUE(says(table, problem["message"]));
    for (const Json& device : api["devices"])
      EXPECT_FALSE(device["abilities"].empty() && device["problems"].empty());
  }
  EXPECT_EQ(names, (Words{"nvdec", "nvenc", "cuda", "vulkan", "d3d12", "vaapi"}));
}

TEST(GpuInfo, IsTheCApisAnswer) {
  for (const gchar* const* name = gst_gpu_list_apis(); *name; ++name) {
    const StructurePtr api(gst_gpu_query_capabilities(*name));
    const Json json = json_from(std::string("gst-gpu-info ") + *name)["apis"].at(0);
    EXPECT_EQ(info::text_in(api.get(), "api"), json["api"].get<std::string>());
    EXPECT_EQ(info::items_in(api.get(), "devices").size(), json["devices"].size());
  }
  EXPECT_EQ(gst_gpu_query_capabilities("opencl"), nullptr);
  EXPECT_EQ(gst_gpu_query_capabilities(nullptr), nullptr);
}

TEST(GpuInfo, NamesAMissingPluginAndWrongArguments) {
  const std::string without = "GST_PLUGIN_PATH_1_0= GST_PLUGIN_SYSTEM_PATH_1_0= GST_REGISTRY_1_0=" +
                              in_quotes(testing::TempDir() + "gst-gpu-empty-registry");
  EXPECT_TRUE(says(run_shell(without + " gst-gpu-info vulkan").second,
                   "does not find the plugin gpuvulkan. Build with -Dvulkan=enabled"));
  EXPECT_TRUE(says(run_shell(without + " gst-gpu-info --selftest; echo $?").second,
                   "0 passed, 0 failed, 0 skipped\n1\n"));
  for (const auto& [arguments, words] :
       {std::pair{"opencl", "There is no API 'opencl'. Use one of nvdec,"},
        {"--jason", "--jason"},
        {"--timeout=0", "--timeout takes"},
        {"--timeout=soon", "soon"}}) {
    const std::string output =
        run_shell(std::string("gst-gpu-info ") + arguments + "; echo $?").second;
    EXPECT_TRUE(says(output, words) && output.ends_with("\n2\n")) << output;
  }
}

TEST(GpuInfo, FindsADecoderForAVp9Encoder) {
  if (!ObjectRef<GstElementFactory>(gst_element_factory_find("vp9enc")))
    GTEST_SKIP() << "needs vp9enc";
  const auto [succeeds, output] = run_shell(
      "gst-gpu-info --trial='test,task=encode,codec=vp9,depth=8,element=\"videoconvert ! vp9enc "
      "deadline=1 cpu-used=8 lag-in-frames=0 target-bitrate=3000000\";'");
  EXPECT_TRUE(succeeds && says(output, "pass")) << output;
}

TEST(GpuInfo, PassesItsSelfTestOnThisGpu) {
  if (json_from("gst-gpu-info cuda")["apis"][0]["devices"].empty())
    GTEST_SKIP() << "needs an NVIDIA GPU";
  const auto [succeeds, output] = run_shell("gst-gpu-info --selftest");
  EXPECT_TRUE(succeeds) << output;
}

class SimulatedGpuInfo : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(test_file("simulators/nvenc")))
      GTEST_SKIP() << "needs the simulators";
  }
  static std::string on(const std::string& simulator, const std::string& arguments) {
    return " " + in_quotes(test_file("launch")) + " run --simulate " + simulator +
           " gst-gpu-info " + arguments;
  }
};

TEST_F(SimulatedGpuInfo, KeepsTheDocumentedShape) {
  const Json device = json_from("GST_GPU_SIMULATE_NVENC=gpu=gtx1060" +
                                on("nvenc", "nvenc"))["apis"][0]["devices"][0];
  EXPECT_EQ(keys_of(device),
            (Words{"index", "name", "path", "driver", "version", "abilities", "problems"}));
  Json ability = device["abilities"][0];
  EXPECT_EQ(ability["formats"][0], "NV12");
  ability["formats"] = nullptr;
  EXPECT_EQ(ability,
            Json::parse(
                R"({"task": "encode", "codec": "h264", "element": "gpunvenc", "profiles": ["high"],
      "chroma": ["4:2:0"], "depths": [8], "min-width": 33, "min-height": 17, "max-width": 4096, "max-height": 4096,
      "engines": 1, "memory": ["memory:CUDAMemory", "memory:SystemMemory"], "formats": null,
      "rate-controls": ["cqp", "cq", "cbr", "vbr"]})"));
  EXPECT_EQ(device["problems"], Json::parse(R"([{"cause": "unsupported",
      "message": "It does not encode AV1. That takes a newer GPU: for AV1, an Ada or later."}])"));
}

TEST_F(SimulatedGpuInfo, ListsAGpuThatWorksBesideOneThatDoesNot) {
  const std::string table =
      run_shell("GST_GPU_SIMULATE_GPUS=2 GST_GPU_SIMULATE_NVENC=gpu=none/full" +
                on("nvenc", "nvenc"))
          .second;
  EXPECT_TRUE(says(table, "! It has no NVENC."));
  EXPECT_TRUE(says(table.substr(table.find("nvenc 1:")), "encode  av1"));
}

TEST_F(SimulatedGpuInfo, DecodesEachStoredClipAndConverts) {
  // The simulator takes half a minute for a test of H.265.
  const Json json = json_from(on("nvdec", "--selftest --timeout=600 nvdec cuda"));
  EXPECT_EQ(tests_that(json, "fail"), Words()) << json["tests"].dump(1);
  EXPECT_EQ(
      tests_that(json, "pass"),
      (Words{"decode h264 8", "decode h265 8", "decode h265 10", "decode vp9 8", "decode vp9 10",
             "decode av1 8", "decode av1 10", "decode vp8 8", "decode mpeg1 8", "decode mpeg2 8",
             "decode mpeg4 8", "decode jpeg 8", "convert  8", "deinterlace  8", "batch  8",
             "encode h264 8", "encode h265 8", "encode h265 10"}));
  const Json& test = json["tests"][0];
  EXPECT_EQ(keys_of(test), (Words{"api", "device", "task", "codec", "element", "depth", "result",
                                  "psnr", "frames-per-second", "message"}));
  // FFmpeg's psnr filter has this for the worst plane of the clip.
  EXPECT_NEAR(test["psnr"], 50.15, 0.1);
  EXPECT_GT(test["frames-per-second"], 0);
}

TEST_F(SimulatedGpuInfo, EncodesOnEachApi) {
  for (const auto& [api, options] : {std::pair{"nvenc", "GST_GPU_SIMULATE_NVENC=gpu=gtx1060"},
                                     {"vulkan", "GST_GPU_SIMULATE_VULKAN=gpu=anv"},
                                     {"d3d12", "GST_GPU_SIMULATE_D3D12=gpu=none/old"}}) {
    if (!std::filesystem::exists(test_file(std::string("simulators/") + api))) continue;
    const Json json = json_from(options + on(api, std::string("--selftest ") + api));
    EXPECT_EQ(tests_that(json, "fail"), Words()) << json["tests"].dump(1);
    for (const char* name : {"encode h264 8", "encode h265 8"})
      EXPECT_EQ(std::ranges::count(tests_that(json, "pass"), name), 1) << api;
  }
}

TEST_F(SimulatedGpuInfo, TakesAFaultOfTheDriverForAResult) {
  for (const auto& [options, timeout, words] :
       {std::tuple{"crash=3", "60", "It crashed (Segmentation fault)."},
        {"late=2000", "1", "It did not end within 1 s."},
        {"error=2", "60", "(INVALID_REFERENCE_PICTURES)"},
        {"garble=5", "60", "Frame 4 is a wrong picture."}}) {
    const std::string output =
        run_shell(std::string("GST_GPU_SIMULATE_D3D12=gpu=old,") + options +
                  on("d3d12", std::string("--selftest d3d12 --timeout=") + timeout) + "; echo $?")
            .second;
    EXPECT_TRUE(says(output, words));
    EXPECT_TRUE(says(output, "0 passed, 2 failed, 0 skipped\n1\n"));
  }
}

TEST_F(SimulatedGpuInfo, SkipsWhatGStreamerHasNoElementFor) {
  if (!std::filesystem::exists(test_file("simulators/va")) ||
      ObjectRef<GstPlugin>(gst_registry_find_plugin(gst_registry_get(), "va")))
    GTEST_SKIP() << "needs the simulated VA-API, and a GStreamer without the va plugin";
  EXPECT_EQ(tests_that(json_from("GST_GPU_SIMULATE_VA=gpu=nvidia" + on("va", "--selftest vaapi")),
                       "skip"),
            (Words{"decode h264 8", "decode h265 8"}));
}

}  // namespace
}  // namespace gstgpu::test
