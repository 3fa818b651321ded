gpu_include = include_directories('.')
gpu_deps = gst_deps
gpu_sources = files(
  'gst/gpu/codec/av1_frame.cpp',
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
  'gst/gpu/core/host_converter.cpp',
  'gst/gpu/core/library.cpp',
  'gst/gpu/core/log.cpp',
  'gst/gpu/core/registry_cache.cpp',
  'gst/gpu/decoder/lane.cpp',
  'gst/gpu/decoder/scheduler.cpp',
  'gst/gpu/decoder/width_governor.cpp',
  'gst/gpu/encoder/abilities.cpp',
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
  'gst/gpu/info/fields.cpp',
  'gst/gpu/info/query.cpp',
  'gst/gpu/info/report.cpp',
  'gst/gpu/info/table.cpp',
  'gst/gpu/pool/host_pool.cpp',
  'gst/gpu/pool/memory_pool.cpp',
  'gst/gpu/pool/ring.cpp',
  'gst/gpu/sync/fence_queue.cpp',
  'gst/gpu/sync/release_queue.cpp',
)

if gio_dep.found()
  gpu_deps += gio_dep
  gpu_sources += files(
    'gst/gpu/share/channel.cpp',
    'gst/gpu/share/link.cpp',
    'gst/gpu/share/peer.cpp',
    'gst/gpu/share/protocol.cpp',
    'gst/gpu/share/receiver.cpp',
    'gst/gpu/share/sender.cpp',
    'gst/gpu/share/slot.cpp',
    'gst/gpu/share/stamps.cpp',
    'gst/gpu/share/system.cpp',
  )
endif

if have_cuda
  # Machine code for each generation that this nvcc knows, and PTX for later ones.
  known_architectures = run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
  nvcc_targets = ['-gencode=arch=compute_75,code=compute_75']
  foreach architecture : ['75', '80', '90', '100', '120']
    if 'sm_' + architecture in known_architectures
      nvcc_targets += '-gencode=arch=compute_@0@,code=sm_@0@'.format(architecture)
    endif
  endforeach

  if run_command(nvcc, '--help', check: true).stdout().contains('--compress-mode')
    nvcc_targets += '--compress-mode=size'
  endif

  make_fatbin = [
    nvcc,
    ['--fatbin', '-std=c++20', '-O3', '--expt-relaxed-constexpr', '-Xfatbin=-compress-all', '--threads=0'],
    ['-ccbin', cpp.cmd_array()[-1], '-allow-unsupported-compiler'],
    nvcc_targets,
    ['-I', meson.current_source_dir(), '-MD', '-MF', '@DEPFILE@', '-o', '@OUTPUT@', '@INPUT@'],
  ]
  embed_fatbin = [bin2c, '--const', '--type', 'longlong', '@INPUT@', '--name']
  convert_fatbin = custom_target(
    input: 'gst/gpu/convert/kernel/kernels.cu',
    output: 'convert_kernels.fatbin',
    depfile: 'convert_kernels.d',
    command: make_fatbin,
  )
  gpu_sources += custom_target(
    input: convert_fatbin,
    output: 'convert_kernels.c',
    command: [embed_fatbin, 'gst_gpu_convert_kernels'],
    capture: true,
  )
  gpu_sources += files(
    'gst/gpu/convert/colours.cpp',
    'gst/gpu/convert/direct_plan.cpp',
    'gst/gpu/convert/formats.cpp',
    'gst/gpu/convert/geometry.cpp',
    'gst/gpu/convert/lighting.cpp',
    'gst/gpu/convert/plan.cpp',
    'gst/gpu/convert/recipe.cpp',
    'gst/gpu/convert/same_size_plan.cpp',
    'gst/gpu/convert/scale_plan.cpp',
    'gst/gpu/convert/taps.cpp',
    'gst/gpu/cuda/blocks.cpp',
    'gst/gpu/cuda/context.cpp',
    'gst/gpu/cuda/converter.cpp',
    'gst/gpu/cuda/device_bytes.cpp',
    'gst/gpu/cuda/driver.cpp',
    'gst/gpu/cuda/frame_pools.cpp',
    'gst/gpu/cuda/frame_view.cpp',
    'gst/gpu/cuda/kernels.cpp',
    'gst/gpu/cuda/mapped_picture.cpp',
    'gst/gpu/cuda/module.cpp',
    'gst/gpu/cuda/public_api.cpp',
    'gst/gpu/cuda/shared_block.cpp',
    'gst/gpu/cuda/stream.cpp',
    'gst/gpu/cuda/surface.cpp',
  )
  gpu_deps += cuda_dep
  install_headers('gst/gpu/gstgpucuda.h', subdir: 'gstreamer-1.0/gst/gpu')
endif

d3d_args = []
if have_d3d
  d3d_dep = declare_dependency(
    # Direct3D's structures are meant to be zero but for a few members. Its operator |= writes an
    # enum through an int, which GCC otherwise optimises away.
    compile_args: ['-Wno-missing-field-initializers', '-fno-strict-aliasing'],
    dependencies: directx_dep.partial_dependency(compile_args: true, includes: true),
  )
  gpu_deps += d3d_dep
  gpu_sources += files(
    'gst/gpu/d3d/adapter.cpp',
    'gst/gpu/d3d/api.cpp',
    'gst/gpu/d3d/device.cpp',
    'gst/gpu/d3d/download.cpp',
    'gst/gpu/d3d/formats.cpp',
    'gst/gpu/d3d/frame_input.cpp',
    'gst/gpu/d3d/processor.cpp',
    'gst/gpu/d3d/public_api.cpp',
    'gst/gpu/d3d/queue.cpp',
    'gst/gpu/d3d/stager.cpp',
    'gst/gpu/d3d/texture_memory.cpp',
    'gst/gpu/d3d/timeline.cpp',
    'gst/gpu/d3d/upstream.cpp',
  )
  if host_machine.system() == 'windows'
    gpu_sources += files('gst/gpu/d3d/bridge.cpp', 'gst/gpu/d3d/d3d11.cpp', 'gst/gpu/d3d/shared_texture.cpp')
  endif
  foreach api : ['d3d11', 'd3d12']
    upstream_dep = dependency('gstreamer-@0@-1.0'.format(api), required: false, kwargs: gst_options)
    gpu_deps += upstream_dep
    d3d_args += '-DGST_GPU_HAVE_GST_@0@=@1@'.format(api.to_upper(), upstream_dep.found().to_int())
  endforeach
  install_headers('gst/gpu/gstgpud3d.h', subdir: 'gstreamer-1.0/gst/gpu')
endif

# The plugins' shared code. Its C++ interface is not for applications: they get the C headers below.
gpu_library = shared_library(
  'gstgpu-1.0',
  gpu_sources,
  cpp_args: d3d_args,
  include_directories: gpu_include,
  dependencies: gpu_deps,
  soversion: 0,
  install: true,
)
install_headers('gst/gpu/gstgpuencodemeta.h', 'gst/gpu/gstgpuinfo.h', subdir: 'gstreamer-1.0/gst/gpu')
import('pkgconfig').generate(
  name: 'gstreamer-gpu-1.0',
  description: 'Capabilities of, buffers for, and metas from the elements of gst-plugins-gpu',
  libraries: ['-L${libdir}', '-lgstgpu-1.0'],
  requires: ['gstreamer-1.0', 'gstreamer-video-1.0'],
  subdirs: 'gstreamer-1.0',
)
gpu_dep = declare_dependency(
  link_with: gpu_library,
  include_directories: gpu_include,
  dependencies: gpu_deps,
)
