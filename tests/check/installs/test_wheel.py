import itertools
import os
import re
import sys

from installs import (
    BUILDS,
    LICENCES,
    NEIGHBOURS,
    ROOT,
    TESTS,
    TOOLCHAIN,
    UNLABELLED,
    InstallTest,
    probe,
    run,
)

ROUND_TRIP = """
import gstgpu
video = gstgpu.VideoReader("in.mp4", size=(96, 128))
assert len(gstgpu.VideoReader(gstgpu.write_video(None, video[:5], fps=5))) == 5
"""
USES = {
    "gstgpu": ROUND_TRIP,
    "torch": "import torch\nassert torch.ones(3).sum() == 3\n",
    "opencv": "import cv2\nassert cv2.VideoCapture('in.mp4').read()[0]\n",
    "pygobject": """
import gi
gi.require_version("Gst", "1.0")
from gi.repository import Gst
Gst.init([])
pipeline = Gst.parse_launch("videotestsrc num-buffers=3 ! videoconvert ! fakesink")
pipeline.set_state(Gst.State.PLAYING)
assert pipeline.get_bus().timed_pop_filtered(30 * Gst.SECOND, Gst.MessageType.EOS)
pipeline.set_state(Gst.State.NULL)
""",
}
# Each is a file name and FFmpeg's options for it.
VIDEO = {
    "h264-10.mp4": "-c:v libx264 -pix_fmt yuv422p10le",
    "h264-444.flv": "-c:v libx264 -pix_fmt yuv444p",
    "h264.h264": "-c:v libx264 -pix_fmt yuv420p",
    "h265.ts": "-c:v libx265 -pix_fmt yuv420p10le",
    "vp8.ivf": "-c:v libvpx -pix_fmt yuv420p",
    "vp9.webm": "-c:v libvpx-vp9 -pix_fmt yuv420p",
    "av1.mp4": "-c:v libaom-av1 -cpu-used 8 -pix_fmt yuv420p",
    "av1-10.mkv": "-c:v libaom-av1 -cpu-used 8 -pix_fmt yuv420p10le",
    "mpeg1.mpg": "-c:v mpeg1video",
    "mpeg2.vob": "-c:v mpeg2video",
    "mpeg4.avi": "-c:v mpeg4",
    "jpeg.avi": "-c:v mjpeg",
    "png.mov": "-c:v png",
    "prores.mov": "-c:v prores",
    "ffv1.mkv": "-c:v ffv1 -pix_fmt yuv420p",
}
AUDIO = ["aac", "libmp3lame", "mp2", "ac3", "eac3", "libopus", "libvorbis", "flac", "pcm_s16le"]


class PackageTest(InstallTest):
    @classmethod
    def install(cls, python, name, *arguments, **options):
        """Installs into a new virtual environment, which sees the packages of `python`."""
        environment = cls.folder / name
        run(python, "-m", "venv", "--system-site-packages", environment)
        run(environment / "bin/pip", "install", "--no-index", *arguments, **options)
        return environment / "bin"


