"""An embeddable tensor runtime for the CPU, OpenCL and WebGPU.

import tensor_runtime as rt

executor = rt.Executor(rt.Model.load("model.onnx"), device="opencl")
scores = executor.run({"image": image})[0].numpy()
"""

import importlib.util
import os
from pathlib import Path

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
from ._model import FrameMapping, ImageInput, Model
from ._reports import KernelTiming, MemoryReport, NodePlacement, TensorInfo, TensorPlacement

__all__ = [
    "CancelledError",
    "CustomKernel",
    "DeviceError",
    "Error",
    "Executor",
    "FileError",
    "FrameMapping",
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


def _offer_wgpu() -> None:
    """Tells the library where the package `wgpu`, if it is installed, keeps wgpu-native."""
    spec = importlib.util.find_spec("wgpu")
    if spec is None or spec.origin is None:
        return
    for library in Path(spec.origin).parent.glob("resources/*wgpu_native-release.*"):
        os.environ.setdefault("TENSORRT_WEBGPU_LIBRARY", str(library))


_offer_wgpu()


def devices() -> list[str]:
    """The CPU, the OpenCL devices and then the WebGPU ones. Opens their drivers."""
    return _native.devices()


def build_info() -> dict[str, str]:
    """The library's "VERSION", and each build option as "ON" or "OFF"."""
    return _native.build_info()


__version__: str = build_info()["VERSION"]

# Tracebacks and pickles then show the public names.
for _name in __all__:
    globals()[_name].__module__ = __name__
