# The oldest GStreamer that we support. It is laid over environment.yml without its own dependencies.
name: gst-plugins-gpu-oldest
channels: [conda-forge, nodefaults]
dependencies:
  - gstreamer=1.24.6
  - gst-plugins-base=1.24.6
  - gst-plugins-bad=1.24.6
