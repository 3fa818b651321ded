// gpuenc with upstream's VA encoders. The simulated driver codes nothing, so a bin around x264enc
// stands in for them, with the names and ranges of vah264enc's properties.
#include <map>

#include "gst/gpu/gstgpuinfo.h"
#include "simulated.h"

namespace gstgpu::test {
namespace {

std::map<std::string, std::string> given;

void init_class(gpointer klass, gpointer path) {
  GObjectClass* object = G_OBJECT_CLASS(klass);
  object->set_property = [](GObject*, guint, const GValue* value, GParamSpec* spec) {
    given[spec->name] = take_string(gst_value_serialize(value));
  };
  object->get_property = [](GObject*, guint, GValue* value, GParamSpec* spec) {
    g_param_value_set_default(spec, value);
  };
  guint id = 0;
  const auto add = [&](GParamSpec* spec) { g_object_class_install_property(object, ++id, spec); };
  constexpr auto kFlags = static_cast<GParamFlags>(G_PARAM_READWRITE | GST_PARAM_MUTABLE_PLAYING);
  add(g_param_spec_string("device-path", nullptr, nullptr, static_cast<const char*>(path),
                          G_PARAM_READABLE));
  // The Intel GPU is one without its firmware.
  static constexpr GEnumValue kModes[] = {
      {0, "cbr", "cbr"}, {1, "vbr", "vbr"}, {2, "cqp", "cqp"}, {}};
  const GType modes =
      g_enum_register_static((G_OBJECT_CLASS_NAME(klass) + std::string("Modes")).c_str(),
                             &kModes[says(G_OBJECT_CLASS_NAME(klass), "lp") ? 2 : 0]);
  add(g_param_spec_enum("rate-control", nullptr, nullptr, modes, 2, kFlags));
  for (const char* name : {"aud", "b-pyramid"})
    add(g_param_spec_boolean(name, nullptr, nullptr, FALSE, kFlags));
  for (const auto& [name, min, max] : {std::tuple{"key-int-max", 0, 1024},
                                       {"b-frames", 0, 31},
                                       {"ref-frames", 0, 16},
                                       {"num-slices", 1, 200},
                                       {"min-qp", 0, 51},
                                       {"max-qp", 0, 51},
                                       {"qpi", 0, 51},
                                       {"qpp", 0, 51},
                                       {"qpb", 0, 51},
                                       {"bitrate", 0, 2048000},
                                       {"cpb-size", 0, 2048000},
                                       {"target-percentage", 50, 100},
                                       {"target-usage", 1, 7}}) {
    add(g_param_spec_uint(name, nullptr, nullptr, min, max, min, kFlags));
  }
  gst_element_class_set_static_metadata(GST_ELEMENT_CLASS(klass), "Stand-in", "Codec/Encoder/Video",
                                        "For tests", "The gst-plugins-gpu authors");
}

void init_instance(GTypeInstance* instance, gpointer /*klass*/) {
  GstElement* encoder = gst_element_factory_make("x264enc", nullptr);
  gst_bin_add(GST_BIN(instance), encoder);
  for (const char* name : {"sink", "src"})
    gst_element_add_pad(
        GST_ELEMENT(instance),
        gst_ghost_pad_new(name, PadRef(gst_element_get_static_pad(encoder, name)).get()));
}

class VaEncoders : public SimulatedVa {
 protected:
  void SetUp() override {
    SimulatedVa::SetUp();
    if (IsSkipped()) return;
    if (!ObjectRef<GstElementFactory>(gst_element_factory_find("x264enc")) ||
        ObjectRef<GstPlugin>(gst_registry_find_plugin(gst_registry_get(), "va")))
      GTEST_SKIP() << "needs x264enc, and a GStreamer without the va plugin";
    for (const auto& [name, path] : {std::pair{"vah264enc", "/dev/dri/renderD129"},
                                     {"varenderD130h264lpenc", "/dev/dri/renderD130"}}) {
      const GTypeInfo type{sizeof(GstBinClass), nullptr, nullptr,       init_class, nullptr, path,
                           sizeof(GstBin),      0,       init_instance, nullptr};
      if (g_type_from_name(name) == 0)
        gst_element_register(nullptr, name, 0,
                             g_type_register_static(GST_TYPE_BIN, name, &type, GTypeFlags{}));
    }
    simulate("gpu=nvidia/amd/intel");
    given.clear();
  }

