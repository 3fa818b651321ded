// A pipeline that starts with a file and its demuxer.
#pragma once

#include <atomic>
#include <functional>
#include <set>
#include <vector>

#include "gst/gpu/core/handles.h"
#include "gst/gpu/core/pads.h"
#include "status.h"

namespace gstgpu::transcode {

// Its callbacks run until stop(), so an owner calls that before what they use is destroyed.
class Pipeline {
 public:
  // It gets the pad of each track, on a streaming thread. Audio is parsed, and video need not be.
  // A track has the same index each time that the file is read.
  using OnTrack = std::function<void(GstPad* pad, size_t index)>;

  Pipeline(const std::string& path, OnTrack on_track);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline();

  GstElement* element() const { return pipeline_.get(); }
  GstElement* add(const ElementRef& element);
  GstElement* add(const char* factory);

  // A failure to start comes as a message.
  void start();
  void stop();
  // Returns nothing after a tenth of a second without a message. Throws Interrupted.
  MessageRef next_message();
  // Makes next_message() return an application message.
  void wake();

  // Whether no demuxer expects to find another track.
  bool has_all_tracks() const { return open_demuxers_ == 0; }
  // Whether a demuxer of this factory has been added. Call it after stop().
  bool has_used(const std::string& demuxer) const { return demuxers_.contains(demuxer); }
  bool has_stopped_reading() const;
  double fraction_read() const;
  bool is_from_demuxer(GstMessage* message) const;

 private:
  void watch_demuxer(GstElement* element);

  const OnTrack on_track_;
  const ElementRef pipeline_;
  GstElement* const source_;
  GstElement* const parser_;
  std::atomic<size_t> tracks_ = 0;
  std::atomic<int> open_demuxers_ = 0;
  std::set<std::string> demuxers_;
  std::vector<MessageRef> reading_tasks_;
};

// Returns what an error or a warning of a source, a demuxer or a decoder means to the user.
Failure input_failure(GstMessage* message);

// Links elements in a row. Caps are not compared, as probes change some on their way.
void link(const std::vector<GstElement*>& elements);
void link(GstPad* source, GstElement* element);

// Lets `edit` change each segment that passes the pad.
void edit_segments(GstPad* pad, std::function<void(GstSegment&)> edit);

}  // namespace gstgpu::transcode
