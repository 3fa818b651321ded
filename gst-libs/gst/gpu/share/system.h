// What GIO has no call for, on Linux or on Windows.
#pragma once

#include "gst/gpu/share/gio.h"

namespace gstgpu::share {

// A file that one process has at a time, and that the system frees if that process is killed.
// Null if another has it.
std::shared_ptr<void> try_lock(const std::string& path);

// Throws Cause::MissingDevice if its process has ended, and Windows can no longer tell.
bool peer_is_this_user(GSocket* socket);

}  // namespace gstgpu::share
