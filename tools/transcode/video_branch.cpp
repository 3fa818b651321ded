#include "video_branch.h"

#include <gst/pbutils/pbutils.h>

#include "decoder.h"
#include "gst/gpu/core/elements.h"
#include "gst/gpu/video/caps_info.h"
#include "gst/gpu/video/left_crop.h"
#include "gst/gpu/video/orientation_tags.h"
#include "picture_format.h"

namespace gstgpu::transcode {
namespace {

// Returns "" if the element starts.
std::string why_it_cannot_start(const char* factory) {
  try {
    ElementChain chain;
    chain.append(make_element(factory));
    chain.start();
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

// The converter would start even where its kernels do not load, since it can still copy.
const std::string& why_no_cuda() {
  static const std::string reason = why_it_cannot_start("gpucudadeinterlace");
  return reason;
}

const char* converter_name() {
  return why_no_cuda().empty() ? "gpucudaconvert" : "gpuhostconvert";
}

CapsRef coded_caps(const mux::Container& container, const Options& options) {
  if (!options.codec.empty()) return container.video_caps(mux::codec_named(options.codec));
  CapsRef all(gst_caps_new_empty());
  for (const Codec codec : container.codecs)
    gst_caps_append(all.get(), container.video_caps(codec).release());
  return all;
}

// VP8 is always BT.601, but decoders take large pictures without tags for BT.709.
void assume_bt601(GstElement* element) {
  add_probe(
      pad_of(element, "sink").get(), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
      [](GstPadProbeInfo* info) {
        const GstCaps* given = caps_in(info);
        if (given && !gst_structure_has_field(gst_caps_get_structure(given, 0), "colorimetry")) {
          const CapsRef tagged(gst_caps_copy(given));
          gst_caps_set_simple(tagged.get(), "colorimetry", G_TYPE_STRING,
                              GST_VIDEO_COLORIMETRY_BT601, nullptr);
          replace_event(info, gst_event_new_caps(tagged.get()));
        }
        return GST_PAD_PROBE_OK;
      });
}

// Applies a LeftCrop at `output`, which carries the frames of `decoder`. Returns what it makes of
// the `first` caps.
CapsRef crop_left(GstPad* output, GstElement* decoder, const CapsRef& first) {
  const auto crop = std::make_shared<LeftCrop>();
  const auto cropped = [crop, input = pad_of(decoder, "sink")](const GstCaps* decoded) {
    if (const CapsRef coded{gst_pad_get_current_caps(input.get())}) crop->set_input(coded.get());
    return crop->output_caps(decoded);
  };
  add_probe(output, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
            [crop, cropped](GstPadProbeInfo* info) {
              if (GST_IS_BUFFER(info->data)) {
                info->data = crop->output(BufferRef(GST_PAD_PROBE_INFO_BUFFER(info))).release();
              } else if (const GstCaps* decoded = caps_in(info)) {
                replace_event(info, gst_event_new_caps(cropped(decoded).get()));
              }
              return GST_PAD_PROBE_OK;
            });
  return cropped(first.get());
}

void set_encoder_properties(GstElement* encoder, const Options& options) {
  const auto set = [&](const char* name, const std::string& value) {
    gst_util_set_object_arg(G_OBJECT(encoder), name, value.c_str());
  };
  if (options.quality) set("quality", std::to_string(*options.quality));
  if (options.kbit_per_second) set("bitrate", std::to_string(*options.kbit_per_second));
  if (!options.preset.empty()) set("preset", options.preset);
}

}  // namespace

VideoBranch::VideoBranch(Pipeline& pipeline, const Track& track, const mux::Container& container,
                         const Options& options)
    : pipeline_(pipeline), direction_(track.direction), options_(options) {
  first_ = add_decoder(
      pipeline, [this](GstElement* decoder) { tally_.watch_decoder(decoder, !options_.salvage); },
      [this](GstPad* pad) { link_decoded(pad); });
  if (track.media_type() == "video/x-vp8") assume_bt601(first_);
  GstElement* converter = entry_ = pipeline.add(converter_name());
  // With "auto" the first caps would have the size before rotation.
  g_object_set(converter, "video-direction", direction_, nullptr);
  filter_ = pipeline.add("capsfilter");
  GstElement* queue = pipeline.add("queue");
  g_object_set(queue, "max-size-buffers", 4U, "max-size-bytes", 0U, "max-size-time", guint64{0},
               nullptr);
  GstElement* encoder = pipeline.add("gpuenc");
  set_encoder_properties(encoder, options);
  last_ = pipeline.add("capsfilter");
  g_object_set(last_, "caps", coded_caps(container, options).get(), nullptr);
  link({converter, filter_, queue, encoder, last_});
  // A broadcast can turn interlaced at any time, and progressive frames pass through.
  if (options.deinterlace != "off") {
    entry_ = pipeline.add(why_no_cuda().empty() ? "gpucudadeinterlace" : "gpuhostdeinterlace");
    gst_util_set_object_arg(G_OBJECT(entry_), "rate", options.deinterlace.c_str());
    link({entry_, converter});
  }

  tally_.watch(track, pad_of(first_, "src").get(), pad_of(entry_, "sink").get());
  add_probe(pad_of(queue, "sink").get(), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
            [this](GstPadProbeInfo* info) { return on_converted_event(info); });
  add_probe(pad_of(queue, "sink").get(), GST_PAD_PROBE_TYPE_BUFFER, [this](GstPadProbeInfo*) {
    ++output_frames_;
    return GST_PAD_PROBE_OK;
  });
  add_probe(pad_of(last_, "sink").get(), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
            [this](GstPadProbeInfo* info) { return on_coded_event(info); });
}

void VideoBranch::link_decoded(GstPad* pad) {
  CapsRef caps(gst_pad_get_current_caps(pad));
  if (const ElementRef decoder = decoder_behind(pad); decoder && caps) {
    decoder_ = GST_OBJECT_NAME(gst_element_get_factory(decoder.get()));
    caps = crop_left(pad, decoder.get(), caps);
  }
  GstVideoInfo info;
  if (!caps || !read_video_info(info, caps.get()))
    throw Error(Cause::Unsupported, "The decoder gives no frames in a known format.");
  const CapsRef format = picture_format(info, direction_, options_, !why_no_cuda().empty());
  g_object_set(filter_, "caps", format.get(), nullptr);
  if (gst_element_factory_can_sink_any_caps(gst_element_get_factory(entry_), caps.get()))
    return link(pad, entry_);
  // Our converters lack rare formats, such as those with a palette or with 4:1:1 chroma.
  GstElement* general = pipeline_.add("videoconvert");
  link({general, entry_});
  gst_element_sync_state_with_parent(general);
  link(pad, general);
}

GstPadProbeReturn VideoBranch::on_converted_event(GstPadProbeInfo* info) {
  GstCaps* caps = caps_in(info);
  if (!caps) {
    const auto event = EventRef::share(GST_PAD_PROBE_INFO_EVENT(info));
    replace_event(info, OrientationTags::as_upright(event).release());
    return GST_PAD_PROBE_OK;
  }
  // The filter fixes the layout of frames. A new frame rate or field order would only restart the
  // encoder with new parameter sets, which muxers refuse.
  if (!converted_) converted_ = CapsRef::share(caps);
  const CapsRef kept(gst_caps_copy(converted_.get()));
  gst_caps_set_features(kept.get(), 0, gst_caps_features_copy(gst_caps_get_features(caps, 0)));
  replace_event(info, gst_event_new_caps(kept.get()));
  return GST_PAD_PROBE_OK;
}

GstPadProbeReturn VideoBranch::on_coded_event(GstPadProbeInfo* info) {
  if (GstCaps* caps = caps_in(info)) coded_ = CapsRef::share(caps);
  return GST_PAD_PROBE_OK;
}

std::optional<double> VideoBranch::fraction_done() const {
  const GstClockTime position = tally_.position();
  gint64 duration = 0;
  if (!GST_CLOCK_TIME_IS_VALID(position) ||
      !gst_pad_peer_query_duration(pad_of(entry_, "sink").get(), GST_FORMAT_TIME, &duration) ||
      duration <= 0) {
    return std::nullopt;
  }
  return static_cast<double>(position) / static_cast<double>(duration);
}

void VideoBranch::watch(const MessageRef& message) {
  if (gst_message_has_name(message.get(), "gpuenc-selected")) selection_ = message;
}

std::string VideoBranch::describe_output() const {
  Size size;
  gst_structure_get(gst_caps_get_structure(coded_.get(), 0), "width", G_TYPE_INT, &size.width,
                    "height", G_TYPE_INT, &size.height, nullptr);
  return take_string(gst_pb_utils_get_codec_description(coded_.get())) + ", " + to_string(size) +
         ", " + std::to_string(output_frames_) + (output_frames_ == 1 ? " frame" : " frames");
}

bool VideoBranch::is_h264_high_10() const {
  const GstStructure* format = gst_caps_get_structure(coded_.get(), 0);
  return gst_structure_has_name(format, "video/x-h264") &&
         g_strcmp0(gst_structure_get_string(format, "profile"), "high-10") == 0;
}

std::vector<std::string> VideoBranch::describe_elements() const {
  std::vector<std::string> lines = {"decode:  " +
                                    (decoder_.empty() ? "none, as the video is raw" : decoder_)};
  if (!decoder_.empty() && decoder_ != "gpunvdec") {
    const std::string why = why_it_cannot_start("gpunvdec");
    lines.push_back("  not gpunvdec: " +
                    (why.empty() ? "This GPU lacks the codec, the profile or the size." : why));
  }
  lines.push_back(std::string("convert: ") + converter_name());
  if (!why_no_cuda().empty()) lines.push_back("  not gpucudaconvert: " + why_no_cuda());
  if (!selection_) return lines;

  const GstStructure* selected = gst_message_get_structure(selection_.get());
  const bool is_hardware = g_value_get_boolean(gst_structure_get_value(selected, "hardware"));
  lines.push_back(std::string("encode:  ") + gst_structure_get_string(selected, "encoder") +
                  (is_hardware ? "" : " (software)"));
  const GstStructure* skipped =
      gst_value_get_structure(gst_structure_get_value(selected, "skipped"));
  for (int index = 0; index < gst_structure_n_fields(skipped); ++index) {
    const char* name = gst_structure_nth_field_name(skipped, index);
    lines.push_back(std::string("  not ") + name + ": " + gst_structure_get_string(skipped, name));
  }
  return lines;
}

}  // namespace gstgpu::transcode
