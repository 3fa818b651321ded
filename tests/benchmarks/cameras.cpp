// Live 1080p30 cameras, decoded and batched for a model.
#include <gst/app/gstappsrc.h>

#include <atomic>
#include <thread>

#include "camera_clips.h"
#include "gst/gpu/cuda/frame_pools.h"
#include "gst/gpu/video/batch_meta.h"

namespace gstgpu::bench {
namespace {

constexpr int kRate = 30;
constexpr int kMeasuredTicks = 8 * kRate;

struct Recording {
  CapsRef caps;
  std::vector<BufferRef> packets;
};

Recording record_camera(const Film& film) {
  Recording recording;
  test::Pipeline reader(
      source_of(film) +
      " ! video/x-h264,stream-format=byte-stream,alignment=au ! fakesink name=sink");
  reader.on_buffer("sink", "sink", [&](GstPad* pad, GstBuffer* packet) {
    recording.caps = CapsRef(gst_pad_get_current_caps(pad));
    recording.packets.emplace_back(gst_buffer_copy_deep(packet));
  });
  expect_success(reader.run());
  return recording;
}

struct Outcome {
  // A stream holds if all its frames come out, and do not fall behind.
  bool holds() const { return lost == 0 && behind_ms < 250; }

  long lost = 0;
  double cores = 0;
  double gpu_mib = 0;
  // These are 99th percentiles of the time from a batch's last packet, and from its first, until
  // the GPU has finished it.
  double delay_ms = 0;
  double behind_ms = 0;
  double mean_slots = 0;
};

// Cameras that run freely, with their frames spread evenly over the frame time. They start one
// after another, as the driver opens one decoder at a time.
class Cameras {
 public:
  Cameras(const cuda::ContextRef& context, const Recording& recording, int count, bool ours)
      : context_(context),
        recording_(recording),
        count_(count),
        settled_tick_(kStagger * count + 2 * kRate),
        sent_at_(size_t{1} * count * (settled_tick_ + kMeasuredTicks)),
        pipeline_(description(count, ours)) {
    give_context(pipeline_, context);
    for (int camera = 0; camera < count; ++camera) {
      const std::string name = std::to_string(camera);
      sources_.push_back(pipeline_.element(("camera" + name).c_str()));
      gst_app_src_set_caps(GST_APP_SRC(sources_.back().get()), recording.caps.get());
      if (!ours)
        pipeline_.on_buffer(("sink" + name).c_str(), "sink",
                            [this](GstPad*, GstBuffer*) { ++received_; });
    }
    if (ours)
      pipeline_.on_buffer("sink", "sink", [this](GstPad*, GstBuffer* batch) { note(batch); });
  }

  Outcome run() {
    Outcome outcome;
    const double idle_mib = used_gpu_mib(context_);
    gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING);
    const auto start = std::chrono::steady_clock::now();
    double cpu_before = 0;
    for (int tick = 0; tick < settled_tick_ + kMeasuredTicks; ++tick) {
      if (tick == settled_tick_) cpu_before = cpu_seconds();
      for (int camera = 0; camera < count_ && kStagger * camera <= tick; ++camera) {
        const std::chrono::duration<double> due((tick + 1.0 * camera / count_) / kRate);
        std::this_thread::sleep_until(start + due);
        send(camera, tick, static_cast<GstClockTime>(due.count() * GST_SECOND));
        ++outcome.lost;
      }
    }
    outcome.cores = (cpu_seconds() - cpu_before) * kRate / kMeasuredTicks;
    outcome.gpu_mib = used_gpu_mib(context_) - idle_mib;
    for (const ElementRef& source : sources_) gst_app_src_end_of_stream(GST_APP_SRC(source.get()));
    expect_success(pipeline_.run());
    outcome.lost -= received_;
    if (delays_.empty()) return outcome;
    const auto percentile_ms = [](std::vector<double>& values) {
      std::ranges::sort(values);
      return 1e3 * values[values.size() * 99 / 100];
    };
    outcome.delay_ms = percentile_ms(delays_);
    outcome.behind_ms = percentile_ms(ages_);
    outcome.mean_slots = static_cast<double>(measured_slots_) / static_cast<double>(delays_.size());
    return outcome;
  }

 private:
  static constexpr int kStagger = 2;

