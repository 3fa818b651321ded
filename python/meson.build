# pip's package holds our libraries and plugins. The one for the tests uses those of the build folder.
for_pip = get_option('python').allowed()
if not for_pip and (get_option('tests').disabled() or not have_cuda or is_windows)
  subdir_done()
endif
python = import('python').find_installation(pure: false)

python_files = files(
  'gstgpu/__init__.py',
  'gstgpu/_arguments.py',
  'gstgpu/_frames.py',
  'gstgpu/_native.pyi',
  'gstgpu/_reader.py',
  'gstgpu/_tensors.py',
  'gstgpu/_transcode.py',
  'gstgpu/_writer.py',
  'gstgpu/py.typed',
)
native_sources = files(
  'native/binding.cpp',
  'native/dlpack.cpp',
  'native/frame_memory.cpp',
  'native/module.cpp',
  'native/plugin_cache.cpp',
  'native/process_state.cpp',
  'native/reader.cpp',
  'native/runtime.cpp',
  'native/transcode_entry.cpp',
  'native/writer.cpp',
)
exported = meson.current_source_dir() / 'native/exports.map'
native_include = include_directories('.', 'native', '../tools')
native_link_args = ['-Wl,--version-script=' + exported]
native_objects = []
native_needs = all_needs + dependency('gstreamer-app-1.0', kwargs: gst_options)
# The plugins inside the module: those that may start CUDA, and the others.
gpu_plugins = []
host_plugins = []

if for_pip
  targets = archives + [gpu_library, nvenc_engine, cuda_encoder_core, transcode_library]
  foreach name, plugin : plugins
    if name == 'share'
      continue
    endif
    targets += plugin
    if name == 'host'
      host_plugins += 'X(gpuhost)'
    else
      gpu_plugins += 'X(gpu@0@)'.format(name)
    endif
  endforeach
  foreach target : targets
    if target.name() != 'share'
      native_objects += target.extract_all_objects(recursive: false)
    endif
  endforeach
else
  native_needs += transcode_dep
endif

if get_option('python-static-gstreamer')
  third_party = dependency('gstreamer-1.0').get_variable('prefix')
  headers = declare_dependency(dependencies: native_needs).partial_dependency(compile_args: true, includes: true)
  # Static dependencies would also take the static parts of the C library, so the files are named.
  libraries = run_command('sh', '-c', 'ls "$0"/lib/*.a "$0"/lib/gstreamer-1.0/*.a', third_party, check: true)
  native_needs = [headers, declare_dependency(link_args: libraries.stdout().strip().split('\n') + ['-ldl', '-pthread'])]
  foreach name : import('fs').read('../packaging/wheel-plugins.txt').split()
    host_plugins += 'X(@0@)'.format(name)
  endforeach
  native_link_args += ['-Wl,--wrap=g_getenv', '-Wl,--gc-sections', '-static-libstdc++', '-s']
  # An old libgcc_s lacks the arithmetic of 16-bit floats. Unwinding stays with it, as the C library uses it for that.
  native_link_args += '-lgcc'
  install_subdir(third_party / 'licenses', install_dir: python.get_install_dir() / 'gstgpu', install_tag: 'python-runtime')
endif

configure_file(
  output: 'linked_plugins.h',
  configuration: {
    'GST_GPU_GPU_PLUGINS(X)': ' '.join(gpu_plugins),
    'GST_GPU_HOST_PLUGINS(X)': ' '.join(host_plugins),
  },
)

# Meson puts a target into the build folder that matches its meson.build.
subdir('gstgpu')
alias_target('python-package', python_package)
