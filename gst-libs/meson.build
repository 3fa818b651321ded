gpu_include = include_directories('.')
# Every target of the product has it, so that clang-tidy reads a source as the compiler does.
precompiled = {'cpp_pch': meson.current_source_dir() / 'pch/common.h'}
base_dep = declare_dependency(include_directories: gpu_include, dependencies: gst_deps)

# Each part sees only its own dependencies, so switching one off rebuilds no other.
parts = {}
api_sources = files('gst/gpu/api/batch_meta.cpp', 'gst/gpu/api/encode_meta.cpp', 'gst/gpu/api/info.cpp')
api_headers = files('gst/gpu/gstgpubatchmeta.h', 'gst/gpu/gstgpuencodemeta.h', 'gst/gpu/gstgpuinfo.h')

base_sources = files(
  'gst/gpu/codec/levels.cpp',
  'gst/gpu/codec/profiles.cpp',
  'gst/gpu/colour/host_converter.cpp',
  'gst/gpu/colour/matrix.cpp',
  'gst/gpu/container/continuity.cpp',
  'gst/gpu/container/demuxer.cpp',
  'gst/gpu/container/matroska.cpp',
  'gst/gpu/container/mp4.cpp',
  'gst/gpu/container/mp4_box.cpp',
  'gst/gpu/container/short_tracks.cpp',
  'gst/gpu/container/source.cpp',
  'gst/gpu/container/source_element.cpp',
  'gst/gpu/container/truncation.cpp',
  'gst/gpu/core/bus.cpp',
  'gst/gpu/core/elements.cpp',
  'gst/gpu/core/library.cpp',
  'gst/gpu/core/log.cpp',
  'gst/gpu/core/options.cpp',
  'gst/gpu/core/pads.cpp',
  'gst/gpu/core/registry_cache.cpp',
  'gst/gpu/decoder/frame_picker.cpp',
  'gst/gpu/decoder/pruner.cpp',
  'gst/gpu/decoder/selection.cpp',
  'gst/gpu/decoder/worker.cpp',
  'gst/gpu/decoder/scheduler.cpp',
  'gst/gpu/decoder/scheduler_yielding.cpp',
  'gst/gpu/decoder/segmenter.cpp',
  'gst/gpu/decoder/widening_limit.cpp',
  'gst/gpu/decoder/worker_governor.cpp',
  'gst/gpu/encoder/abilities.cpp',
  'gst/gpu/encoder/cbr_buffer.cpp',
  'gst/gpu/encoder/collector.cpp',
  'gst/gpu/encoder/delay.cpp',
  'gst/gpu/encoder/element.cpp',
  'gst/gpu/encoder/fit.cpp',
  'gst/gpu/encoder/negotiation.cpp',
  'gst/gpu/encoder/frame_pusher.cpp',
  'gst/gpu/encoder/frame_rate_meter.cpp',
  'gst/gpu/encoder/level_guard.cpp',
  'gst/gpu/encoder/plan.cpp',
  'gst/gpu/encoder/properties.cpp',
  'gst/gpu/encoder/regions.cpp',
  'gst/gpu/encoder/sequence_choice.cpp',
  'gst/gpu/encoder/session_manager.cpp',
  'gst/gpu/encoder/statistics.cpp',
  'gst/gpu/encoder/stream_candidates.cpp',
  'gst/gpu/encoder/summary.cpp',
  'gst/gpu/encoder/timestamps.cpp',
  'gst/gpu/encoder/totals.cpp',
  'gst/gpu/encoder/upstream.cpp',
  'gst/gpu/gop/planner.cpp',
  'gst/gpu/headers/av1_frame.cpp',
  'gst/gpu/headers/av1_headers.cpp',
  'gst/gpu/headers/av1_picture.cpp',
  'gst/gpu/headers/h264_headers.cpp',
  'gst/gpu/headers/hrd.cpp',
  'gst/gpu/headers/h264_picture.cpp',
  'gst/gpu/headers/h264_renumbering.cpp',
  'gst/gpu/headers/h265_headers.cpp',
  'gst/gpu/headers/header_copier.cpp',
  'gst/gpu/headers/repair.cpp',
  'gst/gpu/headers/rules.cpp',
  'gst/gpu/headers/sequence.cpp',
  'gst/gpu/headers/units.cpp',
  'gst/gpu/headers/vui.cpp',
  'gst/gpu/info/fields.cpp',
  'gst/gpu/info/query.cpp',
  'gst/gpu/info/report.cpp',
  'gst/gpu/info/table.cpp',
  'gst/gpu/packaging/av1_packager.cpp',
  'gst/gpu/packaging/colour_description.cpp',
  'gst/gpu/packaging/colour_tags.cpp',
  'gst/gpu/packaging/metadata.cpp',
  'gst/gpu/packaging/nal_packager.cpp',
  'gst/gpu/packaging/packager.cpp',
  'gst/gpu/parse/av1_reader.cpp',
  'gst/gpu/parse/av1_sequence.cpp',
  'gst/gpu/parse/bitstream_reader.cpp',
  'gst/gpu/parse/h264_dpb.cpp',
  'gst/gpu/parse/h264_reader.cpp',
  'gst/gpu/parse/h265_dpb.cpp',
  'gst/gpu/parse/h265_reader.cpp',
  'gst/gpu/parse/header_reader.cpp',
  'gst/gpu/parse/jpeg_reader.cpp',
  'gst/gpu/parse/mpeg_description.cpp',
  'gst/gpu/parse/mpeg_reader.cpp',
  'gst/gpu/parse/nal_reader.cpp',
  'gst/gpu/parse/start_codes.cpp',
  'gst/gpu/parse/vpx_reader.cpp',
  'gst/gpu/pool/host_pool.cpp',
  'gst/gpu/pool/memory_pool.cpp',
  'gst/gpu/pool/ring.cpp',
  'gst/gpu/sync/fence_queue.cpp',
  'gst/gpu/sync/release_queue.cpp',
  'gst/gpu/video/batch_meta.cpp',
  'gst/gpu/video/neighbours.cpp',
)
parts += {'base': {'sources': base_sources}}

