# Codes pictures from given parameter sets and references, for APIs that leave those to the client.
picture_coder = static_library(
  'picture-coder',
  files('av1_coder.cpp', 'cabac.cpp', 'h264_coder.cpp', 'h265_coder.cpp', 'h265_intra.cpp'),
  dependencies: [gpu_dep, dependency('aom', include_type: 'system')],
  gnu_symbol_visibility: 'hidden',
  override_options: together,
)
