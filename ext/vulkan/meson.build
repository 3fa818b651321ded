if get_option('vulkan').disabled()
  subdir_done()
endif
glslc = find_program('glslc', required: get_option('vulkan'))
if not glslc.found()
  subdir_done()
endif

# Only the headers: the loader is opened at run time.
vulkan_headers_dep = dependency('vulkan', version: '>= 1.4.306', include_type: 'system', required: false)
if vulkan_headers_dep.found()
  vulkan_headers_dep = vulkan_headers_dep.partial_dependency(compile_args: true, includes: true)
else
  vulkan_headers_dep = dependency('vulkan-headers', allow_fallback: true, required: get_option('vulkan'))
endif
if not vulkan_headers_dep.found()
  subdir_done()
endif
gst_vulkan_dep = dependency('gstreamer-vulkan-1.0', required: false, kwargs: gst_options)

vulkan_summary = gst_vulkan_dep.found() ? 'yes' : 'yes, without VulkanImage input (needs gstreamer-vulkan-1.0)'

vulkan_args = [
  # Vulkan's structures are meant to be zero but for a few members.
  '-Wno-missing-field-initializers',
  '-DGST_GPU_HAVE_CUDA=@0@'.format(have_cuda.to_int()),
  '-DGST_GPU_HAVE_GST_VULKAN=@0@'.format(gst_vulkan_dep.found().to_int()),
]

vulkan_needs = [vulkan_headers_dep, gpu_dep, part_deps['cuda'], gst_vulkan_dep]

convert_shader = custom_target(
  input: 'convert.comp',
  output: 'convert.spv.inc',
  depfile: 'convert.spv.d',
  command: [
    glslc,
    ['--target-env=vulkan1.1', '-O', '-mfmt=c', '-I', meson.project_source_root() / 'gst-libs'],
    ['-MD', '-MF', '@DEPFILE@', '-o', '@OUTPUT@', '@INPUT@'],
  ],
)

# What the benchmarks use too.
vulkan_basics = static_library(
  'vulkan-basics',
  convert_shader,
  files(
    'api.cpp',
    'converter.cpp',
    'cuda_input.cpp',
    'device.cpp',
    'gpu.cpp',
    'host_input.cpp',
    'obstacle.cpp',
    'resources.cpp',
    'uploader.cpp',
    'video_profile.cpp',
    'work.cpp',
  ),
  cpp_args: vulkan_args,
  dependencies: vulkan_needs,
  gnu_symbol_visibility: 'hidden',
  kwargs: precompiled,
)

plugins += {
  'vulkan': shared_library(
    'gstgpuvulkan',
    files(
      'av1_syntax.cpp',
      'backend.cpp',
      'capabilities.cpp',
      'gpuvkenc.cpp',
      'h264_syntax.cpp',
      'h265_syntax.cpp',
      'image_input.cpp',
      'profile_limits.cpp',
      'qp_map.cpp',
      'quirks.cpp',
      'rate_control.cpp',
      'session.cpp',
      'video_session.cpp',
    ),
    cpp_args: vulkan_args,
    dependencies: vulkan_needs,
    link_with: vulkan_basics,
    kwargs: plugin_options,
  ),
}
