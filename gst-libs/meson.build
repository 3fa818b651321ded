gpu_include = include_directories('.')
gpu_deps = gst_deps
gpu_sources = files(
  'gst/gpu/codec/av1_headers.cpp',
  'gst/gpu/codec/av1_packager.cpp',
  'gst/gpu/codec/av1_picture.cpp',
  'gst/gpu/codec/av1_reader.cpp',
  'gst/gpu/codec/av1_sequence.cpp',
  'gst/gpu/codec/bitstream_reader.cpp',
  'gst/gpu/codec/cut_finder.cpp',
  'gst/gpu/codec/gop_planner.cpp',
  'gst/gpu/codec/h264_headers.cpp',
  'gst/gpu/codec/h264_picture.cpp',
  'gst/gpu/codec/h264_reader.cpp',
  'gst/gpu/codec/h265_headers.cpp',
  'gst/gpu/codec/h265_reader.cpp',
  'gst/gpu/codec/header_reader.cpp',
  'gst/gpu/codec/jpeg_reader.cpp',
  'gst/gpu/codec/levels.cpp',
  'gst/gpu/codec/metadata.cpp',
  'gst/gpu/codec/mpeg_reader.cpp',
  'gst/gpu/codec/nal_packager.cpp',
  'gst/gpu/codec/nal_reader.cpp',
  'gst/gpu/codec/packager.cpp',
  'gst/gpu/codec/profiles.cpp',
  'gst/gpu/codec/rules.cpp',
  'gst/gpu/codec/sequence.cpp',
  'gst/gpu/codec/start_codes.cpp',
  'gst/gpu/codec/units.cpp',
  'gst/gpu/codec/vpx_reader.cpp',
  'gst/gpu/codec/vui.cpp',
  'gst/gpu/core/bus.cpp',
  'gst/gpu/core/colour.cpp',
  'gst/gpu/core/library.cpp',
  'gst/gpu/core/log.cpp',
  'gst/gpu/core/registry_cache.cpp',
  'gst/gpu/decoder/lane.cpp',
  'gst/gpu/decoder/scheduler.cpp',
  'gst/gpu/decoder/width_governor.cpp',
  'gst/gpu/encoder/choices.cpp',
  'gst/gpu/encoder/collector.cpp',
  'gst/gpu/encoder/element.cpp',
  'gst/gpu/encoder/encoding.cpp',
  'gst/gpu/encoder/fit.cpp',
  'gst/gpu/encoder/negotiation.cpp',
  'gst/gpu/encoder/output.cpp',
  'gst/gpu/encoder/plan.cpp',
  'gst/gpu/encoder/properties.cpp',
  'gst/gpu/encoder/regions.cpp',
  'gst/gpu/encoder/sequence_choice.cpp',
  'gst/gpu/encoder/statistics.cpp',
  'gst/gpu/encoder/timestamps.cpp',
  'gst/gpu/pool/host_pool.cpp',
  'gst/gpu/pool/memory_pool.cpp',
  'gst/gpu/sync/release_queue.cpp',
)

if have_cuda
  # Machine code for each generation that this nvcc knows, and PTX for later ones.
  known_architectures = run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
  nvcc_targets = ['-gencode=arch=compute_75,code=compute_75']
  foreach architecture : ['75', '80', '86', '90', '100', '120']
    if 'sm_' + architecture in known_architectures
      nvcc_targets += '-gencode=arch=compute_@0@,code=sm_@0@'.format(architecture)
    endif
  endforeach

  convert_fatbin = custom_target(
    input: 'gst/gpu/cuda/convert_kernels.cu',
    output: 'convert_kernels.fatbin',
    depfile: 'convert_kernels.d',
    command: [
      nvcc,
      ['--fatbin', '-std=c++20', '-O3', '-Xfatbin=-compress-all', '--threads=0'],
      ['-ccbin', cpp.cmd_array()[-1], '-allow-unsupported-compiler'],
      nvcc_targets,
      ['-I', meson.current_source_dir(), '-MD', '-MF', '@DEPFILE@', '-o', '@OUTPUT@', '@INPUT@'],
    ],
  )
  gpu_sources += custom_target(
    input: convert_fatbin,
    output: 'convert_kernels.c',
    command: [bin2c, '--const', '--type', 'longlong', '--name', 'gst_gpu_convert_kernels', '@INPUT@'],
    capture: true,
  )
  gpu_sources += files(
    'gst/gpu/cuda/context.cpp',
    'gst/gpu/cuda/convert_plan.cpp',
    'gst/gpu/cuda/converter.cpp',
    'gst/gpu/cuda/driver.cpp',
    'gst/gpu/cuda/frame_pools.cpp',
    'gst/gpu/cuda/frame_view.cpp',
    'gst/gpu/cuda/kernels.cpp',
    'gst/gpu/cuda/stream.cpp',
    'gst/gpu/cuda/surface.cpp',
  )
  gpu_deps += cuda_dep
endif

# The plugins' shared code. Its C++ interface is not for applications: they get the C headers below.
gpu_library = shared_library(
  'gstgpu-1.0',
  gpu_sources,
  include_directories: gpu_include,
  dependencies: gpu_deps,
  soversion: 0,
  install: true,
)
install_headers('gst/gpu/gstgpuencodemeta.h', subdir: 'gstreamer-1.0/gst/gpu')
import('pkgconfig').generate(
  name: 'gstreamer-gpu-1.0',
  description: 'What the elements of gst-plugins-gpu attach to buffers',
  libraries: ['-L${libdir}', '-lgstgpu-1.0'],
  requires: 'gstreamer-1.0',
  subdirs: 'gstreamer-1.0',
)
gpu_dep = declare_dependency(
  link_with: gpu_library,
  include_directories: gpu_include,
  dependencies: gpu_deps,
)
