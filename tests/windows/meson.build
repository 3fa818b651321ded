# What a Linux machine can show of Windows. There is no GStreamer to link with here, so the sources
# are compiled against this machine's headers, and the tests link only those that call drivers.
project(
  'gst-plugins-gpu-windows',
  'cpp',
  default_options: ['cpp_std=c++20', 'buildtype=plain', 'warning_level=2', 'werror=true', 'unity=on', 'unity_size=100'],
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
  # So that clones in other folders share ccache's results.
  '-ffile-prefix-map=@0@=.'.format(root),
  # A whole library is one file here.
  ['-Wa,-mbig-obj', '-flarge-source-files'],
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

# No kernels are built here, so any targets will do.
configure_file(output: 'built_targets.h', configuration: {'GST_GPU_CONVERT_TARGETS': '60, {}, 75, 12000'})

# What the tests link. Nothing in it may call GLib or GStreamer.
driver_side = {
  'ext/d3d12': '''av1_results av1_syntax capabilities cpu_resolver engine gpu_resolver h264_syntax h265_syntax
    layout profile_limits rate_control resolver setup video_encoder video_profile''',
  'ext/nvcodec/nvenc': 'api block_statistics capabilities d3d12_port diagnostics engine level parameters',
  'gst-libs/gst/gpu/codec': 'levels profiles',
  'gst-libs/gst/gpu/core': 'library',
  'gst-libs/gst/gpu/d3d': '''adapter api bridge d3d11 device download formats processor queue shared_texture
    stager timeline''',
  'gst-libs/gst/gpu/encoder': 'cbr_buffer fit plan sequence_choice',
  'gst-libs/gst/gpu/gop': 'planner',
  'gst-libs/gst/gpu/headers': '''av1_frame av1_headers av1_picture h264_headers h264_hrd h264_picture
    h265_headers rules sequence units vui''',
}
linked = []
foreach folder, names : driver_side
  foreach name : names.split()
    linked += root / folder / name + '.cpp'
  endforeach
endforeach
product = static_library('driver-side', linked)

foreach folder : ['gst-libs/gst/gpu', 'gst-libs/gst/gpu/api', 'ext/d3d12', 'ext/nvcodec', 'ext/share', 'ext/auto']
  find = 'find "$0" -name "*.cpp" ! -path "$0/api/*" ! -path "*/share/cuda_backend.cpp" | sort'
  others = []
  foreach source : run_command('sh', '-c', find, root / folder, check: true).stdout().strip().split('\n')
    others += source in linked ? [] : source
  endforeach
  static_library(fs.name(folder), others)
endforeach

googletest = '/usr/src/googletest/googletest'
executable(
  'test-windows',
  ['d3d11.cpp', 'd3d12.cpp', 'log.cpp', 'shared_textures.cpp', 'simulated_sharing.cpp'],
  [googletest / 'src/gtest-all.cc', googletest / 'src/gtest_main.cc'],
  cpp_args: ['-isystem', googletest / 'include', '-isystem', googletest],
  link_args: ['-static', '-ld3d11'],
  link_with: product,
)
