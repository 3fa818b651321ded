// The simulator's options, and its two ways to reject a client's mistake.
#pragma once

#include <cuda.h>
#include <ffnvcodec/nvEncodeAPI.h>

#include <cstring>
#include <string>

#include "../options.h"

#define GST_GPU_HEADERS_HAVE_12_1 (NVENCAPI_MAJOR_VERSION > 12 || NVENCAPI_MINOR_VERSION >= 1)

namespace nvenc_simulator {

using simulator::Options;

// The options are read again whenever a session opens.
inline Options options_now() {
  return Options::from_environment("GST_GPU_SIMULATE_NVENC");
}

// This is thrown when a call's arguments are wrong, and becomes the call's status.
struct Refusal {
  NVENCSTATUS status;
  std::string reason;
};
[[noreturn]] void refuse(const char* reason, NVENCSTATUS status);
inline void require(bool condition, const char* reason,
                    NVENCSTATUS status = NV_ENC_ERR_INVALID_PARAM) {
  if (!condition) refuse(reason, status);
}

// Aborts if the client breaks a rule of order or lifetime, for which a real driver's behaviour is
// undefined.
void assert_rule(bool condition, const char* rule);

inline bool same(const GUID& a, const GUID& b) {
  return std::memcmp(&a, &b, sizeof(GUID)) == 0;
}

}  // namespace nvenc_simulator
