"""Reads video into tensors, and writes tensors as video, on the GPU where there is one.

video = gstgpu.VideoReader("in.mp4", size=(224, 224))
frames = torch.from_dlpack(video[::10])
gstgpu.write_video("out.mp4", frames, fps=3)
"""

import atexit

from . import _native
from ._frames import Frames
from ._native import Error
from ._native import version as __version__
from ._reader import VideoMetadata, VideoReader, read_clips
from ._writer import VideoWriter, write_video

atexit.register(_native.finish_calls)

__all__ = [
    "Error",
    "Frames",
    "VideoMetadata",
    "VideoReader",
    "VideoWriter",
    "__version__",
    "read_clips",
    "write_video",
]
