#include "decoder.h"

#include <array>
#include <bit>
#include <thread>

#include "gst/gpu/core/error.h"

namespace gstgpu::nvdec {
namespace {

// Whether the driver rejected the input, as opposed to failing itself. It has no error code for a
// bad picture, and uses those for a bad argument.
bool is_rejection(CUresult result) {
  return result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_MAP_FAILED ||
         result == CUDA_ERROR_NOT_SUPPORTED;
}

template <typename Info>
void set_geometry(Info& info, Size coded, Size output, int surfaces) {
  info.ulWidth = coded.width;
  info.ulHeight = coded.height;
  info.ulTargetWidth = output.width;
  info.ulTargetHeight = output.height;
  info.display_area.right = static_cast<short>(output.width);
  info.display_area.bottom = static_cast<short>(output.height);
  info.ulNumDecodeSurfaces = surfaces;
}

}  // namespace

Decoder::Decoder(Shape shape, Size coded, std::shared_ptr<cuda::Stream> stream, Log log)
    : shape_(shape), coded_(coded), stream_(std::move(stream)), log_(log) {
  const auto& [supported, max, surfaces] = shape_;
  const Capability& capability = *supported;
  CUVIDDECODECREATEINFO info{};
  set_geometry(info, coded_, output_size(), surfaces);
  info.ulMaxWidth = max.width;
  info.ulMaxHeight = max.height;
  info.CodecType = to_cuvid(capability.codec);
  info.ChromaFormat = capability.chroma;
  info.bitDepthMinus8 = capability.depth - 8;
  info.OutputFormat = surface_format_for(
      capability.keeps_chroma ? capability.chroma : cudaVideoChromaFormat_420, capability.depth);
  info.ulCreationFlags = cudaVideoCreate_PreferCUVID;
  info.DeinterlaceMode = cudaVideoDeinterlaceMode_Weave;
  // One is enough, because mapping and the copy after it are in order on one stream.
  info.ulNumOutputSurfaces = 1;
  const CUresult result = cuvid().cuvidCreateDecoder(&handle_, &info);
  GPU_DEBUG(log_,
            "cuvidCreateDecoder for %s %s at %d bits, coded %dx%d, max %dx%d, %d surfaces, output "
            "format %d: result %d, about %zu MiB",
            name_of(capability.codec), chroma_name(capability.chroma).c_str(), capability.depth,
            coded.width, coded.height, max.width, max.height, surfaces, info.OutputFormat, result,
            shape_.memory() >> 20);
  if (is_rejection(result)) {
    throw Error(Cause::Unsupported, "NVDEC refuses to open a decoder for " +
                                        std::to_string(coded.width) + "x" +
                                        std::to_string(coded.height) + " with " +
                                        std::to_string(surfaces) + " surfaces.");
  }
  cuda::check(result, "create a decoder");
}

Decoder::~Decoder() {
  // An idle decoder may go after gst_deinit(), when nothing can be logged.
  if (stream_) {
    GPU_DEBUG(log_, "destroying the decoder for %dx%d", coded_.width, coded_.height);
    stream_->finish();
  }
  cuvid().cuvidDestroyDecoder(handle_);
}

size_t Decoder::Shape::memory() const {
  // The samples of a picture for each chroma format, in halves of the luma plane.
  constexpr std::array<size_t, 4> kHalfPlanes = {3, 3, 4, 6};
  const size_t samples = size_t{GST_ROUND_UP_64(static_cast<unsigned>(max.width))} *
                         GST_ROUND_UP_64(max.height) * kHalfPlanes.at(capability->chroma) / 2;
  const size_t surface = samples * (capability->depth > 8 ? 2 : 1);
  // These figures were fitted to an H100. Motion vectors add half to a surface, and VP9 has large
  // fixed tables.
  const size_t fixed = size_t{capability->codec == Codec::Vp9 ? 54U : 8U} << 20;
  return fixed + surface + surface * surfaces * 3 / 2;
}

cuda::ContextRef Decoder::detach() {
  stream_->finish();
  log_ = {};
  return std::exchange(stream_, nullptr)->context();
}

void Decoder::attach(std::shared_ptr<cuda::Stream> stream, Log log) {
  stream_ = std::move(stream);
  log_ = log;
}

void Decoder::start_stream(Size coded) {
  coded_ = coded;
  reconfigure(shape_.surfaces);
}

void Decoder::resize(Size coded) {
  if (std::exchange(coded_, coded) != coded) reconfigure(shape_.surfaces);
}

void Decoder::ensure_surfaces(int surfaces) {
  if (surfaces > shape_.surfaces) reconfigure(surfaces);
}

void Decoder::reconfigure(int surfaces) {
  GPU_DEBUG(log_, "cuvidReconfigureDecoder to coded %dx%d, %d surfaces", coded_.width,
            coded_.height, surfaces);
  stream_->finish();
  CUVIDRECONFIGUREDECODERINFO info{};
  set_geometry(info, coded_, output_size(), surfaces);
  cuda::check(cuvid().cuvidReconfigureDecoder(handle_, &info), "reconfigure the decoder");
  shape_.surfaces = surfaces;
}

bool Decoder::decode(CUVIDPICPARAMS& picture) {
  const CUresult result = cuvid().cuvidDecodePicture(handle_, &picture);
  if (is_rejection(result)) {
    GPU_WARNING(log_, "cuvidDecodePicture rejects the picture for surface %d: result %d",
                picture.CurrPicIdx, result);
    return false;
  }
  cuda::check(result, "decode a picture");
  return true;
}

Decoder::Mapping Decoder::map(int surface, const CUVIDPARSERDISPINFO& display) const {
  CUVIDPROCPARAMS params{};
  params.progressive_frame = display.progressive_frame;
  params.top_field_first = display.top_field_first;
  params.unpaired_field = display.repeat_first_field < 0;
  params.output_stream = stream_->handle();
  return {*this, surface, params};
}

bool Decoder::has_errors(int surface) const {
  const auto status = [&] {
    CUVIDGETDECODESTATUS answer{};
    cuvid().cuvidGetDecodeStatus(handle_, surface, &answer);
    return answer.decodeStatus;
  };
  // The driver's only wait is to map the picture. That also copies it, which costs sampling a tenth
  // of its speed, so it is left for pictures that are slow anyway.
  constexpr int kMaxPolls = 100;
  for (int polls = 0; polls < kMaxPolls && status() == cuvidDecodeStatus_InProgress; ++polls)
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  try {
    CUVIDPARSERDISPINFO whole{};
    whole.progressive_frame = 1;
    if (status() == cuvidDecodeStatus_InProgress) std::ignore = map(surface, whole);
  } catch (const Error& error) {
    if (error.cause() != Cause::Damaged) throw;
    return true;
  }
  const cuvidDecodeStatus latest = status();
  return latest == cuvidDecodeStatus_Error || latest == cuvidDecodeStatus_Error_Concealed;
}

Decoder::Mapping::Mapping(const Decoder& decoder, int surface, CUVIDPROCPARAMS params)
    : decoder_(decoder) {
  const CUresult result =
      cuvid().cuvidMapVideoFrame64(decoder.handle_, surface, &address_, &pitch_, &params);
  if (is_rejection(result)) {
    GPU_WARNING(decoder.log_, "cuvidMapVideoFrame64 rejects surface %d: result %d", surface,
                result);
    throw Error(Cause::Damaged, "A picture did not decode.");
  }
  cuda::check(result, "read a decoded picture");
}

Decoder::Mapping::~Mapping() {
  cuvid().cuvidUnmapVideoFrame64(decoder_.handle_, address_);
}

uint8_t* Decoder::Mapping::plane(int index) const {
  const size_t offset = size_t{pitch_} * decoder_.output_size().height * index;
  return std::bit_cast<uint8_t*>(address_ + offset);
}

}  // namespace gstgpu::nvdec
