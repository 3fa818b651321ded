#include "gst/gpu/encoder/frame_pusher.h"

#include <cinttypes>
#include <cmath>
#include <utility>

#include "gst/gpu/core/error.h"
#include "gst/gpu/core/log.h"
#include "gst/gpu/encoder/statistics.h"

namespace gstgpu::encoder {

FramePusher::FramePusher(GstVideoEncoder* element, const Configuration& configuration,
                         const Pacing& pacing, Totals& totals, LevelGuard& level_guard,
                         CodecDataHistory& codec_data)
    : element_(element),
      configuration_(configuration),
      totals_(totals),
      level_guard_(level_guard),
      codec_data_(codec_data),
      packager_(Packager::create(*configuration.format, configuration.plan.sampling,
                                 configuration.plan.settings.aud)) {
  if (!has_cbr_buffer(configuration.plan, configuration.device)) return;
  hrd_clock_.emplace(configuration.plan, pacing.reorder_depth);
  cbr_buffer_.emplace(configuration.plan);
}

MetadataSizes FramePusher::metadata_sizes(std::span<const Metadata> captions) const {
  const Plan& plan = configuration_.plan;
  const auto bytes_of = [&](std::span<const Metadata> all) {
    size_t bytes = 0;
    for (const Metadata& metadata : all) bytes += 4 + metadata_unit(plan.codec, metadata).size();
    return static_cast<unsigned>(bytes);
  };
  return {bytes_of(captions), bytes_of(configuration_.hdr_metadata())};
}

void FramePusher::add_pending(uint64_t id, PendingFrame frame, GstClockTimeDiff decode_time) {
  const std::scoped_lock lock(mutex_);
  if (hrd_clock_) frame.hrd_times.output = hrd_clock_->add_input(frame.rate);
  pending_.emplace_back(id, std::move(frame));
  decode_times_.push_back(decode_time);
}

FramePusher::PendingFrame FramePusher::take_pending(uint64_t id) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(pending_, id, [](const auto& entry) { return entry.first; });
  if (found == pending_.end()) {
    throw Error(Cause::Driver, "The encoder's driver returned a frame that it was not given.");
  }
  PendingFrame taken = std::move(found->second);
  pending_.erase(found);
  if (hrd_clock_) taken.hrd_times = hrd_clock_->take(taken.hrd_times.output);

  // The decode time is a running time, like `deadline`. The DTS lies as far before the PTS, scaled
  // by the segment's rate.
  GstVideoCodecFrame& frame = *taken.frame;
  const auto lead = static_cast<GstClockTimeDiff>(frame.deadline) - decode_times_.front();
  decode_times_.pop_front();
  const GstClockTimeDiff dts = static_cast<GstClockTimeDiff>(frame.pts) -
                               std::llround(static_cast<double>(lead) * taken.segment_rate);
  frame.dts = std::max<GstClockTimeDiff>(dts, 0);
  return taken;
}

// An MP4 file lasts from its first DTS to the end of its last sample. Where B-frames have slowed
// down since the start, that would cut off the last pictures, so a frame that might be the last
// sample lasts until they have been shown.
void FramePusher::cover_reordering(uint64_t id, const PendingFrame& pending) {
  GstVideoCodecFrame& frame = *pending.frame;
  last_shown_ = std::max(last_shown_, {id, frame.pts});
  if (pictures_taken_++ != last_shown_.first || pending.segment_rate < 0) return;
  const GstClockTimeDiff until_shown =
      GST_CLOCK_DIFF(frame.dts, last_shown_.second) -
      std::llround(static_cast<double>(pending.first_lead) * pending.segment_rate);
  if (std::cmp_greater_equal(until_shown + GST_MSECOND, frame.duration) && until_shown > 0)
    frame.duration += until_shown;
}

