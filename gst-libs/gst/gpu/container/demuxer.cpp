#include "gst/gpu/container/demuxer.h"

#include <gst/pbutils/pbutils.h>

#include <algorithm>
#include <atomic>
#include <mutex>

#include "gst/gpu/container/source_element.h"
#include "gst/gpu/core/bus.h"
#include "gst/gpu/core/elements.h"
#include "gst/gpu/video/orientation_tags.h"

namespace gstgpu::container {
namespace {

bool is_video(const GstCaps* caps) {
  if (!caps || gst_caps_get_size(caps) == 0) return false;
  const std::string_view type = gst_structure_get_name(gst_caps_get_structure(caps, 0));
  return type.starts_with("video/") || type.starts_with("image/");
}

// Returns the end of the stream's id, which is the number of its track. The start is random. A
// parser passes the id on only with its first frame, so this may have to ask the demuxer.
std::string track_behind(PadRef source) {
  while (source) {
    const std::string id = take_string(gst_pad_get_stream_id(source.get()));
    if (!id.empty()) return id.substr(id.rfind('/') + 1);
    const ElementRef element(gst_pad_get_parent_element(source.get()));
    const PadRef sink(element ? gst_element_get_static_pad(element.get(), "sink") : nullptr);
    source = PadRef(sink ? gst_pad_get_peer(sink.get()) : nullptr);
  }
  return "";
}

// Returns a value of parsebin's GstAutoplugSelectResult.
int select_element(GstElement* /*bin*/, GstPad* /*pad*/, GstCaps* /*caps*/,
                   GstElementFactory* factory, gpointer /*data*/) {
  enum { kTry, kExpose, kSkip };
  const std::string_view kind =
      gst_element_factory_get_metadata(factory, GST_ELEMENT_METADATA_KLASS);
  const auto is = [&](const char* word) { return kind.find(word) != std::string_view::npos; };
  // A playlist or a session description would make the demuxer fetch other files.
  if (is("Adaptive") || is("Network")) return kSkip;
  return is("Audio") && !is("Demux") ? kExpose : kTry;
}

class Demuxer {
 public:
  using Visit = std::function<bool(const DemuxedPacket&)>;

  Demuxer(File& file, const Visit& visit) : visit_(visit) {
    const ElementRef parser = make_element("parsebin");
    g_signal_connect(parser.get(), "autoplug-select", G_CALLBACK(select_element), nullptr);
    g_signal_connect_swapped(parser.get(), "pad-added", G_CALLBACK(add_pad), this);
    g_signal_connect_swapped(parser.get(), "element-added", G_CALLBACK(add_element), this);
    chain_.append(make_source_element(file));
    chain_.append(parser);
  }

  void run() {
    chain_.start();
    const MessageRef error = wait_for_end();
    chain_.stop();
    if (exception_) std::rethrow_exception(exception_);
    if (error) throw error_in(error.get());
    if (!has_packets_) throw Error(Cause::Unsupported, "The file has no video frames.");
  }

 private:
  // Returns the error, if one has ended the stream. Demuxers stop in some damaged files without a
  // word, so this also watches their tasks.
  MessageRef wait_for_end() const {
    std::vector<MessageRef> tasks;
    while (true) {
      MessageRef message(gst_bus_timed_pop(chain_.bus(), 100 * GST_MSECOND));
      if (!message) {
        if (std::ranges::all_of(tasks, has_stopped) && !gst_bus_have_pending(chain_.bus()))
          return {};
      } else if (message->type == GST_MESSAGE_ERROR) {
        return message;
      } else if (message->type == GST_MESSAGE_APPLICATION) {
        return {};
      } else if (message->type == GST_MESSAGE_STREAM_STATUS) {
        tasks.push_back(std::move(message));
      }
    }
  }

  static void add_element(Demuxer* self) { self->is_framed_ = true; }

  // No pad is linked. A probe takes or drops all that comes out of each.
  static void add_pad(Demuxer* self, GstPad* pad) {
    const std::scoped_lock lock(self->mutex_);
    self->pads_.push_back(PadRef::share(pad));
    gst_pad_add_probe(
        pad, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM,
        [](GstPad* from, GstPadProbeInfo* info, gpointer demuxer) {
          return static_cast<Demuxer*>(demuxer)->on_data(from, info);
        },
        self, nullptr);
  }

