"""What the checks of the packages share. `./dev installs` sets the variables."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILDS = Path(os.environ["GST_GPU_BUILDS"])
TOOLCHAIN = Path(os.environ["GST_GPU_TOOLCHAIN"])
NEIGHBOURS = Path(os.environ["GST_GPU_NEIGHBOURS"])
TESTS = BUILDS / "dev/tests"
OLDEST_GLIBC = (2, 17)
LICENCES = {"LGPL", "BSD", "MIT/X11", "MPL"}
# This plugin calls its licence "unknown". Its sources offer the LGPL and the MPL.
UNLABELLED = "mpegpsdemux"
LIBRARIES = [
    *["gst-plugins-gpu", "gstreamer1.0", "gst-plugins-base1.0", "gst-plugins-good1.0"],
    *["gst-plugins-bad1.0", "gst-libav1.0", "glib2.0", "orc", "pcre2", "libffi", "zlib", "ffmpeg"],
    *["dav1d", "openh264", "opus", "libogg", "libvorbis", "libjpeg-turbo", "libpng", "gcc"],
    *["nlohmann-json3", "nv-codec-headers"],
]


def run(*command, **options):
    """Returns what a command prints, or raises with that."""
    options = {"stderr": subprocess.STDOUT, "timeout": 300} | options
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True, **options)
    if result.returncode != 0:
        raise AssertionError(f"{command} ended with {result.returncode}:\n{result.stdout}")
    return result.stdout


def probe(file, entries, stream="v"):
    options = f"-v error -select_streams {stream} -count_frames -of csv=p=0 -show_entries"
    return run("ffprobe", *options.split(), f"stream={entries}", file).split()[0].rstrip(",")


class InstallTest(unittest.TestCase):
    """Works outside the checkout, as a user with no variables of ours."""

    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        shutil.copy(TESTS / "clips/h264_audio.mp4", cls.folder / "in.mp4")

    def as_user(self, *command, **variables):
        variables = {"PATH": "/usr/bin:/bin", "HOME": self.folder} | variables
        return run(*command, cwd=self.folder, env=variables)

    def assert_transcodes(self, command):
        frames = probe(self.folder / "in.mp4", "nb_read_frames")
        for ending in ("mp4", "mov", "mkv", "ts"):
            output = self.folder / f"o u t!é.{ending}"
            self.as_user(command, "--overwrite", "--audio", "encode", "in.mp4", output.name)
            self.assertEqual(probe(output, "codec_name,nb_read_frames"), f"h264,{frames}")
            self.assertEqual(probe(output, "codec_name", "a"), "aac")

    def assert_old_glibc(self, binary):
        words = run("readelf", "--version-info", "--wide", binary).split()
        versions = {word[6:] for word in words if word.startswith("GLIBC_2")}
        newest = max((tuple(map(int, one.split("."))) for one in versions), default=(2,))
        self.assertLessEqual(newest, OLDEST_GLIBC, binary)

    def assert_licences(self, folder):
        self.assertIn("apt-get source", (folder / "NOTICE").read_text())
        for library in LIBRARIES:
            texts = "".join(
                file.read_text(errors="replace").lower()
                for file in (folder / library).rglob("*")
                if file.is_file()
            )
            self.assertRegex(texts, "warranty|warranties", library)