  // GStreamer has no batcher, so the peer only decodes and scales each stream.
  static std::string description(int count, bool ours) {
    std::string text =
        ours ? "gpucudabatch name=batch width=640 height=640 ! "
               "other/tensors(memory:CUDAMemory),types=float16 ! fakesink name=sink async=false"
             : "";
    for (int camera = 0; camera < count; ++camera) {
      const std::string name = std::to_string(camera);
      text += " appsrc is-live=true format=time max-bytes=0 name=camera" + name + " ! h264parse ! ";
      text += ours ? "gpunvdec ! batch.sink_" + name
                   : "nvh264dec ! cudaconvertscale add-borders=true ! " + std::string(kCuda) +
                         ",format=RGBP,width=640,height=640,pixel-aspect-ratio=1/1 ! fakesink "
                         "async=false name=sink" +
                         name;
    }
    return text;
  }

  std::atomic<double>& sent_at(size_t camera, size_t tick) {
    return sent_at_.at(tick * count_ + camera);
  }

  void send(int camera, int tick, GstClockTime time) {
    const auto& packets = recording_.packets;
    BufferRef packet(gst_buffer_copy(packets[(tick - kStagger * camera) % packets.size()].get()));
    packet->pts = packet->dts = time;
    if (tick > kStagger * camera) GST_BUFFER_FLAG_UNSET(packet.get(), GST_BUFFER_FLAG_DISCONT);
    sent_at(camera, tick) = seconds_now();
    gst_app_src_push_buffer(GST_APP_SRC(sources_[camera].get()), packet.release());
  }

  void note(GstBuffer* batch) {
    const auto slots = slots_of(gst_buffer_get_gpu_batch_meta(batch));
    received_ += std::ssize(slots);
    if (std::cmp_less(batch->pts, settled_tick_ * GST_SECOND / kRate)) return;
    if (!stream_) {
      stream_ = cuda::Stream::create_shared(
          context_,
          cuda::SharedStreamRef::share(gst_cuda_memory_get_stream(cuda::cuda_memory_of(batch))));
    }
    stream_->signal().wait();
    std::vector<double> waits;
    for (const GstGpuBatchSlot& slot : slots)
      waits.push_back(seconds_now() -
                      sent_at(slot.source, slot.frame + size_t{kStagger} * slot.source));
    delays_.push_back(std::ranges::min(waits));
    ages_.push_back(std::ranges::max(waits));
    measured_slots_ += slots.size();
  }

  cuda::ContextRef context_;
  const Recording& recording_;
  int count_;
  int settled_tick_;
  std::vector<std::atomic<double>> sent_at_;
  std::atomic<long> received_ = 0;
  std::shared_ptr<cuda::Stream> stream_;
  std::vector<double> delays_;
  std::vector<double> ages_;
  size_t measured_slots_ = 0;
  std::vector<ElementRef> sources_;
  test::Pipeline pipeline_;
};

Outcome batch_cameras(const cuda::ContextRef& context, const Recording& recording, int count) {
  const Outcome outcome = Cameras(context, recording, count, true).run();
  std::printf(
      "%d cameras: %ld frames lost, %.2f cores, %.0f MiB, %.1f slots a batch; 99%% of batches "
      "within %.1f ms of their last packet and %.1f ms of their first\n",
      count, outcome.lost, outcome.cores, outcome.gpu_mib, outcome.mean_slots, outcome.delay_ms,
      outcome.behind_ms);
  std::fflush(stdout);
  return outcome;
}

}  // namespace

void batch_live_cameras(const cuda::ContextRef& context) {
  constexpr int kCameras = 64;
  const Recording recording = record_camera(h264_camera());
  const Outcome ours = batch_cameras(context, recording, kCameras);
  const Outcome peer = Cameras(context, recording, kCameras, false).run();
  report("64 cameras, beside nvh264dec ! cudaconvertscale", "cores", Better::Lower, ours.cores,
         peer.cores);
  report("  GPU memory", "MiB", Better::Lower, ours.gpu_mib, peer.gpu_mib);
}

void batch_most_cameras(const cuda::ContextRef& context) {
  constexpr long kFrames = 30'000;
  const Film film = h264_camera();
  const Film long_film = joined(film, kFrames);
  const double limit =
      kFrames / seconds_of([&] {
        play_here(context, source_of(long_film) + " ! gpunvdec ! " + kCuda, kFrames);
      }) /
      kRate;
  const Recording recording = record_camera(film);
  int most = 0;
  for (const double share : {0.8, 0.9, 1.0}) {
    const int count = static_cast<int>(share * limit);
    if (!batch_cameras(context, recording, count).holds()) break;
    most = count;
  }
  report("Most cameras, beside decoding one file alone", "streams", Better::Higher, most, limit);
}

}  // namespace gstgpu::bench
