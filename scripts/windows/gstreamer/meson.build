# GStreamer for Windows. ../build_gstreamer.py lays this project over Debian's sources.
project(
  'windows-gstreamer',
  'c',
  'cpp',
  meson_version: '>= 1.2',
  default_options: [
    'auto_features=disabled',
    'libdir=lib',
    'pkgconfig.relocatable=true',
    'wrap_mode=nodownload',
  ],
)

supplements = declare_dependency(version: '3.14', include_directories: 'include')
meson.override_dependency('intl', supplements)
meson.override_dependency('directxmath', supplements)
meson.override_dependency('DirectXMath', supplements)

subproject('directx-headers')
subproject('libffi')
subproject('pcre2')
subproject('glib', default_options: {'tests': false})
subproject('gstreamer', default_options: {'tools': 'enabled'})
subproject(
  'gst-plugins-base',
  default_options: {
    'app': 'enabled',
    'rawparse': 'enabled',
    'videoconvertscale': 'enabled',
    'videotestsrc': 'enabled',
  },
)
subproject('gst-plugins-bad', default_options: {'d3d11': 'enabled', 'd3d12': 'enabled', 'videoparsers': 'enabled'})
