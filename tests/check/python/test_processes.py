import importlib.util
import re
import shutil
import subprocess
import sys
import threading
import unittest

import gstgpu
from support import CLIPS, HAS_GPU, ROOT, PackageTest, needs_gpu, probe

needs_torch = unittest.skipUnless(importlib.util.find_spec("torch"), "needs PyTorch")
FORKING = """
import multiprocessing, sys, gstgpu
def child(video):
    try:
        frames = video[::20]
        print(frames.device, len(gstgpu.VideoReader(gstgpu.write_video(None, frames, 5))))
    except gstgpu.Error as error:
        print(error)
def fork(video):
    process = multiprocessing.get_context("fork").Process(target=child, args=[video])
    process.start()
    process.join()
    assert process.exitcode == 0
video = gstgpu.VideoReader(sys.argv[1], size=(32, 32))
"""


class Processes(PackageTest):
    def test_the_package_needs_no_other(self):
        program = """
            import sys, gstgpu
            data = gstgpu.write_video(None, gstgpu.VideoReader(sys.argv[1])[:3], 30)
            print(len(gstgpu.VideoReader(data)), {"gi", "numpy", "torch"} & set(sys.modules))
        """
        self.assertEqual(self.output_of(program, CLIPS / "h264.mp4"), "3 set()")

    def test_a_fork_after_opening_and_reading_on_the_cpu_works(self):
        program = FORKING + "gstgpu.VideoReader(sys.argv[1], device='cpu')[0]\nfork(video)"
        for name, frames in [("h264.ts", 5), ("h264_open_gop_10.mkv", 4)]:
            output = self.output_of(program, CLIPS / name)
            self.assertEqual(output, f"{'cuda:0' if HAS_GPU else 'cpu'} {frames}")

    @needs_gpu
    def test_a_fork_after_cuda_has_started_is_a_clear_error(self):
        by_another_library = "import ctypes\nctypes.CDLL('libcuda.so.1').cuInit(0)"
        for start in ("kept = video[0]", by_another_library):
            output = self.output_of(f"{FORKING}{start}\nfork(video)\nvideo[1]", CLIPS / "h264.ts")
            self.assertRegex(output, "forked after CUDA.*spawn")

    def test_a_child_leaves_its_parents_writer_alone(self):
        program = """
            import os, sys, gstgpu
            frames = gstgpu.VideoReader(sys.argv[1], device="cpu")[:2]
            writer = gstgpu.VideoWriter("out.mp4", 30)
            writer.write(frames)
            if os.fork() == 0:
                try:
                    writer.close()
                except gstgpu.Error as error:
                    print(error, flush=True)
                os._exit(0)
            os.wait()
            writer.close()
        """
        self.assertIn("after a fork", self.output_of(program, CLIPS / "h264.mp4"))
        self.assertEqual(probe(self.folder / "out.mp4", "stream")["streams"][0]["nb_frames"], "2")

    def test_exit_is_clean_with_work_left_over(self):
        program = """
            import sys, threading, gstgpu
            video = gstgpu.VideoReader(sys.argv[1], size=(32, 32))
            frames = video[:5]
            writer = gstgpu.VideoWriter("out.mp4", 30)
            writer.write(frames)
            threading.Thread(target=lambda: [video[::50] for _ in range(999)], daemon=True).start()
            video[200]
        """
        self.output_of(program, CLIPS / "h264.mp4")
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_ctrl_c_ends_a_read(self):
        program = """
            import signal, sys, gstgpu
            video = gstgpu.VideoReader(sys.argv[1], size=(8, 8))
            signal.signal(signal.SIGALRM, signal.default_int_handler)
            signal.setitimer(signal.ITIMER_REAL, 1)
            try:
                # This would take many minutes.
                gstgpu.read_clips([video] * 20_000, 64, size=(2, 2), method="lanczos")
            except KeyboardInterrupt:
                print(video[5].shape)
        """
        self.assertEqual(self.output_of(program, CLIPS / "h264.mp4"), "(3, 8, 8)")

    def test_reading_releases_the_gil(self):
        # With so long an interval, Python takes the GIL from no thread that keeps it.
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1000)
        video = gstgpu.VideoReader(CLIPS / "h264.mp4", size=(8, 8), device="cpu")
        done = []
        reading = threading.Thread(target=lambda: done.append(video[:]))
        reading.start()
        self.assertEqual(done, [])
        reading.join()

    @needs_torch
    def test_the_readmes_lines(self):
        if HAS_GPU and "True" not in self.output_of(
            "import torch; print(torch.cuda.is_available())"
        ):
            self.skipTest("needs a PyTorch that can use the GPU")
        shutil.copy(CLIPS / "h264.mp4", self.folder / "in.mp4")
        self.output_of(
            re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[0]
        )
        self.assertEqual(probe(self.folder / "out.mp4", "stream")["streams"][0]["nb_frames"], "30")

    @needs_torch
    def test_the_data_loader_example(self):
        command = [
            sys.executable,
            ROOT / "tests/examples/data_loader.py",
            *[CLIPS / "h264.mp4"] * 3,
        ]
        output = subprocess.check_output([*command, "none.mp4"], text=True, timeout=200)
        self.assertIn("Rank 0 trained on 3 clips", output)
