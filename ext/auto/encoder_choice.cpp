#include "encoder_choice.h"

namespace gstgpu {
namespace {

// Hardware first; within each kind, the codec that most players take.
constexpr EncoderCandidate kCandidates[] = {
    {"nvh264enc", "video/x-h264", true, "videoconvert ! nvh264enc ! h264parse"},
    {"nvh265enc", "video/x-h265", true, "videoconvert ! nvh265enc ! h265parse"},
    {"nvav1enc", "video/x-av1", true, "videoconvert ! nvav1enc ! av1parse"},
    // It fails on 4:2:0 of odd size, which therefore becomes 4:4:4.
    // Its default of 2 Mbit/s suits no size in particular. Its default look-ahead is longer than a
    // default queue, and so stalls a muxer that also waits for audio.
    {"x264enc", "video/x-h264", false,
     "videoconvert ! capsfilter caps=\"video/x-raw,width=[2,16384,2],height=[2,16384,2];"
     "video/x-raw,format={Y444,Y444_10LE}\" "
     "! x264enc speed-preset=veryfast pass=qual quantizer=23 bitrate=2048000 "
     "vbv-buf-capacity=0 rc-lookahead=5 sync-lookahead=0 sliced-threads=true ! h264parse"},
    {"openh264enc", "video/x-h264", false, "videoconvert ! openh264enc ! h264parse"},
    {"x265enc", "video/x-h265", false, "videoconvert ! x265enc speed-preset=veryfast ! h265parse"},
    {"svtav1enc", "video/x-av1", false, "videoconvert ! svtav1enc ! av1parse"},
    {"av1enc", "video/x-av1", false, "videoconvert ! av1enc cpu-used=8 ! av1parse"},
};

ElementRef sunk(GstElement* floating) {
  return ElementRef(floating ? GST_ELEMENT(gst_object_ref_sink(floating)) : nullptr);
}

// Encoders register, and reach READY, on machines where they cannot encode.
std::string failure_to_encode(const EncoderCandidate& candidate) {
  if (!ObjectRef<GstElementFactory>(gst_element_factory_find(candidate.factory))) {
    return candidate.hardware ? "not registered: its plugin is missing or found no such hardware"
                              : "not installed";
  }
  const std::string trial = "videotestsrc num-buffers=1 ! video/x-raw,width=320,height=240 ! " +
                            std::string(candidate.chain) + " ! fakesink";
  GError* error = nullptr;
  const ElementRef pipeline =
      sunk(gst_parse_launch_full(trial.c_str(), nullptr, GST_PARSE_FLAG_FATAL_ERRORS, &error));
  if (pipeline) {
    constexpr GstClockTime kPatience = 20 * GST_SECOND;
    gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
    const MessageRef end(gst_bus_timed_pop_filtered(
        GST_ELEMENT_BUS(pipeline.get()), kPatience,
        static_cast<GstMessageType>(GST_MESSAGE_EOS | GST_MESSAGE_ERROR)));
    gst_element_set_state(pipeline.get(), GST_STATE_NULL);
    if (!end) return "gave no frame in 20 seconds";
    if (end->type == GST_MESSAGE_ERROR) gst_message_parse_error(end.get(), &error, nullptr);
  }
  const Owned<GError, g_error_free> owned(error);
  return error ? error->message : "";
}

}  // namespace

EncoderChoice choose_encoder(const GstCaps* downstream) {
  EncoderChoice choice;
  for (const EncoderCandidate& candidate : kCandidates) {
    const CapsRef output(gst_caps_new_empty_simple(candidate.media_type));
    if (!gst_caps_can_intersect(output.get(), downstream)) continue;
    std::string why = failure_to_encode(candidate);
    if (why.empty()) {
      choice.chosen = &candidate;
      break;
    }
    choice.skipped.emplace_back(candidate.factory, std::move(why));
  }
  return choice;
}

ElementRef make_chain(const EncoderCandidate& candidate, const GstCaps* upstream) {
  const CapsRef system_memory(gst_caps_new_empty_simple("video/x-raw"));
  const bool download =
      !candidate.hardware && !gst_caps_can_intersect(upstream, system_memory.get());
  const std::string chain = (download ? "gpucudaconvert ! " : "") + std::string(candidate.chain);
  return sunk(gst_parse_bin_from_description(chain.c_str(), TRUE, nullptr));
}

}  // namespace gstgpu
