# What a Linux machine can show of Windows. There is no GStreamer to link with here, so the sources
# are compiled against this machine's headers, and the tests link only those that call drivers.
project(
  'gst-plugins-gpu-windows',
  'cpp',
  default_options: ['cpp_std=c++20', 'buildtype=plain', 'warning_level=2', 'werror=true'],
)

fs = import('fs')
root = fs.parent(fs.parent(meson.current_source_dir()))

arguments = ['-I' + root, '-I' + root / 'gst-libs', '-I' + root / 'ext/nvcodec']
# Before MinGW's own, older, headers of the same names.
arguments += ['-isystem', root / 'subprojects/directx-headers/include']
arguments += ['-isystem', meson.current_build_dir(), '-isystem', meson.current_source_dir() / 'include']
packages = ['gstreamer-video-1.0', 'ffnvcodec']
foreach flag : run_command('pkg-config', '--cflags-only-I', packages, check: true).stdout().split()
  arguments += ['-idirafter', flag.substring(2)]
endforeach
toolkit = fs.parent(fs.parent(find_program('nvcc', '/usr/local/cuda/bin/nvcc').full_path()))
arguments += ['-idirafter', toolkit / 'targets/x86_64-linux/include', '-idirafter', toolkit / 'include']
add_project_arguments(
  arguments,
  ['-D__REQUIRED_RPCNDR_H_VERSION__=475', '-Wno-missing-field-initializers', '-fno-strict-aliasing'],
  ['-DGST_USE_UNSTABLE_API', '-DPACKAGE=""', '-DVERSION=""'],
  ['-DGST_GPU_HAVE_D3D=1', '-DGST_GPU_HAVE_GST_D3D11=0', '-DGST_GPU_HAVE_GST_D3D12=0'],
  language: 'cpp',
)

glib_libraries = run_command('pkg-config', '--variable=libdir', 'glib-2.0', check: true).stdout().strip()
configure_file(
  input: glib_libraries / 'glib-2.0/include/glibconfig.h',
  output: 'glibconfig.h',
  command: ['sed', '-f', files('glibconfig.sed'), '@INPUT@'],
  capture: true,
)

folders = [root / 'gst-libs', root / 'ext/d3d12', root / 'ext/nvcodec', root / 'ext/share', root / 'ext/auto']
wanted = ['-name', '*.cpp', '!', '-path', '*/share/cuda_backend.cpp']
sources = run_command('find', folders, wanted, check: true).stdout().strip().split('\n')
product = static_library('product', sources, cpp_pch: root / 'gst-libs/pch/common.h')

googletest = '/usr/src/googletest/googletest'
executable(
  'test-windows',
  ['d3d11.cpp', 'd3d12.cpp', 'shared_textures.cpp', 'simulated_sharing.cpp'],
  [googletest / 'src/gtest-all.cc', googletest / 'src/gtest_main.cc'],
  cpp_args: ['-isystem', googletest / 'include', '-isystem', googletest],
  link_args: ['-static', '-ld3d11'],
  link_with: product,
)
