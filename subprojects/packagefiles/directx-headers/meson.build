project('directx-headers', version: '1.619.1', license: 'MIT')

folders = ['include']
arguments = []
if host_machine.system() == 'windows'
  # MinGW's RPC headers are older than those that these were generated with.
  arguments += '-D__REQUIRED_RPCNDR_H_VERSION__=475'
else
  folders += 'include/wsl/stubs'
endif

meson.override_dependency(
  'DirectX-Headers',
  declare_dependency(
    compile_args: arguments,
    include_directories: include_directories(folders, is_system: true),
  ),
)
