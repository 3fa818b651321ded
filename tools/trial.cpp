#include "trial.h"

#include <gio/gio.h>
#include <gst/app/gstappsrc.h>

#include <chrono>
#include <cmath>

#include "gst/gpu/core/elements.h"
#include "gst/gpu/info/report.h"
#include "pattern.h"

namespace gstgpu::tool {
namespace {

using info::number_in;
using info::text_in;

constexpr int kFrames = 20 * kPeriod;
constexpr GstClockTime kDuration = GST_SECOND / 30;
// The stored clips reach 45 dB, and a frame compared with its neighbour less than 30 dB.
constexpr double kMinPsnr = 35;
constexpr const char* kConvertTo420 =
    " ! videoconvert ! video/x-raw,format={NV12,I420,P010_10LE,I420_10LE}";

struct Stream {
  CapsRef caps;
  std::vector<BufferRef> buffers;
  // The pipeline took this long to make the stream.
  double seconds = 0;
};

// Skips a test for want of an element or a clip, which is no fault of the device.
class Untestable : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

void stop_and_free(GstElement* pipeline) {
  gst_element_set_state(pipeline, GST_STATE_NULL);
  gst_object_unref(pipeline);
}

// The buffer is copied, so that no pool runs dry.
void keep_buffer(GstElement* /*sink*/, GstBuffer* buffer, GstPad* pad, Stream* output) {
  output->caps = CapsRef(gst_pad_get_current_caps(pad));
  output->buffers.emplace_back(gst_buffer_copy_deep(buffer));
}

// Runs `input` through the elements of `chain`. It waits without a timeout, since the parent
// process has one.
Stream run_chain(const std::string& chain, const Stream& input) {
  Stream output;
  const std::string description = "appsrc name=in max-bytes=0 ! " + chain +
                                  " ! fakesink name=out signal-handoffs=true async=false";
  GError* error = nullptr;
  GstElement* parsed =
      gst_parse_launch_full(description.c_str(), nullptr, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  if (const Owned<GError, g_error_free> owned(error); !parsed) {
    if (g_error_matches(error, GST_PARSE_ERROR, GST_PARSE_ERROR_NO_SUCH_ELEMENT))
      throw Untestable(std::string("GStreamer has ") + error->message +
                       ". Install its base, good and bad plugins.");
    throw Error(Cause::Settings, error->message);
  }
  const Owned<GstElement, stop_and_free> pipeline(GST_ELEMENT(gst_object_ref_sink(parsed)));
  const ElementRef source(gst_bin_get_by_name(GST_BIN(parsed), "in"));
  const bool is_timed = GST_BUFFER_PTS_IS_VALID(input.buffers.at(0).get());
  g_object_set(source.get(), "caps", input.caps.get(), "format",
               is_timed ? GST_FORMAT_TIME : GST_FORMAT_BYTES, nullptr);
  g_signal_connect(ElementRef(gst_bin_get_by_name(GST_BIN(parsed), "out")).get(), "handoff",
                   G_CALLBACK(keep_buffer), &output);

  if (gst_element_set_state(parsed, GST_STATE_READY) != GST_STATE_CHANGE_FAILURE)
    gst_element_set_state(parsed, GST_STATE_PLAYING);
  const auto start = std::chrono::steady_clock::now();
  for (const BufferRef& buffer : input.buffers)
    gst_app_src_push_buffer(GST_APP_SRC(source.get()), buffer.copy());
  gst_app_src_end_of_stream(GST_APP_SRC(source.get()));
  const MessageRef end(
      gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(parsed), GST_CLOCK_TIME_NONE,
                                 static_cast<GstMessageType>(GST_MESSAGE_EOS | GST_MESSAGE_ERROR)));
  output.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  gst_element_set_state(parsed, GST_STATE_NULL);
  if (end->type == GST_MESSAGE_ERROR) throw Error(Cause::Driver, error_in(end.get()).what());
  if (output.buffers.empty()) throw Error(Cause::Driver, "Nothing came out of " + chain + ".");
  return output;
}

// Repeats one period of the pattern until there are kFrames frames.
Stream looped(const Stream& period) {
  Stream all{period.caps, {}};
  for (int frame = 0; frame < kFrames; ++frame) {
    GstBuffer* buffer =
        all.buffers.emplace_back(gst_buffer_copy(period.buffers.at(frame % kPeriod).get())).get();
    buffer->pts += frame / kPeriod * (kPeriod * kDuration);
    buffer->dts = GST_CLOCK_TIME_NONE;
    if (frame > 0) GST_BUFFER_FLAG_UNSET(buffer, GST_BUFFER_FLAG_DISCONT);
  }
  return all;
}

Stream raw_frames(int depth) {
  const GstVideoInfo info = pattern_info(depth);
  Stream period{CapsRef(gst_video_info_to_caps(&info)), {}};
  for (int frame = 0; frame < kPeriod; ++frame) {
    GstBuffer* buffer = period.buffers.emplace_back(draw_pattern(info, frame)).get();
    buffer->pts = frame * kDuration;
    buffer->duration = kDuration;
  }
  return looped(period);
}

// Independent encoders made the clips, so that no decoder is tested against its own vendor's
// encoder.
Stream stored_clip(const std::string& codec, int depth) {
  const std::string name = "/clips/" + codec + "-" + std::to_string(depth) + ".mkv";
  const Owned<GBytes, g_bytes_unref> file(
      g_resources_lookup_data(name.c_str(), G_RESOURCE_LOOKUP_FLAGS_NONE, nullptr));
  if (!file) throw Untestable("The self-test has no such clip.");
  const Stream whole{CapsRef(gst_caps_new_empty_simple("video/x-matroska")),
                     {BufferRef(gst_buffer_new_wrapped_bytes(file.get()))}};
  return looped(run_chain("matroskademux", whole));
}

std::string parser_for(const std::string& codec) {
  if (codec == "vp8") return "identity";
  if (codec == "mpeg4") return "mpeg4videoparse";
  return codec.starts_with("mpeg") ? "mpegvideoparse" : codec + "parse";
}

// Prefers a software decoder, so that a fault can only be the encoder's.
std::string decoder_for(const GstCaps* caps) {
  const CapsRef codec(gst_caps_copy(caps));
  gst_structure_remove_fields(gst_caps_get_structure(codec.get(), 0), "stream-format", "alignment",
                              nullptr);
  // Without this field, the bins that decode VP8 and VP9 with alpha would be chosen.
  gst_caps_set_simple(codec.get(), "codec-alpha", G_TYPE_BOOLEAN, FALSE, nullptr);
  const Owned<GList, gst_plugin_feature_list_free> decoders(g_list_sort(
      gst_element_factory_list_get_elements(GST_ELEMENT_FACTORY_TYPE_DECODER, GST_RANK_MARGINAL),
      gst_plugin_feature_rank_compare_func));
  for (const bool hardware : {false, true}) {
    for (const GList* item = decoders.get(); item; item = item->next) {
      auto* factory = GST_ELEMENT_FACTORY(item->data);
      if (gst_element_factory_can_sink_any_caps(factory, codec.get()) &&
          hardware == (gst_element_factory_list_is_type(
                           factory, GST_ELEMENT_FACTORY_TYPE_HARDWARE) != FALSE)) {
        return GST_OBJECT_NAME(factory);
      }
    }
  }
  throw Untestable(
      "It encodes, but GStreamer has no decoder to check the result. Install gst-libav, or for AV1 "
      "av1dec or dav1ddec.");
}

Stream decode(const Stream& coded, const std::string& codec, const std::string& decoder) {
  return run_chain(parser_for(codec) + " ! " + decoder + kConvertTo420, coded);
}

std::string media_type_of(const std::string& codec) {
  if (codec == "jpeg") return "image/jpeg";
  return codec.starts_with("mpeg") ? "video/mpeg" : "video/x-" + codec;
}

// NV12 and P010 need none of the CUDA converter's kernels, but RGBA does. The second videoconvert
// is for an encoder that does not offer it.
void encode_rgba(const std::string& codec, const std::string& encoder) {
  Stream frames = raw_frames(8);
  frames.buffers.resize(1);
  run_chain("videoconvert ! video/x-raw,format=RGBA ! videoconvert ! " + encoder + " ! " +
                media_type_of(codec),
            frames);
}

Stream round_trip(const std::string& codec, int depth, const std::string& encoder) {
  const Stream coded = run_chain(encoder + " ! " + media_type_of(codec), raw_frames(depth));
  const std::string decoder = decoder_for(coded.caps.get());
  try {
    Stream frames = decode(coded, codec, decoder);
    frames.seconds = coded.seconds;
    return frames;
  } catch (const Error& error) {
    throw Error(error.cause(), decoder + " cannot decode the stream: " + error.what());
  }
}

// gpunvdec would let software take over, which would hide a fault of the hardware. Each trial has a
// process of its own, so the ranks need not be restored.
void hide_other_decoders() {
  const Owned<GList, gst_plugin_feature_list_free> decoders(
      gst_element_factory_list_get_elements(GST_ELEMENT_FACTORY_TYPE_DECODER, GST_RANK_MARGINAL));
  for (const GList* item = decoders.get(); item; item = item->next)
    gst_plugin_feature_set_rank(GST_PLUGIN_FEATURE(item->data), GST_RANK_NONE);
}

Stream frames_of(const GstStructure* trial) {
  const std::string task = text_in(trial, "task");
  const std::string codec = text_in(trial, "codec");
  const int depth = number_in(trial, "depth");
  std::string element = text_in(trial, "element");
  if (element.empty()) throw Untestable("GStreamer has no element for it.");
  const bool is_ours = element.starts_with("gpu");
  if (is_ours) element += " device=" + std::to_string(number_in(trial, "device"));
  if (task == info::kDecode) {
    hide_other_decoders();
    return decode(stored_clip(codec, depth), codec, element);
  }
  if (task == info::kEncode) {
    const std::string api = text_in(trial, "api");
    if ((api == "nvenc" || api == "cuda") && depth == 8) encode_rgba(codec, element);
    return round_trip(codec, depth, element);
  }
  const Stream input = raw_frames(depth);
  if (task == info::kDeinterlace) return run_chain(element + " force=true rate=frame", input);
  if (task == info::kBatch) {
    // A batch of one frame is a tensor that the converter takes.
    return run_chain(
        element + " ! gpuhostconvert ! capsfilter caps=\"" + to_string(input.caps.get()) + "\"",
        input);
  }
  const std::string middle = is_ours ? "CUDAMemory" : "VAMemory";
  return run_chain(element + " ! video/x-raw(memory:" + middle + "),format=RGBA ! " + element +
                       " ! capsfilter caps=\"" + to_string(input.caps.get()) + "\"",
                   input);
}

StructurePtr check_frames(const Stream& frames) {
  if (frames.buffers.size() != kFrames) {
    return outcome("fail", std::to_string(frames.buffers.size()) + " of " +
                               std::to_string(kFrames) + " frames came out.");
  }
  GstVideoInfo info;
  gst_video_info_from_caps(&info, frames.caps.get());
  std::vector<double> values;
  values.reserve(frames.buffers.size());
  for (int frame = 0; const BufferRef& buffer : frames.buffers)
    values.push_back(compare_with_pattern(info, buffer.get(), frame++));
  const auto worst = std::ranges::min_element(values);
  const bool passes = *worst >= kMinPsnr;
  return outcome(
      passes ? "pass" : "fail",
      passes ? "" : "Frame " + std::to_string(worst - values.begin()) + " is a wrong picture.",
      std::round(*worst * 10) / 10, std::round(kFrames / frames.seconds));
}

}  // namespace

StructurePtr outcome(const char* result, const std::string& message, double psnr, double rate) {
  return info::Fields("outcome")
      .set("result", result)
      .set("psnr", psnr)
      .set("frames-per-second", rate)
      .set("message", message)
      .take();
}

StructurePtr run_trial(const GstStructure* trial) {
  try {
    return check_frames(frames_of(trial));
  } catch (const Untestable& reason) {
    return outcome("skip", reason.what());
  } catch (const std::exception& error) {
    return outcome("fail", error.what());
  }
}

}  // namespace gstgpu::tool
