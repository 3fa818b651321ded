#!/usr/bin/env python3
"""Measures the Python package beside the C reader, OpenCV and x264, in one run on a GPU.

It needs the wheel, PyTorch, OpenCV and the real streams. It reaches the C reader and x264 through
ctypes, so run it with a bundle's `tests/launch run`.
"""

# ruff: noqa: ANN401 (what a C function takes and gives has no Python type)

import csv
import ctypes as c
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import gstgpu
import torch

CLIPS, FRAMES, SIDE = 96, 8, 224
X264 = "x264enc speed-preset=veryfast pass=qual quantizer=23 bitrate=100000"
# These are values of GstState and GstMessageType.
NULL_STATE, PLAYING, EOS = 1, 4, 1
FIRST_FRAME = """
import sys, time
start = time.perf_counter()
import gstgpu
assert gstgpu.VideoReader(sys.argv[1])[0].device == "cuda:0"
print(time.perf_counter() - start)
"""
LIBRARIES = [c.CDLL(f"libgst{name}-1.0.so.0") for name in ("gpu", "app")]


def call(name: str, *arguments: Any) -> Any:
    """Calls a function whose arguments and result are pointers or integers."""
    function = next(getattr(each, name) for each in LIBRARIES if hasattr(each, name))
    function.restype = c.c_void_p
    return function(*(c.c_void_p(each) if isinstance(each, int) else each for each in arguments))


def play(description: str, frames: torch.Tensor | None = None) -> None:
    """Plays a pipeline to its end, and pushes `frames` into its element "source"."""
    pipeline = call("gst_parse_launch", description.encode(), None)
    call("gst_element_set_state", pipeline, PLAYING)
    if frames is not None:
        source = call("gst_bin_get_by_name", pipeline, b"source")
        for frame in frames:
            whole = (frame.data_ptr(), frame.nbytes, 0, frame.nbytes)
            buffer = call("gst_buffer_new_wrapped_full", 0, *whole, None, None)
            call("gst_app_src_push_buffer", source, buffer)
        call("gst_app_src_end_of_stream", source)
    bus = call("gst_element_get_bus", pipeline)
    if not call("gst_bus_timed_pop_filtered", bus, 30 * 10**9, EOS):
        sys.exit(f"This did not end: {description}")
    call("gst_element_set_state", pipeline, NULL_STATE)


