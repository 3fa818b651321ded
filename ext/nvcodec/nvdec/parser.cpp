#include "parser.h"

#include <algorithm>
#include <cstdlib>

#include "../driver_version.h"

namespace gstgpu::nvdec {

template <auto kHandler, typename Argument>
int CUDAAPI Parser::call(void* self, Argument* argument) {
  auto& parser = *static_cast<Parser*>(self);
  if (parser.failure_) return 0;
  try {
    if constexpr (std::is_same_v<Argument, CUVIDEOFORMAT>) {
      return (parser.listener_.*kHandler)(*argument);
    } else {
      (parser.listener_.*kHandler)(*argument);
      return 1;
    }
  } catch (...) {
    parser.failure_ = std::current_exception();
    return 0;
  }
}

bool Parser::uses_lowest_surfaces(Codec codec) {
  static const bool has_sdk_13 = [] {
    int cuda_version = 0;
    cuda::driver().cuDriverGetVersion(&cuda_version);
    const long driver = std::strtol(nvidia_driver_version().c_str(), nullptr, 10);
    return driver > 0 ? driver >= 570 : cuda_version >= 12080;
  }();
  return NVDECAPI_MAJOR_VERSION >= 13 && has_sdk_13 && codec == Codec::H265;
}

Parser::Parser(Codec codec, const CodedFrame& first, Listener& listener, Log log)
    : listener_(listener), log_(log) {
  CUVIDPARSERPARAMS params{};
  params.CodecType = to_cuvid(codec);
  params.ulMaxNumDecodeSurfaces = 1;  // on_sequence() gives the real number.
  params.ulErrorThreshold = 100;      // Damaged pictures go to the decoder, which conceals.
#if NVDECAPI_MAJOR_VERSION >= 13
  params.bMemoryOptimize = uses_lowest_surfaces(codec);
#endif
  params.pUserData = this;
  params.pfnSequenceCallback = call<&Listener::on_sequence, CUVIDEOFORMAT>;
  params.pfnDecodePicture = call<&Listener::on_decode, CUVIDPICPARAMS>;
  params.pfnDisplayPicture = call<&Listener::on_display, CUVIDPARSERDISPINFO>;
  if (first.container_headers && first.sequence.crop) {
    const size_t size =
        std::min(first.container_headers->size(), sizeof container_info_.raw_seqhdr_data);
    std::copy_n(first.container_headers->begin(), size, container_info_.raw_seqhdr_data);
    CUVIDEOFORMAT& format = container_info_.format;
    format.codec = params.CodecType;
    format.seqhdr_data_length = size;
    format.chroma_format = cudaVideoChromaFormat_420;
    format.coded_width = format.display_area.right = first.sequence.crop->width;
    format.coded_height = format.display_area.bottom = first.sequence.crop->height;
    params.pExtVideoInfo = &container_info_;
  }
  GPU_DEBUG(log_,
            "cuvidCreateVideoParser for %s, memory optimisation %s, %u bytes of container headers",
            name_of(codec), uses_lowest_surfaces(codec) ? "on" : "off",
            container_info_.format.seqhdr_data_length);
  cuda::check(cuvid().cuvidCreateVideoParser(&handle_, &params), "create a bitstream parser");
}

Parser::~Parser() {
  cuvid().cuvidDestroyVideoParser(handle_);
}

void Parser::feed(ByteSpan bytes, bool is_picture) {
  const tcu_ulong flags = is_picture ? CUVID_PKT_ENDOFPICTURE : 0;
  if (!bytes.empty()) parse({flags, static_cast<tcu_ulong>(bytes.size()), bytes.data(), 0});
}

void Parser::flush() {
  parse({CUVID_PKT_ENDOFSTREAM, 0, nullptr, 0});
}

void Parser::parse(CUVIDSOURCEDATAPACKET packet) {
  const CUresult result = cuvid().cuvidParseVideoData(handle_, &packet);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  // Any other failure means input that the parser could not use, which gives a frame no picture.
  if (result != CUDA_SUCCESS) {
    GPU_WARNING(log_, "cuvidParseVideoData rejects %zu bytes: result %d",
                size_t{packet.payload_size}, result);
  }
}

}  // namespace gstgpu::nvdec
