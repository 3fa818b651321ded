// The pixels that reach the encoder from system and CUDA memory. On a machine with a GPU, all but
// the encoder is real.
#include <fstream>

#include "gst/gpu/core/error.h"
#include "gst/gpu/cuda/frame_pools.h"
#include "gst/gpu/video/mapped_frame.h"
#include "support/colour_reference.h"
#include "support/gpu.h"
#include "vulkan.h"

namespace gstgpu::test {
namespace {

GstVideoInfo info_for(const std::string& fields) {
  return info_of(CapsRef(gst_caps_from_string(("video/x-raw," + fields).c_str())));
}

class VulkanMemory : public SimulatedVulkan {
 protected:
  // Encodes a frame of noise, and checks the whole image that the driver reads.
  void expect_exact(const std::string& input, const std::string& colour, bool deep, int padding,
                    bool in_cuda) {
    SCOPED_TRACE(input + " to " + colour + (deep ? " with 10 bits, " : ", ") +
                 std::to_string(padding));
    const TemporaryFile dump;
    simulate("dump=" + dump.path);
    EncoderRun run(
        std::string(in_cuda ? "cudaupload name=encoder ! video/x-raw(memory:CUDAMemory) ! gpuvkenc"
                            : "gpuvkenc name=encoder") +
        " ! video/x-h265," + colour + (deep ? ",profile=main-10" : ",profile=main"));
    ASSERT_TRUE(run.start(input + ",framerate=30/1"));
    const BufferRef frame = random_frame(run.info, padding, random_);
    ASSERT_EQ(run.push(BufferRef(gst_buffer_copy(frame.get()))), GST_FLOW_OK) << run.error();
    ASSERT_EQ(run.finish(), "");

    const std::string size = traced("encode").at(0).at("image");
    GstVideoInfo image = info_for(std::string("format=") + (deep ? "P010_10LE," : "NV12,") +
                                  colour + ",width=" + size.substr(0, size.find('x')) +
                                  ",height=" + size.substr(size.find('x') + 1));
    std::ifstream file(dump.path, std::ios::binary);
    const Bytes bytes(std::istreambuf_iterator<char>(file), {});
    ASSERT_EQ(bytes.size(), image.size);
    const BufferRef seen(gst_buffer_new_memdup(bytes.data(), bytes.size()));
    EXPECT_TRUE(repeats_edges(image, seen.get(), run.info));
    image.width = run.info.width;
    image.height = run.info.height;
    // The tolerance is half a code for rounding, and a little more for single precision.
    EXPECT_LE(conversion_error(run.info, frame.get(), image, seen.get()), 0.501);
  }

  static bool repeats_edges(const GstVideoInfo& image, GstBuffer* buffer,
                            const GstVideoInfo& picture) {
    const MappedFrame frame(image, buffer, GST_MAP_READ);
    const int bytes = image.finfo->pixel_stride[0];
    for (unsigned component = 0; component < 3; ++component) {
      const int unit = component > 0 ? 2 : 1;
      for (int y = 0; y < image.height / unit; ++y) {
        for (int x = 0; x < image.width / unit; ++x) {
          const uint8_t* edge = frame.sample(component, std::min(x, (picture.width - 1) / unit),
                                             std::min(y, (picture.height - 1) / unit));
          if (!std::equal(edge, edge + bytes, frame.sample(component, x, y))) return false;
        }
      }
    }
    return true;
  }

  void expect_random_cases_exact(const std::vector<std::string>& formats, bool in_cuda) {
    const auto pick = [&](std::initializer_list<const char*> choices) {
      return std::string(*(choices.begin() + random_() % choices.size()));
    };
    for (size_t round = 0; round < 2 * formats.size(); ++round) {
      const std::string& format = formats[round / 2];
      const std::string colour =
          "colorimetry=(string)" + pick({"1", "2"}) + pick({":3", ":4", ":6"}) +
          ":7:1,chroma-site=" + pick({"jpeg", "mpeg2", "cosited", "v-cosited"});
      const bool rgb = GST_VIDEO_FORMAT_INFO_IS_RGB(
          gst_video_format_get_info(gst_video_format_from_string(format.c_str())));
      // A width of 256 needs no padding, so some formats need no shader.
      const std::string input =
          "format=" + format + ",width=" + (round % 2 == 0 ? "256" : pick({"145", "200", "263"})) +
          ",height=" + pick({"128", "131", "138"}) + "," + (rgb ? "colorimetry=sRGB" : colour);
      const bool deep = round % 2 == 0 ? format.ends_with("LE") : random_() % 2 == 0;
      expect_exact(input, colour, deep, in_cuda ? 0 : std::stoi(pick({"0", "2", "16"})), in_cuda);
    }
  }

  static std::string lack_of_cuda() {
    try {
      cuda::driver();
    } catch (const Error& error) {
      return error.what();
    }
    return ObjectRef<GstElementFactory>(gst_element_factory_find("cudaupload"))
               ? ""
               : "there is no cudaupload";
  }

