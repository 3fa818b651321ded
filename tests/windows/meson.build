# Debian has GoogleTest for Windows only as sources.
googletest = '/usr/src/googletest/googletest'
gtest_include = ['-isystem', googletest / 'include']
gtest = static_library('gtest', googletest / 'src/gtest-all.cc', cpp_args: [gtest_include, '-isystem', googletest], override_options: apart)

d3d11_dep = cpp.find_library('d3d11')
simulated_sharing = static_library(
  'simulated-sharing',
  'simulated_sharing.cpp',
  include_directories: test_include,
  dependencies: [gpu_dep, d3d11_dep],
)
shared_module(
  'gstsimulatedsharing',
  ['sharing_plugin.cpp', 'simulated_d3d12_interop.cpp', 'simulated_unix_sockets.cpp'],
  include_directories: test_include,
  dependencies: [gpu_dep, cpp.find_library('ws2_32')],
  link_with: simulated_sharing,
  # Winsock's header has to come before windows.h.
  override_options: apart,
)

executable(
  'test-windows',
  ['buffers.cpp', 'd3d11.cpp', 'd3d12.cpp', 'main.cpp', 'shared_textures.cpp'],
  objects: plugins['d3d12'].extract_all_objects(recursive: false),
  cpp_args: gtest_include,
  include_directories: test_include,
  dependencies: [gpu_dep, ffnvcodec_dep],
  link_with: [gtest, nvenc_engine, simulated_sharing],
  override_options: together,
)
