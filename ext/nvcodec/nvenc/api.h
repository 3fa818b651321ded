// Loads the NVENC driver API at run time, and opens sessions on it. This header needs no GStreamer.
#pragma once

#include <cstring>
#include <string>

#include "gst/gpu/codec/codec.h"
#include "gst/gpu/core/log.h"
#include "versions.h"

namespace gstgpu::nvenc {

// Returns the driver's functions, and loads its library on first use. Throws Cause::MissingDriver
// if that is missing or too old.
const NV_ENCODE_API_FUNCTION_LIST& api();
// Returns the newest version that both the driver and our headers have. These two throw as api()
// does.
ApiVersion api_version();
void log_api_version(Log log);

// Returns an empty struct for the API version in use. Keep its type, because the driver may read
// beyond the struct of our headers.
template <typename Struct>
Padded<Struct> versioned() {
  return Padded<Struct>(api_version());
}

// Completes "it needs ...", for a feature that came with `version`.
std::string what_brings(ApiVersion version);

// Returns the status as the header names it.
std::string status_name(NVENCSTATUS status);

inline bool same(const GUID& a, const GUID& b) {
  return std::memcmp(&a, &b, sizeof(GUID)) == 0;
}

const GUID& guid_of(Codec codec);

// Owns an NVENC session, which counts against the driver's limit even before it is initialised.
class Handle {
 public:
  // Throws Cause::MissingDevice when the GPU has no NVENC, Cause::Busy when it has no free session.
  Handle(NV_ENC_DEVICE_TYPE type, void* device, Log log = Log());
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle();

  // Replaces the session with a new one. Other clients do so after a failed initialisation too.
  void reopen();

  void* get() const { return handle_; }
  Log log() const { return log_; }

  // Returns the name of `status`, with the driver's text for its last error if it has one.
  std::string describe(NVENCSTATUS status) const;
  // Throws unless `status` is success. `action` completes "NVENC cannot ...".
  void check(NVENCSTATUS status, const char* action) const;
  // The API version in use must have `which`.
  int capability(Codec codec, NV_ENC_CAPS which) const;

 private:
  // The destructor must not call api(), which may throw.
  const PNVENCDESTROYENCODER destroy_ = api().nvEncDestroyEncoder;
  const NV_ENC_DEVICE_TYPE type_;
  void* const device_;
  const Log log_;
  void* handle_ = nullptr;
};

}  // namespace gstgpu::nvenc