void FramePusher::package(const EncodedPicture& picture, const PendingFrame& pending) {
  const GstClockTime encode_time = gst_util_get_timestamp() - pending.submitted;
  const Settings& settings = configuration_.plan.settings;
  GstVideoCodecFrame* frame = pending.frame.get();
  const bool key = picture.type == PictureType::Idr;
  frames_since_key_ = key ? 0 : frames_since_key_ + 1;
  // With intra refresh, each refresh period counts as a GOP, and so repeats headers and HDR
  // metadata.
  if (settings.intra_refresh) frames_since_key_ %= settings.gop_size;
  const bool starts_gop = frames_since_key_ == 0;

  std::vector<Metadata> metadata =
      starts_gop ? configuration_.hdr_metadata() : std::vector<Metadata>();
  metadata.insert(metadata.end(), pending.captions.begin(), pending.captions.end());
  const bool with_headers = pending.starts_stream || (starts_gop && settings.repeat_headers) ||
                            GST_VIDEO_CODEC_FRAME_IS_FORCE_KEYFRAME_HEADERS(frame);
  const CbrBuffer::Additions cbr =
      cbr_buffer_ ? cbr_buffer_->prepare(pending.hrd_times, starts_gop) : CbrBuffer::Additions();
  const auto packaged = [&] {
    return packager_->package({picture.data, key, with_headers, metadata,
                               key && codec_data_.has_changed, cbr.timing_sei, cbr.min_size});
  };
  BufferRef buffer = packaged();
  if (const Bytes& record = packager_->headers().codec_data; key && !codec_data_.has_changed) {
    if (codec_data_.first.empty()) codec_data_.first = record;
    codec_data_.has_changed = !record.empty() && record != codec_data_.first;
    if (codec_data_.has_changed) buffer = packaged();
  }
  if (cbr_buffer_ && !cbr_buffer_->remove(gst_buffer_get_size(buffer.get())))
    GPU_DEBUG(Log(element_), "frame %" PRIu64 " underflows the CPB", picture.id);
  frame->output_buffer = buffer.release();
  if (key) GST_VIDEO_CODEC_FRAME_SET_SYNC_POINT(frame);
  totals_.add_frame(add_encode_meta(frame->output_buffer, picture, encode_time), pending.duration);
  level_guard_.add_picture(gst_buffer_get_size(frame->output_buffer), pending.duration,
                           pending.rate);
  if (picture.overshoots) overshoots_ = true;

  static constexpr const char* kTypeNames[] = {"key", "I", "P", "B"};
  GPU_LOG(Log(element_),
          "frame %" PRIu64 " out: %s, %zu bytes, QP %d, PTS %" GST_TIME_FORMAT
          ", DTS %" GST_TIME_FORMAT ", after %" PRIu64 " us",
          picture.id, kTypeNames[static_cast<int>(picture.type)],
          gst_buffer_get_size(frame->output_buffer), picture.qp, GST_TIME_ARGS(frame->pts),
          GST_TIME_ARGS(frame->dts), static_cast<uint64_t>(encode_time / GST_USECOND));
}

void FramePusher::update_caps() {
  const StreamHeaders& headers = packager_->headers();
  if (headers_in_caps_ == headers) return;
  headers_in_caps_ = headers;

  CapsRef caps = configuration_.caps();
  for (const auto& [field, text] : {std::pair{"level", &headers.level}, {"tier", &headers.tier}}) {
    if (!text->empty())
      gst_caps_set_simple(caps.get(), field, G_TYPE_STRING, text->c_str(), nullptr);
  }
  // GstVideoEncoder copies the size, frame rate and colorimetry from here into the caps.
  GstVideoCodecState reference{};
  reference.info = configuration_.input;
  reference.info.width = configuration_.plan.size.width;
  reference.info.height = configuration_.plan.size.height;
  reference.info.colorimetry = configuration_.colorimetry;
  reference.info.chroma_site = configuration_.chroma_site;

  if (auto display = configuration_.mastering_display) {
    gst_video_mastering_display_info_add_to_caps(&*display, caps.get());
  }
  if (auto level = configuration_.light_level) {
    gst_video_content_light_level_add_to_caps(&*level, caps.get());
  }
  if (!headers.codec_data.empty()) {
    const BufferRef record(
        gst_buffer_new_memdup(headers.codec_data.data(), headers.codec_data.size()));
    gst_caps_set_simple(caps.get(), "codec_data", GST_TYPE_BUFFER, record.get(), nullptr);
  }
  GPU_INFO(Log(element_), "output caps: %" GST_PTR_FORMAT, caps.get());
  gst_video_codec_state_unref(
      gst_video_encoder_set_output_state(element_, caps.release(), &reference));
}

void FramePusher::push_next(Session& session) {
  FramePtr frame;
  session.collect([&](const EncodedPicture& picture) {
    PendingFrame pending = take_pending(picture.id);
    cover_reordering(picture.id, pending);
    if (discarding_) {
      GPU_LOG(Log(element_), "frame %" PRIu64 " is dropped by a flush", picture.id);
      // Rate control has counted the picture, and the two buffers must stay alike.
      if (cbr_buffer_) {
        cbr_buffer_->prepare(pending.hrd_times, false);
        cbr_buffer_->remove(picture.data.size());
      }
      return;
    }
    package(picture, pending);
    frame = std::move(pending.frame);
  });
  if (!frame) return;
  if (GST_VIDEO_CODEC_FRAME_IS_SYNC_POINT(frame.get())) update_caps();
  const GstFlowReturn flow = gst_video_encoder_finish_frame(element_, frame.release());
  if (flow == GST_FLOW_OK) return;
  GPU_DEBUG(Log(element_), "downstream returned %s", gst_flow_get_name(flow));
  flow_ = flow;
}

}  // namespace gstgpu::encoder
