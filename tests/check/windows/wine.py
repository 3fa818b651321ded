"""Programs for Windows, run under Wine in a folder of their own. FFmpeg runs on Linux."""

import os
import re
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["GST_GPU_TEST_BUILD"])
# Wine cannot share textures, and has no AF_UNIX sockets.
LAUNCH = f"gst-launch-1.0 --gst-plugin-load=Z:{BUILD}/tests/windows/libgstsimulatedsharing.dll"
TEXTURES = "video/x-raw(memory:D3D11Memory)"
SIZE, FRAMES = (256, 144), 8
# FFmpeg's name for each of GStreamer's formats.
FORMATS = {"NV12": "nv12", "I420": "yuv420p", "P010_10LE": "p010le", "BGRA": "bgra"}


class WineTest(unittest.TestCase):
    # The simulated DLLs that the programs find. Wine has a D3D12 of its own, without encoders.
    drivers = ()

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def start(self, command, **variables):
        loads = {"d3d12": "b", "nvcuda": "", "nvEncodeAPI64": ""} | dict.fromkeys(self.drivers, "n")
        overrides = "".join(f";{name}={order}" for name, order in loads.items())
        environment = {
            "WINEDLLOVERRIDES": os.environ["WINEDLLOVERRIDES"] + overrides,
            # The registry remembers what the drivers can do.
            "GST_REGISTRY_1_0": f"Z:{BUILD}/registry-{'-'.join(self.drivers)}.bin",
            "G_DEBUG": "fatal-criticals",
        }
        process = subprocess.Popen(
            ["wine", *shlex.split(command)],
            cwd=self.folder,
            env=os.environ | environment | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def finish(self, process, status=0):
        output = process.communicate(timeout=600)[0]
        self.assertEqual(process.returncode, status, f"{shlex.join(process.args)}\n{output}")
        return output

    def output_of(self, command, status=0, **variables):
        return self.finish(self.start(command, **variables), status)

    def ffmpeg(self, arguments):
        command = ["ffmpeg", "-y", "-nostdin", *shlex.split(arguments)]
        result = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stderr

    def source(self, format):
        """Writes in.raw, and returns the elements that read it."""
        pattern = f"testsrc2=size={SIZE[0]}x{SIZE[1]}:rate=25"
        self.ffmpeg(
            f"-f lavfi -i {pattern} -frames {FRAMES} -pix_fmt {FORMATS[format]} -f rawvideo in.raw"
        )
        return (
            f"filesrc location=in.raw ! rawvideoparse format={format.lower().replace('_', '-')}"
            f" width={SIZE[0]} height={SIZE[1]}"
        )

    def psnr_of(self, file, format):
        """Returns the PSNR of the worst frame that FFmpeg decodes, against in.raw."""
        raw = f"-f rawvideo -pix_fmt {FORMATS[format]} -s {SIZE[0]}x{SIZE[1]}"
        self.ffmpeg(f"-xerror -err_detect explode -i {file} -fps_mode passthrough {raw} out.raw")
        self.assertEqual(len(self.bytes_of("out.raw")), len(self.bytes_of("in.raw")))
        log = self.ffmpeg(f"{raw} -i out.raw {raw} -i in.raw -lavfi psnr -f null -")
        return float(re.search(r"PSNR .* min:(\S+)", log)[1])

    def bytes_of(self, file):
        return (self.folder / file).read_bytes()
