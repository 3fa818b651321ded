if get_option('cuda').disabled() or not have_cuda
  subdir_done()
endif

encoder_fatbin = custom_target(
  input: 'encoder/kernel/kernels.cu',
  output: 'encoder_kernels.fatbin',
  depfile: 'encoder_kernels.d',
  command: [make_fatbin, gencode['encoder']],
)
encoder_kernels = custom_target(
  input: encoder_fatbin,
  output: 'encoder_kernels.c',
  command: [embed_fatbin, 'gst_gpu_encoder_kernels'],
  capture: true,
)
# These call no driver.
cuda_encoder_core = static_library(
  'cuda-encoder-core',
  files(
    'encoder/access_unit.cpp',
    'encoder/buffers.cpp',
    'encoder/coder.cpp',
    'encoder/dpb.cpp',
    'encoder/encoder.cpp',
    'encoder/h265/slice_header.cpp',
    'encoder/immediate_coder.cpp',
    'encoder/launches.cpp',
    'encoder/lookahead/frame_ring.cpp',
    'encoder/lookahead/lookahead.cpp',
    'encoder/lookahead/placement.cpp',
    'encoder/lookahead/rate_planner.cpp',
    'encoder/lookahead/size_model.cpp',
    'encoder/offer.cpp',
    'encoder/presets.cpp',
    'encoder/rate_settings.cpp',
    'encoder/slice_header.cpp',
    'encoder/source_filter.cpp',
    'encoder/stream_setup.cpp',
    'encoder/window_coder.cpp',
  ),
  dependencies: [gpu_dep, part_deps['cuda']],
  gnu_symbol_visibility: 'hidden',
  kwargs: precompiled,
)

plugins += {
  'cuda': shared_library(
    'gstgpucuda',
    encoder_kernels,
    files(
      'batch/batcher.cpp',
      'batch/gpucudabatch.cpp',
      'batch/open_batch.cpp',
      'batch/source.cpp',
      'encoder/backend.cpp',
      'encoder/gpucudaenc.cpp',
      'encoder/session.cpp',
      'gpucudaconvert.cpp',
      'gpucudadeinterlace.cpp',
      'plugin.cpp',
    ),
    dependencies: [gpu_dep, part_deps['cuda']],
    link_with: cuda_encoder_core,
    kwargs: plugin_options,
  ),
}
