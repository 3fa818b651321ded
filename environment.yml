# What ./dev installs when the system lacks it. The C++ compiler comes from the system.
name: gst-plugins-gpu
channels: [conda-forge, nodefaults]
dependencies:
  - gstreamer=1.28
  - gst-plugins-base=1.28
  - gst-plugins-good=1.28
  - gst-plugins-bad=1.28
  - gst-plugins-ugly=1.28
  - gst-libav=1.28
  - ffmpeg=8.*=gpl*
  - ffnvcodec-headers=13.0
  # CUDA 12 is the last that compiles for Pascal and Volta, and whose kernels load on drivers before 580.
  - cuda-nvcc-tools=12.9
  - cuda-nvcc-impl=12.9
  - cuda-cudart-dev=12.9
  - libvulkan-headers
  - shaderc
  - libva
  - nlohmann_json
  - gobject-introspection
  - gtest
  - pygobject
  - numpy
  # The simulated NVENC encodes with these.
  - aom
  - x264
  - x265
  # The simulated Vulkan encoder stands on lavapipe, below the validation layer.
  - libvulkan-loader
  - mesa-lavapipe
  - vulkan-validation-layers
  - ccache
  - meson
  - ninja
  - pkg-config
  - python>=3.11
  # GStreamer's pkg-config files and headers ask for these.
  - glib
  - zlib
  - expat
  - libdrm
  - libgl-devel
  - libegl-devel
  - xorg-xorgproto
  - xorg-libx11
