project(
  'gst-plugins-gpu',
  'c',
  'cpp',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.3',
  default_options: ['cpp_std=c++20', 'buildtype=debugoptimized', 'warning_level=2', 'unity_size=10'],
)

cpp = meson.get_compiler('cpp')
is_windows = host_machine.system() == 'windows'
add_project_arguments(
  '-DGST_USE_UNSTABLE_API',
  '-DPACKAGE="@0@"'.format(meson.project_name()),
  '-DVERSION="@0@"'.format(meson.project_version()),
  language: 'cpp',
)

if is_windows
  # A unity build's files have more sections and lines than the usual limits allow.
  add_project_arguments(cpp.get_supported_arguments('-Wa,-mbig-obj', '-flarge-source-files'), language: 'cpp')
endif

gst_options = {'version': '>= 1.24', 'include_type': 'system'}
gst_deps = [dependency('threads'), dependency('dl', required: not is_windows)]
foreach name : ['gstreamer', 'gstreamer-base', 'gstreamer-video', 'gstreamer-pbutils', 'gstreamer-codecparsers']
  gst_deps += dependency(name + '-1.0', kwargs: gst_options)
endforeach

# The toolkit gives nvcc and cuda.h. Nothing links to it.
cuda_feature = get_option('nvcodec')
foreach name : is_windows ? ['cuda'] : ['cuda', 'share']
  if get_option(name).enabled() or cuda_feature.disabled()
    cuda_feature = get_option(name)
  endif
endforeach
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: cuda_feature)
gst_cuda_dep = dependency('gstreamer-cuda-1.0', required: cuda_feature, kwargs: gst_options)
have_cuda = nvcc.found() and gst_cuda_dep.found()
if have_cuda
  fs = import('fs')
  toolkit = fs.parent(fs.parent(nvcc.full_path()))
  cuda_header_args = []
  foreach dir : ['targets' / host_machine.cpu_family() + '-linux' / 'include', 'include']
    if cuda_header_args.length() == 0 and fs.exists(toolkit / dir / 'cuda.h')
      cuda_header_args = ['-idirafter', toolkit / dir]
    endif
  endforeach
  bin2c = find_program('bin2c', dirs: toolkit / 'bin')
  cuda_dep = declare_dependency(compile_args: cuda_header_args, dependencies: gst_cuda_dep)
endif

# Only the headers: the runtime is opened when it is needed.
directx_dep = dependency(
  'DirectX-Headers',
  version: '>= 1.618',
  include_type: 'system',
  allow_fallback: true,
  required: get_option('d3d12'),
)
have_d3d = directx_dep.found()

gio_dep = dependency(
  is_windows ? 'gio-2.0' : 'gio-unix-2.0',
  version: '>= 2.74',
  include_type: 'system',
  required: get_option('share'),
)

subdir('gst-libs')

# A distribution's GStreamer does not look under /usr/local, so by default the plugins join its own.
library_dir = get_option('prefix') / get_option('libdir')
plugin_dir = library_dir / 'gstreamer-1.0'
libraries_from_plugin = '$ORIGIN/..'
if get_option('prefix') == '/usr/local'
  libraries_from_plugin = library_dir
  plugin_dir = dependency('gstreamer-1.0').get_variable('pluginsdir')
endif

plugins = {}
plugin_options = precompiled + {
  'gnu_symbol_visibility': 'hidden',
  'install': true,
  'install_dir': plugin_dir,
  'install_rpath': ':'.join([libraries_from_plugin, libraries_from_plugin / meson.project_name()]),
}
subdir('ext/nvcodec')
subdir('ext/cuda')
subdir('ext/host')
if get_option('vulkan').require(not is_windows, error_message: 'gpuvkenc is for Linux').allowed()
  subdir('ext/vulkan')
endif
subdir('ext/d3d12')
subdir('ext/va')
subdir('ext/share')
subdir('ext/auto')
subdir('tools')
subdir('python')

if get_option('tests').allowed()
  subdir('tests')
endif

why_not = have_cuda or cuda_feature.disabled() ? 'no' : 'no (needs nvcc and gstreamer-cuda-1.0)'
summary(
  {
    'gpunvdec, gpunvenc': 'nvcodec' in plugins ? 'yes' : why_not,
    'gpucuda*, gpuhost*': 'cuda' in plugins ? 'yes' : why_not,
    'gpuvkenc': 'vulkan' in plugins ? vulkan_summary : 'no (needs Linux, glslc and Vulkan 1.4.306 headers)',
    'gpud3d12enc': have_d3d ? 'yes' : 'no (needs DirectX-Headers 1.618)',
    'gpuenc': 'auto' in plugins ? 'yes' : 'no',
    'gpuvaapiprobe': 'va' in plugins ? 'yes' : 'no (needs the headers of libva 2.17 and libdrm)',
    'gpusharesink, gpusharesrc': 'share' in plugins ? 'yes' : 'no (needs GIO 2.74, and CUDA or gstreamer-d3d11)',
    'gst-gpu-info': have_tools ? 'yes' : 'no (needs nlohmann_json)',
    'gst-gpu-transcode': is_variable('gpu_transcode') ? 'yes' : 'no (needs Linux and the option cuda)',
    'introspection': gir.length() > 0 ? 'yes' : 'no (needs g-ir-scanner)',
    'installed in': plugin_dir,
  },
  section: 'Elements',
)
