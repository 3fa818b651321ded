// How gpuenc chooses its encoder, and what it says when it finds none.
#include <atomic>

#include "gpuenc_fixture.h"
#include "gst/gpu/cuda/spares.h"
#include "memory_hog.h"
#include "support/gpu.h"
#include "support/shell.h"

namespace gstgpu::test {
namespace {

// Calls `handler` with each message of the pipeline, on the thread that posts it.
void on_message(const Pipeline& pipeline, std::function<void(GstMessage*)> handler) {
  using Handler = decltype(handler);
  gst_bus_set_sync_handler(
      GST_ELEMENT_BUS(pipeline.get()),
      [](GstBus*, GstMessage* message, gpointer call) {
        (*static_cast<Handler*>(call))(message);
        return GST_BUS_PASS;
      },
      new Handler(std::move(handler)), [](gpointer call) { delete static_cast<Handler*>(call); });
}

TEST_F(Encodes, WithPropertiesThatAreWrittenWhileItChooses) {
  for (const std::string_view encoder : both_kinds()) {
    const HiddenElements hidden = only({encoder});
    // The property is written at each message in turn, up to the one that announces the choice.
    for (int moment = 0, is_last = 0; is_last == 0; ++moment) {
      std::atomic<int> seen = 0;
      EncoderRun run("gpuenc name=encoder");
      on_message(run, [&](GstMessage* message) {
        if (seen++ != moment) return;
        is_last = gst_message_has_name(message, "gpuenc-selected");
        run.set("gop-size", "1");
      });
      ASSERT_EQ(run.encode(3, "format=NV12,width=32,height=32,framerate=30/1"), "");
      ASSERT_EQ(play(run.output()).types(), "KKK") << encoder << " at message " << moment;
      EXPECT_EQ(run.warnings(), "");
    }
  }
}

TEST_F(Encodes, LosslesslyWhenThatIsSetAfterTheCaps) {
  EncoderRun run("gpuenc name=encoder");
  ASSERT_TRUE(run.start());
  EXPECT_NE(chosen_by(run), "");
  run.set("tune", "lossless");
  ASSERT_EQ(run.push_frames(2), GST_FLOW_OK);
  ASSERT_EQ(run.finish(), "");
  EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 2), 1000));
}

TEST_F(Encodes, NothingFromAStreamWithoutCaps) {
  EXPECT_EQ(Pipeline("fakesrc num-buffers=0 ! gpuenc ! fakesink").run(), "");
}

TEST_F(Encodes, OrPutsTheCureFirst) {
  const auto error_of = [](const std::string& rest) {
    EncoderRun run("gpuenc name=encoder " + rest);
    return run.encode(1);
  };
  {
    const HiddenElements hidden = only({"gpucudaenc", "x264enc"});
    const std::string error = error_of(has_cuda_encoder() ? "! video/x-av1" : "! video/x-h265");
    EXPECT_TRUE(error.starts_with(has_cuda_encoder() ? "Install svtav1enc" : "Install x265enc"))
        << error;
    EXPECT_LT(error.size(), 130U);
    EXPECT_TRUE(error_of("! video/x-h264,profile=scalable-high").starts_with("Change the input"));
    const HiddenElements no_parser([](std::string_view name) { return name == "h264parse"; });
    EXPECT_TRUE(error_of("tune=lossless").starts_with("Install h264parse"));
  }
  const HiddenElements hidden = only({"gpuvkenc"});
  Pipeline pipeline("videotestsrc num-buffers=1 ! gpuenc device=99 ! fakesink");
  const std::string with_details = pipeline.run();
  EXPECT_TRUE(with_details.starts_with("Install x264enc")) << with_details;
  EXPECT_TRUE(says(with_details, "gpuvkenc: "));
  EXPECT_FALSE(says(with_details, "gpuenc finds"));
}

