#pragma once

namespace gstgpu::test {

// Gives GIO the AF_UNIX sockets of Windows 10, which Wine lacks, for the rest of the process's
// life.
void simulate_unix_sockets();

}  // namespace gstgpu::test
