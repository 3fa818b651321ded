if get_option('cuda').disabled() or not have_cuda
  subdir_done()
endif

plugins += {
  'cuda': shared_library(
    'gstgpucuda',
    files(
      'convert_caps.cpp',
      'convert_metas.cpp',
      'convert_properties.cpp',
      'gpucudaconvert.cpp',
      'output_caps.cpp',
      'output_size.cpp',
      'plugin.cpp',
    ),
    dependencies: gpu_dep,
    kwargs: plugin_options,
  ),
}
