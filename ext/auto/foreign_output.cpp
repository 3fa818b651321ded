#include "foreign_output.h"

#include <algorithm>
#include <deque>

#include "frame_times.h"
#include "gst/gpu/core/bus.h"
#include "gst/gpu/core/pads.h"
#include "gst/gpu/packaging/colour_tags.h"

namespace gstgpu {
namespace {

// The state of the probe on a foreign encoder's source pad.
class ForeignOutput {
 public:
  ForeignOutput(Codec codec, InputFormat input, encoder::Totals& totals)
      : codec_(codec), input_(std::move(input)), totals_(totals) {}

  void complete(GstPadProbeInfo* probe) {
    if ((probe->type & GST_PAD_PROBE_TYPE_BUFFER) != 0) {
      probe->data = complete_frame(BufferRef(GST_PAD_PROBE_INFO_BUFFER(probe))).release();
    } else if (GST_EVENT_TYPE(probe->data) == GST_EVENT_CAPS) {
      const MiniRef<GstEvent> event(GST_PAD_PROBE_INFO_EVENT(probe));
      GstCaps* caps = nullptr;
      gst_event_parse_caps(event.get(), &caps);
      probe->data = gst_event_new_caps(complete_caps(caps).get());
    }
  }

 private:
  // Also takes the tags for the frames that follow from the caps.
  CapsRef complete_caps(const GstCaps* given) {
    CapsRef caps(gst_caps_copy(given));
    tags_ = {};
    const char* text = gst_structure_get_string(gst_caps_get_structure(given, 0), "colorimetry");
    if (GstVideoColorimetry colour; text && gst_video_colorimetry_from_string(&colour, text)) {
      tags_.colorimetry = colour;
      // Downstream has had the frames converted, so the input's metadata no longer fits them.
      if (colour.transfer != input_.info.colorimetry.transfer) return caps;
    }
    if (GstVideoMasteringDisplayInfo display;
        gst_video_mastering_display_info_from_caps(&display, input_.caps.get())) {
      gst_video_mastering_display_info_add_to_caps(&display, caps.get());
      tags_.hdr.push_back(mastering_display_metadata(codec_, display));
    }
    if (GstVideoContentLightLevel level;
        gst_video_content_light_level_from_caps(&level, input_.caps.get())) {
      gst_video_content_light_level_add_to_caps(&level, caps.get());
      tags_.hdr.push_back(light_level_metadata(codec_, level));
    }
    return caps;
  }

  BufferRef complete_frame(BufferRef frame) {
    const bool is_key = !GST_BUFFER_FLAG_IS_SET(frame.get(), GST_BUFFER_FLAG_DELTA_UNIT);
    const std::optional<Bytes> tagged =
        is_key ? with_colour_tags(codec_, MappedBuffer(frame.get()).bytes(), tags_) : std::nullopt;
    if (tagged) {
      frame = BufferRef(gst_buffer_make_writable(frame.release()));
      gst_buffer_replace_all_memory(frame.get(),
                                    gst_allocator_alloc(nullptr, tagged->size(), nullptr));
      gst_buffer_fill(frame.get(), 0, tagged->data(), tagged->size());
    }
    totals_.add_frame({{},
                       is_key ? GST_GPU_FRAME_TYPE_KEY : GST_GPU_FRAME_TYPE_P,
                       -1,
                       gst_buffer_get_size(frame.get()),
                       0},
                      GST_BUFFER_DURATION_IS_VALID(frame.get()) ? frame->duration : 0);
    return frame;
  }

  const Codec codec_;
  const InputFormat input_;
  encoder::Totals& totals_;
  ColourTags tags_;
};

// The times of the frames that have entered a parser, from the last one that it put out.
using ParserTimes = std::deque<FrameTime>;

GstPadProbeReturn note_duration(GstPad* pad, GstPadProbeInfo* probe, gpointer times) {
  return guarded(GST_PAD_PARENT(pad), GST_PAD_PROBE_OK, [&] {
    const GstBuffer* frame = GST_PAD_PROBE_INFO_BUFFER(probe);
    if (GST_BUFFER_PTS_IS_VALID(frame) && GST_BUFFER_DURATION_IS_VALID(frame))
      static_cast<ParserTimes*>(times)->push_front({frame->pts, frame->duration});
    return GST_PAD_PROBE_OK;
  });
}

GstPadProbeReturn restore_duration(GstPad* /*pad*/, GstPadProbeInfo* probe, gpointer data) {
  ParserTimes& times = *static_cast<ParserTimes*>(data);
  GstBuffer* frame = GST_PAD_PROBE_INFO_BUFFER(probe);
  const auto time = std::ranges::find(times, frame->pts, &FrameTime::pts);
  if (time == times.end()) return GST_PAD_PROBE_OK;
  probe->data = time->apply_to(BufferRef(frame)).release();
  times.erase(time + 1, times.end());
  return GST_PAD_PROBE_OK;
}

}  // namespace

void keep_durations(GstElement* parser) {
  auto* times = new ParserTimes;
  g_object_set_data_full(G_OBJECT(parser), "gpuenc-times", times,
                         [](gpointer data) { delete static_cast<ParserTimes*>(data); });
  gst_pad_add_probe(pad_of(parser, "sink").get(), GST_PAD_PROBE_TYPE_BUFFER, note_duration, times,
                    nullptr);
  gst_pad_add_probe(pad_of(parser, "src").get(), GST_PAD_PROBE_TYPE_BUFFER, restore_duration, times,
                    nullptr);
}

void complete_foreign_output(GstElement* encoder, Codec codec, const InputFormat& input,
                             encoder::Totals& totals) {
  gst_pad_add_probe(
      pad_of(encoder, "src").get(),
      static_cast<GstPadProbeType>(GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM),
      [](GstPad* pad, GstPadProbeInfo* probe, gpointer output) {
        // After an exception the probe's data has been released.
        return guarded(GST_PAD_PARENT(pad), GST_PAD_PROBE_HANDLED, [&] {
          static_cast<ForeignOutput*>(output)->complete(probe);
          return GST_PAD_PROBE_OK;
        });
      },
      new ForeignOutput(codec, input, totals),
      [](gpointer output) { delete static_cast<ForeignOutput*>(output); });
}

}  // namespace gstgpu
