"""Reads frames of one video, or of many at once."""

import dataclasses
import math
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import IO, Any, Literal

from . import _native
from ._arguments import (
    HOST,
    DimensionOrder,
    check_order,
    data_type,
    device_name,
    device_number,
    plain,
    properties,
    whole_number,
)
from ._frames import Frames

Source = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes]

MAX_FRAMES = 1 << 24
# Reading frame by frame fetches ever more frames ahead, up to this many bytes or frames.
READ_AHEAD_BYTES = 512 << 20
READ_AHEAD_FRAMES = 1024


@dataclasses.dataclass(frozen=True)
class VideoMetadata:
    """Describes the first video stream of a file. The size is that of an upright frame."""

    num_frames: int
    duration_seconds: float
    average_fps: float
    width: int
    height: int
    codec: str
    pixel_aspect_ratio: Fraction
    # The degrees by which frames are turned anticlockwise to be upright, as FFmpeg reports them.
    rotation: int
    mirrored: bool
    # The file is cut short or damaged, so that it lacks some of its frames.
    incomplete: bool


class _File:
    """A reader of the C API. A pickled one opens its file again."""

    def __init__(self, name: bytes, data: bytes | None = None) -> None:
        self.name = name
        self.data = data
        self.handle = _native.open_reader(name) if data is None else _native.open_reader(name, data)

    def __reduce__(self) -> tuple[type["_File"], tuple[bytes, bytes | None]]:
        return _File, (self.name, self.data)

    @staticmethod
    def of(source: "Source | VideoReader") -> "_File":
        if isinstance(source, VideoReader):
            return source._file
        if isinstance(source, str | os.PathLike):
            # The file is opened anew for each read, by when the working folder may have changed.
            return _File(os.path.join(os.getcwdb(), os.fsencode(source)))
        if isinstance(source, bytes | bytearray | memoryview):
            return _File(b"(bytes)", bytes(source))
        if not hasattr(source, "read"):
            kind = type(source).__name__
            raise TypeError(f"A video must be a path, bytes or a binary file object, not {kind}.")
        if hasattr(source, "seekable") and source.seekable():
            source.seek(0)
        if isinstance(source.read(0), str):
            raise TypeError("The file object gives text. Open the file with mode 'rb'.")
        name = getattr(source, "name", None)
        label = os.fsencode(name) if isinstance(name, str) else b"(file object)"
        return _File(label, bytes(source.read()))


@dataclasses.dataclass(frozen=True)
class _Clip:
    file: _File
    # A number of evenly spaced frames, or else their numbers or their times in nanoseconds.
    frames: int | list[int]
    by_time: bool = False


class _Form:
    """The form in which frames are given."""

    def __init__(
        self,
        size: Sequence[int],
        dtype: object,
        order: DimensionOrder,
        device: object,
        options: dict[str, object],
    ) -> None:
        sides = plain(size)
        if not isinstance(sides, Sequence) or len(sides) != 2:
            raise ValueError(f"size must be (height, width), not {size!r}.")
        height, width = (whole_number(side, "A side of size", 1, 1 << 20) for side in sides)
        check_order(order)
        self.size = (height, width)
        self.type = data_type(dtype)
        self.interleaved = order == "NHWC"
        self.shape = (height, width, 3) if self.interleaved else (3, height, width)
        self.device = device_name(device)
        self.options = properties(options)

    def check(self) -> None:
        """Finds bad options without starting CUDA."""
        _native.read_batch(HOST, self.size, self.type.code, self.interleaved, self.options, [])

    def read(self, clips: list[_Clip], length: int) -> Frames:
        device = device_number(self.device)
        requests = [(clip.file.handle, clip.frames, clip.by_time) for clip in clips]
        (memory, address), numbers, times, errors = _native.read_batch(
            device, self.size, self.type.code, self.interleaved, self.options, requests
        )
        seconds = [time / 1e9 if time >= 0 else math.nan for time in times]
        spans = [slice(clip * length, (clip + 1) * length) for clip in range(len(clips))]
        return Frames(
            (len(clips), length, *self.shape),
            [numbers[span] for span in spans],
            [seconds[span] for span in spans],
            errors,
            self.type,
            device,
            memory,
            address,
        )


