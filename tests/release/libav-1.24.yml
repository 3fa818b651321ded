# The software decoders for gstreamer-1.24.yml. Apart from it, as they bring an older FFmpeg.
name: gst-plugins-gpu-oldest-libav
channels: [conda-forge, nodefaults]
dependencies:
  - gst-libav=1.24.6
