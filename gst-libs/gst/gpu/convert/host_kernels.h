// The conversion kernels, compiled for the CPU.
#pragma once

#include "gst/gpu/convert/launch.h"

namespace gstgpu::convert {

// Runs all threads of one block of the grid. `job` is of the kernel's own type, and `shared` stands
// for the block's shared memory. Different blocks may run at the same time.
void run_block(Kernel kernel, const void* job, int column, int row, uint8_t* shared);

}  // namespace gstgpu::convert
