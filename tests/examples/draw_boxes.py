#!/usr/bin/env python3
"""Draws boxes on a video, which stays on the GPU.

usage: draw_boxes.py IN OUT.mp4
"""

import sys

import gi
from example import Gst, has_ended, playing

gi.require_version("GstVideo", "1.0")
from gi.repository import GstVideo  # noqa: E402

LINE = 4
GREEN = bytes([0, 255, 0, 255])  # Blue, green, red and alpha.


def boxes_at(seconds: float) -> list[tuple[int, int, int, int]]:
    """Stands in for a detector. A box has a left, a top, a right and a bottom edge."""
    left = 16 + round(30 * seconds)
    return [(left, 16, left + 64, 80)]


def bar(x: int, y: int, width: int, height: int) -> GstVideo.VideoOverlayRectangle:
    pixels = Gst.Buffer.new_wrapped(GREEN * (width * height))
    GstVideo.buffer_add_video_meta(pixels, 0, GstVideo.VideoFormat.BGRA, width, height)
    return GstVideo.VideoOverlayRectangle.new_raw(pixels, x, y, width, height, 0)


def draw(_: Gst.Element, sample: Gst.Sample) -> GstVideo.VideoOverlayComposition:
    """Makes each box of four bars, so that only its outline is uploaded."""
    composition = GstVideo.VideoOverlayComposition.new(None)
    for left, top, right, bottom in boxes_at(sample.get_buffer().pts / Gst.SECOND):
        for y in (top, bottom - LINE):
            composition.add_rectangle(bar(left, y, right - left, LINE))
        for x in (left, right - LINE):
            composition.add_rectangle(bar(x, top + LINE, LINE, bottom - top - 2 * LINE))
    return composition


if len(sys.argv) != 3:
    sys.exit(__doc__)
pipeline = Gst.parse_launch(
    "filesrc name=in ! decodebin ! overlaycomposition name=boxes"
    " ! gpucudaconvert video-direction=auto"
    " ! video/x-raw(memory:CUDAMemory),format=NV12,colorimetry=bt709"
    " ! gpuenc ! video/x-h264 ! mp4mux ! filesink name=out"
)
pipeline.get_by_name("in").set_property("location", sys.argv[1])
pipeline.get_by_name("out").set_property("location", sys.argv[2])
pipeline.get_by_name("boxes").connect("draw", draw)
with playing(pipeline):
    has_ended(pipeline, Gst.CLOCK_TIME_NONE)
