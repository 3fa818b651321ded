#include "gst/gpu/reader/run_decoder.h"

#include "gst/gpu/core/options.h"
#include "gst/gpu/core/pads.h"
#include "gst/gpu/core/software_decoders.h"
#include "gst/gpu/cuda/mapped_picture.h"
#include "gst/gpu/parse/bitstream_reader.h"
#include "gst/gpu/reader/untagged_colours.h"
#include "gst/gpu/video/caps_info.h"

namespace gstgpu::reader {
namespace {

// Packets get their rank as their time. That identifies a picture in any decoder's output, whatever
// times the file has.
constexpr GstClockTime kRankTime = 40 * GST_MSECOND;

uint32_t rank_of(const GstBuffer& buffer) {
  return buffer.pts / kRankTime;
}

// gpunvdec passes on to software what the GPU cannot do in the codecs that its template has. It
// would reduce the chroma of JPEG, though, and without a frame rate it takes each run for a still
// picture.
bool suits_gpunvdec(const Index& index) {
  const auto codec = codec_of(index.first_format());
  const ObjectRef<GstElementFactory> factory(gst_element_factory_find("gpunvdec"));
  const auto suits = [&](const CapsRef& caps) {
    if (!gst_element_factory_can_sink_any_caps(factory.get(), caps.get())) return false;
    if (codec != Codec::Jpeg) return true;
    const GstStructure* fields = gst_caps_get_structure(caps.get(), 0);
    return frame_rate_in(caps.get()).numerator > 0 &&
           g_strcmp0(gst_structure_get_string(fields, "sampling"), "YCbCr-4:2:0") == 0;
  };
  return codec && factory && std::ranges::all_of(index.formats, suits);
}

// Makes the fields of a frame one picture, and each picture of an alternating stream a frame.
CapsRef as_progressive(const GstCaps* caps) {
  CapsRef progressive(gst_caps_copy(caps));
  GstStructure* fields = gst_caps_get_structure(progressive.get(), 0);
  if (GstVideoInfo info; gst_video_info_from_caps(&info, caps))
    gst_structure_set(fields, "height", G_TYPE_INT, GST_VIDEO_INFO_FIELD_HEIGHT(&info), nullptr);
  gst_structure_set(fields, "interlace-mode", G_TYPE_STRING, "progressive", nullptr);
  gst_structure_remove_field(fields, "field-order");
  if (GstCapsFeatures* features = gst_caps_get_features(progressive.get(), 0))
    gst_caps_features_remove(features, GST_CAPS_FEATURE_FORMAT_INTERLACED);
  return progressive;
}

CapsRef for_deinterlacer(const GstCaps* caps) {
  const char* mode = gst_structure_get_string(gst_caps_get_structure(caps, 0), "interlace-mode");
  if (g_strcmp0(mode, "alternate") == 0) return as_progressive(caps);
  CapsRef changed(gst_caps_copy(caps));
  // gst-libav may flag frames as interlaced and leave its caps as they were.
  if (g_strcmp0(mode, "interleaved") != 0)
    gst_caps_set_simple(changed.get(), "interlace-mode", G_TYPE_STRING, "mixed", nullptr);
  return changed;
}

}  // namespace

void check_converter_option(const std::string& name, const std::string& text) {
  const ElementRef converter = make_element("gpuhostconvert");
  GParamSpec* spec =
      g_object_class_find_property(G_OBJECT_GET_CLASS(converter.get()), name.c_str());
  if (!spec || spec->owner_type != g_type_parent(G_OBJECT_TYPE(converter.get()))) {
    throw Error(
        Cause::Settings,
        "There is no option '" + name +
            "'. The options are deinterlace, and the properties of gpucudaconvert except device.");
  }
  check_option_value(spec, text);
}

RunDecoder::RunDecoder(Video& video, const Target& target, size_t memory)
    : video_(video), index_(video.index()), target_(target), file_(video.source()) {
  if (target.context) {
    stream_ = cuda::Stream::create_private(target.context);
    stream_->enqueue_wait(target.writable);
    const MiniRef<GstContext> context(gst_context_new_cuda_context(target.context.get()));
    gst_element_set_context(chain_.bin(), context.get());
  }
  add_decoder(memory);
  if (deinterlaces_) add_deinterlacer();
  add_converter();
  chain_.start();
  gst_pad_send_event(input_.get(), gst_event_new_stream_start("reader"));
}

RunDecoder::~RunDecoder() {
  chain_.stop();
  if (stream_) stream_->finish();
}

void RunDecoder::add_decoder(size_t memory) {
  const GstCaps* caps = index_.formats[0].get();
  const GstStructure* fields = gst_caps_get_structure(caps, 0);
  const bool uses_gpu = target_.context && suits_gpunvdec(index_);
  const ElementRef decoder = uses_gpu ? make_element("gpunvdec")
                             : gst_structure_has_name(fields, "video/x-raw")
                                 ? make_element("identity")
                                 : software_decoder_for(caps);
  if (uses_gpu) {
    g_object_set(decoder.get(), "engines", 1U, "max-memory", static_cast<guint>(memory >> 20),
                 nullptr);
  } else {
    software_.emplace();
    // Runs are decoded side by side anyway.
    avoid_frame_threads(decoder.get());
  }
  input_ = pad_of(decoder.get(), "sink");
  add_probe(decoder, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, &RunDecoder::on_decoded);
  chain_.append(decoder);
  // Other decoders may give formats that gpucudaconvert lacks, such as those with a palette.
  if (!uses_gpu) chain_.append(make_element("videoconvert"));
}

void RunDecoder::add_deinterlacer() {
  const ElementRef deinterlacer = make_element(target_.deinterlacer());
  gst_util_set_object_arg(G_OBJECT(deinterlacer.get()), "rate", "frame");
  add_probe(deinterlacer, GST_PAD_PROBE_TYPE_BUFFER, &RunDecoder::on_deinterlaced);
  chain_.append(deinterlacer);
}

void RunDecoder::add_converter() {
  const ElementRef converter = make_element(target_.converter());
  g_object_set(converter.get(), "video-direction", index_.direction, "add-borders", FALSE, "dither",
               FALSE, nullptr);
  for (const auto& [name, value] : target_.options)
    gst_util_set_object_arg(G_OBJECT(converter.get()), name.c_str(), value.c_str());
  const ElementRef filter = make_element("capsfilter");
  g_object_set(filter.get(), "caps", target_.caps.get(), nullptr);
  add_probe(filter, GST_PAD_PROBE_TYPE_BUFFER, &RunDecoder::on_converted);
  chain_.append(converter);
  chain_.append(filter);
}

void RunDecoder::add_probe(const ElementRef& element, GstPadProbeType type,
                           GstPadProbeReturn (RunDecoder::*handler)(GstPadProbeInfo*)) {
  using Call = std::pair<RunDecoder*, decltype(handler)>;
  gst_pad_add_probe(
      pad_of(element.get(), "src").get(), type,
      [](GstPad* /*pad*/, GstPadProbeInfo* info, gpointer data) {
        const auto [self, method] = *static_cast<Call*>(data);
        try {
          return (self->*method)(info);
        } catch (const std::exception&) {
          self->exception_ = std::current_exception();
          return GST_PAD_PROBE_DROP;
        }
      },
      new Call(this, handler), [](gpointer data) { delete static_cast<Call*>(data); });
}

BufferRef RunDecoder::packet(const Run& run, uint32_t place) {
  const Sample& sample = index_.samples[place];
  BufferRef buffer(gst_buffer_new());
  const auto append = [&](const BufferRef& more) {
    gst_buffer_copy_into(buffer.get(), more.get(), GST_BUFFER_COPY_MEMORY, 0, -1);
  };
  // A stream may have sent its parameter sets only once.
  if (const auto headers = index_.headers.upper_bound(place);
      place == run.begin && headers != index_.headers.begin() &&
      !gst_structure_has_field(gst_caps_get_structure(index_.formats[sample.format].get(), 0),
                               "codec_data")) {
    append(container::buffer_of(*std::prev(headers)->second));
  }
  append(index_.has_offsets ? container::buffer_of(file_.read(sample.offset, sample.size))
                            : run.packets.at(place - run.begin));
  if (!sample.hidden) buffer->pts = sample.rank * kRankTime;
  buffer->duration = kRankTime;
  if (sample.start == Sample::Start::No && place != run.begin)
    GST_BUFFER_FLAG_SET(buffer.get(), GST_BUFFER_FLAG_DELTA_UNIT);
  if (sample.hidden || !(run.slots.contains(sample.rank) || run.neighbours.contains(sample.rank)))
    GST_BUFFER_FLAG_SET(buffer.get(), GST_BUFFER_FLAG_DECODE_ONLY);
  return software_ ? software_->input(std::move(buffer)) : buffer;
}

void RunDecoder::decode(const Run& run) {
  if (run_) {
    gst_pad_send_event(input_.get(), gst_event_new_flush_start());
    gst_pad_send_event(input_.get(), gst_event_new_flush_stop(TRUE));
    if (software_) software_->flush();
  }
  run_ = &run;
  for (const auto& [rank, slots] : run.slots) missing_ranks_.insert(rank);
  for (uint32_t place = run.begin; place < run.end; ++place) {
    target_.throw_if_cancelled();
    const Sample& sample = index_.samples[place];
    if (std::exchange(format_, sample.format) != sample.format) {
      const CapsRef& caps = index_.formats[sample.format];
      gst_pad_send_event(
          input_.get(), gst_event_new_caps((software_ ? software_->input_caps(caps) : caps).get()));
    }
    if (place == run.begin) {
      GstSegment segment;
      gst_segment_init(&segment, GST_FORMAT_TIME);
      gst_pad_send_event(input_.get(), gst_event_new_segment(&segment));
    }
    if (sample.size > 0 && gst_pad_chain(input_.get(), packet(run, place).release()) != GST_FLOW_OK)
      break;
  }
  // This returns when the last frame has come out.
  gst_pad_send_event(input_.get(), gst_event_new_eos());
  if (!missing_ranks_.empty()) throw_failure();
  gst_bus_set_flushing(chain_.bus(), TRUE);
  gst_bus_set_flushing(chain_.bus(), FALSE);
}

GstPadProbeReturn RunDecoder::on_decoded(GstPadProbeInfo* info) {
  if (GST_IS_BUFFER(info->data)) {
    if (software_)
      info->data = software_->output(BufferRef(GST_PAD_PROBE_INFO_BUFFER(info))).release();
    const GstBuffer* buffer = GST_PAD_PROBE_INFO_BUFFER(info);
    const uint32_t rank = rank_of(*buffer);
    const bool is_wanted = (missing_ranks_.contains(rank) || run_->neighbours.contains(rank)) &&
                           !GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_CORRUPTED);
    if (!is_wanted) return GST_PAD_PROBE_DROP;
    // A frame from further back must not stand in for a neighbour that is missing.
    if (deinterlaces_ && rank - std::exchange(last_rank_, rank) > 2) {
      info->data = gst_buffer_make_writable(GST_PAD_PROBE_INFO_BUFFER(info));
      GST_BUFFER_FLAG_SET(info->data, GST_BUFFER_FLAG_DISCONT);
    }
    return GST_PAD_PROBE_OK;
  }
  if (GstCaps* caps = caps_in(info)) {
    const CapsRef decoded = software_ ? software_->output_caps(caps) : CapsRef::share(caps);
    const CapsRef changed =
        deinterlaces_ ? for_deinterlacer(decoded.get()) : as_progressive(decoded.get());
    const CapsRef& coded = index_.formats[index_.samples[run_->begin].format];
    assume_ffmpegs_colours(changed.get(), coded.get(),
                           index_.names_matrix || (software_ && names_matrix(caps)));
    replace_event(info, gst_event_new_caps(changed.get()));
  }
  return GST_PAD_PROBE_OK;
}

