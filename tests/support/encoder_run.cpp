#include "support/encoder_run.h"

#include "gst/gpu/core/error.h"
#include "support/gpu.h"

namespace gstgpu::test {
namespace {

GstClockTimeDiff running_time(GstPad* pad, GstClockTime time) {
  const MiniRef<GstEvent> event(gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0));
  const GstSegment* segment = nullptr;
  gst_event_parse_segment(event.get(), &segment);
  guint64 distance = 0;
  const int sign = gst_segment_to_running_time_full(segment, GST_FORMAT_TIME, time, &distance);
  return sign * static_cast<GstClockTimeDiff>(distance);
}

}  // namespace

void share_context(GstElement* pipeline) {
  try {
    cuda::driver();
  } catch (const Error&) {
    return;
  }
  give_context(pipeline);
}

EncoderRun::EncoderRun(const std::string& description, bool has_sink)
    : Pipeline(description + (has_sink ? "" : " ! fakesink name=sink async=false")),
      encoder_(element("encoder")),
      feeder_(GST_PAD(gst_object_ref_sink(gst_pad_new("feeder", GST_PAD_SRC)))) {
  gst_pad_link_full(feeder(), PadRef(gst_element_get_static_pad(encoder(), "sink")).get(),
                    GST_PAD_LINK_CHECK_NOTHING);
  share_context(get());
  if (has_sink) return;
  on_buffer("sink", "sink", [this](GstPad* pad, GstBuffer* buffer) {
    const std::scoped_lock lock(mutex_);
    output_.caps.emplace_back(gst_pad_get_current_caps(pad));
    output_.buffers.push_back(BufferRef::share(buffer));
    times_.emplace_back(running_time(pad, GST_BUFFER_DTS(buffer)),
                        running_time(pad, GST_BUFFER_PTS(buffer)));
    recorded_.notify_all();
  });
}

void EncoderRun::set(const char* property, const std::string& value) const {
  gst_util_set_object_arg(G_OBJECT(encoder()), property, value.c_str());
}

double EncoderRun::statistic(const char* field) const {
  GstStructure* stats = nullptr;
  g_object_get(encoder(), "stats", &stats, nullptr);
  const StructurePtr owned(stats);
  Value number(G_TYPE_DOUBLE);
  g_value_transform(gst_structure_get_value(stats, field), number.get());
  return g_value_get_double(number.get());
}

void EncoderRun::set_live(bool is_live) const {
  gst_pad_set_element_private(feeder(), GINT_TO_POINTER(is_live));
  gst_pad_set_query_function(feeder(), [](GstPad* pad, GstObject* parent, GstQuery* query) {
    if (GST_QUERY_TYPE(query) != GST_QUERY_LATENCY)
      return gst_pad_query_default(pad, parent, query);
    gst_query_set_latency(query, gst_pad_get_element_private(pad) != nullptr, 0, 0);
    return gboolean{TRUE};
  });
}

bool EncoderRun::start(const std::string& fields, const std::string& media_type) {
  // A restart begins without the last run's events.
  gst_pad_set_active(feeder(), FALSE);
  gst_pad_set_active(feeder(), TRUE);
  if (gst_element_set_state(get(), GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE) return false;
  send(gst_event_new_stream_start("pattern"));
  const bool taken = set_input(fields, media_type);
  if (taken) start_segment();
  return taken;
}

bool EncoderRun::set_input(const std::string& fields, const std::string& media_type) {
  const CapsRef caps(gst_caps_from_string((media_type + "," + fields).c_str()));
  gst_video_info_from_caps(&info, caps.get());
  return send(gst_event_new_caps(caps.get()));
}

void EncoderRun::start_segment(GstClockTime start, GstClockTime base) {
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  segment.start = segment.time = segment.position = start;
  segment.base = base;
  send(gst_event_new_segment(&segment));
}

ObjectRef<GstBufferPool> EncoderRun::proposed_pool(guint* min_buffers) const {
  const CapsRef caps(gst_pad_get_current_caps(feeder()));
  const QueryRef query(gst_query_new_allocation(caps.get(), TRUE));
  EXPECT_TRUE(gst_pad_peer_query(feeder(), query.get()));
  ObjectRef<GstBufferPool> pool;
  gst_query_parse_nth_allocation_pool(query.get(), 0, pool.out(), nullptr, min_buffers, nullptr);
  return pool;
}

GstFlowReturn EncoderRun::push_frames(int count) {
  GstFlowReturn flow = GST_FLOW_OK;
  while (count-- > 0 && flow == GST_FLOW_OK) flow = push(next_frame());
  return flow;
}

void EncoderRun::read_bus() {
  constexpr auto kTypes = static_cast<GstMessageType>(GST_MESSAGE_ERROR | GST_MESSAGE_WARNING);
  while (const MessageRef message{gst_bus_pop_filtered(GST_ELEMENT_BUS(get()), kTypes)}) {
    const bool warning = message->type == GST_MESSAGE_WARNING;
    GError* parsed = nullptr;
    (warning ? gst_message_parse_warning : gst_message_parse_error)(message.get(), &parsed,
                                                                    nullptr);
    const Owned<GError, g_error_free> owned(parsed);
    if (warning) warnings_ += std::string(parsed->message) + "\n";
    if (!warning && error_.empty()) error_ = parsed->message;
  }
}

std::string EncoderRun::error() {
  read_bus();
  return error_;
}

std::string EncoderRun::warnings() {
  read_bus();
  return warnings_;
}

std::string EncoderRun::finish() {
  // An encoder has put out all its frames when this returns. A muxer has a thread of its own.
  const bool has_sink = !element("sink");
  if (!error().empty()) return error_;
  send(gst_event_new_eos());
  return has_sink ? run() : error();
}

std::string EncoderRun::encode(int frames, const std::string& fields) {
  const bool taken = start(fields) && push_frames(frames) == GST_FLOW_OK;
  const std::string error = finish();
  return taken || !error.empty() ? error : "the input was refused without an error";
}

bool EncoderRun::wait_for_outputs(size_t count) {
  std::unique_lock lock(mutex_);
  return recorded_.wait_for(lock, std::chrono::seconds(20),
                            [&] { return output_.buffers.size() >= count; });
}

CodedStream EncoderRun::output() const {
  const std::scoped_lock lock(mutex_);
  return output_;
}

std::string EncoderRun::output_field(const char* name) const {
  const CapsRef caps = output().caps.back();
  const GValue* value = gst_structure_get_value(gst_caps_get_structure(caps.get(), 0), name);
  if (!value) return "";
  return G_VALUE_HOLDS_STRING(value) ? g_value_get_string(value)
                                     : take_string(gst_value_serialize(value));
}

std::vector<std::pair<GstClockTimeDiff, GstClockTimeDiff>> EncoderRun::dts_and_pts() const {
  const std::scoped_lock lock(mutex_);
  return times_;
}

testing::AssertionResult decodable_in_time(const EncoderRun& run) {
  const auto times = run.dts_and_pts();
  for (size_t i = 0; i < times.size(); ++i) {
    if (times[i].first > times[i].second || (i > 0 && times[i].first <= times[i - 1].first)) {
      return testing::AssertionFailure()
             << "at buffer " << i << " of " << testing::PrintToString(times);
    }
  }
  return testing::AssertionResult(!times.empty());
}

}  // namespace gstgpu::test
