if plugins.keys().length() < (is_windows ? 6 : 8) or not have_tools
  get_option('tests').require(false, error_message: 'the tests need every plugin and tool')
  subdir_done()
endif

# Tests reach into every part.
gpu_dep = declare_dependency(dependencies: [gpu_dep, all_needs])
test_include = include_directories('.', '..')

# Most of a small file's compile time goes to its headers, so the tests are compiled in groups.
together = ['unity=on']
apart = ['unity=off']

if is_windows
  # The simulators need encoders, which a build that only compiles does without.
  if dependency('aom', required: false).found()
    subdir('simulators')
  endif
  subdir('windows')
  subdir_done()
endif

gtest_dep = dependency('gtest', include_type: 'system')
check_dep = dependency('gstreamer-check-1.0', kwargs: gst_options)
app_dep = dependency('gstreamer-app-1.0', kwargs: gst_options)
libav_deps = [
  dependency('libavcodec', include_type: 'system'),
  dependency('libavutil', include_type: 'system'),
]

subdir('simulators')
subdir('drivers')
launcher = fs.copyfile('launch')

# What `./dev run` needs, without and with --simulate.
product = [launcher, gpu_info, gpu_transcode, gir]
product += python_package
foreach _, plugin : plugins
  product += plugin
endforeach
simulators = [simulated_nvcuvid, simulated_nvenc, simulated_vulkan, simulated_d3d12, simulated_va]
alias_target('product', product)
alias_target('simulators', simulators)

# All that follows is built only on request.
on_request = {'include_directories': test_include, 'build_by_default': false}
make_clips = find_program('fixtures/make_clips.py')

support = static_library(
  'support',
  'support/child.cpp',
  'support/colour_reference.cpp',
  'support/picture.cpp',
  'support/pipeline.cpp',
  'support/stamped.cpp',
  dependencies: gpu_dep,
  override_options: together,
  kwargs: on_request,
)
test_support = static_library(
  'test-support',
  'support/clips.cpp',
  'support/conversion_case.cpp',
  'support/ffmpeg_filter.cpp',
  'support/gpu.cpp',
  'support/host_convert.cpp',
  'support/shell.cpp',
  'support/test_main.cpp',
  'support/videos.cpp',
  dependencies: [gpu_dep, gtest_dep],
  link_with: host_kernels,
  override_options: together,
  kwargs: on_request,
)

playing_deps = [libav_deps, dependency('libavformat', include_type: 'system')]
playing_dep = declare_dependency(
  link_with: static_library(
    'playing',
    'support/encoder_run.cpp',
    'support/ffmpeg_player.cpp',
    'support/pattern.cpp',
    dependencies: [gpu_dep, gtest_dep, playing_deps],
    link_with: [test_support, support],
    override_options: together,
    kwargs: on_request,
  ),
  dependencies: playing_deps,
)

growing_vp9 = executable(
  'growing-vp9',
  'fixtures/growing_vp9.cpp',
  dependencies: dependency('vpx', include_type: 'system'),
  kwargs: on_request,
)
resizing_av1 = executable(
  'resizing-av1',
  'fixtures/resizing_av1.cpp',
  dependencies: dependency('aom', include_type: 'system'),
  kwargs: on_request,
)
test_clips = custom_target(
  output: 'clips',
  command: [make_clips, 'tests', '@OUTPUT@', growing_vp9, resizing_av1],
)

