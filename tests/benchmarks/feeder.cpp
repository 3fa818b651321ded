#include "feeder.h"

namespace gstgpu::bench {
namespace {

// An encoder takes input for live unless upstream says otherwise, and then uses no look-ahead.
GstPadProbeReturn answer_not_live(GstPad*, GstPadProbeInfo* probe, gpointer) {
  GstQuery* query = gst_pad_probe_info_get_query(probe);
  if (GST_QUERY_TYPE(query) != GST_QUERY_LATENCY) return GST_PAD_PROBE_OK;
  gst_query_set_latency(query, FALSE, 0, GST_CLOCK_TIME_NONE);
  return GST_PAD_PROBE_HANDLED;
}

}  // namespace

Feeder::Feeder(const cuda::ContextRef& context, const std::string& description, GstCaps* caps,
               std::function<void(GstPad*, GstBuffer*)> on_output)
    : pipeline_(description + " ! fakesink name=sink async=false"),
      pad_(gst_element_get_static_pad(pipeline_.element("first").get(), "sink")) {
  gst_element_set_context(pipeline_.get(),
                          MiniRef<GstContext>(gst_context_new_cuda_context(context.get())).get());
  pipeline_.on_buffer("sink", "sink",
                      [this, on_output = std::move(on_output)](GstPad* pad, GstBuffer* buffer) {
                        if (on_output) on_output(pad, buffer);
                        const std::scoped_lock lock(mutex_);
                        ++received_;
                        changed_.notify_one();
                      });
  gst_pad_add_probe(pad(), GST_PAD_PROBE_TYPE_QUERY_UPSTREAM, answer_not_live, nullptr, nullptr);
  pipeline_.set_state(GST_STATE_PLAYING);
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  for (GstEvent* event : {gst_event_new_stream_start("frames"), gst_event_new_caps(caps),
                          gst_event_new_segment(&segment)})
    gst_pad_send_event(pad(), event);
}

void Feeder::push(BufferRef buffer) {
  GstBuffer* own = gst_buffer_make_writable(buffer.release());
  own->pts = own->dts = pushed_++ * GST_SECOND / 30;
  own->duration = GST_SECOND / 30;
  if (gst_pad_chain(pad(), own) != GST_FLOW_OK)
    throw std::runtime_error("A frame was refused. " + pipeline_.run(GST_SECOND));
}

void Feeder::wait() {
  std::unique_lock lock(mutex_);
  if (!changed_.wait_for(lock, std::chrono::seconds(20), [&] { return received_ >= pushed_; }))
    throw std::runtime_error("Frames were lost.");
}

void Feeder::finish() {
  gst_pad_send_event(pad(), gst_event_new_eos());
  wait();
}

void Feeder::feed(const std::vector<BufferRef>& buffers) {
  for (const BufferRef& buffer : buffers) push(buffer);
  finish();
}

}  // namespace gstgpu::bench