  GstPadProbeReturn on_data(GstPad* pad, GstPadProbeInfo* info) {
    const std::scoped_lock lock(mutex_);
    if (GST_IS_EVENT(info->data) && GST_EVENT_TYPE(info->data) != GST_EVENT_EOS)
      return GST_PAD_PROBE_OK;
    if (!video_) choose_video();
    if (GST_IS_EVENT(info->data)) {
      if (!video_ || pad == video_) finish();
      return GST_PAD_PROBE_OK;
    }
    if (!video_) finish();
    if (pad == video_ && GST_IS_BUFFER(info->data)) take(GST_PAD_PROBE_INFO_BUFFER(info));
    if (pad == video_ && GST_IS_BUFFER_LIST(info->data)) {
      GstBufferList* list = GST_PAD_PROBE_INFO_BUFFER_LIST(info);
      for (guint index = 0; index < gst_buffer_list_length(list); ++index)
        take(gst_buffer_list_get(list, index));
    }
    gst_mini_object_unref(GST_MINI_OBJECT(info->data));
    GST_PAD_PROBE_INFO_FLOW_RETURN(info) = is_finished_ ? GST_FLOW_FLUSHING : GST_FLOW_OK;
    return GST_PAD_PROBE_HANDLED;
  }

  void choose_video() {
    std::string lowest;
    for (const PadRef& pad : pads_) {
      const PadRef parser(gst_ghost_pad_get_target(GST_GHOST_PAD(pad.get())));
      if (!parser || !is_video(CapsRef(gst_pad_query_caps(parser.get(), nullptr)).get())) continue;
      const std::string track = track_behind(parser);
      if (video_ && track >= lowest) continue;
      video_ = pad.get();
      lowest = track;
    }
  }

  void take(GstBuffer* buffer) {
    const CapsRef caps(gst_pad_get_current_caps(video_));
    if (is_finished_ || !caps) return;
    if (!std::exchange(has_packets_, true)) {
      for (guint index = 0;
           const EventRef tags{gst_pad_get_sticky_event(video_, GST_EVENT_TAG, index)}; ++index)
        tags_.watch(tags.get());
    }
    try {
      if (!is_framed_) {
        gst_pb_utils_init();
        throw Error(Cause::MissingPlugin,
                    "GStreamer has no demuxer or parser for " +
                        take_string(gst_pb_utils_get_codec_description(caps.get())) + ".");
      }
      if (visit_({BufferRef::share(buffer), caps, tags_.direction()})) return;
    } catch (const std::exception&) {
      exception_ = std::current_exception();
    }
    finish();
  }

  void finish() {
    if (std::exchange(is_finished_, true)) return;
    gst_bus_post(chain_.bus(),
                 gst_message_new_application(nullptr, gst_structure_new_empty("finished")));
  }

  const Visit& visit_;
  // Without a demuxer or a parser, buffers are blocks of the file and not frames.
  std::atomic<bool> is_framed_ = false;
  // The mutex guards the members from here to `chain_`.
  std::mutex mutex_;
  GstPad* video_ = nullptr;
  std::vector<PadRef> pads_;
  OrientationTags tags_;
  bool has_packets_ = false;
  bool is_finished_ = false;
  std::exception_ptr exception_;
  ElementChain chain_;
};

}  // namespace

// A task pauses itself before it sends its last data, and holds its pad's lock until it has.
bool has_stopped(const MessageRef& stream_status) {
  const GValue* task = gst_message_get_stream_status_object(stream_status.get());
  if (!task || !G_VALUE_HOLDS(task, GST_TYPE_TASK) || !GST_IS_PAD(stream_status->src)) return true;
  if (gst_task_get_state(GST_TASK(g_value_get_object(task))) == GST_TASK_STARTED ||
      !GST_PAD_STREAM_TRYLOCK(stream_status->src)) {
    return false;
  }
  GST_PAD_STREAM_UNLOCK(stream_status->src);
  return true;
}

void demux(File& file, const std::function<bool(const DemuxedPacket&)>& visit) {
  if (file.size() == 0) throw Error(Cause::Damaged, "The file is empty.");
  Demuxer(file, visit).run();
}

}  // namespace gstgpu::container
