"""Writes frames and audio as a video."""

# ruff: noqa: ANN401 (a tensor may be of any library)

import math
import os
import threading
import warnings
from collections.abc import Iterable
from fractions import Fraction
from numbers import Real
from types import TracebackType
from typing import IO, Any, overload

from . import _native
from ._arguments import HOST, DimensionOrder, check_order, plain, properties, whole_number
from ._tensors import Tensor, as_float32, tensor_of

Destination = str | os.PathLike[str] | IO[bytes]
MAX_CHANNELS = 8


class VideoWriter:
    """Writes a video piece by piece. In a `with` block it is closed at the end, unless that raises.

    Args:
        destination: A path, a binary file object, or None for close() to return the bytes.
            Nothing arrives there before the video is complete.
        fps: The frames per second. 29.97 and the like mean 30000/1001.
        sample_rate: The samples per second of the audio.
        dimension_order: "NCHW" or "NHWC". It matters only if both would fit the frames.
        **options: `codec`, `container`, and properties of gpuenc such as `quality` or `bitrate`.
    """

    def __init__(
        self,
        destination: Destination | None,
        fps: float | Fraction,
        *,
        sample_rate: int | None = None,
        dimension_order: DimensionOrder | None = None,
        **options: object,
    ) -> None:
        if dimension_order is not None:
            check_order(dimension_order)
        self._order = dimension_order
        self._sample_rate = sample_rate
        self._lock = threading.Lock()
        self._file: IO[bytes] | None = None
        self._bytes: bytes | None = None
        #: Once the video is closed, the encoder that wrote it, such as "gpucudaenc".
        self.encoder: str | None = None
        self._handle: object | None
        if isinstance(destination, str | os.PathLike):
            path = os.path.join(os.getcwdb(), os.fsencode(destination))
            self._handle = _native.open_writer(_rate(fps), path)
        elif destination is None or hasattr(destination, "write"):
            self._file = destination
            self._handle = _native.open_writer(_rate(fps))
        else:
            kind = type(destination).__name__
            raise TypeError(f"destination must be a path, a file object or None, not {kind}.")
        if options.get("codec") == "hevc":
            options["codec"] = "h265"
        try:
            for name, value in properties(options):
                _warn(_native.set_writer_option(self._handle, name, value))
        except BaseException:
            self._handle = None
            raise

    def write(self, frames: Any) -> None:
        """Appends one RGB frame or a batch: uint8, or float from 0 to 1, on the GPU or the host."""
        tensor = tensor_of(frames, "frames", "uint8, or floating point from 0 to 1")
        shape, strides = _as_nchw(tensor, self._order)
        with self._lock:
            notes = _native.write_frames(
                self._open(),
                tensor.device,
                tensor.address,
                tensor.type.code,
                (shape[0], *shape[2:]),
                strides,
            )
        _warn(notes)

    def write_audio(self, samples: Any) -> None:
        """Appends [samples], [channels, samples] or [samples, channels], from -1 to 1."""
        if self._sample_rate is None:
            raise ValueError("Audio needs a sample_rate.")
        rate = whole_number(plain(self._sample_rate), "sample_rate", 1, 1 << 20)
        tensor = _audio_of(samples)
        shape, strides = (1, *tensor.shape)[-2:], (0, *tensor.strides)[-2:]
        if shape[0] > MAX_CHANNELS:
            shape, strides = shape[::-1], strides[::-1]
        if len(tensor.shape) not in (1, 2) or not 1 <= shape[0] <= MAX_CHANNELS:
            raise ValueError(
                f"audio must have the shape [samples] or [channels, samples] with at most "
                f"{MAX_CHANNELS} channels, not {list(tensor.shape)}."
            )
        with self._lock:
            notes = _native.write_audio(self._open(), tensor.address, rate, shape, strides)
        _warn(notes)

    def close(self) -> bytes | None:
        """Completes the video. Returns its bytes if the destination is None."""
        with self._lock:
            if self.encoder is not None:
                return self._bytes
            try:
                data, self.encoder, notes = _native.finish_writer(self._open())
            finally:
                self._handle = None
            if self._file is None:
                self._bytes = data
            else:
                self._file.write(data or b"")
        _warn(notes)
        return self._bytes

    def __enter__(self) -> "VideoWriter":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if kind is None:
            self.close()
        self._handle = None

    def _open(self) -> object:
        if self._handle is None:
            raise ValueError("The writer is closed.")
        return self._handle


