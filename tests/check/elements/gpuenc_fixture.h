// What the tests of gpuenc share. They need no GPU, only some encoder.
#pragma once

#include "support/encoder_run.h"
#include "support/hidden_elements.h"

namespace gstgpu::test {

class Encodes : public testing::Test {
 protected:
  void SetUp() override {
    if (!ObjectRef<GstElementFactory>(gst_element_factory_find("x264enc"))) {
      GTEST_SKIP() << "needs x264enc";
    }
  }

  // play() makes FFmpeg's errors fail a test, but later tests feed damaged streams to the simulated
  // NVDEC, which decodes with FFmpeg.
  void TearDown() override { av_log_set_callback(nullptr); }

  static const GstStructure* selection(const Pipeline& pipeline) {
    const auto found = std::ranges::find_if(pipeline.messages(), [](const MessageRef& message) {
      return gst_message_has_name(message.get(), "gpuenc-selected");
    });
    return found == pipeline.messages().end() ? nullptr : gst_message_get_structure(found->get());
  }

  static std::string chosen_by(const EncoderRun& run) {
    gchar* name = nullptr;
    g_object_get(run.encoder(), "encoder", &name, nullptr);
    return take_string(name);
  }

  // Leaves gpuenc only the encoders of these names.
  static HiddenElements only(const std::vector<std::string_view>& kept) {
    return HiddenElements([&](std::string_view name) {
      return name.ends_with("enc") && name != "gpuenc" && std::ranges::count(kept, name) == 0 &&
             is_video_encoder(name);
    });
  }
  static HiddenElements without_hardware() { return only({"x264enc"}); }

  static bool has_cuda_encoder() {
    const ObjectRef<GstPluginFeature> cuda(
        gst_registry_lookup_feature(gst_registry_get(), "gpucudaenc"));
    return cuda && gst_plugin_feature_get_rank(cuda.get()) > GST_RANK_NONE;
  }

  // Returns one encoder of our own, where that works, and a foreign one.
  static std::vector<std::string_view> both_kinds() {
    if (has_cuda_encoder()) return {"gpucudaenc", "x264enc"};
    return {"x264enc"};
  }

 private:
  static bool is_video_encoder(std::string_view name) {
    const ObjectRef<GstElementFactory> factory(gst_element_factory_find(std::string(name).c_str()));
    return gst_element_factory_can_src_any_caps(
        factory.get(),
        CapsRef(gst_caps_from_string("video/x-h264; video/x-h265; video/x-av1")).get());
  }
};

}  // namespace gstgpu::test
