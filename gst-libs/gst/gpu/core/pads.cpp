#include "gst/gpu/core/pads.h"

#include "gst/gpu/core/bus.h"

namespace gstgpu {

PadRef pad_of(GstElement* element, const char* name) {
  return PadRef(gst_element_get_static_pad(element, name));
}

void add_probe(GstPad* pad, int types, std::function<GstPadProbeReturn(GstPadProbeInfo*)> probe) {
  using Probe = decltype(probe);
  gst_pad_add_probe(
      pad, static_cast<GstPadProbeType>(types),
      [](GstPad* owner, GstPadProbeInfo* info, gpointer data) {
        return guarded(GST_PAD_PARENT(owner), GST_PAD_PROBE_DROP,
                       [&] { return (*static_cast<Probe*>(data))(info); });
      },
      new Probe(std::move(probe)), [](gpointer data) { delete static_cast<Probe*>(data); });
}

GstCaps* caps_in(GstPadProbeInfo* info) {
  GstCaps* caps = nullptr;
  if (GST_IS_EVENT(info->data) && GST_EVENT_TYPE(info->data) == GST_EVENT_CAPS)
    gst_event_parse_caps(GST_PAD_PROBE_INFO_EVENT(info), &caps);
  return caps;
}

void replace_event(GstPadProbeInfo* info, GstEvent* event) {
  gst_event_unref(GST_EVENT(std::exchange(info->data, event)));
}

}  // namespace gstgpu
