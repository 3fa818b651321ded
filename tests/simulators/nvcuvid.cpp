// A libnvcuvid on libavcodec. By default it has 7 engines and an H100's size limits, plus AV1 and
// 4:2:2.
//
// Like the real one it reuses a surface as soon as it has displayed it, reports no left or top
// crop, and loses its references with its decoder. It holds H.264 back for as long as the level
// allows unless the stream declares less, and a picture can be mapped before it is displayed.
// A picture that the client parses but does not decode is spoilt, and so are those that refer to
// it. Damage in a key frame is concealed with what the decoder held before, unless it was
// reconfigured. A decoder never clears VP8's segment values and loop filter deltas, and a picture
// that would get a stale one is spoilt.
#include <cuda.h>
// After cuda.h, whose types it uses.
#include <ffnvcodec/dynlink_nvcuvid.h>
#include <gst/codecparsers/gsth264parser.h>
#include <gst/codecparsers/gstvp8parser.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "av1_frames.h"
#include "support/software_decoder.h"

namespace {

using gstgpu::test::Av1Frames;
using gstgpu::test::SoftwareDecoder;

constexpr int kSurfaces = 18;

struct CodecLimits {
  const char* decoder;
  unsigned max_depth;
  bool beyond_420;
  unsigned short min_width, min_height;
  unsigned max_size;
};

const std::map<cudaVideoCodec, CodecLimits> kCodecs = {
    {cudaVideoCodec_MPEG1, {"mpeg1video", 8, false, 48, 16, 4080}},
    {cudaVideoCodec_MPEG2, {"mpeg2video", 8, false, 48, 16, 4080}},
    {cudaVideoCodec_MPEG4, {"mpeg4", 8, false, 48, 16, 2048}},
    {cudaVideoCodec_H264, {"h264", 8, false, 48, 16, 4096}},
    {cudaVideoCodec_JPEG, {"mjpeg", 8, false, 64, 64, 16384}},
    {cudaVideoCodec_HEVC, {"hevc", 12, true, 144, 144, 8192}},
    {cudaVideoCodec_VP8, {"vp8", 8, false, 48, 16, 4096}},
    {cudaVideoCodec_VP9, {"vp9", 12, false, 128, 128, 8192}},
    {cudaVideoCodec_AV1, {"libdav1d", 10, false, 128, 128, 8192}},
};

struct Model {
  int engines;
  bool has_av1, has_vp8, has_deep_vp9, has_422, has_444;
};

// The values are those of NVIDIA's support matrix.
const Model& model() {
  static const std::map<std::string, Model> models = {
      {"", {7, true, true, true, true, true}},
      {"gtx1060", {1, false, false, false, false, false}},
      {"t4", {2, false, true, true, false, true}},
      {"rtx4070", {1, true, true, true, false, true}}};
  const char* name = std::getenv("GST_GPU_SIMULATE_MODEL");
  return models.at(name ? name : "");
}

bool model_decodes(const CUVIDDECODECAPS& caps) {
  const Model& own = model();
  return (own.has_av1 || caps.eCodecType != cudaVideoCodec_AV1) &&
         (own.has_vp8 || caps.eCodecType != cudaVideoCodec_VP8) &&
         (own.has_deep_vp9 || caps.eCodecType != cudaVideoCodec_VP9 || caps.nBitDepthMinus8 == 0) &&
         (own.has_422 || caps.eChromaFormat != cudaVideoChromaFormat_422) &&
         (own.has_444 || caps.eChromaFormat != cudaVideoChromaFormat_444);
}

// The parser passes this to the decoder in place of the bitstream. It fills in `frame` at once for
// H.264, H.265 and VP9, and otherwise when it displays the picture.
struct Picture {
  SoftwareDecoder::Frame frame;
  // Counts the pictures that the parser has sent since the last key frame.
  int depends_on = 0;
  bool is_decoded = false;
  // Decoding takes a while, so the first query of a picture that has not been mapped finds no
  // result.
  bool has_status = false;
  GstVp8Segmentation segmentation{};
  bool has_filter_deltas = false;
  // The rest is for AV1. These are the surfaces that it refers to, and what they should hold.
  std::vector<std::pair<int, std::weak_ptr<Picture>>> references{};
  bool is_spoilt = false;
};

struct Decoder {
  CUVIDDECODECREATEINFO info;
  CUdeviceptr output = 0;
  bool mapped = false;
  int decoded = 0;
  std::map<int, std::shared_ptr<Picture>> surfaces{};
  // The last picture that was mapped since the decoder was created or reconfigured.
  SoftwareDecoder::Frame leftover{};
  GstVp8Segmentation segmentation{};
  bool has_filter_deltas = false;