// Stands in for a hardware encoder that takes small frames in any GPU memory. The test's buffers
// are in system memory, whatever their caps say.
class GpuMemoryEncoder {
 public:
  GpuMemoryEncoder() {
    static const GType type =
        g_type_register_static_simple(GST_TYPE_BIN, "GpuMemoryEncoder", sizeof(GstBinClass),
                                      class_init, sizeof(GstBin), instance_init, GTypeFlags{});
    gst_element_register(nullptr, "nvh264enc", GST_RANK_NONE, type);
  }
  GpuMemoryEncoder(const GpuMemoryEncoder&) = delete;
  GpuMemoryEncoder& operator=(const GpuMemoryEncoder&) = delete;
  ~GpuMemoryEncoder() {
    const ObjectRef<GstElementFactory> factory(gst_element_factory_find("nvh264enc"));
    gst_registry_remove_feature(gst_registry_get(), GST_PLUGIN_FEATURE(factory.get()));
  }

  static constexpr const char* kMemories[] = {"VulkanImage", "D3D11Memory", "D3D12Memory",
                                              "VAMemory"};

 private:
  static std::string input() {
    std::string caps;
    for (const std::string memory : kMemories)
      caps += "video/x-raw(memory:" + memory + "),format=NV12,width=[2,256];";
    return caps;
  }
  static void class_init(gpointer klass, gpointer /*data*/) {
    gst_element_class_set_static_metadata(GST_ELEMENT_CLASS(klass), "Stand-in", "Test", "Encodes",
                                          "Test");
    gst_element_class_add_pad_template(
        GST_ELEMENT_CLASS(klass),
        gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS,
                             CapsRef(gst_caps_from_string(input().c_str())).get()));
  }
  static gboolean answer(GstPad* pad, GstObject* /*element*/, GstQuery* query) {
    const CapsRef taken(gst_pad_get_pad_template_caps(pad));
    if (query->type == GST_QUERY_CAPS) gst_query_set_caps_result(query, taken.get());
    if (query->type == GST_QUERY_ACCEPT_CAPS) gst_query_set_accept_caps_result(query, TRUE);
    return query->type == GST_QUERY_CAPS || query->type == GST_QUERY_ACCEPT_CAPS;
  }
  static gboolean relabel(GstPad* pad, GstObject* element, GstEvent* given) {
    MiniRef<GstEvent> event(given);
    if (given->type == GST_EVENT_CAPS) {
      GstCaps* caps = nullptr;
      gst_event_parse_caps(given, &caps);
      EXPECT_TRUE(says(to_string(caps), "(memory:"));
      const CapsRef plain(gst_caps_copy(caps));
      gst_caps_set_features(plain.get(), 0, nullptr);
      event = MiniRef<GstEvent>(gst_event_new_caps(plain.get()));
    }
    return gst_pad_event_default(pad, element, event.release());
  }
  static void instance_init(GTypeInstance* instance, gpointer klass) {
    GstElement* inside = gst_parse_launch("x264enc tune=zerolatency pass=quant", nullptr);
    gst_bin_add(GST_BIN(instance), inside);
    GstPad* sink = gst_ghost_pad_new_from_template(
        "sink", PadRef(gst_element_get_static_pad(inside, "sink")).get(),
        gst_element_class_get_pad_template(GST_ELEMENT_CLASS(klass), "sink"));
    gst_pad_set_query_function(sink, answer);
    gst_pad_set_event_function(sink, relabel);
    gst_element_add_pad(GST_ELEMENT(instance), sink);
    gst_element_add_pad(
        GST_ELEMENT(instance),
        gst_ghost_pad_new("src", PadRef(gst_element_get_static_pad(inside, "src")).get()));
  }
};

