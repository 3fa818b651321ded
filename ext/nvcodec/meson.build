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

nvcodec_needs = [gpu_dep, part_deps['cuda'], part_deps['d3d'], ffnvcodec_dep]

# What the tests use too.
nvenc_engine = static_library(
  'nvenc-engine',
  files(
    'nvenc/api.cpp',
    'nvenc/block_statistics.cpp',
    'nvenc/capabilities.cpp',
    'nvenc/diagnostics.cpp',
    'nvenc/engine.cpp',
    'nvenc/fit.cpp',
    'nvenc/level.cpp',
    'nvenc/parameters.cpp',
  ),
  have_d3d ? files('nvenc/d3d12_port.cpp') : [],
  dependencies: nvcodec_needs,
  gnu_symbol_visibility: 'hidden',
  kwargs: precompiled,
)

plugins += {
  'nvcodec': shared_library(
    'gstgpunvcodec',
    files(
      'plugin.cpp',
      'nvdec/capabilities.cpp',
      'nvdec/cuvid.cpp',
      'nvdec/decode_pipeline.cpp',
      'nvdec/decoder.cpp',
      'nvdec/decoder_caps.cpp',
      'nvdec/downstream_offer.cpp',
      'nvdec/early_output.cpp',
      'nvdec/engine_load.cpp',
      'nvdec/fallback_session.cpp',
      'nvdec/frame_store.cpp',
      'nvdec/gpunvdec.cpp',
      'nvdec/lost_frames.cpp',
      'nvdec/lazy_gpu.cpp',
      'nvdec/message_relay.cpp',
      'nvdec/output_caps.cpp',
      'nvdec/output_stage.cpp',
      'nvdec/parser.cpp',
      'nvdec/picture_description.cpp',
      'nvdec/picture_transfer.cpp',
      'nvdec/replay_history.cpp',
      'nvdec/selection_probe.cpp',
      'nvdec/selection_properties.cpp',
      'nvdec/session.cpp',
      'nvdec/software_decoding.cpp',
      'nvdec/software_element.cpp',
      'nvdec/software_policy.cpp',
      'nvdec/warm_decoders.cpp',
      'nvenc/cuda_backend.cpp',
      'nvenc/cuda_port.cpp',
      'nvenc/cuda_session.cpp',
      'nvenc/d3d12_session.cpp',
      'nvenc/gpunvenc.cpp',
    ),
    include_directories: '.',
    dependencies: nvcodec_needs,
    link_with: nvenc_engine,
    kwargs: plugin_options,
  ),
}
