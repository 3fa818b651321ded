project('libffi', 'c', version: '3.4')

configure_file(
  input: 'include/ffi.h.in',
  output: 'ffi.h',
  configuration: {'VERSION': '', 'TARGET': 'X86_WIN64', 'HAVE_LONG_DOUBLE': 1, 'FFI_EXEC_TRAMPOLINE_TABLE': 0},
)
configure_file(output: 'fficonfig.h', configuration: {'HAVE_MEMCPY': 1, 'STDC_HEADERS': 1})
folders = include_directories('.', 'include', 'src/x86')
# It is a function-like macro in assembly, and an attribute in C.
assembly = static_library(
  'ffi-assembly',
  'src/x86/win64.S',
  c_args: '-DFFI_HIDDEN(name)=',
  include_directories: folders,
)
ffi = static_library(
  'ffi',
  ['src/prep_cif.c', 'src/types.c', 'src/x86/ffiw64.c'],
  ['src/tramp.c'],
  c_args: '-DFFI_HIDDEN=',
  include_directories: folders,
  link_whole: assembly,
)
meson.override_dependency('libffi', declare_dependency(link_with: ffi, include_directories: folders))
