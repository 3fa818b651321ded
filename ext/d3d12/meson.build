if not have_d3d
  subdir_done()
endif

plugins += {
  'd3d12': shared_library(
    'gstgpud3d12',
    files(
      'av1_results.cpp',
      'av1_syntax.cpp',
      'backend.cpp',
      'capabilities.cpp',
      'cpu_resolver.cpp',
      'engine.cpp',
      'gpu_resolver.cpp',
      'gpud3d12enc.cpp',
      'h264_syntax.cpp',
      'h265_syntax.cpp',
      'layout.cpp',
      'profile_limits.cpp',
      'rate_control.cpp',
      'resolver.cpp',
      'setup.cpp',
      'video_encoder.cpp',
      'video_profile.cpp',
    ),
    dependencies: [gpu_dep, part_deps['d3d']],
    kwargs: plugin_options,
  ),
}
