import contextlib
import os
import signal
import time
from pathlib import Path

from commands import PROGRAMS, CommandTest, quoted


def trial_on_driver(group):
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (
                os.getpgid(int(process.name)) == group
                and b"--trial" in (process / "cmdline").read_bytes()
                and b"libd3d12.so" in (process / "maps").read_bytes()
            ):
                return int(process.name)
    return None


def kill_group(leader):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)


class SelfTest(CommandTest):
    def test_a_hanging_trial_ends_with_the_tool(self):
        tool = self.start(
            f"GST_GPU_SIMULATE_D3D12=gpu=old,late=1000000 exec {quoted(PROGRAMS / 'launch')}"
            " run --simulate d3d12 gst-gpu-info --selftest d3d12"
        )
        self.addCleanup(kill_group, tool.pid)
        while not (trial := trial_on_driver(tool.pid)):
            self.assertIsNone(tool.poll())
            time.sleep(0.05)
        os.kill(trial, signal.SIGSTOP)
        tool.kill()
        # The output ends only when the trial, which shares it, is gone too.
        self.finish(tool, -signal.SIGKILL)