mux_sources = files(
  'gst/gpu/mux/audio_encoder.cpp',
  'gst/gpu/mux/callback_sink.cpp',
  'gst/gpu/mux/containers.cpp',
  'gst/gpu/mux/mp4_index.cpp',
  'gst/gpu/mux/muxer.cpp',
  'gst/gpu/mux/output_file.cpp',
  'gst/gpu/mux/storage.cpp',
)
parts += {'mux': {'sources': mux_sources}}

if gio_dep.found()
  share_sources = files(
    'gst/gpu/share/channel.cpp',
    'gst/gpu/share/frame_metadata.cpp',
    'gst/gpu/share/link.cpp',
    'gst/gpu/share/peer.cpp',
    'gst/gpu/share/protocol.cpp',
    'gst/gpu/share/receiver.cpp',
    'gst/gpu/share/segment_mapper.cpp',
    'gst/gpu/share/sender.cpp',
    'gst/gpu/share/slot.cpp',
    'gst/gpu/share/system.cpp',
  )
  parts += {'share': {'sources': share_sources, 'needs': gio_dep}}
endif

if have_cuda
  known_architectures = run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
  toolkit_major = nvcc.version().split('.')[0].to_int()
  toolkit_minor = nvcc.version().split('.')[1].to_int()
  architectures = []
  foreach architecture : get_option('cuda-architectures')
    if 'sm_' + architecture in known_architectures
      architectures += architecture
    endif
  endforeach
  # PTX serves the GPUs that get no machine code. Where Volta's is compiled anyway, it costs no time.
  ptx = '70' in architectures ? '70' : '75'

  # The encoder needs Volta's independent thread scheduling, and its instructions for matching lanes.
  gencode = {}
  built_targets = configuration_data()
  foreach kernels, oldest_gpu : {'convert': 60, 'encoder': 70}
    machine_code = []
    flags = ['-gencode=arch=compute_@0@,code=compute_@0@'.format(ptx)]
    foreach architecture : architectures
      if architecture.to_int() >= oldest_gpu
        machine_code += architecture
        flags += '-gencode=arch=compute_@0@,code=sm_@0@'.format(architecture)
      endif
    endforeach
    gencode += {kernels: flags}
    built_targets.set(
      'GST_GPU_@0@_TARGETS'.format(kernels.to_upper()),
      '@0@, {@1@}, @2@, @3@'.format(oldest_gpu, ', '.join(machine_code), ptx, 1000 * toolkit_major + 10 * toolkit_minor),
      description: 'The members of a cuda::KernelTargets, after its name.',
    )
    summary(
      kernels == 'convert' ? 'converter' : 'gpucudaenc',
      machine_code.length() > 0 ? 'machine code for sm_' + ', sm_'.join(machine_code) : 'no machine code',
      section: 'NVIDIA GPUs and drivers',
    )
  endforeach
  configure_file(output: 'built_targets.h', configuration: built_targets)
  summary(
    {
      'machine code needs': toolkit_major == 12 ? 'driver 525 or later' : 'a driver for CUDA @0@.0 (580 for 13.0)'.format(toolkit_major),
      'other GPUs': 'PTX from sm_@0@ on, which needs a driver for CUDA @1@.@2@'.format(ptx, toolkit_major, toolkit_minor),
    },
    section: 'NVIDIA GPUs and drivers',
  )

  # Drivers before 550 cannot read what --compress-mode writes. CUDA 13 needs a later one anyway.
  compression = ['-Xfatbin=-compress-all', toolkit_major >= 13 ? '--compress-mode=size' : []]

  # nvcc's own choice comes first: it cannot read the headers of a much newer compiler, such as Debian 13's.
  empty_kernel = configure_file(output: 'empty.cu', configuration: {})
  host_compiler = []
  if run_command(nvcc, '-E', empty_kernel, check: false).returncode() != 0
    host_compiler = ['-ccbin', meson.get_compiler('cpp', native: true).cmd_array()[-1], '-allow-unsupported-compiler']
  endif

  make_fatbin = [
    nvcc,
    ['--fatbin', '-std=c++20', '-O3', '--expt-relaxed-constexpr', '-Wno-deprecated-gpu-targets', '--threads=0'],
    host_compiler,
    compression,
    ['-I', meson.current_source_dir(), '-MD', '-MF', '@DEPFILE@', '-o', '@OUTPUT@', '@INPUT@'],
  ]
  embed_fatbin = [bin2c, '--const', '--type', 'longlong', '@INPUT@', '--name']
  convert_fatbin = custom_target(
    input: 'gst/gpu/convert/kernel/kernels.cu',
    output: 'convert_kernels.fatbin',
    depfile: 'convert_kernels.d',
    command: [make_fatbin, gencode['convert']],
  )
  convert_kernels = custom_target(
    input: convert_fatbin,
    output: 'convert_kernels.c',
    command: [embed_fatbin, 'gst_gpu_convert_kernels'],
    capture: true,
  )
  cuda_sources = files(
    'gst/gpu/convert/colour_plan.cpp',
    'gst/gpu/convert/conversion.cpp',
    'gst/gpu/convert/deinterlace_plan.cpp',
    'gst/gpu/convert/description.cpp',
    'gst/gpu/convert/direct_plan.cpp',
    'gst/gpu/convert/formats.cpp',
    'gst/gpu/convert/geometry.cpp',
    'gst/gpu/convert/linear_light.cpp',
    'gst/gpu/convert/overlay.cpp',
    'gst/gpu/convert/plan.cpp',
    'gst/gpu/convert/same_size_plan.cpp',
    'gst/gpu/convert/scale_plan.cpp',
    'gst/gpu/convert/taps.cpp',
    'gst/gpu/convert/tile_layout.cpp',
    'gst/gpu/cuda/blocks.cpp',
    'gst/gpu/cuda/context.cpp',
    'gst/gpu/cuda/converter.cpp',
    'gst/gpu/cuda/device_bytes.cpp',
    'gst/gpu/cuda/driver.cpp',
    'gst/gpu/cuda/frame_pools.cpp',
    'gst/gpu/cuda/frame_view.cpp',
    'gst/gpu/cuda/kernel_targets.cpp',
    'gst/gpu/cuda/kernels.cpp',
    'gst/gpu/cuda/mapped_picture.cpp',
    'gst/gpu/cuda/module.cpp',
    'gst/gpu/cuda/overlay_store.cpp',
    'gst/gpu/cuda/shared_block.cpp',
    'gst/gpu/cuda/spares.cpp',
    'gst/gpu/cuda/stream.cpp',
    'gst/gpu/cuda/surface.cpp',
  )
  parts += {'cuda': {'sources': [cuda_sources, convert_kernels], 'needs': cuda_dep}}
  converter_sources = files(
    'gst/gpu/converter/caps.cpp',
    'gst/gpu/converter/element.cpp',
    'gst/gpu/converter/logo.cpp',
    'gst/gpu/converter/metas.cpp',
    'gst/gpu/converter/output_caps.cpp',
    'gst/gpu/converter/output_size.cpp',
    'gst/gpu/converter/properties.cpp',
  )
  parts += {'converter': {'sources': converter_sources, 'needs': cuda_dep}}
  deinterlacer_sources = files(
    'gst/gpu/deinterlacer/element.cpp',
    'gst/gpu/deinterlacer/field_caps.cpp',
    'gst/gpu/deinterlacer/field_metas.cpp',
    'gst/gpu/deinterlacer/field_queue.cpp',
  )
  parts += {'deinterlacer': {'sources': deinterlacer_sources, 'needs': cuda_dep}}
  # With a sanitizer's checks in them, the kernels take many minutes to optimise fully.
  host_kernel_optimisation = get_option('b_sanitize') == 'none' ? '-O3' : '-O1'
  host_convert_kernels = static_library(
    'host-convert-kernels',
    'gst/gpu/convert/host_kernels.cpp',
    include_directories: gpu_include,
    # The kernels read and write their arrays in whole words, and must round alike on every CPU.
    cpp_args: [host_kernel_optimisation, '-fno-strict-aliasing', '-ffp-contract=off', '-fno-math-errno'],
    override_options: 'unity=off',
  )
  reader_sources = files(
    'gst/gpu/reader/batch.cpp',
    'gst/gpu/reader/decoder_quota.cpp',
    'gst/gpu/reader/header_scan.cpp',
    'gst/gpu/reader/index.cpp',
    'gst/gpu/reader/run_decoder.cpp',
    'gst/gpu/reader/runs.cpp',
    'gst/gpu/reader/software_stream.cpp',
  )
  parts += {'reader': {'sources': reader_sources, 'needs': cuda_dep}}
  writer_sources = files(
    'gst/gpu/writer/audio_track.cpp',
    'gst/gpu/writer/frames.cpp',
    'gst/gpu/writer/spool.cpp',
    'gst/gpu/writer/strides.cpp',
    'gst/gpu/writer/track.cpp',
    'gst/gpu/writer/video_track.cpp',
    'gst/gpu/writer/writer.cpp',
  )
  parts += {'writer': {'sources': writer_sources, 'needs': [cuda_dep, dependency('gstreamer-audio-1.0', kwargs: gst_options)]}}
  api_sources += files('gst/gpu/api/cuda.cpp', 'gst/gpu/api/cuda_arguments.cpp', 'gst/gpu/api/reader.cpp')
  api_headers += files('gst/gpu/gstgpucuda.h', 'gst/gpu/gstgpureader.h')
  api_sources += files('gst/gpu/api/writer.cpp')
  api_headers += files('gst/gpu/gstgpuwriter.h')