suites = {
  'libs': {
    'sources': files(
      '../ext/nvcodec/nvdec/early_output.cpp',
      'check/libs/av1_frame.cpp',
      'check/libs/convert_light.cpp',
      'check/libs/convert_reference.cpp',
      'check/libs/convert_size.cpp',
      'check/libs/distortion.cpp',
      'check/libs/segmenter.cpp',
      'check/libs/early_output.cpp',
      'check/libs/encoder_delay.cpp',
      'check/libs/encoder_parts.cpp',
      'check/libs/fences_and_pools.cpp',
      'check/libs/frame_rate_meter.cpp',
      'check/libs/gop_planner.cpp',
      'check/libs/host_converter.cpp',
      'check/libs/parameter_sets.cpp',
      'check/libs/picture_queue.cpp',
      'check/libs/rare_tools.cpp',
      'check/libs/widening_limit.cpp',
      'check/libs/worker_governor.cpp',
    ),
    'needs': [ffnvcodec_dep, dependency('x264', include_type: 'system')],
  },
  'scheduler': {'sources': files('check/libs/scheduler.cpp', 'check/libs/scheduler_yielding.cpp'), 'needs': libav_deps},
  'encoders': {
    'sources': files(
      'check/encoders/conformance.cpp',
      'check/encoders/d3d12_driver.cpp',
      'check/encoders/d3d12_resolve.cpp',
      'check/encoders/d3d12_simulator.cpp',
      'check/encoders/d3d12_textures.cpp',
      'check/encoders/delay.cpp',
      'check/encoders/flow.cpp',
      'check/encoders/formats.cpp',
      'check/encoders/hrd.cpp',
      'check/encoders/metadata.cpp',
      'check/encoders/nvenc_calibration.cpp',
      'check/encoders/nvenc_d3d12.cpp',
      'check/encoders/nvenc_driver.cpp',
      'check/encoders/nvenc_memory.cpp',
      'check/encoders/nvenc_versions.cpp',
      'check/encoders/rates.cpp',
      'check/encoders/references.cpp',
      'check/encoders/settings.cpp',
      'check/encoders/simulator_test.cpp',
      'check/encoders/vulkan_driver.cpp',
      'check/encoders/vulkan_images.cpp',
      'check/encoders/vulkan_memory.cpp',
      'check/encoders/vulkan_simulator.cpp',
      'check/encoders/vulkan_headers.cpp',
      'check/encoders/vulkan_mesa.cpp',
      'sanitizers/glib_for_tsan.cpp',
    ),
    'needs': [playing_dep, vulkan_headers_dep, ffnvcodec_dep],
    'links': nvenc_engine,
  },
  'cudaenc': {
    'sources': files(
      'check/cudaenc/b_pictures.cpp',
      'check/cudaenc/compression.cpp',
      'check/cudaenc/decisions.cpp',
      'check/cudaenc/element.cpp',
      'check/cudaenc/exactness.cpp',
      'check/cudaenc/h265_decisions.cpp',
      'check/cudaenc/h265_exactness.cpp',
      'check/cudaenc/host_encoder.cpp',
      'check/cudaenc/host_queues.cpp',
      'check/cudaenc/limits.cpp',
      'check/cudaenc/lookahead.cpp',
      'check/cudaenc/ordering.cpp',
      'check/cudaenc/planned_rate.cpp',
      'check/cudaenc/scenes.cpp',
    ),
    'needs': playing_dep,
    'links': cuda_encoder_core,
  },
  'share': {
    'sources': files(
      'check/share/frames.cpp',
      'check/share/lives.cpp',
      'check/share/protocol.cpp',
      'check/share/refusals.cpp',
      'check/share/sharing.cpp',
      'sanitizers/glib_for_tsan.cpp',
    ),
    'needs': check_dep,
  },
  'sampling': {
    'sources': files(
      'check/sampling/batches.cpp',
      'check/sampling/frame_numbers.cpp',
      'check/sampling/reading.cpp',
      'check/sampling/selection.cpp',
      'check/sampling/warm.cpp',
      'sanitizers/glib_for_tsan.cpp',
    ),
    'needs': [check_dep, playing_dep],
  },
  'writer': {
    'sources': files(
      'check/writer/audio.cpp',
      'check/writer/browser.cpp',
      'check/writer/files.cpp',
      'check/writer/frames.cpp',
      'check/writer/writing.cpp',
      'sanitizers/glib_for_tsan.cpp',
    ),
    'needs': [],
  },
  'stress': {'sources': files('check/stress/stress.cpp', 'sanitizers/glib_for_tsan.cpp'), 'needs': []},
  'info': {'sources': files('check/tools/gst_gpu_info.cpp', 'check/tools/released.cpp'), 'needs': json_dep},
  'va': {
    'sources': files('check/va/gpuenc.cpp', 'check/va/nodes.cpp', 'check/va/streams.cpp'),
    'needs': check_dep,
  },
  'elements': {
    'sources': files(
      '../ext/nvcodec/nvdec/cuvid.cpp',
      '../ext/nvcodec/nvdec/parser.cpp',
      'check/elements/av1_parser.cpp',
      'check/elements/context_sharing.cpp',
      'check/elements/cuda_frames.cpp',
      'check/elements/driver_errors.cpp',
      'check/elements/gpucudabatch.cpp',
      'check/elements/gpucudaconvert.cpp',
      'check/elements/gpucudaconvert_caps.cpp',
      'check/elements/gpucudaconvert_jpeg.cpp',
      'check/elements/gpucudaconvert_overlays.cpp',
      'check/elements/gpucudaconvert_upright.cpp',
      'check/elements/gpucudadeinterlace.cpp',
      'check/elements/gpuhostconvert.cpp',
      'check/elements/gpunvdec_damage.cpp',
      'check/elements/gpunvdec_differential.cpp',
      'check/elements/gpunvdec_flow.cpp',
      'check/elements/gpunvdec_losses.cpp',
      'check/elements/gpunvdec_neighbours.cpp',
      'check/elements/gpunvdec_pictures.cpp',
      'check/elements/gpunvdec_streams.cpp',
      'check/elements/kernel_targets.cpp',
      'simulators/cuda_model.cpp',
    ),
    'needs': [check_dep, app_dep, ffnvcodec_dep],
  },
  # These need software codecs, which are too large for the bundle's first archive.
  'software': {
    'sources': files(
      'check/elements/gpuenc.cpp',
      'check/elements/gpuenc_choice.cpp',
      'check/elements/gpuenc_colour.cpp',
      'check/elements/gpuenc_output.cpp',
      'check/elements/gpunvdec_software.cpp',
    ),
    'needs': [check_dep, playing_dep],
  },
}
share_peer = executable(
  'share-peer',
  'check/share/peer.cpp',
  'sanitizers/glib_for_tsan.cpp',
  dependencies: gpu_dep,
  link_with: support,
  kwargs: on_request,
)
test_programs = [product, simulators, test_clips, share_peer]
test_programs += [fs.copyfile('released.txt'), fs.copyfile('suites')]
foreach name : ['commands', 'python']
  configure_file(
    input: 'check/commands/test-commands.in',
    output: 'test-' + name,
    configuration: {'FOLDER': meson.current_source_dir(), 'NAME': name},
  )
