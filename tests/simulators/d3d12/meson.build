# On Windows, Wine's DXGI lists the adapters.
simulated_dxcore = []
if not is_windows
  simulated_dxcore = shared_library('dxcore', 'dxcore.cpp', dependencies: d3d_dep, gnu_symbol_visibility: 'hidden')
endif
simulated_d3d12 = shared_library(
  'd3d12',
  files(
    'av1.cpp',
    'command_list.cpp',
    'copy_list.cpp',
    'cpu_resolve.cpp',
    'device.cpp',
    'encode_list.cpp',
    'encoder.cpp',
    'event.cpp',
    'features.cpp',
    'hardware.cpp',
    'metadata.cpp',
    'nal_codecs.cpp',
    'object.cpp',
    'processor.cpp',
    'queue.cpp',
    'rate_control.cpp',
    'resource.cpp',
  ),
  is_windows ? files('dxgi.cpp') : [],
  dependencies: [gpu_dep, dependency('aom', include_type: 'system'), is_windows ? cpp.find_library('dxguid') : []],
  link_with: [picture_coder, simulated_dxcore],
  gnu_symbol_visibility: 'hidden',
  name_prefix: is_windows ? '' : 'lib',
  override_options: together,
)
