project('vulkan-headers', version: '1.4.341', license: 'Apache-2.0')

meson.override_dependency(
  'vulkan-headers',
  declare_dependency(include_directories: include_directories('include', is_system: true)),
)