  // Takes the values that are not zero, and returns whether the picture gets any but its own.
  bool has_stale_segmentation(const GstVp8Segmentation& own) {
    const bool is_enabled = own.segmentation_enabled != 0;
    if (is_enabled && own.update_segment_feature_data)
      segmentation.segment_feature_mode = own.segment_feature_mode;
    bool is_stale =
        segmentation.segment_feature_mode != (is_enabled ? own.segment_feature_mode : 0);
    for (const auto values :
         {&GstVp8Segmentation::quantizer_update_value, &GstVp8Segmentation::lf_update_value}) {
      for (int segment = 0; segment < (is_enabled ? 4 : 1); ++segment) {
        const int wanted = is_enabled ? (own.*values)[segment] : 0;
        if (wanted != 0) (segmentation.*values)[segment] = (own.*values)[segment];
        is_stale = is_stale || (segmentation.*values)[segment] != wanted;
      }
    }
    return is_stale;
  }

  size_t pitch() const { return (info.ulMaxWidth * 2 + 256) / 256 * 256; }
};

struct Parser {
  CUVIDPARSERPARAMS params;
  SoftwareDecoder decoder{kCodecs.at(params.CodecType).decoder, false};
  std::vector<uint8_t> headers{};
  std::optional<std::array<int, 3>> sequence{};
  std::deque<std::pair<int, std::shared_ptr<Picture>>> undisplayed{};
  int since_key_frame = 0;
  // The surface of an H.264 field that awaits its second field.
  std::optional<int> first_field{};
  // The frame_mbs_only_flag of the latest H.264 SPS.
  bool frames_only = true;
  GstVp8Parser vp8{};
  Av1Frames av1{};
  std::optional<Av1Frames::Format> av1_format{};
  std::map<int, std::shared_ptr<Picture>> av1_surfaces{};

