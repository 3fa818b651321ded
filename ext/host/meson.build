if 'cuda' not in plugins
  subdir_done()
endif

plugins += {
  'host': shared_library(
    'gstgpuhost',
    files('gpuhostconvert.cpp', 'gpuhostdeinterlace.cpp', 'on_host.cpp', 'plugin.cpp'),
    dependencies: [gpu_dep, part_deps['cuda']],
    kwargs: plugin_options,
  ),
}
