tool_options = precompiled + {
  'install': true,
  'install_rpath': ':'.join([library_dir, library_dir / meson.project_name()]),
}
# It uses POSIX signals and inodes, and always needs one of our converters.
if not is_windows and 'cuda' in plugins
  subdir('transcode')
endif

gio_dep = dependency('gio-2.0', include_type: 'system', required: get_option('tools'))
json_dep = dependency('nlohmann_json', include_type: 'system', required: get_option('tools'))
app_dep = dependency('gstreamer-app-1.0', required: get_option('tools'), kwargs: gst_options)
have_tools = gio_dep.found() and json_dep.found() and app_dep.found()
if not have_tools
  subdir_done()
endif

gpu_info = executable(
  'gst-gpu-info',
  'main.cpp',
  'pattern.cpp',
  'selftest.cpp',
  'trial.cpp',
  import('gnome').compile_resources('clips', 'clips/clips.xml', source_dir: 'clips'),
  dependencies: [gpu_dep, gio_dep, json_dep, app_dep],
  kwargs: tool_options,
)
