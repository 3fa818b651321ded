project('nv-codec-headers', version: '13.0.19.0', license: 'MIT')

meson.override_dependency(
  'ffnvcodec',
  declare_dependency(include_directories: include_directories('include', is_system: true)),
)
