"""Checks the arguments that reading and writing share, and puts them in the C API's terms."""

import operator
import os
import re
import sys
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

from . import _native

HOST = -1
DimensionOrder = Literal["NCHW", "NHWC"]


class DataType(NamedTuple):
    name: str
    # The value of GstGpuDataType.
    code: int
    size: int
    # DLPack's type code and bits, and the type string of NumPy's array interface.
    dlpack: tuple[int, int]
    numpy: str


DATA_TYPES = (
    DataType("uint8", 0, 1, (1, 8), "|u1"),
    DataType("float16", 1, 2, (2, 16), "<f2"),
    DataType("float32", 2, 4, (2, 32), "<f4"),
)


def data_type(dtype: object) -> DataType:
    """Takes a name, or a type of PyTorch, NumPy or a similar library."""
    name = getattr(dtype, "__name__", str(dtype)).rpartition(".")[2]
    for each in DATA_TYPES:
        if each.name == name:
            return each
    raise ValueError(f"dtype must be uint8, float16 or float32, not {dtype}.")


def check_order(order: object) -> None:
    if order not in ("NCHW", "NHWC"):
        raise ValueError(f"dimension_order must be 'NCHW' or 'NHWC', not {order!r}.")


def whole_number(value: Any, name: str, low: int, high: int) -> int:  # noqa: ANN401
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}.")
    number = operator.index(value)
    if not low <= number <= high:
        raise ValueError(f"{name} must be from {low} to {high}, not {number}.")
    return number


def plain(value: Any) -> Any:  # noqa: ANN401
    """Turns an array or a tensor into Python's numbers and lists."""
    return value.tolist() if hasattr(value, "tolist") else value


def device_name(device: object) -> str | None:
    """Checks a device without starting CUDA."""
    if device is None:
        return None
    name = f"cuda:{device}" if isinstance(device, int) else str(device)
    if not re.fullmatch(r"cpu|cuda(:[0-9]{1,4})?", name):
        raise ValueError(f"device must be 'cpu', 'cuda' or such as 'cuda:1', not {device!r}.")
    return name


def device_number(name: str | None) -> int:
    if name == "cpu":
        return HOST
    if name is None and (reason := _native.missing_gpu()):
        if os.path.exists("/dev/nvidiactl") and "CUDA_VISIBLE_DEVICES" not in os.environ:
            warnings.warn(f"gstgpu is reading on the CPU. {reason}", RuntimeWarning, stacklevel=1)
        return HOST
    if name and ":" in name:
        return int(name.partition(":")[2])
    torch = sys.modules.get("torch")
    return int(torch.cuda.current_device()) if torch and torch.cuda.is_initialized() else 0


def properties(keywords: Mapping[str, object]) -> list[tuple[str, str]]:
    """Writes keywords as the names and values that gst-launch would take."""

    def text(value: object) -> str:
        if isinstance(value, bool):
            return str(value).lower()
        if isinstance(value, Iterable) and not isinstance(value, str):
            return f"<{','.join(map(text, value))}>"
        return str(value)

    return [
        (name.replace("_", "-"), text(plain(value)))
        for name, value in keywords.items()
        if value is not None
    ]
