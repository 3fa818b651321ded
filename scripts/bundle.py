#!/usr/bin/env python3
"""Packs a build for a GPU host with only the driver.

usage: bundle.py BUILD STREAMS FOOTAGE OUTPUT
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

NAME = "gst-plugins-gpu"
LIMIT = 30_000_000
OURS = [
    "ext/*/*.so",
    "tests/gst-gpu-bench",
    "tests/share-peer",
    "tests/test-elements",
    "tests/test-info",
    "tests/test-libs",
    "tests/test-share",
    "tools/gst-gpu-info",
    "tools/transcode/gst-gpu-transcode",
    "tests/simulators/libcuda.so.1",
]
# These need FFmpeg's libraries or software encoders, which are twice the size of all the rest.
EXTRAS = [
    "tests/ffmpeg-peer",
    "tests/libgstx265peer.so",
    "tests/test-cudaenc",
    "tests/test-encoders",
    "tests/test-sampling",
    "tests/test-scheduler",
    "tests/test-software",
    "tests/test-stress",
    "tests/test-writer",
    "tests/simulators/libnvcuvid.so.1",
    "tests/simulators/nvenc/libnvidia-encode.so.1",
    "tests/simulators/d3d12/*.so",
]
VULKAN = ["tests/simulators/vulkan/*.so"]
VALIDATION = "share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json"
DATA = ["tests/clips", "tests/benchmark-clips"]
# Only the benchmarks gop250 and processes need these, and they would take a third of the limit.
LARGE_CLIPS = "*_250.mp4"
FILES = ["tests/launch", "tests/suites", "tests/released.txt", "tests/simulators/libnvrtc.so"]
SCRIPTS = ["tests/examples/torch_frames.py", "tests/benchmarks/python_package.py"]
TOOLS = ["gst-launch-1.0", "gst-inspect-1.0"]
# Not libav: it would bring more than 200 MB of libraries.
PLUGINS = [
    *["coreelements", "app", "playback", "typefindfunctions", "debug", "videotestsrc"],
    *["isomp4", "matroska", "avi", "mpegtsdemux", "mpegpsdemux", "ivfparse", "audioparsers"],
    *["videoparsersbad", "jpegformat", "videoconvertscale", "x264", "vpx", "nvcodec"],
]
EXTRA_PLUGINS = [
    *["encoding", "flv", "mpegtsmux", "rawparse", "videorate", "videocrop"],
    *["rtp", "rtpmanager", "udp", "audioconvert", "audioresample", "compositor"],
    *["pango", "png"],
]
# The simulators link to the simulated libcuda and libdxcore, which must not hide the real ones.
HOST_LIBRARY = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|util|cuda|dxcore))\.so")


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True).strip()


def gstreamer_folder(variable: str) -> Path:
    return Path(output_of("pkg-config", f"--variable={variable}", "gstreamer-1.0"))


def vulkan_folder(variable: str) -> Path:
    return Path(output_of("pkg-config", f"--variable={variable}", "vulkan"))


def libraries_of(binary: Path) -> dict[str, Path]:
    found = re.findall(r"(\S+) => (/.+) \(0x", output_of("ldd", binary))
    return {name: Path(path) for name, path in found if not HOST_LIBRARY.match(name)}


def gather_binaries(build: Path, ours: list[str], plugins: list[str]) -> dict[Path, Path]:
    """From the place in the bundle to the file."""
    files = {path.relative_to(build): path for pattern in ours for path in build.glob(pattern)}
    scanner = gstreamer_folder("pluginscannerdir") / "gst-plugin-scanner"
    for tool in [scanner, *(gstreamer_folder("toolsdir") / name for name in TOOLS)]:
        files[Path("runtime/bin") / tool.name] = tool
    for name in plugins:
        plugin = gstreamer_folder("pluginsdir") / f"libgst{name}.so"
        files[Path("runtime/plugins") / plugin.name] = plugin
    for binary in list(files.values()):
        files |= {Path("runtime/lib") / name: path for name, path in libraries_of(binary).items()}
    return files


def gather_vulkan(build: Path, packed: set[Path]) -> dict[Path, Path]:
    files = gather_binaries(build, VULKAN, [])
    for name in ["libvulkan.so.1", "libVkLayer_khronos_validation.so"]:
        library = vulkan_folder("libdir") / name
        for needed, path in ({name: library} | libraries_of(library)).items():
            files[Path("runtime/lib") / needed] = path
    return {at: files[at] for at in files.keys() - packed}


def copy_stripped(binaries: dict[Path, Path], top: Path) -> None:
    for place, binary in binaries.items():
        (top / place).parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["strip", "--strip-unneeded", "-o", top / place, binary], check=True)


def copy_font(top: Path) -> None:
    """A GPU host may have no font for the overlays."""
    fonts = top / "runtime/fonts"
    fonts.mkdir()
    shutil.copy(output_of("fc-match", "--format=%{file}", "sans"), fonts)
    (fonts / "fonts.conf").write_text(
        '<fontconfig><dir prefix="relative">.</dir><cachedir prefix="xdg">fontconfig</cachedir>'
        "</fontconfig>\n"
    )


def pack(folder: Path, archive: Path) -> int:
    subprocess.run(["tar", "-C", folder, "-I", "xz -T0", "-cf", archive, NAME], check=True)
    size = archive.stat().st_size
    print(f"{archive} ({size / 1e6:.1f} MB)")
    return size


def main() -> None:
    build, streams, footage, output = map(Path, sys.argv[1:])
    binaries = gather_binaries(build, OURS, PLUGINS)
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch) / NAME
        copy_stripped(binaries, top)
        for data in DATA:
            shutil.copytree(build / data, top / data, ignore=shutil.ignore_patterns(LARGE_CLIPS))
        for name in FILES:
            shutil.copy(build / name, top / name)
        for script in SCRIPTS:
            shutil.copy(Path(__file__).parent.parent / script, top / "tests")
        if pack(top.parent, output / f"{NAME}.tar.xz") > LIMIT:
            sys.exit(f"The bundle is over {LIMIT / 1e6:.0f} MB.")

    # The other archives unpack over the bundle.
    with tempfile.TemporaryDirectory() as scratch:
        more = gather_binaries(build, EXTRAS, EXTRA_PLUGINS)
        copy_stripped({at: more[at] for at in more.keys() - binaries.keys()}, Path(scratch) / NAME)
        clips = Path(scratch) / NAME / "tests/benchmark-clips"
        clips.mkdir()
        for clip in (build / "tests/benchmark-clips").glob(LARGE_CLIPS):
            shutil.copy(clip, clips)
        copy_font(Path(scratch) / NAME)
        pack(Path(scratch), output / f"{NAME}-extras.tar.xz")

    # It needs the extras too, and brings a loader for hosts that have only a driver.
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch) / NAME
        copy_stripped(gather_vulkan(build, binaries.keys() | more.keys()), top)
        manifest = "tests/simulators/vulkan/simulated_encoder.json"
        shutil.copy(build / manifest, top / manifest)
        (top / "runtime" / VALIDATION).parent.mkdir(parents=True)
        shutil.copy(vulkan_folder("prefix") / VALIDATION, top / "runtime" / VALIDATION)
        pack(top.parent, output / f"{NAME}-vulkan.tar.xz")

    # Apart, because their licences differ.
    if (streams / "manifest.tsv").exists():
        with tempfile.TemporaryDirectory() as scratch:
            top = Path(scratch) / NAME
            shutil.copytree(streams, top / "streams")
            shutil.copytree(build / "tests/references", top / "tests/references")
            pack(top.parent, output / f"{NAME}-streams.tar.xz")
    if (footage / "manifest.tsv").exists():
        with tempfile.TemporaryDirectory() as scratch:
            shutil.copytree(footage, Path(scratch) / NAME / "footage")
            pack(Path(scratch), output / f"{NAME}-footage.tar.xz")
    print(f"On the GPU host: tar xf {NAME}.tar.xz && {NAME}/tests/launch test")


if __name__ == "__main__":
    main()
