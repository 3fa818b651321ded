#include "selection_probe.h"

#include "gst/gpu/core/handles.h"
#include "gst/gpu/video/caps_info.h"

namespace gstgpu::nvdec {
namespace {

// The pad owns this, as a probe may be running when it is removed.
struct ProbeState {
  Selection selection;
  bool codec_has_idr_frames;
  Sampler sampler{selection};
  GstSegment segment{};
  Ratio rate{};
  bool follows_seek = false;

  void read_event(GstEvent* event) {
    if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT) gst_event_copy_segment(event, &segment);
    if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP ||
        GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START) {
      sampler = Sampler(selection);
      follows_seek = GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP;
    }
    if (GST_EVENT_TYPE(event) != GST_EVENT_CAPS) return;
    GstCaps* caps = nullptr;
    gst_event_parse_caps(event, &caps);
    rate = frame_rate_in(caps);
  }

  bool selects(const GstBuffer& buffer) {
    if (selects_before_decoding(codec_has_idr_frames, segment)) return true;
    const GstClockTime pts = GST_CLOCK_TIME_IS_VALID(buffer.pts) ? buffer.pts : segment.start;
    const GstClockTime start = stream_time(segment, pts);
    const GstClockTime end = start + (GST_BUFFER_DURATION_IS_VALID(&buffer) ? buffer.duration : 0);
    return sampler.selects(segment.rate < 0 ? start : follows_seek ? segment.time : 0, start, end);
  }
};

GstPadProbeReturn on_output(GstPad* /*pad*/, GstPadProbeInfo* info, gpointer data) {
  auto& state = *static_cast<ProbeState*>(data);
  if (GST_IS_EVENT(info->data)) {
    state.read_event(GST_PAD_PROBE_INFO_EVENT(info));
    return GST_PAD_PROBE_OK;
  }
  if (!state.selects(*GST_PAD_PROBE_INFO_BUFFER(info))) return GST_PAD_PROBE_DROP;
  if (state.rate.numerator > 0) {
    info->data = gst_buffer_make_writable(GST_PAD_PROBE_INFO_BUFFER(info));
    GST_BUFFER_DURATION(info->data) =
        gst_util_uint64_scale_int(GST_SECOND, state.rate.denominator, state.rate.numerator);
  }
  return GST_PAD_PROBE_OK;
}

}  // namespace

// In reverse, frames come a GOP at a time, from the last.
bool selects_before_decoding(bool codec_has_idr_frames, const GstSegment& segment) {
  return codec_has_idr_frames && segment.rate > 0;
}

SelectionProbe::SelectionProbe(GstVideoDecoder* element, const Selection& selection,
                               bool codec_has_idr_frames)
    : pad_(element->srcpad),
      probe_(gst_pad_add_probe(pad_,
                               static_cast<GstPadProbeType>(GST_PAD_PROBE_TYPE_BUFFER |
                                                            GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM |
                                                            GST_PAD_PROBE_TYPE_EVENT_FLUSH),
                               on_output,
                               new ProbeState{.selection = selection,
                                              .codec_has_idr_frames = codec_has_idr_frames,
                                              .segment = element->input_segment},
                               [](gpointer state) { delete static_cast<ProbeState*>(state); })) {}

}  // namespace gstgpu::nvdec
