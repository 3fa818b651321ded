// The errors on machines that lack a driver, a GPU or an engine. Each test runs a child process
// that finds only the driver libraries that the test installs, so no GPU is needed.
#include <filesystem>
#include <fstream>

#include "support/clips.h"
#include "support/shell.h"

namespace gstgpu::test {
namespace {

namespace fs = std::filesystem;

class Machine : public testing::Test {
 protected:
  void SetUp() override {
    folder_ = take_string(g_dir_make_tmp("gst-gpu-XXXXXX", nullptr));
    // An empty file stops the loader before it finds a real driver.
    for (const char* library : {"libcuda.so.1", "libnvcuvid.so.1", "libnvidia-encode.so.1"})
      std::ofstream(folder_ / library);
  }
  void TearDown() override { fs::remove_all(folder_); }

  void install(const std::string& library) const {
    fs::copy_file(test_file("simulators/" + library), folder_ / fs::path(library).filename(),
                  fs::copy_options::overwrite_existing);
  }

  // Returns stdout and stderr together. The registry holds our plugins alone, which is quick to
  // scan.
  std::string run(const std::string& command) const {
    return run_shell("export LD_LIBRARY_PATH=" + in_quotes(folder_) +
                     ":$LD_LIBRARY_PATH GST_PLUGIN_SYSTEM_PATH_1_0= GST_REGISTRY_1_0=" +
                     in_quotes(folder_ / "registry") + "; " + command)
        .second;
  }

  void expect_in(const std::string& command, std::initializer_list<const char*> phrases) const {
    const std::string output = run(command);
    for (const char* phrase : phrases) EXPECT_NE(output.find(phrase), std::string::npos) << output;
  }

  fs::path folder_;
};

TEST_F(Machine, WithoutADriver) {
  for (const std::string element : {"gpunvdec", "gpucudaconvert", "gpunvenc"}) {
    expect_in("gst-launch-1.0 " + element,
              {"Cannot load libcuda.so.1", "Install the NVIDIA driver"});
  }
  expect_in("gst-inspect-1.0 gpunvdec", {"none (0)", "video/x-av1"});
}

TEST_F(Machine, WithoutAGpu) {
  install("libcuda.so.1");
  for (const std::string element : {"gpunvdec", "gpucudaconvert", "gpunvenc"}) {
    expect_in("GST_GPU_SIMULATE_GPUS=0 gst-launch-1.0 " + element, {"finds no GPU", "nvidia-smi"});
  }
}

TEST_F(Machine, WithoutTheVideoCapability) {
  install("libcuda.so.1");
  expect_in("gst-launch-1.0 gpunvdec",
            {"Cannot load libnvcuvid.so.1", "NVIDIA_DRIVER_CAPABILITIES"});
  expect_in("gst-inspect-1.0 gpunvdec", {"none (0)"});
  expect_in("gst-launch-1.0 gpunvenc",
            {"Cannot load libnvidia-encode.so.1", "NVIDIA_DRIVER_CAPABILITIES"});
  expect_in("gst-inspect-1.0 gpunvenc", {"none (0)", "video/x-av1"});
}

TEST_F(Machine, WithoutThatDevice) {
  install("libcuda.so.1");
  expect_in("GST_GPU_SIMULATE_GPUS=2 gst-launch-1.0 gpucudaconvert device=2",
            {"There is no CUDA device 2", "0 (Simulated GPU), 1 (Simulated GPU)"});
}

TEST_F(Machine, ThatGetsADriverAfterItsRegistryWasMade) {
  if (!fs::exists(test_file("simulators/libnvcuvid.so.1")))
    GTEST_SKIP() << "no simulated NVDEC here";
  expect_in("gst-inspect-1.0 gpunvdec", {"none (0)"});
  expect_in("gst-gpu-info nvdec", {"Cannot load libcuda.so.1"});
  install("libcuda.so.1");
  install("libnvcuvid.so.1");
  expect_in("gst-gpu-info nvdec", {"nvdec 0: Simulated GPU", "h265   144x144-8192x8192"});
  expect_in("gst-inspect-1.0 gpunvdec", {"primary + 2", "width: [ 144, 8192 ]"});
  expect_in("gst-launch-1.0 gpunvdec device=1", {"There is no CUDA device 1"});
}

// An older encodebin cannot use an encoder of several codecs.
constexpr const char* kUsableRank = GST_CHECK_VERSION(1, 26, 0) ? "primary + 2" : "marginal";

class NvencMachine : public Machine {
 protected:
  void SetUp() override {
    Machine::SetUp();
    if (!fs::exists(test_file("simulators/nvenc"))) GTEST_SKIP() << "no simulated NVENC here";
    install("libcuda.so.1");
    install("nvenc/libnvidia-encode.so.1");
  }

  // The registry does not know that the simulator's options matter.
  void expect_with(const std::string& options, const std::string& command,
                   std::initializer_list<const char*> phrases) const {
    fs::remove(folder_ / "registry");
    expect_in("GST_GPU_SIMULATE_GPUS=2 GST_GPU_SIMULATE_NVENC=stillborn," + options + " " + command,
              phrases);
  }
};

TEST_F(NvencMachine, ShowsWhatItsGpuCanDo) {
  expect_with("gpu=gtx1060", "gst-inspect-1.0 gpunvenc", {kUsableRank, "width: [ 33, 4096 ]"});
  EXPECT_EQ(run("GST_GPU_SIMULATE_NVENC=gpu=gtx1060 gst-inspect-1.0 gpunvenc").find("x-av1"),
            std::string::npos);
}

TEST_F(NvencMachine, WithoutNvenc) {
  expect_with("gpu=none", "gst-launch-1.0 gpunvenc", {"The Simulated GPU has no NVENC", "gpuenc"});
  expect_with("gpu=none", "gst-inspect-1.0 gpunvenc", {"none (0)"});
}

TEST_F(NvencMachine, WithNvencOnItsSecondGpuOnly) {
  expect_with("gpu=none/full", "gst-launch-1.0 gpunvenc device=0", {"has no NVENC. Set device=1"});
  expect_with("gpu=none/full", "timeout -s INT 1 gst-launch-1.0 gpunvenc",
              {"Setting pipeline to PLAYING"});
}

TEST_F(NvencMachine, WithAnOldDriver) {
  expect_with("api=11.1", "gst-launch-1.0 gpunvenc",
              {"too old: it has NVENC API 11.1", "Update to driver 5"});
  expect_with("api=11.1", "gst-inspect-1.0 gpunvenc", {"none (0)"});
}

TEST_F(NvencMachine, ThatHadNoFreeSessionWhenItsRegistryWasMade) {
  expect_with("sessions=0", "gst-launch-1.0 gpunvenc", {"session limit is reached"});
  expect_in("gst-inspect-1.0 gpunvenc", {kUsableRank});
  expect_in("timeout -s INT 1 gst-launch-1.0 gpunvenc", {"Setting pipeline to PLAYING"});
}

TEST_F(NvencMachine, WhoseDriverFailsWhileItIsAsked) {
  for (const std::string call :
       {"NvEncodeAPIGetMaxSupportedVersion", "NvEncodeAPICreateInstance", "nvEncGetEncodeGUIDCount",
        "nvEncGetEncodeGUIDs", "nvEncGetEncodeProfileGUIDCount", "nvEncGetEncodeProfileGUIDs",
        "nvEncGetEncodeCaps"}) {
    expect_with("fail=" + call + ":all", "gst-launch-1.0 gpunvenc", {"NV_ENC_ERR_GENERIC"});
  }
}

}  // namespace
}  // namespace gstgpu::test