def _metadata_of(file: _File) -> VideoMetadata:
    info = _native.describe_video(file.handle)
    return VideoMetadata(
        num_frames=info["frames"],
        duration_seconds=info["duration"] / 1e9,
        average_fps=info["rate"][0] / info["rate"][1],
        width=info["width"],
        height=info["height"],
        codec=info["codec"],
        pixel_aspect_ratio=Fraction(*info["pixel_aspect_ratio"]),
        rotation={0: 0, 90: -90, 180: 180, 270: 90}[info["rotation"]],
        mirrored=bool(info["mirrored"]),
        incomplete=bool(info["incomplete"]),
    )


def _without_errors(frames: Frames) -> Frames:
    for error in frames.errors:
        if error:
            # A copy, since the traceback would otherwise tie the frames into a cycle.
            raise type(error)(*error.args)
    return frames


class VideoReader:
    """The frames of one video, by number or by time. Threads may share it, and it can be pickled.

    Args:
        source: A path, a whole file as bytes, or a binary file object.
        size: The (height, width) to which frames are scaled. The default is their own size.
        dtype: "uint8" from 0 to 255, or "float16" or "float32" from 0 to 1.
        dimension_order: "NCHW" or "NHWC".
        device: "cpu", "cuda" or such as "cuda:1". The default is the GPU if there is one.
        **options: Properties of gpucudaconvert, such as `mean`, `deviation` or `add_borders`.
            `deinterlace=False` leaves the fields of interlaced video in its frames.
    """

    def __init__(
        self,
        source: Source,
        *,
        size: Sequence[int] | None = None,
        dtype: object = "uint8",
        dimension_order: DimensionOrder = "NCHW",
        device: object = None,
        **options: object,
    ) -> None:
        self._file = _File.of(source)
        self.metadata = _metadata_of(self._file)
        own_size = (self.metadata.height, self.metadata.width)
        self._form = _Form(
            own_size if size is None else size, dtype, dimension_order, device, options
        )
        self._form.check()
        self._ahead = _ReadAhead()

    def __len__(self) -> int:
        return self.metadata.num_frames

    def __repr__(self) -> str:
        return f"VideoReader({os.fsdecode(self._file.name)!r}, {len(self)} frames)"

    def __getitem__(self, key: int | slice | Iterable[int]) -> Frames:
        """Returns one frame for a number, and a batch for a slice or a list of numbers."""
        wanted = range(len(self))[key] if isinstance(key, slice) else plain(key)
        if isinstance(wanted, Iterable) and not isinstance(key, tuple):
            return self._read([self._number(index) for index in wanted])
        return self._ahead.frame(self, self._number(wanted))

    def __iter__(self) -> Iterator[Frames]:
        ahead = _ReadAhead()
        return (ahead.frame(self, number) for number in range(len(self)))

    def at(self, seconds: float | Iterable[float]) -> Frames:
        """Returns the frame that is on display at a time, or a batch for a list of times."""
        times = plain(seconds)
        if isinstance(times, Iterable):
            return self._read([self._nanoseconds(time) for time in times], by_time=True)
        return self._read([self._nanoseconds(times)], by_time=True)[0]

    def _number(self, index: object) -> int:
        if isinstance(index, int) and not -len(self) <= index < len(self):
            raise IndexError(f"Frame {index} is out of range. The video has {len(self)} frames.")
        return whole_number(index, "A frame's number", -len(self), len(self) - 1) % len(self)

    def _nanoseconds(self, seconds: float) -> int:
        end = self.metadata.duration_seconds
        if not 0 <= seconds < end:
            raise IndexError(f"There is no frame at {seconds} s. The video is {end} s long.")
        return round(seconds * 1e9)

    def _read(self, frames: list[int], by_time: bool = False) -> Frames:
        clip = _Clip(self._file, frames, by_time)
        return _without_errors(self._form.read([clip], len(frames)))[0]


