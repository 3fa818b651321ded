kernel_stand_in = shared_module(
  'kernel',
  files(
    '../../gst-libs/gst/gpu/headers/units.cpp',
    'kernel/amdgpu.cpp',
    'kernel/i915.cpp',
    'kernel/memory.cpp',
    'kernel/node.cpp',
    'kernel/vcn.cpp',
    'kernel/vcn_av1.cpp',
    'kernel/vcn_slices.cpp',
    'kernel/vdbox.cpp',
  ),
  include_directories: [gpu_include, test_include],
  # The kernel's structures have many members that stay zero.
  cpp_args: '-Wno-missing-field-initializers',
  dependencies: [va_headers, dependency('dl')],
  override_options: together,
  build_by_default: false,
)
alias_target('drivers', kernel_stand_in)
