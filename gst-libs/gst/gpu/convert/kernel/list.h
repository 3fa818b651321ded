#pragma once

// The kernels: a name, its argument, its code, and how many blocks a multiprocessor has to hold.
#define GST_GPU_CONVERT_KERNELS(X)                               \
  X(same_size, ConvertJob, Tiled<false>, 5)                      \
  X(same_size_light, ConvertJob, Tiled<true>, 6)                 \
  X(scale, ScaleJob, Tiled<false>, 8)                            \
  X(scale_light, ScaleJob, Tiled<true>, 8)                       \
  X(full, PatchJob, Direct<make_full_patch<3>>, 6)               \
  X(full_alpha, PatchJob, Direct<make_full_patch<4>>, 5)         \
  X(reduced, PatchJob, Direct<make_reduced_patch>, 5)            \
  X(halved, PatchJob, Direct<make_halved_patch<false>>, 9)       \
  X(halved_mixed, PatchJob, Direct<make_halved_patch<true>>, 6)  \
  X(from_nv12, PatchJob, Direct<make_pinned_patch<FromNv12>>, 8) \
  X(from_p010, PatchJob, Direct<make_pinned_patch<FromP010>>, 8) \
  X(from_i420, PatchJob, Direct<make_pinned_patch<FromI420>>, 7) \
  X(to_nv12, PatchJob, Direct<make_pinned_patch<ToNv12>>, 8)     \
  X(to_p010, PatchJob, Direct<make_pinned_patch<ToP010>>, 8)     \
  X(to_i420, PatchJob, Direct<make_pinned_patch<ToI420>>, 8)     \
  X(bilinear_full, BilinearJob, Direct<scale_full_patch>, 5)     \
  X(bilinear_halved, BilinearJob, Direct<scale_halved_patch>, 5)
