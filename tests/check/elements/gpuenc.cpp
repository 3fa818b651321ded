// gpuenc. These tests need no GPU, only some encoder.
#include <algorithm>

#include "gpuenc_fixture.h"

namespace gstgpu::test {
namespace {

TEST_F(Encodes, EveryFrameAndNamesTheEncoder) {
  Pipeline pipeline(
      "videotestsrc num-buffers=20 ! gpuenc name=bin ! video/x-h264 ! fakesink name=sink");
  int frames = 0;
  pipeline.on_buffer("sink", "sink", [&](GstPad*, GstBuffer*) { ++frames; });
  for (int round = 1; round <= 2; ++round) {
    ASSERT_EQ(pipeline.run(), "");
    EXPECT_EQ(frames, 20 * round);
    ASSERT_NE(selection(pipeline), nullptr);
    gchar* name = nullptr;
    g_object_get(pipeline.element("bin").get(), "encoder", &name, nullptr);
    const std::string encoder = take_string(name);
    EXPECT_EQ(encoder, gst_structure_get_string(selection(pipeline), "encoder"));
    EXPECT_EQ(std::ranges::count(pipeline.factories(), encoder), 1);
    pipeline.set_state(GST_STATE_READY);
  }
}

// x264 writes its settings into its first frame.
TEST_F(Encodes, WithTheSharedPropertiesOnX264) {
  const HiddenElements hidden = without_hardware();
  const std::pair<const char*, std::vector<const char*>> cases[] = {
      {"", {"rc=crf ", "crf=23.0", "subme=2", "keyint=250 ", "bframes=0"}},
      {"preset=p6 quality=30 max-bitrate=700 vbv-buffer-size=350 gop-size=-1",
       {"subme=7", "crf=30.0", "vbv_maxrate=700 vbv_bufsize=350", "keyint=infinite"}},
      {"bitrate=500 b-frames=3 ref-frames=4 slices=3 qp-min=10 qp-max=40",
       {"rc=abr", "bitrate=500 ", "bframes=3 b_pyramid=", " ref=4", "slices=3",
        "qpmin=10 qpmax=40"}},
      {"rate-control=cbr tune=low-latency intra-refresh=true gop-size=30",
       {"rc=cbr", "bitrate=230 ", "rc_lookahead=0", "intra_refresh=1", "keyint=30 "}},
      {"rate-control=cqp quality=17", {"rc=cqp", " qp=17"}},
      {"tune=lossless", {"rc=cqp", " qp=0"}}};
  for (const auto& [properties, expected] : cases) {
    const CodedStream stream =
        collect(std::string("videotestsrc num-buffers=1 ! video/x-raw,format=I420 ! gpuenc ") +
                properties + " ! video/x-h264");
    const MappedBuffer frame(stream.buffers.at(0).get());
    const std::string text(frame.bytes().begin(), frame.bytes().end());
    const size_t start = text.find("x264 - core");
    ASSERT_NE(start, std::string::npos);
    const std::string options = text.substr(start, text.find('\0', start) - start);
    for (const char* option : expected)
      EXPECT_NE(options.find(option), std::string::npos) << option << " in " << options;
  }
}

TEST_F(Encodes, AndNamesWhatX264CannotDo) {
  const HiddenElements hidden = without_hardware();
  Pipeline pipeline(
      "videotestsrc num-buffers=60 pattern=snow ! video/x-raw,format=I420 ! gpuenc name=bin "
      "rate-control=cbr bitrate=300 "
      "repeat-headers=false ! video/x-h264 ! fakesink name=sink");
  std::vector<size_t> sizes;
  pipeline.on_buffer("sink", "sink", [&](GstPad*, GstBuffer* buffer) {
    sizes.push_back(gst_buffer_get_size(buffer));
    if (sizes.size() == 20)
      g_object_set(pipeline.element("bin").get(), "bitrate", 6000, "slices", 2, nullptr);
  });
  ASSERT_EQ(pipeline.run(), "");
  EXPECT_GT(sizes.at(50), 4 * sizes.at(15));
  std::string warnings;
  for (const MessageRef& message : pipeline.messages()) {
    GError* warning = nullptr;
    if (message->type == GST_MESSAGE_WARNING)
      gst_message_parse_warning(message.get(), &warning, nullptr);
    if (warning) warnings += Owned<GError, g_error_free>(warning)->message;
  }
  EXPECT_NE(warnings.find("repeat-headers=false becomes true"), std::string::npos) << warnings;
  EXPECT_NE(warnings.find("cannot change that while it runs"), std::string::npos) << warnings;
  GstStructure* stats = nullptr;
  g_object_get(pipeline.element("bin").get(), "stats", &stats, nullptr);
  EXPECT_EQ(g_value_get_uint64(gst_structure_get_value(StructurePtr(stats).get(), "frames")), 60U);
}

// Stands in for a hardware encoder that is installed and cannot run.
class BrokenEncoder {
 public:
  BrokenEncoder() {
    static const GType type =
        g_type_register_static_simple(GST_TYPE_ELEMENT, "BrokenEncoder", sizeof(GstElementClass),
                                      class_init, sizeof(GstElement), instance_init, GTypeFlags{});
    gst_element_register(nullptr, "nvh264enc", GST_RANK_NONE, type);
  }
  BrokenEncoder(const BrokenEncoder&) = delete;
  BrokenEncoder& operator=(const BrokenEncoder&) = delete;
  ~BrokenEncoder() {
    const ObjectRef<GstElementFactory> factory(gst_element_factory_find("nvh264enc"));
    gst_registry_remove_feature(gst_registry_get(), GST_PLUGIN_FEATURE(factory.get()));
  }

