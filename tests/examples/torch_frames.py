#!/usr/bin/env python3
"""Decodes a file into PyTorch tensors, runs a model on them, and encodes the result.

usage: torch_frames.py IN OUT.mp4

Frames stay on the GPU up to the encoder. The program calls the C libraries through ctypes, so it
does not need PyGObject.
"""

# ruff: noqa: ANN401 (what a C function takes and gives has no Python type)

import ctypes as c
import itertools
import sys
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import torch

SIDE = 640
BATCH = 8
NORMALISE = 'mean="<0.485,0.456,0.406>" deviation="<0.229,0.224,0.225>"'
TENSORS = f"other/tensors(memory:CUDAMemory),types=float32,dimensions={SIDE}:{SIDE}:3:1"

# These are values of GstState, GstMessageType and GstBufferCopyFlags.
NULL_STATE, PLAYING = 1, 4
EOS, ERROR = 1, 2
COPY_TIMESTAMPS = 2
P = c.c_void_p
Notify = c.CFUNCTYPE(None, P)


class GError(c.Structure):
    _fields_ = (("domain", c.c_uint32), ("code", c.c_int), ("message", c.c_char_p))


class CudaFrame(c.Structure):
    """Mirrors GstGpuCudaFrame in gstgpucuda.h."""

    _fields_ = (
        ("width", c.c_int),
        ("height", c.c_int),
        ("planes", P * 4),
        ("strides", c.c_int * 4),
        ("reserved", P * 4),
    )


LIBRARIES = [c.CDLL(f"libgst{name}-1.0.so.0") for name in ("gpu", "app")]


def call(name: str, *arguments: Any, gives: Any = P) -> Any:
    """Calls a C function whose return type is `gives`."""
    function = next(getattr(library, name) for library in LIBRARIES if hasattr(library, name))
    function.restype = gives
    result = function(*arguments)
    return P(result) if gives is P else result


def checked(name: str, *arguments: Any, gives: Any = P) -> Any:
    """Calls a C function whose last parameter is a GError, and exits if it reports an error."""
    error = c.POINTER(GError)()
    result = call(name, *arguments, c.byref(error), gives=gives)
    if error:
        sys.exit(error.contents.message.decode())
    return result


def current_stream() -> P:
    return P(torch.cuda.current_stream().cuda_stream)


class Pipeline:
    """Plays a pipeline that has a filesrc or filesink "file", and an appsink or appsrc "app"."""

    def __init__(self, description: str, location: str, context: P) -> None:
        self.bin = checked("gst_parse_launch", description.encode())
        self.bus = call("gst_element_get_bus", self.bin)
        self.app = call("gst_bin_get_by_name", self.bin, b"app")
        file = call("gst_bin_get_by_name", self.bin, b"file")
        call("gst_util_set_object_arg", file, b"location", location.encode())
        call("gst_element_set_context", self.bin, context)
        call("gst_element_set_state", self.bin, PLAYING)

    def has_ended(self, milliseconds: int = 0) -> bool:
        timeout = c.c_uint64(milliseconds * 1_000_000)
        message = call("gst_bus_timed_pop_filtered", self.bus, timeout, EOS | ERROR)
        # An error message has a structure, and an EOS message has none.
        if message and call("gst_message_get_structure", message):
            error = c.POINTER(GError)()
            call("gst_message_parse_error", message, c.byref(error), None)
            sys.exit(error.contents.message.decode())
        return bool(message)


def samples(reader: Pipeline) -> Iterator[P]:
    while not reader.has_ended():
        if sample := call("gst_app_sink_try_pull_sample", reader.app, c.c_uint64(100_000_000)):
            yield sample


def read_into(tensor: torch.Tensor, sample: P, context: P) -> None:
    """Copies a decoded frame into `tensor`, on the GPU."""
    frame = CudaFrame()
    caps, buffer = call("gst_sample_get_caps", sample), call("gst_sample_get_buffer", sample)
    checked("gst_gpu_cuda_frame_map", c.byref(frame), context, caps, buffer, current_stream())
    layout = {"shape": (3, SIDE, SIDE), "typestr": "<f4", "data": (frame.planes[0], False)}
    # This tensor is a view of the pipeline's memory. A model could also read it without the copy.
    view = torch.as_tensor(SimpleNamespace(__cuda_array_interface__=layout | {"version": 2}))
    tensor.copy_(view)
    call("gst_gpu_cuda_frame_unmap", c.byref(frame))


# This keeps each tensor alive until the pipeline has read it and calls give_back with its number.
lent: dict[int, torch.Tensor] = {}
loan_numbers = itertools.count(1)
give_back = Notify(lent.__delitem__)


def write(writer: Pipeline, tensor: torch.Tensor, like: P, context: P) -> None:
    """Pushes `tensor` without a copy, with the caps and timestamps of the sample `like`."""
    number = next(loan_numbers)
    lent[number] = tensor
    caps = call("gst_sample_get_caps", like)
    planes = (P * 3)(*(plane.data_ptr() for plane in tensor))
    buffer = checked(
        "gst_gpu_wrap_cuda_frame",
        context,
        caps,
        planes,
        None,
        current_stream(),
        P(number),
        give_back,
    )
    timed = call("gst_sample_get_buffer", like)
    call("gst_buffer_copy_into", buffer, timed, COPY_TIMESTAMPS, c.c_size_t(0), c.c_ssize_t(-1))
    call("gst_app_src_set_caps", writer.app, caps)
    call("gst_app_src_push_buffer", writer.app, buffer)


def model(video: torch.Tensor) -> torch.Tensor:
    """Sharpens the left half of a clip whose dimensions are [channel, frame, height, width]."""
    result = video.clone()
    detail = video - torch.nn.functional.avg_pool2d(video, 9, stride=1, padding=4)
    result[..., : SIDE // 2] += 3 * detail[..., : SIDE // 2]
    return result


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    call("gst_init", None, None)
    context = checked("gst_gpu_cuda_context_new_primary", torch.cuda.current_device())
    reader = Pipeline(
        f"filesrc name=file ! decodebin ! gpucudaconvert video-direction=auto {NORMALISE}"
        f" ! {TENSORS} ! appsink name=app sync=false max-buffers={BATCH}",
        sys.argv[1],
        context,
    )
    writer = Pipeline(
        f"appsrc name=app format=time ! gpucudaconvert {NORMALISE}"
        " ! video/x-raw(memory:CUDAMemory),format=NV12,colorimetry=bt709"
        " ! gpuenc ! mp4mux ! filesink name=file",
        sys.argv[2],
        context,
    )
    count = 0
    frames = samples(reader)
    while batch := list(itertools.islice(frames, BATCH)):
        video = torch.empty(3, len(batch), SIDE, SIDE, device="cuda")
        for index, sample in enumerate(batch):
            read_into(video[:, index], sample, context)
        result = model(video)
        for index, sample in enumerate(batch):
            write(writer, result[:, index], sample, context)
            call("gst_mini_object_unref", sample)
        count += len(batch)
        # Wait for the encoder, so that batches do not pile up in GPU memory.
        while call("gst_app_src_get_current_level_buffers", writer.app, gives=c.c_uint64) > BATCH:
            writer.has_ended(milliseconds=1)
    call("gst_app_src_end_of_stream", writer.app)
    while not writer.has_ended(milliseconds=100):
        pass
    for pipeline in (reader, writer):
        call("gst_element_set_state", pipeline.bin, NULL_STATE)
    print(f"{count} frames went through PyTorch, and {len(lent)} are still lent.")


if __name__ == "__main__":
    main()
