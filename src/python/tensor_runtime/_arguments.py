"""Checks of arguments, so that a wrong one gets a message that names it."""

import operator
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, SupportsIndex

from . import _native
from ._errors import InvalidArgumentError

Path = str | os.PathLike[str]
Shape = int | Iterable[int]


def to_path(path: Path) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise InvalidArgumentError(f"the path {path!r} contains a null character")
    return encoded


def to_whole(value: SupportsIndex, what: str, bits: int = 63) -> int:
    number = operator.index(value)
    if not 0 <= number < 1 << bits:
        raise InvalidArgumentError(f"{what} cannot be {number}")
    return number


def to_shape(shape: Shape) -> list[int]:
    extents = shape if isinstance(shape, Iterable) else [shape]
    return [to_whole(extent, "an extent") for extent in extents]


def to_device(device: str) -> str:
    if not isinstance(device, str):
        raise TypeError(f"a device is a name such as 'cpu' or 'opencl:0', not {device!r}")
    return device


def set_options(
    native: _native.LoadOptions | _native.ExecutorOptions | _native.ImageInput,
    values: Mapping[str, Any],
) -> None:
    """Spells each value as the library's table of options wants it. None leaves the default."""
    forms = native.forms()
    for name, value in values.items():
        if name not in forms:
            raise TypeError(f"there is no option {name!r}; there are {', '.join(forms)}")
        if value is not None:
            native.set(name, _SPELLINGS.get(forms[name], lambda text: str(text).encode())(value))


_SPELLINGS: dict[str, Callable[[Any], bytes]] = {
    "false|true": lambda value: b"true" if value else b"false",
    "N": lambda value: str(operator.index(value)).encode(),
    "NUMBER": lambda value: repr(float(value)).encode(),
    "PATH": to_path,
    "DEVICE": lambda value: to_device(value).encode(),
}
