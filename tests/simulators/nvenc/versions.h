// Reads a client's structs as a driver does: by the API version that the client names, whatever
// headers either side was built with.
#pragma once

#include <utility>

#include "layouts.h"
#include "options.h"

namespace nvenc_simulator {

enum class Codec { H264, H265, Av1 };

class ApiVersion {
 public:
  // `packed` has the layout of NVENCAPI_VERSION.
  explicit ApiVersion(uint32_t packed) : packed_(packed) {}

  // Returns the version as NvEncodeAPIGetMaxSupportedVersion() packs it.
  uint32_t ordered() const { return (packed_ & 0xFF) << 4 | packed_ >> 24; }
  uint32_t of(const layouts::ByApi& values) const {
    return values.at(layouts::index_of(ordered()));
  }

  // Refuses a struct with the wrong version, or with anything in what this version reserves. It
  // reads as many bytes as the struct has in this version.
  template <typename Struct>
  void check(const Struct* given) const {
    require(given != nullptr, "a pointer is null", NV_ENC_ERR_INVALID_PTR);
    const auto is = [&](uint32_t number) {
      return given->version == (packed_ | 7U << 28 | number << 16);
    };
    if (ordered() == 0xC0 && is(older_revision(given))) return;
    require(is(of(layout_of(given).revision)), "a struct has the wrong version",
            NV_ENC_ERR_INVALID_VERSION);
    check_reserved(given, layout_of(given));
  }
  void check(Codec codec, const NV_ENC_CODEC_CONFIG& config) const;

  // Returns the bit depths of the input and of the stream.
  std::pair<int, int> bit_depths(Codec codec, const NV_ENC_CODEC_CONFIG& config) const;
  bool forces_idr(const NV_ENC_RECONFIGURE_PARAMS& params) const;

 private:
  using Layout = layouts::Layout;

  void check_reserved(const void* given, const Layout& layout) const;

  static const Layout& layout_of(const void*) { return layouts::kFirstRevision; }
  static const Layout& layout_of(const NV_ENC_INITIALIZE_PARAMS*) { return layouts::kInitialize; }
  static const Layout& layout_of(const NV_ENC_RECONFIGURE_PARAMS*) { return layouts::kReconfigure; }
  static const Layout& layout_of(const NV_ENC_PRESET_CONFIG*) { return layouts::kPreset; }
  static const Layout& layout_of(const NV_ENC_CONFIG*) { return layouts::kConfig; }
  static const Layout& layout_of(const NV_ENC_PIC_PARAMS*) { return layouts::kPicture; }
  static const Layout& layout_of(const NV_ENC_LOCK_BITSTREAM*) { return layouts::kLock; }
  static const Layout& layout_of(const NV_ENC_CREATE_INPUT_BUFFER*) {
    return layouts::kCreateInput;
  }
  static const Layout& layout_of(const NV_ENC_REGISTER_RESOURCE*) { return layouts::kRegister; }
  static const Layout& layout_of(const NV_ENC_MAP_INPUT_RESOURCE*) { return layouts::kMap; }
  static const Layout& layout_of(const NV_ENCODE_API_FUNCTION_LIST*) {
    return layouts::kFunctionList;
  }

  // GStreamer's encoders send these under API 12.0, so drivers must take them.
  static uint32_t older_revision(const void*) { return 0xFFF; }
  static uint32_t older_revision(const NV_ENC_PIC_PARAMS*) { return layouts::kTop | 4; }
  static uint32_t older_revision(const NV_ENC_LOCK_BITSTREAM*) { return 1; }
  static uint32_t older_revision(const NV_ENC_REGISTER_RESOURCE*) { return 3; }

  uint32_t packed_;
};

}  // namespace nvenc_simulator
