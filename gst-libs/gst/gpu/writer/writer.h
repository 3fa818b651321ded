// A video that is being written.
//
//     frames   ->  VideoTrack: converter ! gpuenc  ->  Spool
//     samples  ->  AudioTrack: queue ! encoder     ->  Spool
//     finish():    both spools  ->  Muxer  ->  a file, or bytes
#pragma once

#include "gst/gpu/container/source.h"
#include "gst/gpu/writer/audio_track.h"
#include "gst/gpu/writer/video_track.h"

namespace gstgpu::writer {

// A refused argument changes nothing. After any other error, each call throws that error again.
class Writer {
 public:
  // Without a path, it writes to memory.
  Writer(const std::optional<std::string>& path, Ratio frame_rate);

  void set_option(const std::string& name, const std::string& value);
  void write(const Frames& frames, const Origin& origin);
  void write(const GstGpuAudio& shape, const uint8_t* data);
  void finish();
  // Throws if the writer has failed or finished.
  void check_open() const;

  const container::BytesRef& bytes() const { return bytes_; }
  const std::string& encoder_name() const { return encoder_name_; }
  Warnings take_warnings() { return std::exchange(warnings_, {}); }

 private:
  const mux::Container& container() const;
  // Throws if the codec does not fit the container.
  CapsRef video_caps() const;
  std::unique_ptr<mux::Storage> new_scratch_storage() const;
  void or_fail(const std::function<void()>& work);
  void multiplex(mux::Storage& storage) const;

  // It is absolute.
  std::optional<std::string> path_;
  const Ratio frame_rate_;
  const mux::Container* container_ = nullptr;
  std::optional<Codec> codec_;
  std::map<std::string, std::string> options_;
  Warnings warnings_;
  std::optional<VideoTrack> video_;
  std::optional<AudioTrack> audio_;
  std::string encoder_name_;
  std::optional<Error> failure_;
  bool is_finished_ = false;
  container::BytesRef bytes_;
};

}  // namespace gstgpu::writer