endif

# No binding can use a Direct3D texture.
bound_headers = api_headers
if have_d3d
  d3d_dep = declare_dependency(
    # Direct3D's structures are meant to be zero but for a few members. Its operator |= writes an
    # enum through an int, which GCC otherwise optimises away.
    compile_args: ['-Wno-missing-field-initializers', '-fno-strict-aliasing', '-DGST_GPU_HAVE_D3D=1'],
    dependencies: directx_dep.partial_dependency(compile_args: true, includes: true),
  )
  d3d_sources = files(
    'gst/gpu/d3d/adapter.cpp',
    'gst/gpu/d3d/api.cpp',
    'gst/gpu/d3d/device.cpp',
    'gst/gpu/d3d/download.cpp',
    'gst/gpu/d3d/formats.cpp',
    'gst/gpu/d3d/frame_input.cpp',
    'gst/gpu/d3d/processor.cpp',
    'gst/gpu/d3d/queue.cpp',
    'gst/gpu/d3d/stager.cpp',
    'gst/gpu/d3d/texture_memory.cpp',
    'gst/gpu/d3d/timeline.cpp',
    'gst/gpu/d3d/upstream.cpp',
  )
  if is_windows
    d3d_sources += files('gst/gpu/d3d/bridge.cpp', 'gst/gpu/d3d/d3d11.cpp', 'gst/gpu/d3d/shared_texture.cpp')
  endif
  d3d_needs = [d3d_dep]
  foreach api : ['d3d11', 'd3d12']
    upstream_dep = dependency('gstreamer-@0@-1.0'.format(api), required: false, kwargs: gst_options)
    flag = '-DGST_GPU_HAVE_GST_@0@=@1@'.format(api.to_upper(), upstream_dep.found().to_int())
    d3d_needs += [upstream_dep, declare_dependency(compile_args: flag)]
  endforeach
  parts += {'d3d': {'sources': d3d_sources, 'needs': d3d_needs}}
  api_sources += files('gst/gpu/api/d3d.cpp')
  api_headers += files('gst/gpu/gstgpud3d.h')
