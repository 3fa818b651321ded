# Apart from gstreamer-1.24.yml, as conda-forge has no 1.24.6 of these and no 1.24.7 of the bad ones.
name: gst-plugins-gpu-oldest-good
channels: [conda-forge, nodefaults]
dependencies:
  - gst-plugins-good=1.24.7
