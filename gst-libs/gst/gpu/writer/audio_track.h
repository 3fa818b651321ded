// Encodes an application's audio samples.
#pragma once

#include "gst/gpu/gstgpuwriter.h"
#include "gst/gpu/mux/audio_encoder.h"
#include "gst/gpu/writer/track.h"

namespace gstgpu::writer {

// Throws Cause::Settings if there can be no such samples.
void check_samples(const GstGpuAudio& shape, const uint8_t* data);

// It encodes on a thread of its own, while the application goes on with frames.
class AudioTrack {
 public:
  AudioTrack(const mux::Container& container, const GstGpuAudio& first,
             std::unique_ptr<mux::Storage> storage, Warnings& warnings);

  // Throws Cause::Settings unless the rate and the channels are those of the first samples.
  void check_same_format(const GstGpuAudio& shape) const;
  void write(const GstGpuAudio& shape, const uint8_t* data);
  void finish() { track_.finish(); }

  const Spool& spool() const { return track_.spool(); }
  mux::Priming priming() const { return priming_; }

 private:
  GstClockTime time() const;

  const GstGpuAudio first_;
  CapsRef caps_;
  mux::Priming priming_;
  uint64_t written_ = 0;
  Track track_;
};

}  // namespace gstgpu::writer
