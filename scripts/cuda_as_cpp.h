// Enough of the CUDA language for clang-tidy to read a kernel file.
#pragma once

// NOLINTBEGIN(bugprone-reserved-identifier)
#define __global__
#define __grid_constant__
#define __shared__
#define __launch_bounds__(...)
// NOLINTEND(bugprone-reserved-identifier)

struct ThreadIndex {
  unsigned x, y, z;
};
extern const ThreadIndex blockIdx, threadIdx;
// NOLINTBEGIN(bugprone-reserved-identifier)
void __syncthreads();
int __shfl_sync(unsigned mask, int value, int lane);
// NOLINTEND(bugprone-reserved-identifier)
int atomicAdd(int* address, int value);
