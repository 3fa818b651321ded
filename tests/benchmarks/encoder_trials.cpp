#include "encoder_trials.h"

#include <atomic>
#include <future>
#include <map>

#include "feeder.h"
#include "support/slice_units.h"

namespace gstgpu::bench {
namespace {

constexpr int kDefaultQuality = 23;
constexpr std::array kQualities = {22, 27, 32, 37};

std::string pipeline_of(const EncoderSetup& setup, int quality = kDefaultQuality) {
  return setup.description + " " + setup.quality + "=" + std::to_string(quality) +
         " name=first ! " + setup.caps + ",stream-format=byte-stream";
}

const Frames& input_of(const EncoderSetup& setup, const Footage& clip) {
  return setup.takes_device_memory ? clip.on_device : clip.on_host;
}

Frames encode(const cuda::ContextRef& context, const EncoderSetup& setup, const Footage& clip,
              int quality) {
  const Frames& input = input_of(setup, clip);
  Frames coded;
  Feeder encoder(context, pipeline_of(setup, quality), input.caps.get(),
                 [&](GstPad* pad, GstBuffer* buffer) {
                   coded.caps = CapsRef(gst_pad_get_current_caps(pad));
                   coded.buffers.emplace_back(gst_buffer_copy_deep(buffer));
                 });
  encoder.feed(input.buffers);
  return coded;
}

// Only slices count, because x264 and x265 also write their settings, which would weigh on so short
// a clip.
double slice_bytes(const Frames& coded) {
  const GstStructure* caps = gst_caps_get_structure(coded.caps.get(), 0);
  const Codec codec = gst_structure_has_name(caps, "video/x-h265") ? Codec::H265 : Codec::H264;
  size_t bytes = 0;
  for (const BufferRef& buffer : coded.buffers)
    bytes += test::slices_of(codec, MappedBuffer(buffer.get()).bytes()).size();
  return static_cast<double>(bytes);
}

RateCurve rate_curve(const cuda::ContextRef& context, const EncoderSetup& setup,
                     const Footage& clip, Metric metric) {
  std::array<std::future<Frames>, kQualities.size()> work;
  std::ranges::transform(kQualities, work.begin(), [&](int quality) {
    return std::async(std::launch::async,
                      [&, quality] { return encode(context, setup, clip, quality); });
  });
  RateCurve curve{};
  // The streams are decoded as one, because opening a decoder takes longer than decoding a clip.
  Frames joined;
  for (size_t i = 0; i < curve.size(); ++i) {
    const Frames coded = work.at(i).get();
    curve.at(i).log_size = std::log(slice_bytes(coded));
    if (!joined.caps) joined.caps = coded.caps;
    joined.buffers.insert(joined.buffers.end(), coded.buffers.begin(), coded.buffers.end());
  }

  const GstVideoInfo info = clip.on_host.info();
  const std::vector<BufferRef>& sources = clip.on_host.buffers;
  std::vector<Distortion> distortions(curve.size(), Distortion(metric));
  size_t number = 0;
  Feeder decoder(context, "gpunvdec engines=1 name=first ! video/x-raw,format=NV12",
                 joined.caps.get(), [&](GstPad*, GstBuffer* buffer) {
                   distortions.at(number / sources.size())
                       .add({info, sources[number % sources.size()].get(), GST_MAP_READ},
                            {info, buffer, GST_MAP_READ});
                   ++number;
                 });
  decoder.feed(joined.buffers);
  for (size_t i = 0; i < curve.size(); ++i) {
    curve.at(i).decibels = distortions[i].decibels();
    g_debug("%s, %s, quality %d: %.0f bytes, %.3f dB", setup.description.c_str(), clip.name.c_str(),
            kQualities.at(i), std::exp(curve.at(i).log_size), curve.at(i).decibels);
  }
  return curve;
}

// It times the frames that the encoder accepts while it is full, so that neither opening it nor
// filling and draining its look-ahead count.
Speed measure_speed(const cuda::ContextRef& context, const EncoderSetup& setup,
                    const Footage& clip) {
  constexpr size_t kGop = 250;
  // x264 medium holds its look-ahead and B-frames, and a frame for each of 1.5 threads a core.
  const size_t warm_up = 60 + 3 * g_get_num_processors() / 2;
  const Frames& input = input_of(setup, clip);
  std::atomic<size_t> bytes = 0;
  Feeder feeder(context, pipeline_of(setup), input.caps.get(),
                [&](GstPad*, GstBuffer* buffer) { bytes += gst_buffer_get_size(buffer); });
  for (size_t number = 0; number < warm_up; ++number) feeder.push(input.looped(number));
  const double start = seconds_now();
  const double cpu_start = cpu_seconds();
  bytes = 0;
  // It times whole GOPs, so that IDR pictures have their true share.
  size_t frames = 0;
  for (; frames % kGop != 0 || seconds_now() - start < 0.5; ++frames)
    feeder.push(input.looped(warm_up + frames));
  const double seconds = seconds_now() - start;
  const Speed speed{static_cast<double>(frames) / seconds, (cpu_seconds() - cpu_start) / seconds,
                    8 * 30e-6 * static_cast<double>(bytes) / static_cast<double>(frames)};
  feeder.finish();
  return speed;
}

}  // namespace

std::vector<RateCurve> rate_curves(const cuda::ContextRef& context, const EncoderSetup& setup,
                                   const std::vector<Footage>& clips, Metric metric) {
  static std::map<std::pair<std::string, Metric>, std::vector<RateCurve>> known;
  std::vector<RateCurve>& curves = known[{pipeline_of(setup), metric}];
  if (!curves.empty()) return curves;
  std::vector<std::future<RateCurve>> work(clips.size());
  std::ranges::transform(clips, work.begin(), [&](const Footage& clip) {
    return std::async(std::launch::async, [&] { return rate_curve(context, setup, clip, metric); });
  });
  std::ranges::transform(work, std::back_inserter(curves), &std::future<RateCurve>::get);
  return curves;
}

Speed speed_of(const cuda::ContextRef& context, const EncoderSetup& setup, const Footage& clip) {
  static std::map<std::pair<std::string, std::string>, Speed> known;
  const auto [place, is_new] = known.try_emplace({pipeline_of(setup), clip.name});
  if (is_new) place->second = measure_speed(context, setup, clip);
  return place->second;
}

Latencies latencies_of(const cuda::ContextRef& context, const EncoderSetup& setup,
                       const Footage& clip) {
  // The first frames are not timed, because they open the encoder.
  constexpr size_t kWarmUp = 10;
  constexpr size_t kTimed = 250;
  const Frames& input = input_of(setup, clip);
  bool is_key = false;
  Feeder feeder(context, pipeline_of(setup), input.caps.get(), [&](GstPad*, GstBuffer* buffer) {
    is_key = !GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_DELTA_UNIT);
  });
  Latencies times;
  for (size_t number = 0; number < kWarmUp + kTimed; ++number) {
    const double start = seconds_now();
    feeder.push(input.looped(number));
    feeder.wait();
    if (number >= kWarmUp)
      (is_key ? times.of_key_frames : times.of_other_frames)
          .push_back(1e3 * (seconds_now() - start));
  }
  std::ranges::sort(times.of_key_frames);
  std::ranges::sort(times.of_other_frames);
  return times;
}

}  // namespace gstgpu::bench