endif

archives = have_cuda ? [host_convert_kernels] : []
all_needs = [base_dep]
foreach name, part : parts
  needs = part.get('needs', [])
  archives += static_library(name, part['sources'], dependencies: [base_dep, needs], kwargs: precompiled)
  all_needs += needs
endforeach

# The plugins' shared code. Its C++ interface changes freely, so it is kept off the linker's path.
private_dir = get_option('libdir') / meson.project_name()
private_library = shared_library(
  'gstgpu-private-' + meson.project_version(),
  link_whole: archives,
  dependencies: all_needs,
  install: true,
  install_dir: is_windows ? get_option('bindir') : private_dir,
)

exports = meson.current_source_dir() / 'gst/gpu/api/exports.map'
gpu_library = shared_library(
  'gstgpu-1.0',
  api_sources,
  dependencies: all_needs,
  link_with: private_library,
  link_args: is_windows ? [] : '-Wl,--version-script=' + exports,
  link_depends: exports,
  soversion: 0,
  install: true,
  install_rpath: '$ORIGIN' / meson.project_name(),
  kwargs: precompiled,
)
install_headers(api_headers, subdir: 'gstreamer-1.0/gst/gpu')
import('pkgconfig').generate(
  name: 'gstreamer-gpu-1.0',
  description: 'Capabilities of, buffers for, and metas from the elements of gst-plugins-gpu',
  libraries: ['-L${libdir}', '-lgstgpu-1.0'],
  requires: ['gstreamer-1.0', 'gstreamer-video-1.0'],
  subdirs: 'gstreamer-1.0',
)

gir = []
if find_program('g-ir-scanner', required: get_option('introspection')).found()
  gir = import('gnome').generate_gir(
    gpu_library,
    sources: bound_headers,
    namespace: 'GstGpu',
    nsversion: '1.0',
    identifier_prefix: 'GstGpu',
    symbol_prefix: ['gst_gpu', 'gst'],
    includes: ['Gst-1.0'],
    export_packages: 'gstreamer-gpu-1.0',
    extra_args: [
      '--quiet',
      '--warn-all',
      # The scanner registers the meta's type, which needs GStreamer, but none of its plugins.
      '--add-init-section=void gst_init(int*, char***); g_setenv("GST_REGISTRY_DISABLE", "yes", TRUE); gst_init(NULL, NULL);',
    ],
    fatal_warnings: true,
    install: true,
  )
endif

# What an application gets.
api_dep = declare_dependency(link_with: gpu_library, dependencies: base_dep)
gpu_dep = declare_dependency(link_with: private_library, dependencies: api_dep)
# For each part, what a plugin that uses it adds to gpu_dep.
part_deps = {'share': [], 'cuda': [], 'd3d': []}
foreach name, part : parts
  part_deps += {name: part.get('needs', [])}
endforeach
