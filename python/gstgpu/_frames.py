"""The result of a read."""

# ruff: noqa: ANN401 (the nesting of the lists follows the shape)

import ctypes
import dataclasses
import math
import operator
from collections.abc import Iterator
from typing import Any, NoReturn

from . import _native
from ._arguments import HOST, DataType

CPU, CUDA = 1, 2


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Frames:
    """RGB frames on the GPU or the host. `torch.from_dlpack(frames)` takes them without a copy.

    `indices` and `pts_seconds` have the number and the time of each frame. They are nested as the
    dimensions before a frame are, so for a single frame they are plain numbers. From
    `read_clips()`, `errors` has the exception of each clip that failed, and None for the others.
    """

    shape: tuple[int, ...]
    indices: Any
    pts_seconds: Any
    errors: list[Exception | None]
    _type: DataType
    _device: int
    _memory: object
    # The address of the memory, and the bytes from there to the first frame.
    _address: int
    _offset: int = 0

    @property
    def dtype(self) -> str:
        return self._type.name

    @property
    def device(self) -> str:
        return "cpu" if self._device == HOST else f"cuda:{self._device}"

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self._type.size

    def cpu(self) -> "Frames":
        """Returns the frames on the host."""
        return self if self._device == HOST else self._copy(to_host=True)

    def tobytes(self) -> bytes:
        host = self.cpu()
        return bytes((ctypes.c_char * self.nbytes).from_address(host._address + host._offset))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: int) -> "Frames":
        """Returns one clip or one frame, which shares this memory."""
        if len(self.shape) == 3 or not hasattr(index, "__index__"):
            raise TypeError(
                "Frames can give only a whole clip or frame, by its place. For more, make a tensor "
                "with torch.from_dlpack() or numpy.asarray()."
            )
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"Index {index} is out of range for a length of {len(self)}.")
        index = operator.index(index) % len(self)
        return dataclasses.replace(
            self,
            shape=self.shape[1:],
            indices=self.indices[index],
            pts_seconds=self.pts_seconds[index],
            errors=self.errors[index : index + 1] if len(self.shape) == 5 else self.errors,
            _offset=self._offset + index * self.nbytes // len(self),
        )

    def __iter__(self) -> Iterator["Frames"]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return f"Frames(shape={self.shape}, dtype={self.dtype}, device={self.device})"

    def __reduce__(self) -> NoReturn:
        raise TypeError("Frames cannot be pickled. Make a tensor with torch.from_dlpack() first.")

    def __dlpack_device__(self) -> tuple[int, int]:
        return (CPU, 0) if self._device == HOST else (CUDA, self._device)

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        # The frames are complete, so no stream has to wait for them.
        moves = dl_device is not None and tuple(dl_device) != self.__dlpack_device__()
        if moves and (dl_device != (CPU, 0) or copy is False):
            raise BufferError(f"The frames are on {self.device}, and can move only to the CPU.")
        given = self._copy(to_host=moves) if moves or copy else self
        versioned = max_version is not None and max_version[0] >= 1
        return _native.to_dlpack(
            given._memory, given._offset, list(self.shape), self._type.dlpack, versioned
        )

    @property
    def __array_interface__(self) -> dict[str, object]:
        if self._device != HOST:
            raise TypeError(f"The frames are on {self.device}. NumPy needs frames.cpu().")
        data = (self._address + self._offset, False)
        return {"version": 3, "shape": self.shape, "typestr": self._type.numpy, "data": data}

    def _copy(self, to_host: bool = False) -> "Frames":
        memory, address = _native.copy_memory(self._memory, self._offset, self.nbytes, to_host)
        device = HOST if to_host else self._device
        return dataclasses.replace(
            self, _device=device, _memory=memory, _address=address, _offset=0
        )
