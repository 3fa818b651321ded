# Stand-in drivers. They are never installed, and the plugins find them as they would the real ones.
host_kernels = static_library(
  'host-kernels',
  'host_encoder_kernels.cpp',
  'host_kernels.cpp',
  include_directories: [gpu_include, test_include],
  # The kernels read and write their arrays in whole words.
  cpp_args: [host_kernel_optimisation, '-fno-strict-aliasing', '-ftls-model=initial-exec'],
  link_with: host_convert_kernels,
  override_options: apart,
)
simulated_cuda = shared_library(
  'cuda',
  'cuda.cpp',
  'cuda_model.cpp',
  'cuda_sharing.cpp',
  'cuda_unused.cpp',
  include_directories: gpu_include,
  cpp_args: cuda_header_args,
  link_with: host_kernels,
  override_options: apart,
  soversion: 1,
)
simulated_nvcuvid = shared_library(
  'nvcuvid',
  'nvcuvid.cpp',
  include_directories: test_include,
  cpp_args: cuda_header_args,
  dependencies: [ffnvcodec_dep, libav_deps, dependency('gstreamer-codecparsers-1.0', kwargs: gst_options)],
  link_with: simulated_cuda,
  soversion: 1,
)
subdir('nvenc')
subdir('coder')
subdir('vulkan')
subdir('d3d12')
subdir('va')
# An empty file hides a real NVRTC, with which upstream's plugin would compile kernels for the simulator.
configure_file(output: 'libnvrtc.so', command: ['true'], capture: true)
