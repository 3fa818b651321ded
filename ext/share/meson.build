share_feature = get_option('share')
if is_windows
  share_backend = files('d3d11_backend.cpp')
  backend_dep = part_deps['d3d']
  share_feature = share_feature.require(have_d3d, error_message: 'sharing needs DirectX-Headers')
  has_backend = dependency('gstreamer-d3d11-1.0', required: share_feature, kwargs: gst_options).found()
else
  share_backend = files('cuda_backend.cpp')
  backend_dep = part_deps['cuda']
  has_backend = have_cuda
endif
if not gio_dep.found() or not has_backend
  subdir_done()
endif

plugins += {
  'share': shared_library(
    'gstgpushare',
    share_backend,
    files('endpoint.cpp', 'gpusharesink.cpp', 'gpusharesrc.cpp', 'plugin.cpp'),
    dependencies: [gpu_dep, part_deps['share'], backend_dep],
    kwargs: plugin_options,
  ),
}