  void read_h264_sps();
  void read_vp8_header();
  bool announce_sequence();
  bool decode(int surface, bool key);
  bool decode_second_field(int surface);
  bool display(const SoftwareDecoder::Frame& frame);
  int free_surface();
  bool announce_av1(const Av1Frames::Format& now);
  bool decode_av1(const Av1Frames::Frame& frame);
  bool parse_av1(const std::vector<uint8_t>& bytes);
};

void Parser::read_h264_sps() {
  const std::unique_ptr<GstH264NalParser, decltype(&gst_h264_nal_parser_free)> units(
      gst_h264_nal_parser_new(), gst_h264_nal_parser_free);
  for (GstH264NalUnit unit{};
       gst_h264_parser_identify_nalu(units.get(), headers.data(), unit.offset + unit.size,
                                     headers.size(), &unit) == GST_H264_PARSER_OK;) {
    GstH264SPS sps;
    if (unit.type != GST_H264_NAL_SPS || gst_h264_parse_sps(&unit, &sps) != GST_H264_PARSER_OK)
      continue;
    frames_only = sps.frame_mbs_only_flag;
    gst_h264_sps_clear(&sps);
  }
}

void Parser::read_vp8_header() {
  if (headers.empty()) return;
  if ((headers[0] & 1) == 0) gst_vp8_parser_init(&vp8);
  GstVp8FrameHdr header{};
  gst_vp8_parser_parse_frame_header(&vp8, &header, headers.data(), headers.size());
}

bool Parser::announce_sequence() {
  const AVCodecContext& context = decoder.context();
  const std::array now = {context.width, context.height, static_cast<int>(context.pix_fmt)};
  if (std::exchange(sequence, now) == now) return true;
  const AVPixFmtDescriptor& pixels = *av_pix_fmt_desc_get(context.pix_fmt);
  CUVIDEOFORMAT format{};
  format.codec = params.CodecType;
  format.progressive_sequence =
      params.CodecType == cudaVideoCodec_H264 ? frames_only : decoder.progressive();
  if (params.CodecType == cudaVideoCodec_MPEG4) {
    // The real parser takes a frame to last ten ticks, and reports BT.709 for an untagged stream.
    format.frame_rate = {static_cast<unsigned>(context.framerate.num), 10};
    auto& signal = format.video_signal_description;
    signal.color_primaries = signal.transfer_characteristics = signal.matrix_coefficients = 1;
  }
  format.bit_depth_luma_minus8 = format.bit_depth_chroma_minus8 = pixels.comp[0].depth - 8;
  format.min_num_decode_surfaces = kSurfaces;
  format.coded_width = std::max(context.coded_width, context.width);
  format.coded_height = std::max(context.coded_height, context.height);
  format.display_area = {0, 0, context.width & ~1, context.height & ~1};
  format.chroma_format =
      static_cast<cudaVideoChromaFormat>(3 - pixels.log2_chroma_w - pixels.log2_chroma_h);
  return params.pfnSequenceCallback(params.pUserData, &format) != 0;
}

int Parser::free_surface() {
  // What has waited this long is a second field or a hidden frame.
  if (undisplayed.size() == kSurfaces) undisplayed.pop_front();
  int surface = 0;
  while (std::ranges::count(undisplayed, surface, [](auto& entry) { return entry.first; }))
    ++surface;
  return surface;
}

bool Parser::decode(int surface, bool key) {
  const AVCodecContext& context = decoder.context();
  // The real parser passes over an MPEG-4 picture that is not coded.
  if (params.CodecType == cudaVideoCodec_MPEG4 && !decoder.picture()) return true;
  if (key) since_key_frame = 0;
  const bool h264 = params.CodecType == cudaVideoCodec_H264;
  const bool at_once =
      h264 || params.CodecType == cudaVideoCodec_HEVC || params.CodecType == cudaVideoCodec_VP9;
  auto picture =
      std::make_shared<Picture>(at_once ? decoder.picture() : nullptr, since_key_frame++);
  picture->segmentation = vp8.segmentation;
  picture->has_filter_deltas = vp8.mb_lf_adjust.loop_filter_adj_enable != 0;
  undisplayed.emplace_back(surface, picture);
  if (h264 && decoder.is_field()) first_field = surface;
  CUVIDPICPARAMS picture_params{};
  picture_params.CurrPicIdx = surface;
  picture_params.pBitstreamData = reinterpret_cast<const unsigned char*>(&picture);
  auto& own = picture_params.CodecSpecific;
  if (params.CodecType == cudaVideoCodec_MPEG4) {
    own.mpeg4.video_object_layer_width = context.width;
    own.mpeg4.video_object_layer_height = context.height;
  } else if (h264) {
    std::ranges::fill(own.h264.CurrFieldOrderCnt, decoder.poc());
  } else {
    // The parameters of both VP8 and VP9 begin with the width and the height.
    own.vp8.width = context.width;
    own.vp8.height = context.height;
  }
  const bool succeeded = params.pfnDecodePicture(params.pUserData, &picture_params) != 0;
  if (const auto& frame = decoder.picture(); frame && !picture->is_decoded) {
    for (int row = 0; row < frame->height; ++row)
      std::fill_n(frame->data[0] + ptrdiff_t{row} * frame->linesize[0], frame->width, row % 4);
  }
  return succeeded;
}

bool Parser::decode_second_field(int surface) {
  const auto found =
      std::ranges::find(undisplayed, surface, [](auto& entry) { return entry.first; });
  if (found == undisplayed.end()) return true;
  CUVIDPICPARAMS picture_params{};
  picture_params.CurrPicIdx = surface;
  picture_params.field_pic_flag = picture_params.second_field = 1;
  picture_params.pBitstreamData = reinterpret_cast<const unsigned char*>(&found->second);
  return params.pfnDecodePicture(params.pUserData, &picture_params) != 0;
}

bool Parser::display(const SoftwareDecoder::Frame& frame) {
  const auto found =
      std::ranges::find(undisplayed, frame->pts, [](auto& entry) { return entry.first; });
  if (found == undisplayed.end()) return true;
  found->second->frame = frame;
  CUVIDPARSERDISPINFO info{found->first, (frame->flags & AV_FRAME_FLAG_INTERLACED) == 0,
                           (frame->flags & AV_FRAME_FLAG_TOP_FIELD_FIRST) != 0, frame->repeat_pict,
                           0};
  undisplayed.erase(found);
  return params.pfnDisplayPicture(params.pUserData, &info) != 0;
}

bool Parser::announce_av1(const Av1Frames::Format& now) {
  if (std::exchange(av1_format, now) == now) return true;
  CUVIDEOFORMAT format{};
  format.codec = cudaVideoCodec_AV1;
  format.progressive_sequence = 1;
  format.bit_depth_luma_minus8 = format.bit_depth_chroma_minus8 = now.depth - 8;
  format.min_num_decode_surfaces = now.surfaces;
  format.display_area.right = static_cast<int>(format.coded_width = now.width);
  format.display_area.bottom = static_cast<int>(format.coded_height = now.height);
  format.chroma_format =
      static_cast<cudaVideoChromaFormat>(now.is_monochrome ? 0 : 3 - now.subsampled_axes);
  return params.pfnSequenceCallback(params.pUserData, &format) != 0;
}

bool Parser::decode_av1(const Av1Frames::Frame& frame) {
  auto picture = std::make_shared<Picture>();
  for (const int surface : frame.referenced_surfaces)
    picture->references.emplace_back(surface, av1_surfaces[surface]);
  av1_surfaces[frame.output_surface] = av1_surfaces[frame.reference_surface] = picture;
  CUVIDPICPARAMS picture_params{};
  picture_params.CurrPicIdx = frame.output_surface;
  picture_params.pBitstreamData = reinterpret_cast<const unsigned char*>(&picture);
  auto& own = picture_params.CodecSpecific.av1;
  own.width = frame.format.width;
  own.height = frame.format.height;
  own.decodePicIdx = frame.reference_surface;
  return params.pfnDecodePicture(params.pUserData, &picture_params) != 0;
}

// libavcodec gives only the frames that are shown, so a picture gets its pixels when it is.
bool Parser::parse_av1(const std::vector<uint8_t>& bytes) {
  const Av1Frames::TemporalUnit unit = av1.read(bytes);
  const std::vector<SoftwareDecoder::Frame> shown = decoder.decode(bytes, 0);
  for (const Av1Frames::Frame& frame : unit.frames) {
    if (!announce_av1(frame.format) || !decode_av1(frame)) return false;
  }
  const auto found = av1_surfaces.find(unit.displayed_surface.value_or(-1));
  if (shown.empty() || found == av1_surfaces.end() || !found->second) return true;
  found->second->frame = shown.back();
  CUVIDPARSERDISPINFO info{found->first, 1, 0, 0, 0};
  return params.pfnDisplayPicture(params.pUserData, &info) != 0;
}

// Lays a frame out as NVDEC does: samples are in the high bits, and chroma is interleaved unless it
// is 4:4:4.
std::vector<uint8_t> to_surface(const AVFrame& frame, const Decoder& decoder) {
  const AVPixFmtDescriptor& pixels = *av_pix_fmt_desc_get(static_cast<AVPixelFormat>(frame.format));
  const size_t bytes = pixels.comp[0].depth > 8 ? 2 : 1;
  const size_t rows = decoder.info.ulTargetHeight;
  std::vector<uint8_t> surface(decoder.pitch() * rows * 3);
  if (pixels.nb_components < 3) return surface;
  for (size_t plane = 0; plane < 3; ++plane) {
    const bool interleaved = plane > 0 && pixels.log2_chroma_w > 0;
    const int width = std::min<int>(frame.width, static_cast<int>(decoder.info.ulTargetWidth));
    const int height = std::min<int>(frame.height, static_cast<int>(rows));
    const int columns = AV_CEIL_RSHIFT(width, plane > 0 ? pixels.log2_chroma_w : 0);
    for (int y = 0; y < AV_CEIL_RSHIFT(height, plane > 0 ? pixels.log2_chroma_h : 0); ++y) {
      const uint8_t* from = frame.data[plane] + ptrdiff_t{y} * frame.linesize[plane];
      uint8_t* to = &surface[((interleaved ? 1 : plane) * rows + y) * decoder.pitch() +
                             (interleaved ? (plane - 1) * bytes : 0)];
      for (int x = 0; x < columns; ++x, from += bytes, to += interleaved ? 2 * bytes : bytes) {
        const int sample =
            bytes == 1 ? from[0] : (from[0] | from[1] << 8) << (16 - pixels.comp[0].depth);
        to[0] = sample & 0xFF;
        if (bytes == 2) to[1] = sample >> 8;
      }
    }
  }
  return surface;
}

template <typename Info>
bool outputs_unscaled(const Info& info) {
  return info.ulTargetWidth % 2 == 0 && info.ulTargetHeight % 2 == 0 &&
         std::cmp_equal(info.display_area.right - info.display_area.left, info.ulTargetWidth) &&
         std::cmp_equal(info.display_area.bottom - info.display_area.top, info.ulTargetHeight);
}

}  // namespace