 private:
  static void class_init(gpointer klass, gpointer /*data*/) {
    gst_element_class_set_static_metadata(GST_ELEMENT_CLASS(klass), "Broken", "Test", "Fails",
                                          "Test");
  }
  static void instance_init(GTypeInstance* instance, gpointer /*klass*/) {
    GstPad* sink = gst_pad_new("sink", GST_PAD_SINK);
    gst_pad_set_chain_function(sink, [](GstPad*, GstObject* element, GstBuffer* buffer) {
      gst_buffer_unref(buffer);
      GST_ELEMENT_ERROR(element, LIBRARY, INIT, ("no \"session\", left"), (nullptr));
      return GST_FLOW_ERROR;
    });
    GST_PAD_SET_ACCEPT_INTERSECT(sink);
    gst_element_add_pad(GST_ELEMENT(instance), sink);
    gst_element_add_pad(GST_ELEMENT(instance), gst_pad_new("src", GST_PAD_SRC));
  }
};

TEST_F(Encodes, WithTheNextEncoderWhenOneFailsAtItsFirstFrame) {
  if (ObjectRef<GstElementFactory>(gst_element_factory_find("nvh264enc"))) {
    GTEST_SKIP() << "a real nvh264enc is in the way";
  }
  const BrokenEncoder broken;
  Pipeline pipeline("videotestsrc num-buffers=2 ! gpuenc ! video/x-h264 ! fakesink");
  ASSERT_EQ(pipeline.run(), "");
  const GstStructure* selected = selection(pipeline);
  const ObjectRef<GstPluginFeature> cuda(
      gst_registry_lookup_feature(gst_registry_get(), "gpucudaenc"));
  const bool has_gpu = gst_plugin_feature_get_rank(cuda.get()) > GST_RANK_NONE;
  EXPECT_STREQ(gst_structure_get_string(selected, "encoder"), has_gpu ? "gpucudaenc" : "x264enc");
  EXPECT_EQ(g_value_get_boolean(gst_structure_get_value(selected, "hardware")) != FALSE, has_gpu);
  const GstStructure* skipped =
      gst_value_get_structure(gst_structure_get_value(selected, "skipped"));
  EXPECT_STREQ(gst_structure_get_string(skipped, "nvh264enc"), "no \"session\", left");
}

}  // namespace
}  // namespace gstgpu::test