class _ReadAhead:
    """Serves frames that are asked for in order, each of which would else decode its GOP anew."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process = os.getpid()
        self._waiting: dict[int, Frames] = {}
        self._next: int | None = None
        self._count = 1

    def __reduce__(self) -> tuple[type["_ReadAhead"], tuple[()]]:
        return _ReadAhead, ()

    def frame(self, video: VideoReader, number: int) -> Frames:
        if self._process != os.getpid() or not self._lock.acquire(blocking=False):
            return video._read([number])[0]
        try:
            if number != self._next:
                self._waiting, self._count = {}, 1
            if not self._waiting:
                self._fetch(video, number)
            self._next = number + 1
            # With a copy, a frame that the caller keeps does not hold its neighbours' memory.
            return self._waiting.pop(number)._copy()
        finally:
            self._lock.release()

    def _fetch(self, video: VideoReader, first: int) -> None:
        try:
            frames = video._read(list(range(first, min(first + self._count, len(video)))))
        except _native.Error:
            if self._count == 1:
                raise
            # The damage may lie after the frame that is wanted.
            self._count = 1
            frames = video._read([first])
        self._waiting = dict(enumerate(frames, first))
        most = min(READ_AHEAD_FRAMES, READ_AHEAD_BYTES // frames[0].nbytes)
        self._count = max(min(4 * self._count, most), 1)


def read_clips(
    sources: "Iterable[Source | VideoReader]",
    frames: int | Iterable[int] | Iterable[Iterable[int]],
    *,
    size: Sequence[int] | None = None,
    dtype: object = "uint8",
    dimension_order: DimensionOrder = "NCHW",
    device: object = None,
    on_error: Literal["raise", "zeros"] = "raise",
    **options: object,
) -> Frames:
    """Reads frames of many videos at once, as [clips, frames, 3, height, width].

    Args:
        sources: The videos. Of a VideoReader, only the file counts.
        frames: How many evenly spaced frames to take from each video, from its first to its last;
            or a list of frame numbers for all videos; or one such list for each video.
        size: The (height, width) to which frames are scaled. Without it, the videos must all have
            one size.
        on_error: With "zeros", a video that cannot be read gives zeros, and its exception is in
            the result's `errors`.

    The other arguments are those of VideoReader.
    """
    if isinstance(sources, str | bytes | os.PathLike | VideoReader) or hasattr(sources, "read"):
        raise TypeError("sources must be a list of videos. For one video, pass [source].")
    if on_error not in ("raise", "zeros"):
        raise ValueError(f"on_error must be 'raise' or 'zeros', not {on_error!r}.")
    files = [_File.of(source) for source in sources]
    selections, length = _selections(plain(frames), len(files))
    if size is None:
        size = _common_size(files, skips_errors=on_error == "zeros")
    clips = [_Clip(file, selection) for file, selection in zip(files, selections, strict=True)]
    result = _Form(size, dtype, dimension_order, device, options).read(clips, length)
    return _without_errors(result) if on_error == "raise" else result


def _selections(frames: Any, clips: int) -> tuple[Sequence[int | list[int]], int]:  # noqa: ANN401
    """Returns what to take from each clip, and how many frames that is."""
    if not isinstance(frames, Iterable):
        count = whole_number(frames, "frames", 1, MAX_FRAMES)
        return [count] * clips, count
    rows = [plain(row) for row in frames]
    if not rows or not isinstance(rows[0], Iterable):
        rows = [rows] * clips
    if len(rows) != clips:
        raise ValueError(f"frames has {len(rows)} lists, and there are {clips} videos.")
    lists = [[whole_number(n, "A frame's number", 0, MAX_FRAMES) for n in row] for row in rows]
    if len({len(row) for row in lists}) > 1:
        raise ValueError("The lists in frames must all have the same length.")
    return lists, len(lists[0]) if lists else 0


def _common_size(files: list[_File], skips_errors: bool) -> tuple[int, int]:
    sizes = set()
    for file in files:
        try:
            metadata = _metadata_of(file)
            sizes.add((metadata.height, metadata.width))
        except (OSError, _native.Error):
            if not skips_errors:
                raise
    if len(sizes) != 1:
        found = f"have the sizes {sorted(sizes)}" if sizes else "give no size"
        raise ValueError(f"The videos {found}. Pass size=(height, width).")
    return sizes.pop()
