// The CPU time of the whole process for each frame that an encoder takes. Frames come from the
// encoder's own pool with nothing drawn on them, so that little else counts.
#include <ctime>

#include "benchmark.h"
#include "support/pipeline.h"

namespace gstgpu::bench {
namespace {

struct Case {
  const char* name;
  const char* memory;
  const char* stream_format;
  int b_frames;
  int frames;
};

double cpu_seconds() {
  return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

double microseconds_a_frame(const cuda::ContextRef& context, const Case& run,
                            const std::string& encoder) {
  test::Pipeline pipeline(encoder + " name=encoder ! video/x-h264,profile=high,stream-format=" +
                          run.stream_format + " ! fakesink name=sink async=false");
  gst_element_set_context(pipeline.get(),
                          MiniRef<GstContext>(gst_context_new_cuda_context(context.get())).get());
  int coded = 0;
  pipeline.on_buffer("sink", "sink", [&](GstPad*, GstBuffer*) { ++coded; });
  const PadRef sink(gst_element_get_static_pad(pipeline.element("encoder").get(), "sink"));
  pipeline.set_state(GST_STATE_PLAYING);

  const CapsRef caps(gst_caps_from_string(
      (run.memory +
       std::string(",format=NV12,width=1920,height=1080,framerate=30/1,interlace-mode=progressive"))
          .c_str()));
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  for (GstEvent* event : {gst_event_new_stream_start("frames"), gst_event_new_caps(caps.get()),
                          gst_event_new_segment(&segment)}) {
    gst_pad_send_event(sink.get(), event);
  }
  const QueryRef query(gst_query_new_allocation(caps.get(), TRUE));
  if (!gst_pad_query(sink.get(), query.get()))
    throw std::runtime_error(encoder + " does not start.");
  ObjectRef<GstBufferPool> pool;
  gst_query_parse_nth_allocation_pool(query.get(), 0, pool.out(), nullptr, nullptr, nullptr);
  gst_buffer_pool_set_active(pool.get(), TRUE);

  constexpr int kWarmUp = 100;
  double start = 0;
  for (int frame = 0; frame < kWarmUp + run.frames; ++frame) {
    if (frame == kWarmUp) start = cpu_seconds();
    GstBuffer* buffer = nullptr;
    gst_buffer_pool_acquire_buffer(pool.get(), &buffer, nullptr);
    GST_BUFFER_PTS(buffer) = frame * GST_SECOND / 30;
    GST_BUFFER_DURATION(buffer) = GST_SECOND / 30;
    gst_pad_chain(sink.get(), buffer);
  }
  const double spent = cpu_seconds() - start;
  gst_pad_send_event(sink.get(), gst_event_new_eos());
  if (coded != kWarmUp + run.frames) throw std::runtime_error(encoder + " lost frames.");
  pipeline.set_state(GST_STATE_NULL);
  gst_buffer_pool_set_active(pool.get(), FALSE);
  return spent / run.frames * 1e6;
}

}  // namespace

void encode_overhead(const cuda::ContextRef& context) {
  constexpr Case kCases[] = {
      {"CUDA memory to byte-stream", kCuda, "byte-stream", 0, 4000},
      {"CUDA memory to avc", kCuda, "avc", 0, 4000},
      {"CUDA memory, 3 B-frames", kCuda, "byte-stream", 3, 4000},
      {"system memory to byte-stream", "video/x-raw", "byte-stream", 0, 400}};
  for (const Case& run : kCases) {
    const std::string b_frames = std::to_string(run.b_frames);
    // Rounds fall into a cheap and a dear group, and a median would jump between the two.
    constexpr int kRounds = 25;
    double ours = 0;
    double peer = 0;
    for (int round = 0; round < kRounds; ++round) {
      ours += microseconds_a_frame(context, run, "gpunvenc b-frames=" + b_frames);
      peer += microseconds_a_frame(context, run, "nvh264enc gop-size=250 bframes=" + b_frames);
    }
    report(std::string("1080p H.264, ") + run.name, "us of CPU", Better::Lower, ours / kRounds,
           peer / kRounds);
  }
}

}  // namespace gstgpu::bench
