// A plugin with the element x265peer, which is x265 with all its own defaults. Not every build of
// GStreamer has x265enc. It takes NV12 at 30 frames a second.
#include <gst/video/gstvideoencoder.h>
#include <x265.h>

#include <string>
#include <vector>

#include "gst/gpu/core/handles.h"
#include "gst/gpu/core/plugin.h"

namespace {

using gstgpu::Owned;

enum Property : guint { kCrf = 1, kTune };

struct State {
  int crf = 28;
  std::string tune;
  GstVideoInfo info{};
  Owned<x265_param, x265_param_free> param{x265_param_alloc()};
  Owned<x265_encoder, x265_encoder_close> encoder;
  std::vector<uint8_t> chroma;
};

struct X265Peer {
  GstVideoEncoder parent;
  State* state;
};
using X265PeerClass = GstVideoEncoderClass;

G_DEFINE_TYPE(X265Peer, x265_peer, GST_TYPE_VIDEO_ENCODER)

State& state_of(gpointer self) {
  return *static_cast<X265Peer*>(self)->state;
}

gboolean set_format(GstVideoEncoder* self, GstVideoCodecState* input) {
  State& state = state_of(self);
  state.info = input->info;
  x265_param* param = state.param.get();
  x265_param_default_preset(param, "medium", state.tune.empty() ? nullptr : state.tune.c_str());
  param->sourceWidth = state.info.width;
  param->sourceHeight = state.info.height;
  param->fpsNum = 30;
  param->fpsDenom = 1;
  param->rc.rfConstant = state.crf;
  param->bRepeatHeaders = 1;
  param->logLevel = X265_LOG_ERROR;
  state.encoder.reset(x265_encoder_open(param));
  gst_video_codec_state_unref(gst_video_encoder_set_output_state(
      self, gst_pad_get_pad_template_caps(GST_VIDEO_ENCODER_SRC_PAD(self)), input));
  return state.encoder != nullptr;
}

// Returns whether a picture came out. Without an input, it drains the encoder.
bool encode(GstVideoEncoder* self, x265_picture* input) {
  x265_nal* units = nullptr;
  uint32_t count = 0;
  if (x265_encoder_encode(state_of(self).encoder.get(), &units, &count, input, nullptr) <= 0)
    return false;
  // The units lie one after the other. The benchmarks do not look at timestamps.
  size_t size = 0;
  for (uint32_t i = 0; i < count; ++i) size += units[i].sizeBytes;
  GstVideoCodecFrame* frame = gst_video_encoder_get_oldest_frame(self);
  frame->output_buffer = gst_buffer_new_memdup(units->payload, size);
  gst_video_encoder_finish_frame(self, frame);
  return true;
}

GstFlowReturn handle_frame(GstVideoEncoder* self, GstVideoCodecFrame* given) {
  const Owned<GstVideoCodecFrame, gst_video_codec_frame_unref> frame(given);
  State& state = state_of(self);
  GstVideoFrame mapped;
  if (!gst_video_frame_map(&mapped, &state.info, frame->input_buffer, GST_MAP_READ))
    return GST_FLOW_ERROR;
  const Owned<GstVideoFrame, gst_video_frame_unmap> unmapper(&mapped);
  const ptrdiff_t width = state.info.width / 2;
  const ptrdiff_t height = state.info.height / 2;
  state.chroma.resize(2 * width * height);
  uint8_t* cb = state.chroma.data();
  uint8_t* cr = cb + width * height;
  for (ptrdiff_t y = 0; y < height; ++y) {
    const uint8_t* pairs = static_cast<const uint8_t*>(mapped.data[1]) + y * mapped.info.stride[1];
    for (ptrdiff_t x = 0; x < width; ++x) {
      cb[y * width + x] = pairs[2 * x];
      cr[y * width + x] = pairs[2 * x + 1];
    }
  }
  x265_picture picture;
  x265_picture_init(state.param.get(), &picture);
  picture.pts = frame->system_frame_number;
  picture.planes[0] = mapped.data[0];
  picture.planes[1] = cb;
  picture.planes[2] = cr;
  picture.stride[0] = mapped.info.stride[0];
  picture.stride[1] = picture.stride[2] = static_cast<int>(width);
  encode(self, &picture);
  return GST_FLOW_OK;
}

void x265_peer_init(X265Peer* self) {
  self->state = new State;
}

void x265_peer_class_init(X265PeerClass* klass) {
  klass->set_format = set_format;
  klass->handle_frame = handle_frame;
  klass->finish = [](GstVideoEncoder* self) {
    while (state_of(self).encoder && encode(self, nullptr)) {
    }
    return GST_FLOW_OK;
  };

  GObjectClass* object = G_OBJECT_CLASS(klass);
  object->finalize = [](GObject* self) {
    delete &state_of(self);
    G_OBJECT_CLASS(x265_peer_parent_class)->finalize(self);
  };
  object->set_property = [](GObject* self, guint id, const GValue* value, GParamSpec* /*spec*/) {
    if (id == kCrf) state_of(self).crf = g_value_get_int(value);
    if (id == kTune) state_of(self).tune = g_value_get_string(value);
  };
  g_object_class_install_property(
      object, kCrf, g_param_spec_int("crf", nullptr, nullptr, 0, 51, 28, G_PARAM_WRITABLE));
  g_object_class_install_property(
      object, kTune, g_param_spec_string("tune", nullptr, nullptr, "", G_PARAM_WRITABLE));

  GstElementClass* element = GST_ELEMENT_CLASS(klass);
  gst_element_class_set_static_metadata(element, "x265", "Codec/Encoder/Video",
                                        "x265 medium, for benchmarks", "gst-plugins-gpu");
  const auto add_pad = [&](const char* name, GstPadDirection direction, const char* caps) {
    gst_element_class_add_pad_template(
        element, gst_pad_template_new(name, direction, GST_PAD_ALWAYS,
                                      gstgpu::CapsRef(gst_caps_from_string(caps)).get()));
  };
  add_pad("sink", GST_PAD_SINK, "video/x-raw,format=NV12");
  add_pad("src", GST_PAD_SRC, "video/x-h265,stream-format=byte-stream,alignment=au,profile=main");
}

bool register_peer(GstPlugin* plugin) {
  return gst_element_register(plugin, "x265peer", GST_RANK_NONE, x265_peer_get_type());
}

}  // namespace

GST_GPU_PLUGIN(x265peer, "x265, for benchmarks", register_peer)
