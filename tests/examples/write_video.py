#!/usr/bin/env python3
"""Writes one second of a fade from blue to red, with a tone. usage: write_video.py FILE"""

import math
import sys
from array import array

from example import GstGpu

WIDTH, HEIGHT = 320, 180
FRAME_RATE = 24
SAMPLE_RATE = 48000

writer = GstGpu.Writer.new(sys.argv[1], FRAME_RATE, 1)
writer.set_option("quality", "20")

one_frame = GstGpu.Frames()
one_frame.n_frames, one_frame.width, one_frame.height = 1, WIDTH, HEIGHT
one_frame.type = GstGpu.DataType.FLOAT32
one_frame.channel_stride, one_frame.column_stride, one_frame.row_stride = 4, 12, 12 * WIDTH
for frame in range(FRAME_RATE):
    red = frame / FRAME_RATE
    pixels = array("f", [red, 0, 1 - red]) * (WIDTH * HEIGHT)
    writer.write_host_frames(one_frame, pixels.buffer_info()[0])

tone = array("f", (math.sin(math.tau * 440 * at / SAMPLE_RATE) / 4 for at in range(SAMPLE_RATE)))
mono = GstGpu.Audio()
mono.n_samples, mono.n_channels, mono.sample_rate, mono.sample_stride = len(tone), 1, SAMPLE_RATE, 4
writer.write_audio(mono, tone.buffer_info()[0])

writer.finish()
