#pragma once

#include <cuda.h>
#include <ffnvcodec/nvEncodeAPI.h>

#include <cstring>
#include <string>

#include "../options.h"

namespace nvenc_simulator {

using simulator::Options;

// Read whenever a session opens.
inline Options options_now() {
  return Options::from_environment("GST_GPU_SIMULATE_NVENC");
}

// What a call returns when its arguments are wrong.
struct Refusal {
  NVENCSTATUS status;
  std::string reason;
};
[[noreturn]] void refuse(const char* reason, NVENCSTATUS status);
inline void require(bool condition, const char* reason,
                    NVENCSTATUS status = NV_ENC_ERR_INVALID_PARAM) {
  if (!condition) refuse(reason, status);
}

// For a broken rule of order or lifetime, which a real driver may answer with anything. It aborts.
void insist(bool condition, const char* rule);

inline bool same(const GUID& a, const GUID& b) {
  return std::memcmp(&a, &b, sizeof(GUID)) == 0;
}

}  // namespace nvenc_simulator
