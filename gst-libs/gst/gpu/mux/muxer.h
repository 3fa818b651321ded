// The end of a pipeline: a muxer, and a sink that writes to a Storage.
#pragma once

#include <map>

#include "gst/gpu/core/geometry.h"
#include "gst/gpu/mux/audio_encoder.h"
#include "gst/gpu/mux/storage.h"

namespace gstgpu::mux {

// Add all tracks before any data or segment reaches one. Each track needs a thread of its own, such
// as a queue's, because the muxer holds one back until the others have caught up. The bin has to
// stop before the storage goes.
class Muxer {
 public:
  // Adds the elements to `bin`, in its state. Throws Cause::MissingPlugin.
  Muxer(GstElement* bin, const Container& container, Storage& storage);

  // These return the sink pad of a new track. A constant frame rate, if one is given, is kept
  // exactly in MP4.
  PadRef add_video(Ratio frame_rate = {0, 1});
  PadRef add_audio(Priming priming = {});
  PadRef add_subtitles() { return add_track("subtitle_%u"); }

  // Call this after EOS. It puts the index of MP4 first.
  void finish();

 private:
  PadRef add_track(const char* pad_template);

  const Container& container_;
  Storage& storage_;
  ElementRef muxer_;
  std::vector<PadRef> pads_;
  // The keys count the tracks from 1, as MP4's track IDs do.
  std::map<uint32_t, Priming> primings_;
};

}  // namespace gstgpu::mux