TEST_F(Encodes, GpuMemoryWithTheEncoderThatTakesIt) {
  const HiddenElements hidden = without_hardware();
  {
    EncoderRun refusing("gpuenc name=encoder");
    ASSERT_TRUE(refusing.start());
    EXPECT_FALSE(gst_pad_peer_query_accept_caps(
        refusing.feeder(),
        CapsRef(gst_caps_from_string("video/x-raw(memory:VulkanImage),format=NV12")).get()));
  }
  const GpuMemoryEncoder stand_in;
  for (const std::string memory : GpuMemoryEncoder::kMemories) {
    SCOPED_TRACE(memory);
    const std::string media_type = "video/x-raw(memory:" + memory + ")";
    for (const int width : {256, 272}) {
      // The CPU cannot map a Vulkan image.
      if (width > 256 && memory == "VulkanImage") continue;
      EncoderRun run("gpuenc name=encoder");
      ASSERT_TRUE(run.start("format=NV12,height=144,framerate=30/1,width=" + std::to_string(width),
                            media_type));
      ASSERT_EQ(run.push_frames(2), GST_FLOW_OK);
      ASSERT_EQ(run.finish(), "");
      EXPECT_EQ(chosen_by(run), width > 256 ? "x264enc" : "nvh264enc");
      EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 2), 30));
    }
  }
}

class EncodesOnCuda : public Encodes {
 protected:
  void SetUp() override {
    Encodes::SetUp();
    if (!IsSkipped() && !has_cuda_encoder()) GTEST_SKIP() << "needs an NVIDIA GPU";
  }

  // Returns a block that leaves only `bytes` of the GPU's memory free.
  static DeviceBlock all_memory_but(size_t bytes) {
    cuda::drop_spares(0);
    return DeviceBlock(cuda::free_memory(shared_context()) - bytes);
  }
};

TEST_F(EncodesOnCuda, OrInSoftwareWhenTheGpuIsNearlyFull) {
  const HiddenElements hidden = only({"gpucudaenc", "x264enc"});
  const DeviceBlock ballast = all_memory_but(size_t{96} << 20);
  for (const std::string upload :
       {"", "gpucudaconvert name=encoder ! video/x-raw(memory:CUDAMemory) ! "}) {
    EncoderRun run(upload + "gpuenc preset=p2 name=" + (upload.empty() ? "encoder" : "bin"));
    ASSERT_EQ(run.encode(2, "format=NV12,width=1920,height=1080,framerate=30/1"), "") << upload;
    EXPECT_EQ(std::ranges::count(run.factories(), "x264enc"), 1);
    EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 2)));
  }
}

TEST_F(EncodesOnCuda, UntilTheStreamOutgrowsTheMemory) {
  const HiddenElements hidden = only({"gpucudaenc", "x264enc"});
  const DeviceBlock ballast = all_memory_but(size_t{96} << 20);
  EncoderRun run("gpuenc name=encoder preset=p2");
  ASSERT_TRUE(run.start());
  ASSERT_EQ(run.push_frames(3), GST_FLOW_OK);
  EXPECT_EQ(chosen_by(run), "gpucudaenc");
  ASSERT_TRUE(run.set_input("format=NV12,width=1920,height=1080,framerate=30/1"));
  ASSERT_EQ(run.push_frames(2), GST_FLOW_OK);
  ASSERT_EQ(run.finish(), "");
  EXPECT_EQ(chosen_by(run), "x264enc");
  EXPECT_TRUE(play(run.output()).show(run.pattern, frames_from(0, 5), 30));
  EXPECT_TRUE(decodable_in_time(run));
}

TEST_F(EncodesOnCuda, WithNoContextButThePipelines) {
  if (!cuda::device_name(0).starts_with("Simulated GPU")) GTEST_SKIP() << "needs simulated GPUs";
  for (const char* elements : {"gpucudaconvert device=1 ! gpuenc", "gpuenc device=1"}) {
    const auto [succeeded, output] = run_shell(
        std::string("GST_GPU_SIMULATE_GPUS=2 GST_REGISTRY_UPDATE=no GST_DEBUG='gpucuda*:4' "
                    "gst-launch-1.0 videotestsrc num-buffers=1 ! "
                    "video/x-raw,format=RGB,width=64,height=48 ! ") +
        elements + " ! fakesink");
    EXPECT_TRUE(succeeded) << output;
    EXPECT_TRUE(says(output, "Starting session 0 on CUDA device 1"));
    EXPECT_FALSE(says(output, "CUDA device 0"));
  }
}

}  // namespace
}  // namespace gstgpu::test
