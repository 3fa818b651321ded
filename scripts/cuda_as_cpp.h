// Enough of the CUDA language for clang-tidy to read a kernel file.
#pragma once

// NOLINTBEGIN(bugprone-reserved-identifier)
#define __global__
#define __grid_constant__
#define __launch_bounds__(...)
// NOLINTEND(bugprone-reserved-identifier)

struct ThreadIndex {
  unsigned x, y, z;
};
extern const ThreadIndex blockIdx, threadIdx;
