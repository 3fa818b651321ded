# Apart, because Direct3D's headers and NVENC's both define GUID.
nvenc_direct3d = static_library(
  'nvenc-direct3d',
  'direct3d.cpp',
  '../../../gst-libs/gst/gpu/d3d/api.cpp',
  include_directories: gpu_include,
  dependencies: d3d_dep,
  gnu_symbol_visibility: 'hidden',
)
# In a folder of its own, so that it can also run on a real libcuda.
simulated_nvenc = shared_library(
  is_windows ? 'nvEncodeAPI64' : 'nvidia-encode',
  files(
    'aom_coder.cpp',
    'coder.cpp',
    'describe.cpp',
    'entry.cpp',
    'gpu.cpp',
    'hardware.cpp',
    'input.cpp',
    'options.cpp',
    'session.cpp',
    'session_d3d12.cpp',
    'setup.cpp',
    'versions.cpp',
    'x264_coder.cpp',
    'x265_coder.cpp',
  ),
  include_directories: gpu_include,
  cpp_args: cuda_header_args,
  dependencies: [
    ffnvcodec_dep,
    dependency('threads'),
    dependency('aom', include_type: 'system'),
    dependency('x264', include_type: 'system'),
    dependency('x265', include_type: 'system'),
  ],
  link_with: [simulated_cuda, nvenc_direct3d],
  override_options: together,
  gnu_symbol_visibility: 'hidden',
  kwargs: named_as_driver,
)
