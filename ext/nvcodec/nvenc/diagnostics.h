// Logs what passes between us and the driver, at DEBUG level, under the names of nvEncodeAPI.h.
// Logging makes no call to the driver. This header needs no GStreamer.
#pragma once

#include "api.h"

namespace gstgpu::nvenc {

void log_capability(Log log, Codec codec, NV_ENC_CAPS which, int value);
// Includes the NV_ENC_CONFIG to which `params` points, apart from its rcParams.
void log_initialize_params(Log log, Codec codec, const NV_ENC_INITIALIZE_PARAMS& params);
void log_rc_params(Log log, const NV_ENC_RC_PARAMS& params);

}  // namespace gstgpu::nvenc
