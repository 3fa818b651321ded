// The gpucudaenc element: the encoder base class with the back end for CUDA cores.
#include "gpucudaenc.h"

#include "backend.h"
#include "gst/gpu/core/element_class.h"
#include "gst/gpu/core/plugin.h"
#include "gst/gpu/encoder/abilities.h"
#include "gst/gpu/encoder/element.h"
#include "gst/gpu/encoder/properties.h"
#include "session.h"

namespace gstgpu::cudaenc {
namespace {

enum Property : guint { kDevice = 1 };

using GstGpuCudaEnc = encoder::GstGpuEncoder;
using GstGpuCudaEncClass = encoder::GstGpuEncoderClass;

G_DEFINE_TYPE(GstGpuCudaEnc, gst_gpu_cuda_enc, encoder::gst_gpu_encoder_get_type())

cuda::ElementContext& context_of(gpointer element) {
  return static_cast<Backend&>(encoder::backend_of(element)).shared_context();
}

// The b-frames in this table hides that of the base class, which has no automatic value.
const PropertyTable<encoder::Settings>& setting_properties() {
  static const auto table = [] {
    PropertyTable<encoder::Settings> made = encoder::delay_properties();
    made.add_bool("spatial-aq", "Spatial AQ",
                  "Adaptive quantisation that gives more bits to flat areas",
                  &encoder::Settings::spatial_aq);
    made.add_bool("temporal-aq", "Temporal AQ",
                  "Give more bits to areas that later frames refer to, where there is a lookahead",
                  &encoder::Settings::temporal_aq);
    return made;
  }();
  return table;
}

void set_property(GObject* element, guint id, const GValue* value, GParamSpec* /*spec*/) {
  if (id == kDevice) return context_of(element).set_device(g_value_get_int(value));
  encoder::change_settings(
      element, [&](encoder::Settings& settings) { setting_properties().set(settings, id, value); });
}

void get_property(GObject* element, guint id, GValue* value, GParamSpec* /*spec*/) {
  if (id == kDevice) return g_value_set_int(value, context_of(element).device());
  setting_properties().get(encoder::settings_of(element), id, value);
}

void gst_gpu_cuda_enc_init(GstGpuCudaEnc* self) {
  encoder::change_settings(
      self, [](encoder::Settings& settings) { settings = setting_properties().defaults(); });
  encoder::set_backend(self, std::make_unique<Backend>(GST_ELEMENT(self)));
}

void gst_gpu_cuda_enc_class_init(GstGpuCudaEncClass* klass) {
  GObjectClass* object = G_OBJECT_CLASS(klass);
  object->set_property = set_property;
  object->get_property = get_property;
  g_object_class_install_property(object, kDevice, cuda::ElementContext::device_property());
  setting_properties().install(object);

  GstElementClass* element = GST_ELEMENT_CLASS(klass);
  describe_element(element, "CUDA video encoder", "Codec/Encoder/Video/Hardware",
                   "Encodes H.264 and H.265 on CUDA cores, for GPUs that have no NVENC");
  encoder::add_pad_templates(element, constant_offer());
}

}  // namespace

void describe_encoder(info::Device& device) {
  kernel_targets().require(device.index);
  encoder::add_abilities(
      device, "gpucudaenc", constant_offer(),
      "CUDA cores encode only H.264 and H.265. gpuenc finds an encoder for the others.");
}

bool register_encoder(GstPlugin* plugin, bool has_gpu) {
  // An element that is plugged automatically works on the first GPU.
  const bool works = has_gpu && kernel_targets().load_on(0);
  // It ranks below the software encoders, which take more sizes and formats. gpuenc compares them
  // for each stream.
  return register_element(plugin, "gpucudaenc", encoder::rank_of(works, GST_RANK_SECONDARY),
                          gst_gpu_cuda_enc_get_type());
}

}  // namespace gstgpu::cudaenc
