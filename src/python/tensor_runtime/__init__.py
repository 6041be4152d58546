"""An embeddable tensor runtime for the CPU and OpenCL devices.

import tensor_runtime as rt

executor = rt.Executor(rt.Model.load("model.onnx"), device="opencl")
scores = executor.run({"image": image})[0].numpy()
"""

from . import _native
from ._array import NDArray, array, empty, from_dlpack
from ._errors import (
    CancelledError,
    DeviceError,
    Error,
    FileError,
    InvalidArgumentError,
    InvalidModelError,
    LimitExceededError,
    NotFoundError,
    OutOfMemoryError,
    UnsupportedError,
)
from ._executor import Executor
from ._generator import Generator
from ._kernel import CustomKernel
from ._model import ImageInput, Model
from ._reports import KernelTiming, MemoryReport, NodePlacement, TensorInfo, TensorPlacement

__all__ = [
    "CancelledError",
    "CustomKernel",
    "DeviceError",
    "Error",
    "Executor",
    "FileError",
    "Generator",
    "ImageInput",
    "InvalidArgumentError",
    "InvalidModelError",
    "KernelTiming",
    "LimitExceededError",
    "MemoryReport",
    "Model",
    "NDArray",
    "NodePlacement",
    "NotFoundError",
    "OutOfMemoryError",
    "TensorInfo",
    "TensorPlacement",
    "UnsupportedError",
    "array",
    "build_info",
    "devices",
    "empty",
    "from_dlpack",
]


def devices() -> list[str]:
    """The CPU, then the OpenCL devices with GPUs first. Opens the OpenCL driver."""
    return _native.devices()


def build_info() -> dict[str, str]:
    """The library's "VERSION", and each build option as "ON" or "OFF"."""
    return _native.build_info()


__version__: str = build_info()["VERSION"]

# Tracebacks and pickles then show the public names.
for _name in __all__:
    globals()[_name].__module__ = __name__
