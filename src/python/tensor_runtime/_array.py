"""NDArray, and its exchange with NumPy and other libraries."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _native
from ._arguments import Shape, to_device, to_shape, to_whole
from ._errors import InvalidArgumentError, UnsupportedError

_DLPACK_VERSION = (1, 0)
_DLPACK_CPU = (1, 0)


class NDArray:
    """A dense row-major tensor on some device. `empty`, `array` and `from_dlpack` make them.

    Any thread may use one; writes to its data need the caller's own ordering.
    """

    __slots__ = ("_array", "__weakref__")
    _array: _native.Array

    def __init__(self) -> None:
        raise TypeError("an NDArray is made by empty, array or from_dlpack")

    @property
    def shape(self) -> tuple[int, ...]:
        return self._array.shape

    @property
    def dtype(self) -> str:
        """A name such as "float32", "bfloat16" or "bool"."""
        return self._array.dtype

    @property
    def device(self) -> str:
        """A name such as "cpu" or "opencl:0"."""
        return self._array.device

    @property
    def mem_scope(self) -> str:
        return self._array.scope

    @property
    def nbytes(self) -> int:
        return self._array.nbytes

    def numpy(self) -> npt.NDArray[Any]:
        """A copy on the host. NumPy lacks bfloat16, so that is widened to float32."""
        source = self._array
        if source.dtype == "bfloat16":
            source = source.convert("float32")
        result: npt.NDArray[Any] = np.empty(source.shape, source.dtype)
        _share(result).copy_from(source)
        return result

    def native_view(self) -> npt.NDArray[Any]:
        """A NumPy array over this array's own memory, which it keeps alive.

        Use it whenever no run or copy involving the array is in flight: writes reach the next run,
        and results are there when a run ends. Textures have none.
        """
        if self.dtype == "bfloat16":
            raise UnsupportedError("NumPy has no bfloat16; take a uint16 view of the array first")
        if self.nbytes == 0:
            return np.empty(self.shape, self.dtype)
        return np.asarray(_NativeMemory(self))

    def view(
        self, shape: Shape, dtype: npt.DTypeLike | None = None, byte_offset: int = 0
    ) -> NDArray:
        """Another shape and dtype over part of this array."""
        name = self.dtype if dtype is None else dtype_name(dtype)
        offset = to_whole(byte_offset, "byte_offset")
        return wrap(self._array.view(to_shape(shape), name, offset))

    def copy_from(self, source: object) -> None:
        """Overwrites the data with that of an array of the same dtype and shape, on any device."""
        values = to_readable(source, self.dtype)
        if values.shape != self.shape:
            raise InvalidArgumentError(
                f"the source has shape {values.shape}, but the array has {self.shape}"
            )
        self._array.copy_from(values)

    def copy_to(self, device: str, mem_scope: str | None = None) -> NDArray:
        """A new array with the same data."""
        return array(self, device, mem_scope)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> npt.NDArray[Any]:
        shares = self.device == "cpu" and self.dtype != "bfloat16" and not copy
        values = self.native_view() if shares else self.numpy()
        result = values if dtype is None else values.astype(dtype, copy=False)
        if copy is False and not (shares and result is values):
            raise InvalidArgumentError(f"{self!r} needs a copy to become this NumPy array")
        return result

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        # No work is in flight between calls, so there is nothing to order on `stream`.
        moves = dl_device is not None and tuple(dl_device) != self.__dlpack_device__()
        if moves and (tuple(dl_device or ()) != _DLPACK_CPU or copy is False):
            raise BufferError(f"an array on {self.device} cannot be shared with device {dl_device}")
        source = self.copy_to("cpu" if moves else self.device) if moves or copy else self
        versioned = max_version is not None and max_version[0] >= _DLPACK_VERSION[0]
        try:
            return source._array.to_capsule(versioned, source is not self)
        except UnsupportedError as error:
            raise BufferError(str(error)) from None

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._array.dlpack_device

    def __reduce__(self) -> tuple[Any, ...]:
        data = bytearray(self.nbytes)
        _native.Array.from_buffer(data, self.shape, self.dtype).copy_from(self._array)
        return _restore, (data, self.shape, self.dtype, self.device, self.mem_scope)

    def __repr__(self) -> str:
        scope = "" if self.mem_scope == "global" else f", mem_scope={self.mem_scope!r}"
        return f"NDArray(shape={self.shape}, dtype={self.dtype!r}, device={self.device!r}{scope})"


def empty(
    shape: Shape,
    dtype: npt.DTypeLike = "float32",
    device: str = "cpu",
    mem_scope: str | None = None,
) -> NDArray:
    """Uninitialised memory.

    `mem_scope` is "global", or on OpenCL "global.texture", "global.texture-weight" or
    "global.texture-nhwc".
    """
    return wrap(
        _native.Array.empty(to_shape(shape), dtype_name(dtype), to_device(device), mem_scope or "")
    )


def array(values: object, device: str = "cpu", mem_scope: str | None = None) -> NDArray:
    """A copy of an NDArray, a NumPy array, a tensor with `__dlpack__`, or nested lists."""
    source = to_readable(values)
    result = empty(source.shape, source.dtype, device, mem_scope)
    result._array.copy_from(source)
    return result


def from_dlpack(tensor: object) -> NDArray:
    """Shares the memory of a dense tensor with `__dlpack__`, or of a DLPack capsule."""
    if isinstance(tensor, NDArray):
        return tensor
    if isinstance(tensor, np.ndarray) and tensor.flags.c_contiguous and tensor.dtype.isnative:
        # Before version 2.1, NumPy's own export refuses read-only arrays.
        return wrap(_share(tensor))
    return wrap(_import(tensor, may_copy=False))


def wrap(native: _native.Array) -> NDArray:
    result = object.__new__(NDArray)
    result._array = native
    return result


def to_readable(values: object, dtype: str | None = None) -> _native.Array:
    """Something to copy from. Python's numbers and lists, which have no dtype, take `dtype`."""
    if isinstance(values, NDArray):
        return values._array
    is_numpy = isinstance(values, np.ndarray | np.generic)
    if not is_numpy and hasattr(values, "__dlpack__"):
        return _import(values, may_copy=True)
    numbers = np.asarray(values)
    if numbers.dtype.kind in "OSU":
        raise TypeError(f"expected an array of numbers, not this {type(values).__name__}")
    dense = _share(numbers.astype(numbers.dtype.newbyteorder("="), order="C", copy=False))
    return dense if is_numpy or dtype is None else dense.convert(dtype)