extern "C" {

CUresult cuvidGetDecoderCaps(CUVIDDECODECAPS* caps) {
  const auto found = kCodecs.find(caps->eCodecType);
  if (found == kCodecs.end() || !model_decodes(*caps)) return CUDA_SUCCESS;
  const CodecLimits& limits = found->second;
  const auto chroma = caps->eChromaFormat;
  caps->bIsSupported = caps->nBitDepthMinus8 + 8 <= limits.max_depth &&
                       (chroma == cudaVideoChromaFormat_420 ||
                        (limits.beyond_420 && chroma != cudaVideoChromaFormat_Monochrome));
  caps->nNumNVDECs = model().engines;
  caps->nOutputFormatMask = 0x3F;
  caps->nMinWidth = limits.min_width;
  caps->nMinHeight = limits.min_height;
  caps->nMaxWidth = caps->nMaxHeight = limits.max_size;
  caps->nMaxMBCount = limits.max_size * limits.max_size / 256;
  return CUDA_SUCCESS;
}

CUresult cuvidCreateDecoder(CUvideodecoder* handle, CUVIDDECODECREATEINFO* info) {
  if (!outputs_unscaled(*info) || info->ulMaxWidth < info->ulWidth ||
      info->ulMaxHeight < info->ulHeight || info->ulNumOutputSurfaces == 0) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  auto decoder = std::make_unique<Decoder>(*info);
  const CUresult result =
      cuMemAlloc(&decoder->output, decoder->pitch() * (info->ulMaxHeight + 1) * 3);
  if (result == CUDA_SUCCESS) *handle = decoder.release();
  return result;
}

CUresult cuvidReconfigureDecoder(CUvideodecoder handle, CUVIDRECONFIGUREDECODERINFO* change) {
  Decoder& decoder = *static_cast<Decoder*>(handle);
  if (!outputs_unscaled(*change) || decoder.mapped || change->ulWidth > decoder.info.ulMaxWidth ||
      change->ulHeight > decoder.info.ulMaxHeight) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  decoder.leftover.reset();
  decoder.info.ulNumDecodeSurfaces = change->ulNumDecodeSurfaces;
  decoder.info.ulTargetWidth = change->ulTargetWidth;
  decoder.info.ulTargetHeight = change->ulTargetHeight;
  return CUDA_SUCCESS;
}

CUresult cuvidDestroyDecoder(CUvideodecoder handle) {
  const std::unique_ptr<Decoder> decoder(static_cast<Decoder*>(handle));
  return cuMemFree(decoder->output);
}

CUresult cuvidDecodePicture(CUvideodecoder handle, CUVIDPICPARAMS* params) {
  Decoder& decoder = *static_cast<Decoder*>(handle);
  const auto& picture = *reinterpret_cast<const std::shared_ptr<Picture>*>(params->pBitstreamData);
  const bool lost_references =
      decoder.info.CodecType == cudaVideoCodec_VP9 && picture->depends_on > decoder.decoded;
  if (std::cmp_greater_equal(params->CurrPicIdx, decoder.info.ulNumDecodeSurfaces) ||
      lost_references) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  if (decoder.info.CodecType == cudaVideoCodec_AV1) {
    const auto& own = params->CodecSpecific.av1;
    if (std::cmp_greater_equal(own.decodePicIdx, decoder.info.ulNumDecodeSurfaces) ||
        own.width > decoder.info.ulTargetWidth || own.height > decoder.info.ulTargetHeight) {
      return CUDA_ERROR_INVALID_VALUE;
    }
    for (const auto& [surface, wanted] : picture->references) {
      const std::shared_ptr<Picture>& held = decoder.surfaces[surface];
      picture->is_spoilt |= !held || held != wanted.lock() || held->is_spoilt;
    }
    decoder.surfaces[own.decodePicIdx] = picture;
  }
  decoder.has_filter_deltas |= picture->has_filter_deltas;
  picture->is_spoilt |= decoder.has_stale_segmentation(picture->segmentation) ||
                        decoder.has_filter_deltas != picture->has_filter_deltas;
  ++decoder.decoded;
  picture->is_decoded = true;
  decoder.surfaces[params->CurrPicIdx] = picture;
  return CUDA_SUCCESS;
}

CUresult cuvidGetDecodeStatus(CUvideodecoder handle, int surface, CUVIDGETDECODESTATUS* status) {
  const auto& picture = static_cast<Decoder*>(handle)->surfaces[surface];
  if (picture && !std::exchange(picture->has_status, true))
    return status->decodeStatus = cuvidDecodeStatus_InProgress, CUDA_SUCCESS;
  const bool concealed = picture && picture->frame && picture->frame->decode_error_flags != 0;
  status->decodeStatus = concealed ? cuvidDecodeStatus_Error_Concealed : cuvidDecodeStatus_Success;
  return CUDA_SUCCESS;
}

CUresult cuvidMapVideoFrame64(CUvideodecoder handle, int surface, unsigned long long* address,
                              unsigned* pitch, CUVIDPROCPARAMS* params) {
  Decoder& decoder = *static_cast<Decoder*>(handle);
  const auto& picture = decoder.surfaces[surface];
  if (decoder.mapped) return CUDA_ERROR_ALREADY_MAPPED;
  if (!picture || !picture->frame || picture->is_spoilt) return CUDA_ERROR_MAP_FAILED;
  picture->has_status = true;
  const bool is_concealed = picture->frame->decode_error_flags != 0 &&
                            picture->frame->pict_type == AV_PICTURE_TYPE_I && decoder.leftover;
  if (!is_concealed) decoder.leftover = picture->frame;
  const std::vector<uint8_t> pixels = to_surface(*decoder.leftover, decoder);
  CUDA_MEMCPY2D copy{};
  copy.srcMemoryType = CU_MEMORYTYPE_HOST;
  copy.srcHost = pixels.data();
  copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  copy.dstDevice = *address = decoder.output;
  copy.srcPitch = copy.dstPitch = copy.WidthInBytes = *pitch = decoder.pitch();
  copy.Height = pixels.size() / decoder.pitch();
  decoder.mapped = true;
  return cuMemcpy2DAsync(&copy, params->output_stream);
}

CUresult cuvidUnmapVideoFrame64(CUvideodecoder handle, unsigned long long) {
  return std::exchange(static_cast<Decoder*>(handle)->mapped, false) ? CUDA_SUCCESS
                                                                     : CUDA_ERROR_NOT_MAPPED;
}

CUresult cuvidCreateVideoParser(CUvideoparser* handle, CUVIDPARSERPARAMS* params) {
  *handle = new Parser{*params};
  return CUDA_SUCCESS;
}

CUresult cuvidDestroyVideoParser(CUvideoparser handle) {
  delete static_cast<Parser*>(handle);
  return CUDA_SUCCESS;
}

CUresult cuvidParseVideoData(CUvideoparser handle, CUVIDSOURCEDATAPACKET* packet) {
  Parser& parser = *static_cast<Parser*>(handle);
  parser.headers.insert(parser.headers.end(), packet->payload,
                        packet->payload + packet->payload_size);
  if (parser.params.CodecType == cudaVideoCodec_AV1) {
    const bool is_whole = (packet->flags & CUVID_PKT_ENDOFPICTURE) != 0;
    return !is_whole || parser.parse_av1(std::exchange(parser.headers, {})) ? CUDA_SUCCESS
                                                                            : CUDA_ERROR_UNKNOWN;
  }
  std::vector<SoftwareDecoder::Frame> frames;
  if (packet->flags & CUVID_PKT_ENDOFSTREAM) {
    frames = parser.decoder.decode({}, 0);
  } else if (packet->flags & CUVID_PKT_ENDOFPICTURE) {
    if (parser.params.CodecType == cudaVideoCodec_H264) parser.read_h264_sps();
    if (parser.params.CodecType == cudaVideoCodec_VP8) parser.read_vp8_header();
    const int surface = parser.free_surface();
    frames = parser.decoder.decode(std::exchange(parser.headers, {}), surface);
    if (parser.decoder.context().pix_fmt == AV_PIX_FMT_NONE) return CUDA_SUCCESS;
    // The last sequence's frames are displayed before the next is announced.
    const AVCodecContext& context = parser.decoder.context();
    while (!frames.empty() && frames.front()->pts != surface && parser.sequence &&
           parser.sequence != std::array{context.width, context.height, int{context.pix_fmt}}) {
      if (!parser.display(frames.front())) return CUDA_ERROR_UNKNOWN;
      frames.erase(frames.begin());
    }
    const bool key = !frames.empty() && (frames.back()->flags & AV_FRAME_FLAG_KEY) != 0;
    const auto first_field = std::exchange(parser.first_field, std::nullopt);
    const bool decoded = first_field && !parser.decoder.picture()
                             ? parser.decode_second_field(*first_field)
                             : parser.announce_sequence() && parser.decode(surface, key);
    if (!decoded) return CUDA_ERROR_UNKNOWN;
  }
  const bool shown =
      std::ranges::all_of(frames, [&](auto& frame) { return parser.display(frame); });
  return shown ? CUDA_SUCCESS : CUDA_ERROR_UNKNOWN;
}

// Upstream's nvcodec plugin looks these up before it registers anything.
CUresult cuvidCtxLockCreate(CUvideoctxlock*, CUcontext) {
  return CUDA_ERROR_NOT_SUPPORTED;
}
CUresult cuvidCtxLockDestroy(CUvideoctxlock) {
  return CUDA_ERROR_NOT_SUPPORTED;
}
CUresult cuvidCtxLock(CUvideoctxlock, unsigned) {
  return CUDA_ERROR_NOT_SUPPORTED;
}
CUresult cuvidCtxUnlock(CUvideoctxlock, unsigned) {
  return CUDA_ERROR_NOT_SUPPORTED;
}

}  // extern "C"