endforeach
foreach name : ['cuda_frames', 'frame_statistics', 'live_bitrate', 'sample_frames', 'transcode', 'write_video']
  test_programs += executable(
    'example-' + name,
    'examples' / name + '.cpp',
    dependencies: [api_dep, app_dep],
    cpp_args: cuda_header_args,
    # Not link_with, whose run path would hide a real driver.
    link_args: name.endswith('_frames') ? simulated_cuda.full_path() : [],
    link_depends: simulated_cuda,
    build_by_default: false,
  )
endforeach
foreach name, suite : suites
  test_programs += executable(
    'test-' + name,
    suite['sources'],
    dependencies: [gpu_dep, gtest_dep, suite['needs']],
    link_with: [test_support, support, suite.get('links', [])],
    # Optimising the tests themselves takes longer than it saves.
    override_options: together + 'optimization=g',
    kwargs: on_request,
  )
endforeach
alias_target('test-programs', test_programs)
# fuzz/ is a project of its own. This tells clang-tidy and editors how to read it.
static_library(
  'fuzzers',
  files('fuzz/containers.cpp', 'fuzz/segmenter.cpp', 'fuzz/share_protocol.cpp'),
  dependencies: gpu_dep,
  override_options: apart,
  kwargs: on_request,
)
test(
  'all',
  find_program('sh'),
  args: [launcher, 'test'],
  depends: test_programs,
  timeout: 1800,
  verbose: true,
)

alias_target(
  'benchmarks',
  executable(
    'gst-gpu-bench',
    'benchmarks/broadcast.cpp',
    'benchmarks/camera_clips.cpp',
    'benchmarks/cameras.cpp',
    'benchmarks/clips.cpp',
    'benchmarks/convert.cpp',
    'benchmarks/cuda_encoder.cpp',
    'benchmarks/decode.cpp',
    'benchmarks/encode.cpp',
    'benchmarks/encoder_trials.cpp',
    'benchmarks/feeder.cpp',
    'benchmarks/film.cpp',
    'benchmarks/footage.cpp',
    'benchmarks/main.cpp',
    'benchmarks/resolve.cpp',
    'benchmarks/sampling.cpp',
    'benchmarks/share.cpp',
    'benchmarks/soak.cpp',
    'benchmarks/vulkan.cpp',
    cpp_args: vulkan_args,
    dependencies: [gpu_dep, vulkan_headers_dep, check_dep, app_dep],
    link_with: [support, vulkan_basics],
    override_options: apart,
    kwargs: on_request,
  ),
  # It is a program of its own, so that the others need none of FFmpeg's libraries.
  executable(
    'ffmpeg-peer',
    'benchmarks/ffmpeg_peer.cpp',
    dependencies: [playing_deps, dependency('libswscale', include_type: 'system'), base_dep],
    kwargs: on_request,
  ),
  shared_module(
    'gstx265peer',
    'benchmarks/x265_peer.cpp',
    dependencies: [dependency('x265', include_type: 'system', required: false, disabler: true), gpu_dep],
    kwargs: on_request,
  ),
  test_clips,
  custom_target(output: 'benchmark-clips', command: [make_clips, 'benchmarks', '@OUTPUT@']),
)