@overload
def write_video(
    destination: Destination,
    frames: Any,
    fps: float | Fraction,
    *,
    audio: Any = None,
    sample_rate: int | None = None,
    dimension_order: DimensionOrder | None = None,
    **options: object,
) -> None: ...
@overload
def write_video(
    destination: None,
    frames: Any,
    fps: float | Fraction,
    *,
    audio: Any = None,
    sample_rate: int | None = None,
    dimension_order: DimensionOrder | None = None,
    **options: object,
) -> bytes: ...
def write_video(
    destination: Destination | None,
    frames: Any,
    fps: float | Fraction,
    *,
    audio: Any = None,
    sample_rate: int | None = None,
    dimension_order: DimensionOrder | None = None,
    **options: object,
) -> bytes | None:
    """Writes a whole video. By default it is an MP4 file that browsers play.

    Args:
        destination: A path, a binary file object, or None to get the bytes back.
        frames: [frames, 3, height, width] or [frames, height, width, 3], or any iterable of frames
            or of such batches.
        audio: [samples] or [channels, samples], from -1 to 1.

    The other arguments are those of VideoWriter.
    """
    is_array = hasattr(frames, "__dlpack__") or hasattr(frames, "__array_interface__")
    are_pieces = isinstance(frames, Iterable) and not is_array
    with VideoWriter(
        destination, fps, sample_rate=sample_rate, dimension_order=dimension_order, **options
    ) as writer:
        if audio is not None:
            writer.write_audio(audio)
        for piece in frames if are_pieces else [frames]:
            writer.write(piece)
        return writer.close()


def _warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, RuntimeWarning, stacklevel=3)


def _rate(fps: object) -> tuple[int, int]:
    value = plain(fps)
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"fps must be a number, not {type(fps).__name__}.")
    if not 0.001 <= float(value) <= 1000:
        raise ValueError(f"fps must be from 0.001 to 1000, not {fps}.")
    rate = value if isinstance(value, Fraction) else Fraction(float(value))
    ntsc = Fraction(round(rate) * 1000, 1001)
    if isinstance(value, float) and math.isclose(rate, ntsc, rel_tol=2e-4):
        rate = ntsc
    return rate.limit_denominator(100_000).as_integer_ratio()


def _as_nchw(tensor: Tensor, order: str | None) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Returns the shape and the strides of frames, with the axes in that order."""
    if len(tensor.shape) in (3, 4):
        shape, strides = (1, *tensor.shape)[-4:], (0, *tensor.strides)[-4:]
        for name, axes in (("NCHW", (0, 1, 2, 3)), ("NHWC", (0, 3, 1, 2))):
            if shape[axes[1]] == 3 and order in (None, name):
                return tuple(shape[axis] for axis in axes), tuple(strides[axis] for axis in axes)
    forms = {"NCHW": "[frames, 3, height, width]", "NHWC": "[frames, height, width, 3]"}
    expected = forms[order] if order else " or ".join(forms.values())
    raise ValueError(
        f"frames must have the shape {expected}, or be one such frame, not {list(tensor.shape)}."
    )


def _audio_of(samples: Any) -> Tensor:
    expected = "floating point from -1 to 1"
    # Audio is small, and the CPU encodes it.
    if hasattr(samples, "cpu"):
        samples = samples.cpu()
    tensor = tensor_of(samples, "audio", expected)
    if tensor.type.name == "float16":
        tensor = tensor_of(as_float32(samples), "audio", expected)
    if tensor.type.name != "float32":
        raise TypeError(f"audio must be {expected}, not {tensor.type.name}.")
    if tensor.device != HOST:
        raise ValueError(f"audio must be on the CPU, not on cuda:{tensor.device}.")
    return tensor
