// The list of conversion kernels, from which the enum, the names and the entry points are made.
#pragma once

// Each entry has a name, the type of the argument, the code, and how many blocks a multiprocessor
// has to hold at once.
#define GST_GPU_CONVERT_KERNELS(X)                                           \
  X(same_size, SameSizeJob, Tiled<false>, 5)                                 \
  X(same_size_linear_light, SameSizeJob, Tiled<true>, 6)                     \
  X(scale, ScaleJob, Tiled<false>, 8)                                        \
  X(scale_linear_light, ScaleJob, Tiled<true>, 8)                            \
  X(full_chroma, PatchJob, Direct<make_full_chroma_patch<3>>, 6)             \
  X(full_chroma_alpha, PatchJob, Direct<make_full_chroma_patch<4>>, 5)       \
  X(downsample_chroma, PatchJob, Direct<make_downsampled_patch>, 5)          \
  X(subsampled, PatchJob, Direct<make_subsampled_patch<false>>, 9)           \
  X(subsampled_new_matrix, PatchJob, Direct<make_subsampled_patch<true>>, 6) \
  X(from_nv12, PatchJob, Direct<make_specialised_patch<FromNv12>>, 8)        \
  X(from_p010, PatchJob, Direct<make_specialised_patch<FromP010>>, 8)        \
  X(from_i420, PatchJob, Direct<make_specialised_patch<FromI420>>, 7)        \
  X(to_nv12, PatchJob, Direct<make_specialised_patch<ToNv12>>, 8)            \
  X(to_p010, PatchJob, Direct<make_specialised_patch<ToP010>>, 8)            \
  X(to_i420, PatchJob, Direct<make_specialised_patch<ToI420>>, 8)            \
  X(bilinear_full_chroma, BilinearJob, Direct<scale_full_chroma_patch>, 5)   \
  X(bilinear_subsampled, BilinearJob, Direct<scale_subsampled_patch>, 5)     \
  X(blend, BlendJob, Direct<blend_pixel>, 8)                                 \
  X(deinterlace_bytes, DeinterlaceJob, Direct<deinterlace_tile<8>>, 6)       \
  X(deinterlace_shorts, DeinterlaceJob, Direct<deinterlace_tile<16>>, 6)     \
  X(deinterlace_words, DeinterlaceJob, Direct<deinterlace_tile<10>>, 6)
