#include "parser.h"

#include <algorithm>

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

bool Parser::packs_surfaces(Codec codec) {
  constexpr int kDriverOfSdk13 = 12080;
  int version = 0;
  cuda::driver().cuDriverGetVersion(&version);
  return NVDECAPI_MAJOR_VERSION >= 13 && version >= kDriverOfSdk13 && codec == Codec::H265;
}

Parser::Parser(Codec codec, const CodedFrame& first, Listener& listener) : listener_(listener) {
  CUVIDPARSERPARAMS params{};
  params.CodecType = to_cuvid(codec);
  params.ulMaxNumDecodeSurfaces = 1;  // on_sequence() gives the real number
  params.ulErrorThreshold = 100;      // the decoder conceals what it can
#if NVDECAPI_MAJOR_VERSION >= 13
  params.bMemoryOptimize = packs_surfaces(codec);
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
  // Any other failure is input that it could not use, which shows as a frame with no picture.
  cuvid().cuvidParseVideoData(handle_, &packet);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

}  // namespace gstgpu::nvdec