class Wheel(PackageTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        (cls.wheel,) = BUILDS.glob("gstgpu-*.whl")
        # This Python is the oldest, and has neither NumPy nor GStreamer.
        cls.bare = cls.install(TOOLCHAIN / "bin/python", "bare", cls.wheel)
        cls.crowded = cls.install(NEIGHBOURS / "bin/python", "crowded", cls.wheel)
        cls.package = cls.bare.parent / "lib/python3.10/site-packages/gstgpu"
        cls.module = cls.package / "_native.abi3.so"

    def test_is_small_and_portable(self):
        self.assertLessEqual(self.wheel.stat().st_size, 40_000_000)
        self.assertRegex(self.wheel.name, r"-cp310-abi3-.*manylinux_2_17_x86_64")
        self.assertEqual(list(self.package.parent.glob("gstgpu*/**/*.so*")), [self.module])
        self.assert_old_glibc(self.module)
        dynamic = run("readelf", "--dynamic", self.module)
        self.assertNotRegex(dynamic, "RPATH|RUNPATH")
        for library in re.findall(r"Shared library: \[(.*)\]", dynamic):
            self.assertRegex(library, r"^(ld-linux-x86-64|lib(c|m|dl|rt|pthread|resolv|gcc_s))\.so")

    def test_shares_no_symbols(self):
        symbols = [line.split()[-2:] for line in run("nm", "-D", self.module).splitlines()]
        exported = [name for kind, name in symbols if kind not in "Uwv"]
        self.assertCountEqual(exported, ["PyInit__native", "gstgpu_transcode_main"])
        for kind, name in symbols:
            if kind == "U":
                self.assertRegex(name, r"^_?Py|@(GLIBC|GCC)_")

    def test_has_every_licence_and_no_gpl_code(self):
        self.assert_licences(self.package / "licenses")
        log = self.as_user(
            self.bare / "python", "-c", ROUND_TRIP, GST_DEBUG="gpu:4", GST_DEBUG_NO_COLOR="1"
        )
        licences = dict(re.findall(r"plugin (\w+) is under (\S+)", log))
        self.assertIn("libav", licences)
        del licences[UNLABELLED]
        self.assertLessEqual(set(licences.values()), LICENCES)

    def test_runs_the_readme(self):
        blocks = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
        self.assertTrue(blocks)
        self.as_user(self.crowded / "python", "-c", "".join(blocks))
        self.assertEqual(probe(self.folder / "out.mp4", "codec_name"), "h264")

    def test_passes_the_tests_of_the_package(self):
        main = [ROOT / "tests/check/commands/main.py", "--folder", ROOT / "tests/check/python"]
        variables = os.environ | {"GST_GPU_TEST_FOLDER": TESTS, "XDG_CACHE_HOME": self.folder}
        for driver in ({"CUDA_VISIBLE_DEVICES": ""}, {"LD_LIBRARY_PATH": TESTS / "simulators"}):
            with self.subTest(driver=driver):
                output = run(self.crowded / "python", *main, env=variables | driver, timeout=1200)
                self.assertRegex(output, r"[1-9]\d* passed, 0 failed")

    def test_transcodes(self):
        self.assert_transcodes(self.bare / "gst-gpu-transcode")

    def test_works_beside_other_libraries_in_any_order(self):
        names = list(USES)
        orders = [names[first:] + names[:first] for first in range(len(names))]
        for order in [*orders, names[::-1]]:
            with self.subTest(order=order):
                script = "".join(USES[name] for name in order * 2)
                self.as_user(self.crowded / "python", "-c", script, G_DEBUG="fatal-criticals")

    def test_ignores_the_variables_of_another_gstreamer(self):
        plugins = f"{os.environ['GST_PLUGIN_SYSTEM_PATH_1_0']}:{BUILDS}/dev/ext"
        script = ROUND_TRIP + "assert 'libgst' not in open('/proc/self/maps').read()"
        output = self.as_user(
            *[self.bare / "python", "-c", script],
            **{f"GST_PLUGIN_{name}": plugins for name in ("PATH", "SYSTEM_PATH_1_0")},
            GST_REGISTRY=self.folder / "registry.bin",
            GST_TRACERS="latency",
            GST_PLUGIN_FEATURE_RANK="avdec_h264:0,qtdemux:0",
        )
        self.assertEqual(output, "")
        self.assertFalse((self.folder / "registry.bin").exists())

    def test_metadata_and_host_frames_leave_cuda_alone(self):
        script = """
import gstgpu
started = lambda: "libcuda" in open("/proc/self/maps").read()
gstgpu.VideoReader("in.mp4").metadata
gstgpu.VideoReader("in.mp4", device="cpu")[0]
assert not started()
assert gstgpu.VideoReader("in.mp4")[0].device == "cuda:0" and started()
"""
        self.as_user(self.bare / "python", "-c", script, LD_LIBRARY_PATH=TESTS / "simulators")

    def test_asks_the_driver_once_for_each_machine(self):
        def asks(**variables):
            script = "import gstgpu; gstgpu.VideoReader('in.mp4')[0]"
            variables = {"XDG_CACHE_HOME": self.folder / "once"} | variables
            variables |= {"LD_LIBRARY_PATH": TESTS / "simulators", "GST_DEBUG": "gpu:5"}
            log = self.as_user(self.bare / "python", "-c", script, **variables)
            return "cuvidGetDecoderCaps" in log

        self.assertEqual([asks(), asks()], [True, False])
        self.assertTrue(asks(GST_GPU_SIMULATE_GPUS="2"))
        for file in (self.folder / "once/gstgpu").iterdir():
            file.write_text("((")
        self.assertEqual([asks(), asks()], [True, False])
        self.assertTrue(asks(XDG_CACHE_HOME="/dev/null"))

    def test_decodes_video_as_ffmpeg_does(self):
        # A grey ramp that moves shows a wrong frame or range, whatever the chroma filter.
        source = "-f lavfi -i nullsrc=s=128x96:r=25:d=0.4,geq=lum=20+X/2+N*15:cb=128:cr=128"
        script = "import gstgpu, sys; open('ours', 'wb').write(gstgpu.VideoReader(sys.argv[1], dimension_order='NHWC')[:].tobytes())"  # noqa: E501
        for name, options in VIDEO.items():
            with self.subTest(name):
                run("ffmpeg", *source.split(), *options.split(), name, cwd=self.folder)
                run(*f"ffmpeg -y -i {name} -f rawvideo -pix_fmt rgb24 rgb".split(), cwd=self.folder)
                self.as_user(self.bare / "python", "-c", script, name)
                ours, theirs = ((self.folder / one).read_bytes() for one in ("ours", "rgb"))
                self.assertEqual(len(ours), 10 * 128 * 96 * 3)
                self.assertLessEqual(max(abs(a - b) for a, b in zip(ours, theirs, strict=True)), 4)

    def test_encodes_noise_at_the_highest_quality_and_says_nothing(self):
        script = """
import gstgpu, torch
frames = torch.randint(2, (3, 3, 224, 224), dtype=torch.uint8) * 255
assert len(gstgpu.VideoReader(gstgpu.write_video(None, frames, fps=24, quality=1))) == 3
"""
        self.assertEqual(self.as_user(self.crowded / "python", "-c", script), "")

    def test_decodes_audio(self):
        inputs = "-y -i in.mp4 -f lavfi -i sine=r=48000:d=1 -map 0:v -map 1 -c:v copy"
        for codec in AUDIO:
            with self.subTest(codec):
                run("ffmpeg", *inputs.split(), "-c:a", codec, "sine.mkv", cwd=self.folder)
                options = "--overwrite --audio encode sine.mkv sine.mp4"
                self.as_user(self.bare / "gst-gpu-transcode", *options.split())
                levels = run(
                    "ffmpeg", "-i", self.folder / "sine.mp4", "-af", "astats", "-f", "null", "-"
                )
                # The sine's amplitude is 1/8.
                level = float(re.search(r"RMS level dB: (\S+)", levels)[1])
                self.assertAlmostEqual(level, -21, delta=1)


class FromSource(PackageTest):
    def test_pip_builds_the_last_commit(self):
        # The toolchain's meson-python is pure Python, and GStreamer is that of ./dev.
        backend = self.folder / "backend"
        backend.mkdir()
        for name in ("mesonpy", "pyproject_metadata", "packaging"):
            (backend / name).symlink_to(TOOLCHAIN / "lib/python3.10/site-packages" / name)
        libraries = run("pkg-config", "--variable=libdir", "gstreamer-1.0").strip()
        variables = os.environ | {
            "PYTHONPATH": str(backend),
            "PATH": f"{os.environ['PATH']}:{TOOLCHAIN}/bin",
            "LDFLAGS": f"-L{libraries} -Wl,-rpath,{libraries}",
        }
        programs = self.install(
            *[sys.executable, "source", "--no-build-isolation"],
            *["--config-settings=setup-args=-Dcuda-architectures=", f"git+file://{ROOT}"],
            env=variables,
            timeout=3600,
        )
        self.assert_transcodes(programs / "gst-gpu-transcode")
        for order in itertools.permutations(["gstgpu", "pygobject"]):
            # The system's GStreamer has our plugins too.
            script = "".join(USES[name] for name in order)
            self.as_user(
                *[programs / "python", "-c", script],
                GST_PLUGIN_PATH=BUILDS / "dev/ext",
                G_DEBUG="fatal-criticals",
            )
