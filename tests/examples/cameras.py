#!/usr/bin/env python3
"""Receives several RTP cameras, and gives PyTorch a batch of their frames on the GPU.

The program also plays the cameras, on this machine's loopback interface. Each shows a white ball,
which a stand-in for a detector finds.
"""

from types import SimpleNamespace

import torch
from example import Gst, GstGpu, playing, samples

SIZES = [(1280, 720), (640, 480), (480, 640)]
FIRST_PORT = 5004
SIDE = 320

cameras = Gst.parse_launch(
    " ".join(
        f"videotestsrc is-live=true pattern=ball ! video/x-raw,width={width},height={height}"
        " ! gpuenc tune=low-latency bitrate=1000 gop-size=30 ! rtph264pay"
        f" ! udpsink host=127.0.0.1 port={FIRST_PORT + 2 * number}"
        for number, (width, height) in enumerate(SIZES)
    )
)

# If the model is too slow, the appsink drops old batches.
receiver = Gst.parse_launch(
    f"gpucudabatch name=batch width={SIDE} height={SIDE}"
    " ! other/tensors(memory:CUDAMemory),types=float16"
    " ! appsink name=sink async=false sync=false max-buffers=2 drop=true "
    + " ".join(
        f"udpsrc address=127.0.0.1 port={FIRST_PORT + 2 * number}"
        " caps=application/x-rtp,media=video,encoding-name=H264,clock-rate=90000"
        " ! rtpjitterbuffer latency=50 ! rtph264depay wait-for-keyframe=true ! h264parse"
        f" ! gpunvdec ! batch.sink_{number}"
        for number in range(len(SIZES))
    )
)
# The pipeline has to work in PyTorch's CUDA context.
context = GstGpu.cuda_context_new_primary(torch.cuda.current_device())
receiver.set_context(context)


def detect(pictures: torch.Tensor) -> list[list[float]]:
    """Returns the left, top, right and bottom edge of the bright pixels in each picture."""
    bright = pictures.amax(dim=1) > 0.5
    columns, rows = bright.any(dim=1).float(), bright.any(dim=2).float()
    starts = [line.argmax(dim=1) for line in (columns, rows)]
    ends = [SIDE - line.flip(1).argmax(dim=1) for line in (columns, rows)]
    boxes: list[list[float]] = torch.stack(starts + ends, dim=1).float().tolist()
    return boxes


with playing(receiver), playing(cameras):
    for count, sample in zip(range(90), samples(receiver), strict=False):
        buffer = sample.get_buffer()
        meta = GstGpu.buffer_get_gpu_batch_meta(buffer)

        # This tensor is a view of the pipeline's memory, and is valid until unmap().
        stream = torch.cuda.current_stream().cuda_stream
        _, frame = GstGpu.cuda_frame_map(context, sample.get_caps(), buffer, stream or None)
        layout = {
            "shape": (meta.n_slots, 3, frame.height, frame.width),
            "typestr": "<f2",
            "data": (frame.get_plane(0), False),
            "version": 2,
        }
        boxes = detect(torch.as_tensor(SimpleNamespace(__cuda_array_interface__=layout)))
        frame.unmap()

        for index, box in enumerate(boxes if count % 30 == 29 else []):
            _, slot = meta.get_slot(index)
            left, top, right, bottom = slot.map_box(*box)
            print(
                f"camera {slot.source}, frame {slot.frame}: a ball of {right - left:.0f}x"
                f"{bottom - top:.0f} at {left:.0f},{top:.0f}"
                f" in {slot.source_width}x{slot.source_height}"
            )
