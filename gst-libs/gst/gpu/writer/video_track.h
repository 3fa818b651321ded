// Pushes an application's frames through a converter and gpuenc.
#pragma once

#include <map>

#include "gst/gpu/cuda/surface.h"
#include "gst/gpu/writer/frames.h"
#include "gst/gpu/writer/track.h"

namespace gstgpu::writer {

struct VideoSettings {
  Ratio frame_rate;
  // What gpuenc has to put out.
  CapsRef caps;
  // Properties of gpuenc, with their values as text.
  std::map<std::string, std::string> options;
};

// Where frames are. Without a context, that is host memory.
struct Origin {
  cuda::ContextRef context{};
  // The stream whose queued work writes them.
  CUstream stream = nullptr;
};

class VideoTrack {
 public:
  // `context` is that of the first frames, and may be null.
  VideoTrack(const VideoSettings& settings, Size size, const cuda::ContextRef& context,
             std::unique_ptr<mux::Storage> storage, Warnings& warnings);
  VideoTrack(const VideoTrack&) = delete;
  VideoTrack& operator=(const VideoTrack&) = delete;
  // Nothing reads the application's memory after this, even if write() has thrown.
  ~VideoTrack();

  Size size() const { return size_; }
  // It waits once, at the end, until the GPU has read the frames.
  void write(const Frames& frames, const Origin& origin);
  void finish() { track_.finish(); }

  const Spool& spool() const { return track_.spool(); }
  const std::string& encoder_name() const { return encoder_name_; }

 private:
  void write_from_host(const Frames& frames);
  void write_from_device(const Frames& frames);
  void write_through_host(const Frames& frames, cuda::Stream& stream);
  cuda::FrameView without_gaps(const cuda::FrameView& view);
  void push(const cuda::FrameView& view, const std::shared_ptr<void>& owner);
  void on_converted(GstBuffer* buffer);
  GstClockTime time() const;

  const Ratio frame_rate_;
  const Size size_;
  uint64_t written_ = 0;
  // The caps of the last frame, and the format that they are for.
  CapsRef caps_;
  const GstVideoFormatInfo* format_ = nullptr;
  // The converter's CUDA context, and its stream. They are null if it runs on the CPU.
  cuda::ContextRef context_;
  std::shared_ptr<cuda::Stream> converter_stream_;
  // This is reached when the converter has read the last frame.
  Fence read_;
  // Wrapped frames carry this stream, which waits for the application's.
  std::shared_ptr<cuda::Stream> input_stream_;
  std::optional<cuda::Surface> staging_;
  ElementRef encoder_;
  std::string encoder_name_;
  Track track_;
};

}  // namespace gstgpu::writer
