# The Python package has the command too, so all of it but main() is a library.
transcode_library = static_library(
  'transcode',
  'command.cpp',
  'container_check.cpp',
  'decoder.cpp',
  'frame_tally.cpp',
  'interruption.cpp',
  'jobs.cpp',
  'muxer_queues.cpp',
  'options.cpp',
  'picture_format.cpp',
  'pipeline.cpp',
  'reporter.cpp',
  'side_tracks.cpp',
  'tracks.cpp',
  'transcoding.cpp',
  'video_branch.cpp',
  dependencies: base_dep,
  build_by_default: false,
  kwargs: precompiled,
)
transcode_dep = declare_dependency(link_with: transcode_library, include_directories: '..', dependencies: gpu_dep)

if get_option('tools').allowed()
  gpu_transcode = executable('gst-gpu-transcode', 'main.cpp', dependencies: transcode_dep, kwargs: tool_options)
endif
