// Brings audio and subtitles to the muxer.
#pragma once

#include "gst/gpu/mux/muxer.h"
#include "options.h"
#include "pipeline.h"
#include "tracks.h"

namespace gstgpu::transcode {

// The elements between a track's pad and the muxer's queue.
struct Branch {
  GstElement* first = nullptr;
  GstElement* last = nullptr;
  // The samples at the start that are not to be played.
  mux::Priming priming{};
  // As in "copied". If there are no elements, it says why the track is dropped.
  std::string treatment{};
};

Branch add_audio_branch(Pipeline& pipeline, const Track& track, const mux::Container& container,
                        const Options& options);
Branch add_subtitle_branch(Pipeline& pipeline, const Track& track, const mux::Container& container);

// Matroska takes a track without a language for English.
void mark_language_unknown(const Branch& branch);

}  // namespace gstgpu::transcode
