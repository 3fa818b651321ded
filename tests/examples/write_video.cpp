// Writes one second of a fade from blue to red, with a tone. usage: write_video FILE
#include <gst/gpu/gstgpuwriter.h>

#include <array>
#include <cmath>
#include <vector>

#include "example.h"

static void write_video(std::span<char*> arguments) {
  constexpr int kWidth = 320;
  constexpr int kHeight = 180;
  constexpr int kFrameRate = 24;
  constexpr int kSampleRate = 48000;
  if (arguments.size() != 1) throw std::runtime_error("usage: write_video FILE");
  GError* error = nullptr;
  const Handle<GstGpuWriter, g_object_unref> writer(
      gst_gpu_writer_new(arguments[0], kFrameRate, 1, &error));
  check(error);
  gst_gpu_writer_set_option(writer.get(), "quality", "20", &error);
  check(error);

  using Pixel = std::array<float, 3>;
  const GstGpuFrames one_frame{.n_frames = 1,
                               .width = kWidth,
                               .height = kHeight,
                               .type = GST_GPU_DATA_TYPE_FLOAT32,
                               .frame_stride = 0,
                               .channel_stride = sizeof(float),
                               .row_stride = kWidth * sizeof(Pixel),
                               .column_stride = sizeof(Pixel)};
  for (int frame = 0; frame < kFrameRate; ++frame) {
    const float red = static_cast<float>(frame) / kFrameRate;
    const std::vector pixels(size_t{kWidth} * kHeight, Pixel{red, 0, 1 - red});
    gst_gpu_writer_write_host_frames(writer.get(), &one_frame, pixels.data(), &error);
    check(error);
  }

  std::vector<float> tone(kSampleRate);
  for (int index = 0; index < kSampleRate; ++index)
    tone[index] = static_cast<float>(std::sin(2 * G_PI * 440 * index / kSampleRate) / 4);
  const GstGpuAudio mono{.n_samples = tone.size(),
                         .n_channels = 1,
                         .sample_rate = kSampleRate,
                         .channel_stride = 0,
                         .sample_stride = sizeof(float)};
  gst_gpu_writer_write_audio(writer.get(), &mono, tone.data(), &error);
  check(error);

  gst_gpu_writer_finish(writer.get(), &error);
  check(error);
}

int main(int argc, char** argv) {
  return run(write_video, argc, argv);
}
