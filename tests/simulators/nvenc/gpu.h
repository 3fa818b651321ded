// The simulated GPU's codecs, capabilities and presets.
#pragma once

#include <string>
#include <vector>

#include "versions.h"

namespace nvenc_simulator {

enum class Generation { Pascal, Turing, Ada, Blackwell };

struct Model {
  const char* name;
  Generation generation;
  int engines;
  // These two belong to the driver that goes with the model. `api` is major << 4 | minor.
  uint32_t api;
  int sessions;
};

// Aborts unless the name is full, gtx1060, t4 or rtx4070.
const Model& model_named(const std::string& name);

// A GPU as a client of one API version sees it.
struct Gpu {
  const Model& model;
  ApiVersion version;
  bool single_slice_refresh;

  bool is_at_least(Generation generation) const { return model.generation >= generation; }
  // Whether it offers 4:2:2 and 10-bit H.264, which came with Blackwell and API 13.0.
  bool has_newest_formats() const;

  std::vector<GUID> codecs() const;
  Codec codec_of(const GUID& guid) const;
  std::vector<GUID> profiles(Codec codec) const;
  std::vector<NV_ENC_BUFFER_FORMAT> input_formats(Codec codec) const;
  int capability(Codec codec, NV_ENC_CAPS which) const;
  NV_ENC_CONFIG preset(Codec codec, const GUID& preset, NV_ENC_TUNING_INFO tuning) const;
};

std::vector<GUID> preset_guids();
// Returns 1 for P1, up to 7 for P7.
int preset_number(const GUID& guid);

}  // namespace nvenc_simulator
