#include "gst/gpu/converter/logo.h"

#include "gst/gpu/core/elements.h"

namespace gstgpu::converter {
namespace {

MiniRef<GstSample> decode_png(const std::string& location) {
  ElementChain chain;
  const ElementRef source = make_element("filesrc");
  g_object_set(source.get(), "location", location.c_str(), nullptr);
  const ElementRef decoder = make_element("pngdec");
  const ElementRef filter = make_element("capsfilter");
  gst_util_set_object_arg(G_OBJECT(filter.get()), "caps", "video/x-raw,format=BGRA");
  const ElementRef sink = make_element("fakesink");
  for (const ElementRef& element : {source, decoder, make_element("videoconvert"), filter, sink}) {
    chain.append(element);
  }
  chain.start();
  const MessageRef end(gst_bus_timed_pop_filtered(
      chain.bus(), GST_CLOCK_TIME_NONE,
      static_cast<GstMessageType>(GST_MESSAGE_ERROR | GST_MESSAGE_ASYNC_DONE)));
  // pngdec shifts the alpha of such pictures by a pixel.
  const CapsRef decoded(gst_pad_get_current_caps(GST_PAD(decoder->srcpads->data)));
  if (decoded &&
      g_str_equal(gst_structure_get_string(gst_caps_get_structure(decoded.get(), 0), "format"),
                  "ARGB64"))
    throw Error(Cause::Unsupported, "It has 16 bits a colour. Save it with 8.");
  MiniRef<GstSample> sample;
  g_object_get(sink.get(), "last-sample", sample.out(), nullptr);
  if (!sample) throw Error(Cause::Damaged, "It is not a PNG file, or it is damaged.");
  return sample;
}

convert::Overlay read_logo(const std::string& location) try {
  const MiniRef<GstSample> sample = decode_png(location);
  GstVideoInfo info;
  gst_video_info_from_caps(&info, gst_sample_get_caps(sample.get()));
  const BufferRef pixels(gst_buffer_copy_deep(gst_sample_get_buffer(sample.get())));
  if (!gst_buffer_get_video_meta(pixels.get())) {
    gst_buffer_add_video_meta(pixels.get(), GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_BGRA,
                              info.width, info.height);
  }
  return convert::Overlay(
      MiniRef<GstVideoOverlayRectangle>(
          gst_video_overlay_rectangle_new_raw(pixels.get(), 0, 0, info.width, info.height,
                                              GST_VIDEO_OVERLAY_FORMAT_FLAG_NONE))
          .get());
} catch (const Error& error) {
  throw Error(error.cause(), "Cannot read the logo '" + location + "'. " + error.what());
}

}  // namespace

std::optional<convert::Overlay> Logo::for_frame(const convert::Options& options, Size frame) {
  if (options.logo != location_) {
    picture_ = options.logo.empty() ? std::nullopt : std::optional(read_logo(options.logo));
    location_ = options.logo;
  }
  if (!picture_) return std::nullopt;
  Rect& area = picture_->area;
  area.x = options.logo_x + (options.logo_x < 0 ? frame.width - area.width : 0);
  area.y = options.logo_y + (options.logo_y < 0 ? frame.height - area.height : 0);
  picture_->opacity = static_cast<float>(options.logo_alpha);
  return picture_;
}

}  // namespace gstgpu::converter
