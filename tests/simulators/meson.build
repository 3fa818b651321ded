# Stand-in drivers. They are never installed, and the plugins find them as they would the real ones.
host_kernels = static_library(
  'host-kernels',
  'host_encoder_kernels.cpp',
  'host_h265_kernels.cpp',
  'host_kernels.cpp',
  include_directories: [gpu_include, test_include],
  # The kernels read and write their arrays in whole words.
  cpp_args: [host_kernel_optimisation, '-fno-strict-aliasing', '-ftls-model=initial-exec'],
  link_with: host_convert_kernels,
  override_options: apart,
)
# On Windows a driver's DLL has neither a prefix nor a version in its name.
named_as_driver = is_windows ? {'name_prefix': ''} : {'soversion': 1}
simulated_cuda = shared_library(
  is_windows ? 'nvcuda' : 'cuda',
  'cuda.cpp',
  'cuda_model.cpp',
  is_windows ? [] : 'cuda_sharing.cpp',
  'cuda_unused.cpp',
  include_directories: gpu_include,
  cpp_args: cuda_header_args,
  link_with: host_kernels,
  override_options: apart,
  kwargs: named_as_driver,
)
subdir('nvenc')
subdir('coder')
subdir('d3d12')
if is_windows
  subdir_done()
endif

simulated_nvcuvid = shared_library(
  'nvcuvid',
  'nvcuvid.cpp',
  include_directories: test_include,
  cpp_args: cuda_header_args,
  dependencies: [ffnvcodec_dep, libav_deps, dependency('gstreamer-codecparsers-1.0', kwargs: gst_options)],
  link_with: simulated_cuda,
  soversion: 1,
)
subdir('vulkan')
subdir('va')
# An empty file hides a real NVRTC, with which upstream's plugin would compile kernels for the simulator.
configure_file(output: 'libnvrtc.so', command: ['true'], capture: true)