def seconds_of(work: Callable[[], object], repeats: int = 5) -> float:
    """Returns the median time, after a run that warms up."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def report(name: str, unit: str, ours: float, peer: float) -> None:
    ratio = peer / ours if unit == "s" else ours / peer
    print(f"{name:52} {ours:10.3f} {peer:10.3f} {unit:9} {ratio:6.2f}x", flush=True)


def make_clip(path: str) -> None:
    """Makes the 720p clip of the `sampling` benchmark."""
    streams = Path(os.environ["GST_GPU_TEST_STREAMS"])
    rows = csv.DictReader((streams / "manifest.tsv").read_text().splitlines(), delimiter="\t")
    camera = next(r for r in rows if "natural-source" in r["traits"] and int(r["frames"]) >= 300)
    os.symlink(streams.resolve() / camera["file"], "camera")
    play(
        "filesrc location=camera ! video/x-h264,framerate=30/1 ! h264parse ! gpunvdec"
        " ! identity eos-after=301 ! gpucudaconvert ! video/x-raw,format=I420,width=1280,height=720"
        f" ! {X264} bframes=3 b-pyramid=true option-string=scenecut=0 key-int-max=250"
        f" ! video/x-h264,profile=high ! mp4mux ! filesink location={path}"
    )


def read_in_c(context: int, path: str, tensor: torch.Tensor) -> None:
    batch = call("gst_gpu_batch_new", context, SIDE, SIDE, 0, 0, None)
    for _ in range(CLIPS):
        reader = call("gst_gpu_reader_new", path.encode())
        call("gst_gpu_batch_add_evenly_spaced", batch, reader, FRAMES)
        call("g_object_unref", reader)
    call("gst_gpu_batch_read", batch, tensor.data_ptr(), tensor.nbytes, 0, None)
    call("g_object_unref", batch)


def read_with_opencv(path: str, seeks: bool) -> None:
    """Reads a clip on each core. The frames stay on the host."""

    def read(_: int) -> None:
        capture = cv2.VideoCapture(path, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        last, position = int(capture.get(cv2.CAP_PROP_FRAME_COUNT)) - 1, 0
        for number in (index * last // (FRAMES - 1) for index in range(FRAMES)):
            if seeks and number > position:
                capture.set(cv2.CAP_PROP_POS_FRAMES, number)
            else:
                for _skipped in range(number - position):
                    capture.grab()
            cv2.resize(capture.read()[1], (SIDE, SIDE))
            position = number + 1

    with ThreadPoolExecutor(os.cpu_count()) as threads:
        list(threads.map(read, range(CLIPS // 3)))


def measure_reading(path: str) -> None:
    def read() -> torch.Tensor:
        return torch.from_dlpack(gstgpu.read_clips([path] * CLIPS, FRAMES, size=(SIDE, SIDE)))

    ours = CLIPS / seconds_of(read)
    context, tensor = call("gst_gpu_cuda_context_new_primary", 0, None), torch.zeros_like(read())
    in_c = CLIPS / seconds_of(lambda: read_in_c(context, path, tensor))
    if not torch.equal(tensor, read()):
        sys.exit("The package and the C reader give different frames.")
    report("8 frames of 720p clips, beside the C reader", "clips/s", ours, in_c)
    cv2.setNumThreads(1)
    through = CLIPS // 3 / seconds_of(lambda: read_with_opencv(path, seeks=False), 1)
    report("  beside OpenCV on all cores, reading through", "clips/s", ours, through)
    seeking = CLIPS // 3 / seconds_of(lambda: read_with_opencv(path, seeks=True), 1)
    report("  beside OpenCV on all cores, seeking", "clips/s", ours, seeking)


def write_with_x264(frames: torch.Tensor) -> None:
    """Converts to I420 on the GPU, which spares the CPU that and halves the download."""
    red, green, blue = frames.half().unbind(1)
    luma = 0.2126 * red + 0.7152 * green + 0.0722 * blue
    chroma = torch.nn.functional.avg_pool2d(torch.stack([blue - luma, red - luma], 1), 2)
    planes = [16 + luma * 0.8588, 128 + chroma[:, 0] * 0.4734, 128 + chroma[:, 1] * 0.5578]
    i420 = torch.cat([plane.round().byte().flatten(1) for plane in planes], 1)
    caps = (
        f"video/x-raw,format=I420,width={frames.shape[3]},height={frames.shape[2]},framerate=24/1"
    )
    play(
        f"appsrc name=source format=time do-timestamp=true caps={caps} ! {X264} ! fakesink",
        torch.empty_like(i420, device="cpu", pin_memory=True).copy_(i420),
    )


def measure_writing(path: str) -> None:
    frames = torch.from_dlpack(gstgpu.VideoReader(path, size=(768, 1344))[:243])
    peer = seconds_of(lambda: write_with_x264(frames), 3)
    ours = seconds_of(lambda: gstgpu.write_video(None, frames, 24))
    report("243 frames of 1344x768 to MP4 bytes, beside x264", "s", ours, peer)
    floats = frames / 255
    report("  from float32", "s", seconds_of(lambda: gstgpu.write_video(None, floats, 24)), peer)
    report(
        "  frame by frame",
        "s",
        seconds_of(lambda: gstgpu.write_video(None, list(frames), 24)),
        peer,
    )


def measure_start(path: str) -> None:
    def first_frame() -> float:
        environment = os.environ | {"XDG_CACHE_HOME": os.getcwd()}
        command = [sys.executable, "-c", FIRST_FRAME, path]
        return float(subprocess.check_output(command, env=environment))

    first = first_frame()
    later = statistics.median(first_frame() for _ in range(3))
    report("from import to the first frame, beside 1 s", "s", later, 1)
    report("  the first time on a machine", "s", first, 1)


def main() -> None:
    call("gst_init", None, None)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        make_clip("clip.mp4")
        measure_start("clip.mp4")
        measure_reading("clip.mp4")
        measure_writing("clip.mp4")


if __name__ == "__main__":
    main()
