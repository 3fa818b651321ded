#include "decode_pipeline.h"

#include "session.h"

namespace gstgpu::nvdec {
namespace {

size_t memory_limit(const cuda::ContextRef& context, guint mib) {
  if (mib > 0) return size_t{mib} << 20;
  const cuda::ContextScope scope(context);
  size_t free = 0;
  size_t total = 0;
  cuda::check(cuda::driver().cuMemGetInfo(&free, &total), "read the GPU's free memory");
  return free / 4;
}

DecodeScheduler::Options scheduler_options(const cuda::ContextRef& context, Codec codec,
                                           DecodePipeline::Settings settings, FrameStore& frames) {
  const Capability* capability =
      find(capabilities_of(context), codec, cudaVideoChromaFormat_420, 8);
  const bool parallel = capability && has_cuts(codec) && settings.engines != 1;
  // An engine idles between the pictures of one decoder. On an H100, 10 decoders do 13-17% more
  // than 7.
  const unsigned useful_decoders = parallel ? capability->engines * 3 / 2 : 1;
  return {.open_session =
              [=, &frames](OutputSink& sink) {
                return std::make_unique<Session>(codec, context, frames, sink);
              },
          .narrowed = [&frames] { frames.trim(); },
          .share = EngineShare::of_device(cuda::device_of(context)),
          .engines = useful_decoders,
          .fixed_width = parallel ? settings.engines : 1,
          .max_memory = memory_limit(context, settings.max_memory_mib)};
}

}  // namespace

DecodePipeline::DecodePipeline(GstVideoDecoder* element, const cuda::ContextRef& context,
                               Codec codec, Settings settings)
    : element_(element),
      codec_(codec),
      reader_(BitstreamReader::create(codec)),
      frames_(context),
      scheduler_(scheduler_options(context, codec, settings, frames_)),
      output_(element, context, frames_, scheduler_) {}

void DecodePipeline::configure(GstCaps* caps) {
  {
    // The base class copies HDR metadata from the newest input caps, whatever frame is leaving.
    const StreamUnlock unlock(element_);
    scheduler_.settle();
  }
  reader_->configure(gst_caps_get_structure(caps, 0));
  caps_ = CapsRef::share(caps);
  live_.reset();
}

bool DecodePipeline::upstream_is_live() const {
  const QueryRef query(gst_query_new_latency());
  gboolean live = FALSE;
  if (gst_pad_peer_query(element_->sinkpad, query.get())) {
    gst_query_parse_latency(query.get(), &live, nullptr, nullptr);
  }
  return live;
}

bool DecodePipeline::precedes_segment(const GstVideoCodecFrame& frame) const {
  const GstSegment& segment = element_->input_segment;
  return segment.format == GST_FORMAT_TIME && frame.pts < segment.start;
}

GstFlowReturn DecodePipeline::decode(FrameRef frame) {
  if (!live_) live_ = upstream_is_live();
  const bool catching_up = precedes_segment(*frame.get());
  const StreamUnlock unlock(element_);

  const auto coded = std::make_shared<const CodedFrame>(reader_->read(
      MappedBuffer(frame->input_buffer).bytes(), GST_VIDEO_CODEC_FRAME_IS_SYNC_POINT(frame.get())));
  // A parser upstream has done this already. The base class copies the meta to the output.
  if (!coded->captions.empty() && !gst_buffer_get_video_caption_meta(frame->input_buffer)) {
    frame->input_buffer = gst_buffer_make_writable(frame->input_buffer);
    gst_buffer_add_video_caption_meta(frame->input_buffer, GST_VIDEO_CAPTION_TYPE_CEA708_RAW,
                                      coded->captions.data(), coded->captions.size());
  }
  const uint32_t id = frame->system_frame_number;
  output_.expect({std::move(frame), caps_, coded->sequence});
  scheduler_.submit({.id = id, .frame = coded, .live = *live_, .catching_up = catching_up});
  if (*live_) scheduler_.settle();
  return flow();
}

// Between the start of a flush and its end the scheduler drops input, which upstream has to know.
GstFlowReturn DecodePipeline::flow() const {
  const GstFlowReturn flow = output_.flow();
  return flow >= GST_FLOW_EOS && scheduler_.interrupted() ? GST_FLOW_FLUSHING : flow;
}

GstFlowReturn DecodePipeline::drain() {
  const StreamUnlock unlock(element_);
  scheduler_.drain();
  return flow();
}

void DecodePipeline::halt() {
  scheduler_.interrupt();
  scheduler_.resume();
}

void DecodePipeline::flush() {
  {
    const StreamUnlock unlock(element_);
    halt();
  }
  output_.reset();
}

}  // namespace gstgpu::nvdec