def dtype_name(dtype: npt.DTypeLike) -> str:
    if isinstance(dtype, str) and dtype == "bfloat16":
        return dtype
    try:
        return _name_of(np.dtype(dtype))
    except TypeError:
        raise InvalidArgumentError(f"unknown data type {dtype!r}") from None


@functools.lru_cache(maxsize=64)
def _name_of(dtype: np.dtype[Any]) -> str:
    """NumPy takes microseconds to work a name out."""
    return dtype.name


def _share(dense: npt.NDArray[Any]) -> _native.Array:
    return _native.Array.from_buffer(dense, dense.shape, _name_of(dense.dtype))


def _import(tensor: Any, may_copy: bool) -> _native.Array:
    if hasattr(tensor, "__dlpack__"):
        try:
            tensor = tensor.__dlpack__(max_version=_DLPACK_VERSION)
        except TypeError:
            tensor = tensor.__dlpack__()
    elif type(tensor).__name__ != "PyCapsule":
        raise TypeError(f"a {type(tensor).__name__} has no __dlpack__, so it cannot be shared")
    return _native.Array.from_capsule(tensor, may_copy)


def _restore(
    data: bytearray, shape: tuple[int, ...], dtype: str, device: str, scope: str
) -> NDArray:
    return array(wrap(_native.Array.from_buffer(data, shape, dtype)), device, scope)


class _NativeMemory:
    """The base of a native view."""

    def __init__(self, owner: NDArray) -> None:
        self._owner = owner
        self.__array_interface__ = {
            "version": 3,
            "shape": owner.shape,
            "typestr": np.dtype(owner.dtype).str,
            "data": (owner._array.native_address(), owner._array.read_only),
        }
