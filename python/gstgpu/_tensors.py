"""Looks at the arrays and tensors of other libraries, without importing those."""

# ruff: noqa: ANN401 (a tensor may be of any library)

import dataclasses
import math
from typing import Any

from . import _native
from ._arguments import DATA_TYPES, HOST, DataType
from ._frames import CPU, CUDA

PINNED = 3
# In DLPack this stands for CUDA's legacy default stream.
DEFAULT_STREAM = 1


@dataclasses.dataclass(frozen=True)
class Tensor:
    # This keeps the memory alive.
    owner: object
    address: int
    device: int
    type: DataType
    shape: tuple[int, ...]
    # They are in bytes.
    strides: tuple[int, ...]


def as_float32(array: Any) -> Any:
    return array.float() if hasattr(array, "float") else array.astype("float32")


def tensor_of(array: Any, name: str, expected: str) -> Tensor:
    """Describes an array. Work on CUDA's default stream may then read it."""
    if hasattr(array, "detach"):
        array = array.detach()
    dtype = str(getattr(array, "dtype", "another type")).rpartition(".")[2]
    if dtype in ("float64", "bfloat16"):
        array = as_float32(array)
    wrong_type = TypeError(f"{name} must be {expected}, not {dtype}.")

    if not hasattr(array, "__dlpack__") and not hasattr(array, "__array_interface__"):
        kind = type(array).__name__
        raise TypeError(f"{name} must be a tensor or an array that has DLPack, not {kind}.")
    device = _device_of(array, name) if hasattr(array, "__dlpack_device__") else HOST
    # Before version 2.1, NumPy does not give read-only arrays through DLPack.
    interface = getattr(array, "__array_interface__", None) if device == HOST else None
    if interface and isinstance(interface.get("data"), tuple):
        owner, address, shape = array, interface["data"][0], interface["shape"]
        found = [each for each in DATA_TYPES if each.numpy == interface["typestr"]]
        strides = interface.get("strides")
    elif hasattr(array, "__dlpack__"):
        owner = array.__dlpack__(stream=None if device == HOST else DEFAULT_STREAM)
        address, code, shape, steps = _native.describe_dlpack(owner)
        found = [each for each in DATA_TYPES if each.dlpack == code]
        strides = [step * code[1] // 8 for step in steps]
    else:
        raise TypeError(f"{name} must be an array. Convert it with numpy.asarray().")
    if not found:
        raise wrong_type
    packed = [math.prod(shape[axis + 1 :]) * found[0].size for axis in range(len(shape))]
    return Tensor(owner, address, device, found[0], tuple(shape), tuple(strides or packed))


def _device_of(array: Any, name: str) -> int:
    try:
        kind, number = array.__dlpack_device__()
    except (ValueError, BufferError):
        kind = None
    if kind not in (CPU, PINNED, CUDA):
        where = getattr(array, "device", "another device")
        raise ValueError(f"{name} must be on the CPU or on a CUDA device, not on {where}.")
    return int(number) if kind == CUDA else HOST
