project('directx-headers', 'cpp', version: '1.614')

headers = declare_dependency(
  # MinGW's RPC headers are older than those that these were generated with.
  compile_args: '-D__REQUIRED_RPCNDR_H_VERSION__=475',
  include_directories: include_directories('include', is_system: true),
)
formats = static_library(
  'formats',
  'src/d3dx12_property_format_table.cpp',
  include_directories: 'include/directx',
  dependencies: headers,
)
meson.override_dependency('DirectX-Headers', declare_dependency(link_with: formats, dependencies: headers))
