if get_option('nvcodec').disabled() or not have_cuda
  subdir_done()
endif
ffnvcodec_dep = dependency(
  'ffnvcodec',
  version: '>= 12.0',
  include_type: 'system',
  allow_fallback: true,
  required: get_option('nvcodec'),
)
if not ffnvcodec_dep.found()
  subdir_done()
endif

plugins += {
  'nvcodec': shared_library(
    'gstgpunvcodec',
    files(
      'capabilities.cpp',
      'cuvid.cpp',
      'decode_pipeline.cpp',
      'decoder.cpp',
      'decoder_caps.cpp',
      'early_output.cpp',
      'frame_store.cpp',
      'gpunvdec.cpp',
      'output_caps.cpp',
      'output_stage.cpp',
      'parser.cpp',
      'picture_description.cpp',
      'plugin.cpp',
      'session.cpp',
    ),
    dependencies: [gpu_dep, ffnvcodec_dep],
    kwargs: plugin_options,
  ),
}
