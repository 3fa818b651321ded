"""Runs gst-gpu-transcode on files that FFmpeg makes, and has FFmpeg judge what it writes."""

import json
import os
import re
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

from commands import PROGRAMS

VIDEO = "-f lavfi -i testsrc2=size=192x144:rate=25:duration=2"
FRAMES = 50
X264 = "-c:v libx264 -preset ultrafast -bf 2 -g 25"
# It is silent but for a beep that starts at one second.
BEEP = "-f lavfi -i 'aevalsrc=sin(6000*t)/2*between(t\\,1\\,1.2):sample_rate=48000:duration=2'"
# Asking a software Vulkan driver for an encoder would take most of each run.
ENVIRONMENT = {"G_DEBUG": "fatal-warnings", "VK_LOADER_DRIVERS_DISABLE": "*lvp*"}


class TranscodeTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def ffmpeg(self, arguments, program="ffmpeg -nostdin -y"):
        command = shlex.split(f"{program} -hide_banner {arguments}")
        done = subprocess.run(command, cwd=self.folder, capture_output=True, timeout=120)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done

    def make(self, name="in.mp4", options=""):
        self.ffmpeg(f"{VIDEO} {BEEP} {X264} {options} {name}")
        return self.folder / name

    def start(self, arguments, simulator=None, **options):
        """`arguments` is a list, or a string that is split as by a shell."""
        launcher = [PROGRAMS / "launch", "run", "--simulate", simulator] if simulator else []
        words = shlex.split(arguments) if isinstance(arguments, str) else arguments
        process = subprocess.Popen(
            [*launcher, "gst-gpu-transcode", *words],
            cwd=self.folder,
            env=os.environ | ENVIRONMENT | options.pop("env", {}),
            text=True,
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options,
        )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def transcode(self, arguments, status=0, **options):
        """Returns the standard output and the standard error."""
        process = self.start(arguments, **options)
        printed = process.communicate(timeout=120)
        self.assertEqual(process.returncode, status, printed)
        return printed

    def files(self):
        paths = self.folder.rglob("*")
        return sorted(str(path.relative_to(self.folder)) for path in paths if not path.is_dir())

    def probe(self, arguments):
        return json.loads(self.ffmpeg(f"-of json {arguments}", "ffprobe").stdout)

    def streams(self, file, kind):
        return self.probe(f"-show_streams -select_streams {kind} {file}")["streams"]

    def codecs(self, file, kind):
        return [stream["codec_name"] for stream in self.streams(file, kind)]

    def frame_times(self, file):
        frames = self.probe(f"-select_streams V:0 -show_entries frame=pts_time {file}")["frames"]
        return [float(frame["pts_time"]) for frame in frames]

    def beep_time(self, file, track=0):
        """Returns the seconds from the first frame to the beep."""
        detect = "-af silencedetect=noise=0.05:duration=0.05"
        log = self.ffmpeg(f"-copyts -i {file} -map 0:a:{track} {detect} -f null -").stderr
        return float(re.search(rb"silence_end: ([\d.]+)", log)[1]) - self.frame_times(file)[0]

    def psnr(self, file, original, filters="null"):
        """Returns the PSNR of the worst frame, against `original` after `filters`."""
        graph = f"[0:v]settb=1,setpts=N[a];[1:v]{filters},settb=1,setpts=N[b];[a][b]psnr"
        log = self.ffmpeg(f"-i {file} -i {original} -lavfi '{graph}' -an -f null -").stderr
        return float(re.search(rb"min:(\S+)", log)[1])

    def assert_same_times(self, file, original):
        ours, theirs = self.frame_times(file), self.frame_times(original)
        self.assertEqual(len(ours), len(theirs))
        for our, their in zip(ours, theirs, strict=True):
            self.assertAlmostEqual(our - ours[0], their - theirs[0], delta=0.0015)
