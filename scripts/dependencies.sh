# Functions that find or fetch what ./dev builds with. They expect $root and $cache to be set.
# shellcheck shell=bash

fail() {
  printf '%s\n' "$@" >&2
  exit 1
}

have() { command -v "$1" >/dev/null; }

# Prints the address from which apt gets Debian's packages.
debian_mirror() {
  # shellcheck disable=SC2016
  apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep '/debian/$' | sed -n 1p
}

# Prints the prefix of an environment made from file $1, creating it if need be. Options may follow.
conda_environment() {
  local prefix manager
  prefix=$cache/$(basename "$1" .yml)-$(cksum <"$1" | cut -d' ' -f1)
  if [ ! -e "$prefix/.complete" ]; then
    manager=$(command -v micromamba mamba conda | head -n 1) || true
    [ -n "$manager" ] || return 1
    echo "Creating $prefix (once; it takes a minute or two)" >&2
    rm -rf "$prefix"
    "$manager" env create --yes --quiet --prefix "$prefix" --file "$@" >&2 ||
      fail "$manager could not create an environment from $1."
    touch "$prefix/.complete"
  fi
  echo "$prefix"
}

system_suffices() {
  local program element
  for program in meson ninja pkg-config ffmpeg glslc python3 gst-inspect-1.0 g-ir-scanner; do
    have "$program" || return 1
  done
  python3 -c 'import gi, numpy' 2>/dev/null || return 1
  have nvcc || [ -x /usr/local/cuda/bin/nvcc ] || return 1
  pkg-config --exists 'gstreamer-cuda-1.0 >= 1.24' gstreamer-codecparsers-1.0 libavcodec libavformat \
    libswscale vpx aom x264 x265 gtest vulkan libva libdrm nlohmann_json ||
    return 1
  ls "$(pkg-config --variable=prefix vulkan)"/share/vulkan/{icd.d/lvp_icd*,explicit_layer.d/VkLayer_khronos_validation}.json \
    >/dev/null 2>&1 || return 1
  for element in videotestsrc qtdemux h264parse x264enc avdec_h264; do
    gst-inspect-1.0 --exists "$element" || return 1
  done
}

use_dependencies() {
  have "${CXX:-c++}" || fail "Install a C++20 compiler (g++ 12 or newer), or name one in CXX."
  prefix=${GST_GPU_PREFIX:-}
  if [ -z "$prefix" ] && ! system_suffices; then
    prefix=$(conda_environment "$root/environment.yml") || fail \
      "Dependencies are missing. Either install micromamba, mamba or conda, and ./dev fetches them," \
      "or install them yourself, with GStreamer 1.24 or newer. On Debian 13 or Ubuntu 24.04:" \
      "  apt install meson ccache pkgconf git nvidia-cuda-toolkit ffmpeg lib{avformat,swscale}-dev libgtest-dev \\" \
      "    lib{vpx,aom,x264,x265,vulkan}-dev glslc mesa-vulkan-drivers vulkan-validationlayers \\" \
      "    lib{va,drm}-dev vainfo nlohmann-json3-dev gobject-introspection libgirepository1.0-dev python3-{gi,numpy,dev} \\" \
      "    libgstreamer-plugins-bad1.0-dev gstreamer1.0-{tools,libav,plugins-{base,good,bad,ugly}}"
  fi
  # What passed for the system's may be an environment that is already active.
  if [ -z "$prefix" ] && [ -d "$(pkg-config --variable=prefix gstreamer-1.0)/conda-meta" ]; then
    prefix=$(pkg-config --variable=prefix gstreamer-1.0)
  fi
  if [ -n "$prefix" ]; then
    export PATH=$prefix/bin:$PATH
    export PKG_CONFIG_PATH=$prefix/lib/pkgconfig:$prefix/share/pkgconfig
    export GST_PLUGIN_SYSTEM_PATH_1_0=$prefix/lib/gstreamer-1.0
  fi
}

# conda-forge has no DirectX-Headers. They come from the wrap, or where its host is out of reach,
# from Debian.
fetch_directx_headers() {
  local folder=$root/subprojects/directx-headers
  [ ! -e "$folder/meson.build" ] || return 0
  if meson subprojects download --sourcedir "$root" directx-headers >/dev/null 2>&1; then return; fi
  "$root/scripts/from-debian" trixie-backports "$folder" directx-headers-dev ||
    fail "Cannot get DirectX-Headers. Put version 1.618 or newer into $folder."
  mv "$folder/usr/include" "$folder"
  rm -r "${folder:?}/usr"
  cp "$root/subprojects/packagefiles/directx-headers/meson.build" "$folder"
}