  // gpuenc keeps what it has found until the registry changes.
  static void simulate(const std::string& options) {
    SimulatedVa::simulate(options);
    gst_element_register(nullptr, take_string(g_uuid_string_random()).c_str(), 0, GST_TYPE_BIN);
  }

  // Returns the chosen encoder, followed by the reason for passing over VA-API or any warning.
  static std::string choice_with(const std::string& properties) {
    Pipeline pipeline("videotestsrc num-buffers=2 ! gpuenc " + properties +
                      " ! video/x-h264 ! fakesink");
    std::string text = pipeline.run();
    for (const MessageRef& message : pipeline.messages()) {
      const GstStructure* details = gst_message_get_structure(message.get());
      if (message->type == GST_MESSAGE_WARNING)
        text += static_cast<GError*>(g_value_get_boxed(gst_structure_get_value(details, "gerror")))
                    ->message;
      if (!gst_message_has_name(message.get(), "gpuenc-selected")) continue;
      text +=
          text_in(details, "encoder") +
          text_in(gst_value_get_structure(gst_structure_get_value(details, "skipped")), "vaapi");
    }
    return text;
  }
};

TEST_F(VaEncoders, AreNamedForTheirOwnNode) {
  const StructurePtr api(gst_gpu_query_capabilities("vaapi"));
  Words elements;
  for (const GstStructure* device : items_in(api.get(), "devices")) {
    for (const GstStructure* ability : items_in(device, "abilities")) {
      if (!text_in(ability, "element").empty())
        elements.push_back(text_in(device, "driver") + " " + text_in(ability, "element"));
    }
  }
  EXPECT_EQ(elements, (Words{"radeonsi vah264enc", "iHD varenderD130h264lpenc"}));
}

TEST_F(VaEncoders, ComeBeforeSoftwareWhereTheProbeFindsThem) {
  if (g_file_test("/dev/nvidiactl", G_FILE_TEST_EXISTS))
    GTEST_SKIP() << "another GPU may come first";
  EXPECT_EQ(choice_with(""), "vah264enc");
  EXPECT_EQ(choice_with("device=2"), "varenderD130h264lpenc");
  EXPECT_EQ(given["target-usage"], "4");
  EXPECT_EQ(choice_with("device=2 bitrate=500"), "x264enc");
  simulate("gpu=locked");
  EXPECT_TRUE(says(choice_with(""), "x264encThis user may not open"));
  simulate("gpu=amd");
  EXPECT_TRUE(says(choice_with(""), "x264encGStreamer has no element for it."));
}

TEST_F(VaEncoders, GetTheSharedProperties) {
  if (g_file_test("/dev/nvidiactl", G_FILE_TEST_EXISTS))
    GTEST_SKIP() << "another GPU may come first";
  EXPECT_EQ(choice_with("preset=p6 bitrate=600 max-bitrate=800 vbv-buffer-size=400 gop-size=-1 "
                        "b-frames=3 slices=2 qp-max=40"),
            "vah264enc");
  for (const auto& [name, value] : {std::pair{"target-usage", "4"},
                                    {"rate-control", "vbr"},
                                    {"bitrate", "600"},
                                    {"target-percentage", "75"},
                                    {"cpb-size", "400"},
                                    {"key-int-max", "1024"},
                                    {"b-frames", "3"},
                                    // radeonsi fails on a pyramid.
                                    {"b-pyramid", "false"},
                                    {"num-slices", "2"},
                                    {"max-qp", "40"}}) {
    EXPECT_EQ(given[name], value) << name;
  }
  EXPECT_FALSE(given.contains("qpp"));
  EXPECT_TRUE(
      says(choice_with("bitrate=600 max-bitrate=900 vbv-buffer-size=100"), "vbv-buffer-size"));
  EXPECT_EQ(given["target-percentage"] + " " + given["cpb-size"], "67 448");
  EXPECT_EQ(choice_with("quality=31"), "vah264enc");
  EXPECT_EQ(given["rate-control"] + given["qpp"], "cqp31");
  EXPECT_EQ(choice_with("device=2 b-frames=3"), "varenderD130h264lpenc");
  EXPECT_EQ(given["b-pyramid"], "true");
}

}  // namespace
}  // namespace gstgpu::test
