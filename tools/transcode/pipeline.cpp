#include "pipeline.h"

#include <algorithm>

#include "gst/gpu/container/demuxer.h"
#include "gst/gpu/container/short_tracks.h"
#include "gst/gpu/core/bus.h"
#include "gst/gpu/core/elements.h"
#include "interruption.h"

namespace gstgpu::transcode {
namespace {

bool is_of_class(GstElementFactory* factory, const char* word) {
  const std::string_view kind =
      gst_element_factory_get_metadata(factory, GST_ELEMENT_METADATA_KLASS);
  return kind.find(word) != std::string_view::npos;
}

// Returns a value of parsebin's GstAutoplugSelectResult.
int select_parser(GstElement* bin, GstPad* /*pad*/, GstCaps* /*caps*/, GstElementFactory* factory,
                  gpointer /*data*/) {
  enum { kTry, kExpose, kSkip };
  // A playlist or a session description would make the demuxer fetch other files.
  if (is_of_class(factory, "Adaptive") || is_of_class(factory, "Network")) return kSkip;
  if (is_of_class(factory, "Demux")) return kTry;
  if (is_of_class(factory, "Subtitle") || is_of_class(factory, "Decoder")) return kExpose;
  // decodebin adds the video's parser, which can then give the decoder the form that it wants. But
  // some bare streams parse only if the parser itself reads the file, right after the typefinder.
  const bool is_video = is_of_class(factory, "Video") || is_of_class(factory, "Image");
  return is_video && GST_BIN_NUMCHILDREN(bin) > 1 ? kExpose : kTry;
}

// Sends the element's errors past its bins. parsebin swallows those that come very early, and any
// bin that sees one gives up its change to PLAYING, although a demuxer may carry on.
void divert_errors(GstElement* element, GstElement* pipeline) {
  struct Buses {
    ObjectRef<GstBus> errors;
    ObjectRef<GstBus> others;
  };
  const ObjectRef<GstBus> bus(gst_bus_new());
  gst_bus_set_sync_handler(
      bus.get(),
      [](GstBus*, GstMessage* message, gpointer data) {
        const auto& [errors, others] = *static_cast<Buses*>(data);
        gst_bus_post((message->type == GST_MESSAGE_ERROR ? errors : others).get(), message);
        return GST_BUS_DROP;
      },
      new Buses{ObjectRef<GstBus>(gst_element_get_bus(pipeline)),
                ObjectRef<GstBus>(gst_element_get_bus(element))},
      [](gpointer data) { delete static_cast<Buses*>(data); });
  gst_element_set_bus(element, bus.get());
}

void keep_short_tracks(GstElement* source, const std::string& path) {
  container::File file({path});
  const auto mask = [duration = container::DurationMask(file)](GstPadProbeInfo* info) {
    GstBuffer* block = GST_PAD_PROBE_INFO_BUFFER(info);
    if (!block || !duration.changes(block->offset, gst_buffer_get_size(block)))
      return GST_PAD_PROBE_OK;
    Bytes bytes;
    append(bytes, MappedBuffer(block).bytes());
    duration.apply(block->offset, bytes);
    info->data = block = gst_buffer_make_writable(block);
    gst_buffer_fill(block, 0, bytes.data(), bytes.size());
    return GST_PAD_PROBE_OK;
  };
  add_probe(pad_of(source, "src").get(), GST_PAD_PROBE_TYPE_BUFFER, mask);
}

}  // namespace

Pipeline::Pipeline(const std::string& path, OnTrack on_track)
    : on_track_(std::move(on_track)),
      pipeline_(GST_ELEMENT(gst_object_ref_sink(gst_pipeline_new(nullptr)))),
      source_(add("filesrc")),
      parser_(add("parsebin")) {
  constexpr guint kBlockSize = 64 << 10;
  g_object_set(source_, "location", path.c_str(), "blocksize", kBlockSize, nullptr);
  keep_short_tracks(source_, path);
  link({source_, parser_});
  g_signal_connect(parser_, "autoplug-select", G_CALLBACK(select_parser), nullptr);
  const auto on_element = +[](Pipeline* self, GstElement* added) {
    divert_errors(added, self->element());
    self->watch_demuxer(added);
  };
  g_signal_connect_swapped(parser_, "element-added", G_CALLBACK(on_element), this);
  const auto on_pad = +[](Pipeline* self, GstPad* pad) {
    guarded(self->element(), false, [&] {
      self->on_track_(pad, self->tracks_++);
      return true;
    });
  };
  g_signal_connect_swapped(parser_, "pad-added", G_CALLBACK(on_pad), this);
}

Pipeline::~Pipeline() {
  stop();
}

void Pipeline::watch_demuxer(GstElement* element) {
  GstElementFactory* factory = gst_element_get_factory(element);
  if (!factory || !is_of_class(factory, "Demux") || pad_of(element, "src")) return;
  demuxers_.insert(GST_OBJECT_NAME(factory));
  ++open_demuxers_;
  const auto on_complete = +[](Pipeline* self, GstElement* demuxer) {
    g_signal_handlers_disconnect_by_data(demuxer, self);
    --self->open_demuxers_;
  };
  g_signal_connect_swapped(element, "no-more-pads", G_CALLBACK(on_complete), this);
}

GstElement* Pipeline::add(const ElementRef& element) {
  gst_bin_add(GST_BIN(pipeline_.get()), element.get());
  return element.get();
}

GstElement* Pipeline::add(const char* factory) {
  return add(make_element(factory));
}

void Pipeline::start() {
  gst_element_set_state(element(), GST_STATE_PLAYING);
}

void Pipeline::stop() {
  gst_element_set_state(element(), GST_STATE_NULL);
}

MessageRef Pipeline::next_message() {
  throw_if_interrupted();
  MessageRef message(gst_bus_timed_pop(GST_ELEMENT_BUS(element()), 100 * GST_MSECOND));
  if (message && message->type == GST_MESSAGE_STREAM_STATUS && is_from_demuxer(message.get()))
    reading_tasks_.push_back(message);
  return message;
}

void Pipeline::wake() {
  gst_element_post_message(element(),
                           gst_message_new_application(nullptr, gst_structure_new_empty("wake")));
}

bool Pipeline::has_stopped_reading() const {
  return std::ranges::all_of(reading_tasks_, container::has_stopped) &&
         !gst_bus_have_pending(GST_ELEMENT_BUS(element()));
}

double Pipeline::fraction_read() const {
  gint64 position = 0;
  gint64 size = 0;
  gst_element_query_position(source_, GST_FORMAT_BYTES, &position);
  gst_element_query_duration(source_, GST_FORMAT_BYTES, &size);
  return size > 0 ? static_cast<double>(position) / static_cast<double>(size) : 0;
}

bool Pipeline::is_from_demuxer(GstMessage* message) const {
  return message->src && (gst_object_has_as_ancestor(message->src, GST_OBJECT(source_)) ||
                          gst_object_has_as_ancestor(message->src, GST_OBJECT(parser_)));
}

Failure input_failure(GstMessage* message) {
  GError* raw = nullptr;
  const bool is_error = message->type == GST_MESSAGE_ERROR;
  (is_error ? gst_message_parse_error : gst_message_parse_warning)(message, &raw, nullptr);
  const Owned<GError, g_error_free> error(raw);
  std::string text = error->message;
  if (text.starts_with("CONTINUITY:")) text = "packets are missing, or files were joined";
  if (!text.ends_with('.')) text += '.';
  const auto is = [&](int code) { return g_error_matches(raw, GST_STREAM_ERROR, code) != FALSE; };
  if (is(GST_STREAM_ERROR_TYPE_NOT_FOUND) || is(GST_STREAM_ERROR_WRONG_TYPE))
    return {Status::BadInput, "The file is not a video in any format that is known here."};
  if (is(GST_STREAM_ERROR_DECODE) || is(GST_STREAM_ERROR_DEMUX))
    return {Status::Damaged, "The file is damaged: " + text};
  if (g_error_matches(raw, GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN))
    return {Status::BadInput, "No installed element reads the format of the file or of a track."};
  const GstStructure* details = nullptr;
  if (is_error) gst_message_parse_error_details(message, &details);
  // A demuxer also reports it when a later element refuses a track.
  if (int flow = 0; details && gst_structure_get_int(details, "flow-return", &flow) &&
                    flow == GST_FLOW_NOT_NEGOTIATED) {
    return {Status::Failed,
            "A track has a format that cannot be decoded or stored. If it is audio that changes "
            "midway, --audio encode helps."};
  }
  const bool is_about_input = error->domain == GST_STREAM_ERROR ||
                              g_error_matches(raw, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_READ);
  return {is_about_input ? Status::BadInput : Status::Failed, text};
}

void link(const std::vector<GstElement*>& elements) {
  for (size_t index = 1; index < elements.size(); ++index)
    link(pad_of(elements[index - 1], "src").get(), elements[index]);
}

void link(GstPad* source, GstElement* element) {
  gst_pad_link_full(source, pad_of(element, "sink").get(), GST_PAD_LINK_CHECK_NOTHING);
}

void edit_segments(GstPad* pad, std::function<void(GstSegment&)> edit) {
  add_probe(pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
            [edit = std::move(edit)](GstPadProbeInfo* info) {
              if (GST_EVENT_TYPE(info->data) != GST_EVENT_SEGMENT) return GST_PAD_PROBE_OK;
              GstSegment segment;
              gst_event_copy_segment(GST_PAD_PROBE_INFO_EVENT(info), &segment);
              edit(segment);
              replace_event(info, gst_event_new_segment(&segment));
              return GST_PAD_PROBE_OK;
            });
}

}  // namespace gstgpu::transcode
