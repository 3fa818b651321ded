# What builds the wheel and the runtime archive. The sysroot sets the oldest glibc that they run on.
name: gst-plugins-gpu-toolchain
channels: [conda-forge, nodefaults]
dependencies:
  - sysroot_linux-64=2.17
  # CUDA 12.9 reads the headers of GCC 14 at most.
  - gcc_impl_linux-64=13
  - gxx_impl_linux-64=13
  # The wheel uses the limited API of the oldest Python that it supports.
  - python=3.10
  - meson-python
  - python-build
  - pip
  - auditwheel
  - patchelf
  - nasm
  - bison
  - flex
  - autoconf
  - automake
  - libtool
  - cmake
  - make
  - ninja
  - pkg-config
  - ccache
  - libpng=1.6
  # As in ../environment.yml.
  - cuda-nvcc-tools=12.9
  - cuda-nvcc-impl=12.9
  - cuda-cudart-dev=12.9
  - ffnvcodec-headers=13.0
