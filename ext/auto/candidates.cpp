#include "candidates.h"

#include <algorithm>

#include "findings.h"
#include "gst/gpu/core/error.h"
#include "gst/gpu/gstgpuinfo.h"
#include "gst/gpu/info/report.h"

namespace gstgpu {
namespace {

// A candidate of this name stands for VA-API where that has no encoder.
constexpr const char* kVaApi = "vaapi";

// Explains why VA-API has no encoder. Only the last problem of each render node is given, as that
// is the decisive one.
std::string va_failure_reason() {
  const StructurePtr api(gst_gpu_query_capabilities(kVaApi));
  std::vector<const GstStructure*> owners = info::items_in(api.get(), "devices");
  owners.push_back(api.get());
  info::Words reasons;
  for (const GstStructure* owner : owners) {
    const auto problems = info::items_in(owner, "problems");
    if (!problems.empty()) info::add_once(reasons, info::text_in(problems.back(), "message"));
  }
  return reasons.empty() ? "GStreamer's va plugin has no encoder here."
                         : info::joined(reasons, " ");
}

bool has_va_encoder_elements() {
  const auto is_va_encoder = [](GstPluginFeature* feature, gpointer) -> gboolean {
    const std::string_view name = GST_OBJECT_NAME(feature);
    return name.starts_with("va") && name.ends_with("enc");
  };
  const Owned<GList, gst_plugin_feature_list_free> found(
      gst_registry_feature_filter(gst_registry_get(), is_va_encoder, TRUE, nullptr));
  return found != nullptr;
}

std::vector<EncoderCandidate> probed_va_encoders() {
  // The probe starts every VA-API driver, which takes time.
  if (!has_va_encoder_elements()) return {};
  const StructurePtr api(gst_gpu_query_capabilities(kVaApi));
  std::vector<EncoderCandidate> found;
  for (const auto& [codec, name] :
       {std::pair{Codec::H264, "h264"}, {Codec::H265, "h265"}, {Codec::Av1, "av1"}}) {
    for (const GstStructure* device : info::items_in(api.get(), "devices")) {
      for (const GstStructure* ability : info::items_in(device, "abilities")) {
        const std::string element = info::text_in(ability, "element");
        if (info::text_in(ability, "task") == info::kEncode &&
            info::text_in(ability, "codec") == name && !element.empty() &&
            std::ranges::count(found, element, &EncoderCandidate::factory) == 0) {
          found.push_back({.factory = element,
                           .codecs = {codec},
                           .kind = EncoderKind::OtherHardware,
                           .device = info::number_in(device, "index"),
                           .driver = info::text_in(device, "driver")});
        }
      }
    }
  }
  return found;
}

EncoderCandidate software_encoder(const char* factory, Codec codec, const char* package) {
  return {.factory = factory, .codecs = {codec}, .kind = EncoderKind::Software, .package = package};
}

}  // namespace

ObjectRef<GstElementFactory> EncoderCandidate::find() const {
  return ObjectRef<GstElementFactory>(gst_element_factory_find(factory.c_str()));
}

bool EncoderCandidate::seems_usable() const {
  // Our encoders register without their hardware too, but then have no rank.
  const ObjectRef<GstElementFactory> listed = find();
  return listed && (is_foreign() ||
                    gst_plugin_feature_get_rank(GST_PLUGIN_FEATURE(listed.get())) > GST_RANK_NONE);
}

CapsRef EncoderCandidate::template_caps(GstPadDirection direction) const {
  const ObjectRef<GstElementFactory> listed = find();
  for (const GList* item = listed ? gst_element_factory_get_static_pad_templates(listed.get())
                                  : nullptr;
       item; item = item->next) {
    auto* pad = static_cast<GstStaticPadTemplate*>(item->data);
    if (pad->direction == direction) return CapsRef(gst_static_pad_template_get_caps(pad));
  }
  return CapsRef(gst_caps_new_empty());
}

ElementRef EncoderCandidate::create() const {
  if (factory == kVaApi) throw Error(Cause::MissingDevice, va_failure_reason());
  // A plugin looks at the hardware again as it loads, and may then withhold what the registry
  // lists.
  const ObjectRef<GstElementFactory> listed = find();
  if (listed &&
      ObjectRef<GstPluginFeature>(gst_plugin_feature_load(GST_PLUGIN_FEATURE(listed.get())))) {
    if (GstElement* element = gst_element_factory_make(factory.c_str(), "gpuenc-encoder"))
      return ElementRef(GST_ELEMENT(gst_object_ref_sink(element)));
  }
  throw Error(Cause::MissingDevice,
              kind == EncoderKind::Software
                  ? "not installed"
                  : "not registered: its plugin is missing or found no such hardware");
}

std::vector<EncoderCandidate> list_candidates() {
  using enum Codec;
  using enum EncoderKind;
  // Within each API, the codec that most players decode comes first.
  const std::vector<Codec> all = {H264, H265, Av1};
  std::vector<EncoderCandidate> list = {{"gpunvenc", all, Ours, true},
                                        {"nvh264enc", {H264}, OtherHardware, true},
                                        {"nvh265enc", {H265}, OtherHardware, true},
                                        {"nvav1enc", {Av1}, OtherHardware, true},
                                        {"gpud3d12enc", all, Ours},
                                        {"gpuvkenc", all, Ours}};
  static Findings<std::vector<EncoderCandidate>> probed;
  auto known = probed.find(kVaApi);
  if (!known) probed.remember(kVaApi, known.emplace(probed_va_encoders()));
  const std::vector<EncoderCandidate>& va = *known;
  list.insert(list.end(), va.begin(), va.end());
  if (va.empty()) list.push_back({kVaApi, all, OtherHardware});
  const char* bad = "gstreamer1.0-plugins-bad";
  list.insert(list.end(), {{"gpucudaenc", {H264, H265}, Ours, true},
                           software_encoder("x264enc", H264, "gstreamer1.0-plugins-ugly"),
                           software_encoder("openh264enc", H264, bad),
                           software_encoder("x265enc", H265, bad),
                           software_encoder("svtav1enc", Av1, bad),
                           software_encoder("av1enc", Av1, bad)});
  return list;
}

}  // namespace gstgpu