 private:
  std::mt19937 random_{4};
};

TEST_F(VulkanMemory, ConvertsAndPadsEveryFormatAsTheEquationsSay) {
  expect_random_cases_exact(
      {"NV12", "P010_10LE", "I420", "YV12", "NV21", "I420_10LE", "P012_LE", "I420_12LE", "RGBA",
       "BGRA", "RGBx", "BGRx", "ARGB", "ABGR", "xRGB", "xBGR", "RGB10A2_LE", "BGR10A2_LE"},
      false);
}

TEST_F(VulkanMemory, ConvertsAndPadsCudaMemoryToo) {
  if (const std::string lack = lack_of_cuda(); !lack.empty()) GTEST_SKIP() << lack;
  expect_random_cases_exact(
      {"NV12", "P010_10LE", "I420", "YV12", "I420_10LE", "P012_LE", "RGBA", "BGRA", "RGBx", "BGRx"},
      true);
}

TEST_F(VulkanMemory, IsExactAt4KOnNvidia) {
  GST_GPU_NEEDS_MODEL("nvidia");
  if (!g_file_test("/dev/nvidiactl", G_FILE_TEST_EXISTS))
    GTEST_SKIP() << "4K is for a real GPU under the simulator";
  for (const bool in_cuda : {false, true}) {
    const std::string colour = "colorimetry=bt709,chroma-site=mpeg2";
    expect_exact("format=NV12,width=3840,height=2160," + colour, colour, false, 0, in_cuda);
    expect_exact("format=BGRx,width=3840,height=2160,colorimetry=sRGB", colour, false, 0, in_cuda);
  }
}

TEST_F(VulkanMemory, ReadsFramesFromItsPoolWhereTheyLie) {
  for (const std::string format : {"NV12", "I420"}) {
    simulate("late=2");
    EncoderRun run(encoder("b-frames=2"));
    ASSERT_TRUE(run.start("width=256,height=144,framerate=30/1,format=" + format));
    guint min_buffers = 0;
    const ObjectRef<GstBufferPool> pool = run.proposed_pool(&min_buffers);
    EXPECT_GE(min_buffers, 4U);
    const StructurePtr config(gst_buffer_pool_get_config(pool.get()));
    GstCaps* caps = nullptr;
    gst_buffer_pool_config_get_params(config.get(), &caps, nullptr, nullptr, nullptr);
    gst_buffer_pool_config_set_params(config.get(), caps, run.info.size, 8, 8);
    ASSERT_TRUE(gst_buffer_pool_set_config(pool.get(), gst_structure_copy(config.get())));
    ASSERT_TRUE(gst_buffer_pool_set_active(pool.get(), TRUE));
    for (int number = 0; number < 30; ++number) {
      BufferRef frame;
      ASSERT_EQ(gst_buffer_pool_acquire_buffer(pool.get(), frame.out(), nullptr), GST_FLOW_OK);
      run.pattern.draw(run.info, frame.get(), number);
      ASSERT_EQ(run.push(std::move(frame)), GST_FLOW_OK);
    }
    ASSERT_EQ(run.finish(), "");
    gst_buffer_pool_set_active(pool.get(), FALSE);
    EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 30), INFINITY));
    // A copy would take a further buffer for transfers and shaders, of a frame's size.
    const Call staging = {{"usage", "33"}, {"size", std::to_string(run.info.size)}};
    const int shader_target = format == "I420" ? 1 : 0;
    EXPECT_EQ(std::ranges::count(traced("buffer"), staging), 8 + shader_target);
  }
}

TEST_F(VulkanMemory, WaitsForCudaOnTheGpuOrSaysThatItCannot) {
  if (const std::string lack = lack_of_cuda(); !lack.empty()) GTEST_SKIP() << lack;
  simulate("late=1");
  EncoderRun run(
      "gpucudaconvert name=encoder ! video/x-raw(memory:CUDAMemory),format=NV12 ! gpuvkenc "
      "b-frames=1 ! video/x-h264");
  ASSERT_EQ(run.encode(60, "format=I420,width=256,height=144,framerate=30/1"), "");
  EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 60), INFINITY));
  const bool shared = !traced("export").empty();
  EXPECT_NE(shared, !!says(run.warnings(), "Frames go through system memory"));
  EXPECT_TRUE(shared || gpu() != "nvidia");
}

TEST_F(VulkanMemory, TakesSystemAndCudaFramesInOneStream) {
  if (const std::string lack = lack_of_cuda(); !lack.empty()) GTEST_SKIP() << lack;
  EncoderRun run(encoder());
  ASSERT_TRUE(run.start(kUsualInput, kCuda));
  const auto stream = cuda::Stream::create_shared(shared_context());
  cuda::DevicePool pool(stream, run.info);
  for (int number = 0; number < 9; ++number) {
    BufferRef frame = number % 3 == 2 ? run.pattern.frame(run.info, number)
                                      : cuda::buffer_of(pool.acquire(*stream));
    run.pattern.draw(run.info, frame.get(), number);
    ASSERT_EQ(run.push(std::move(frame)), GST_FLOW_OK);
  }
  ASSERT_EQ(run.finish(), "");
  EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 9), INFINITY));
  EXPECT_EQ(run.statistic("sessions"), 1);
}

TEST_F(VulkanMemory, SurvivesAFailedExportOnNvidia) {
  GST_GPU_NEEDS_MODEL("nvidia");
  if (const std::string lack = lack_of_cuda(); !lack.empty()) GTEST_SKIP() << lack;
  for (const std::string call : {"vkGetSemaphoreFdKHR:1", "vkGetMemoryFdKHR:1",
                                 "vkGetMemoryFdKHR:2", "vkEndCommandBuffer:1"}) {
    simulate("late=20,fail=" + call);
    EncoderRun run(
        "cudaupload name=encoder ! video/x-raw(memory:CUDAMemory) ! gpuvkenc b-frames=2");
    EXPECT_TRUE(says(run.encode(4), "VK_ERROR_OUT_OF_HOST_MEMORY")) << call;
  }
}

}  // namespace
}  // namespace gstgpu::test