GstPadProbeReturn RunDecoder::on_deinterlaced(GstPadProbeInfo* info) {
  return missing_ranks_.contains(rank_of(*GST_PAD_PROBE_INFO_BUFFER(info))) ? GST_PAD_PROBE_OK
                                                                            : GST_PAD_PROBE_DROP;
}

GstPadProbeReturn RunDecoder::on_converted(GstPadProbeInfo* info) {
  GstBuffer* buffer = GST_PAD_PROBE_INFO_BUFFER(info);
  const cuda::MappedPicture picture(target_.info, buffer, GST_MAP_READ, target_.context);
  const auto& slots = run_->slots.at(rank_of(*buffer));
  if (stream_) {
    for (GstCudaMemory* memory : picture.memories()) writer_.enqueue_wait(*stream_, memory);
    for (const size_t slot : slots) cuda::copy_frame(picture.view(), target_.slot(slot), *stream_);
    being_copied_.hold(BufferRef::share(buffer), stream_->signal());
  } else {
    for (const size_t slot : slots) cuda::copy_host_frame(picture.view(), target_.slot(slot));
  }
  missing_ranks_.erase(rank_of(*buffer));
  return GST_PAD_PROBE_DROP;
}

void RunDecoder::throw_failure() {
  chain_.stop();
  if (exception_) std::rethrow_exception(exception_);
  const MessageRef message(gst_bus_pop_filtered(chain_.bus(), GST_MESSAGE_ERROR));
  if (message && error_in(message.get()).cause() != Cause::Damaged) throw error_in(message.get());
  const auto frame = std::ranges::find(index_.frames, *missing_ranks_.begin(), [&](auto& each) {
    return index_.samples[each.sample].rank;
  });
  throw Error(Cause::Damaged, "Frame " + std::to_string(frame - index_.frames.begin()) +
                                  " cannot be decoded. The file is damaged.");
}

}  // namespace gstgpu::reader
