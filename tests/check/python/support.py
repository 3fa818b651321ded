"""What the tests of the Python package share. They run with a GPU or its simulator, and without."""

import json
import os
import subprocess
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path

import gstgpu
import numpy as np

ROOT = Path(__file__).resolve().parents[3]
CLIPS = Path(os.environ["GST_GPU_TEST_FOLDER"]) / "clips"
HAS_GPU = gstgpu.VideoReader(CLIPS / "h264.mp4")[0].device != "cpu"
needs_gpu = unittest.skipUnless(HAS_GPU, "needs a GPU")


def array(frames):
    return np.from_dlpack(frames.cpu())


def ffmpeg(*arguments):
    return subprocess.check_output(["ffmpeg", "-nostdin", "-v", "quiet", *arguments])


def probe(path, entries, *options):
    command = ["ffprobe", "-v", "quiet", "-of", "json", *options, "-show_entries", entries, path]
    return json.loads(subprocess.check_output(command))


def ffmpeg_rgb(path, height, width, frames=1000):
    """Decodes with FFmpeg's most exact conversion. It has to be told where the chroma lies."""
    first = probe(
        path,
        "frame=chroma_location:stream_side_data=rotation",
        "-select_streams",
        "v:0",
        "-read_intervals",
        "%+#20",
    )
    site = first["frames"][0].get("chroma_location", "unspecified")
    exact = "flags=accurate_rnd+full_chroma_int+bilinear"
    scale = f"scale={exact}:in_chroma_loc={'center' if site == 'unspecified' else site}"
    output = f"-map 0:v:0 -fps_mode passthrough -frames:v {frames} -f rawvideo".split()
    # FFmpeg would turn the chroma and forget where it lies, so the RGB is turned here.
    turns = round(
        sum(side.get("rotation", 0) for side in first["streams"][0].get("side_data_list", [])) / 90
    )
    data = ffmpeg("-noautorotate", "-i", path, "-vf", f"{scale},format=rgb24", *output, "-")
    size = (width, height) if turns % 2 else (height, width)
    return np.rot90(np.frombuffer(data, np.uint8).reshape(-1, *size, 3), turns, (1, 2))


def distance(first, second):
    return np.abs(first.astype(np.float32) - second)


class PackageTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def assert_same(self, frames, expected):
        np.testing.assert_array_equal(array(frames), expected, strict=True)

    def output_of(self, program, *arguments):
        """Runs a program in a new interpreter."""
        command = [sys.executable, "-c", textwrap.dedent(program), *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=100)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout.strip()
