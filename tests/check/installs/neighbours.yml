# The libraries that share a process with the wheel. Each brings an FFmpeg, a GLib or a libstdc++.
name: gst-plugins-gpu-neighbours
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - pytorch-cpu
  - py-opencv=*=headless*
  - pygobject
  - gstreamer
  - gst-plugins-base
