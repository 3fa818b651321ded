#include "gst/gpu/writer/audio_track.h"

#include <gst/audio/audio.h>

#include <cmath>
#include <cstring>

#include "gst/gpu/container/source.h"
#include "gst/gpu/writer/strides.h"

namespace gstgpu::writer {
namespace {

std::string describe_audio(const GstGpuAudio& shape) {
  return std::to_string(shape.n_channels) + (shape.n_channels == 1 ? " channel" : " channels") +
         " at " + std::to_string(shape.sample_rate) + " Hz";
}

// The AAC encoder fails at a sample that is not finite.
BufferRef interleave(const GstGpuAudio& shape, const uint8_t* data, int64_t first, int64_t count) {
  Bytes bytes(count * shape.n_channels * sizeof(float));
  uint8_t* to = bytes.data();
  for (int64_t index = first; index < first + count; ++index) {
    for (int channel = 0; channel < shape.n_channels; ++channel, to += sizeof(float)) {
      float sample = 0;
      std::memcpy(&sample, data + index * shape.sample_stride + channel * shape.channel_stride,
                  sizeof sample);
      sample = std::isnan(sample) ? 0 : std::clamp(sample, -1.0F, 1.0F);
      std::memcpy(to, &sample, sizeof sample);
    }
  }
  return container::buffer_of(std::move(bytes));
}

}  // namespace

void check_samples(const GstGpuAudio& shape, const uint8_t* data) {
  if (shape.n_channels < 1 || shape.n_channels > 8 || shape.sample_rate < 1000 ||
      shape.sample_rate > 768000) {
    throw Error(Cause::Settings, "Audio has 1 to 8 channels at 1000 to 768000 Hz, and not " +
                                     describe_audio(shape) + ".");
  }
  if (shape.n_samples == 0) return;
  extent_of("The samples", data, sizeof(float),
            {{"channel", static_cast<uint64_t>(shape.n_channels), shape.channel_stride},
             {"sample", shape.n_samples, shape.sample_stride}});
}

AudioTrack::AudioTrack(const mux::Container& container, const GstGpuAudio& first,
                       std::unique_ptr<mux::Storage> storage, Warnings& warnings)
    : first_(first),
      caps_(gst_caps_new_simple("audio/x-raw", "format", G_TYPE_STRING, GST_AUDIO_NE(F32), "layout",
                                G_TYPE_STRING, "interleaved", "rate", G_TYPE_INT, first.sample_rate,
                                "channels", G_TYPE_INT, first.n_channels, nullptr)),
      track_(std::move(storage), warnings) {
  if (first.n_channels > 1) {
    gst_caps_set_simple(caps_.get(), "channel-mask", GST_TYPE_BITMASK,
                        mux::default_channel_mask(first.n_channels), nullptr);
  }
  constexpr guint kQueuedBytes = 32 << 20;
  const ElementRef queue = make_element("queue");
  g_object_set(queue.get(), "max-size-buffers", 0U, "max-size-time", guint64{0}, "max-size-bytes",
               kQueuedBytes, nullptr);
  const mux::AudioEncoder encoder =
      mux::make_audio_encoder(container, first.sample_rate, first.n_channels);
  priming_ = encoder.priming;
  track_.start({queue, encoder.bin});
}

void AudioTrack::check_same_format(const GstGpuAudio& shape) const {
  if (shape.n_channels == first_.n_channels && shape.sample_rate == first_.sample_rate) return;
  throw Error(Cause::Settings, "Expected audio with " + describe_audio(first_) +
                                   ", like the first samples, and got " + describe_audio(shape) +
                                   ".");
}

GstClockTime AudioTrack::time() const {
  return gst_util_uint64_scale_int_round(written_, GST_SECOND, first_.sample_rate);
}

void AudioTrack::write(const GstGpuAudio& shape, const uint8_t* data) {
  constexpr uint64_t kSamplesPerBuffer = 16384;
  for (uint64_t done = 0; done < shape.n_samples; done += kSamplesPerBuffer) {
    const uint64_t count = std::min(shape.n_samples - done, kSamplesPerBuffer);
    BufferRef buffer =
        interleave(shape, data, static_cast<int64_t>(done), static_cast<int64_t>(count));
    buffer->pts = time();
    written_ += count;
    buffer->duration = time() - buffer->pts;
    track_.push(caps_, std::move(buffer));
  }
}

}  // namespace gstgpu::writer
