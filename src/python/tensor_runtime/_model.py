"""Model, and the options for loading one."""

from __future__ import annotations

import pathlib
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from . import _native
from ._arguments import Path, Shape, set_options, to_path, to_shape
from ._array import NDArray, array
from ._errors import InvalidArgumentError, UnsupportedError
from ._kernel import CustomKernel
from ._reports import TensorInfo, to_infos

if TYPE_CHECKING:
    from ._executor import Executor


@dataclass(frozen=True)
class ImageInput:
    """Makes an input for images take uint8 camera frames. The device crops, resizes and converts
    them, and computes (pixel - mean) * scale. The manual's camera guide has each field."""

    channels: int = 3
    row_stride: int = 0
    mean: tuple[float, float, float] = (0.0, 0.0, 0.0)
    scale: tuple[float, float, float] = (1.0, 1.0, 1.0)
    format: Literal["rgb", "rgba", "bgr", "bgra", "grey", "nv12", "nv21", "i420"] = "rgb"
    width: int = 0
    height: int = 0
    fit: Literal["auto", "stretch", "crop", "letterbox"] = "auto"
    crop_x: int = 0
    crop_y: int = 0
    crop_width: int = 0
    crop_height: int = 0
    padding: int = 0
    to_bgr: bool = False
    full_range: bool = False


class FrameMapping(NamedTuple):
    """The point (x, y) of the model's image is (x * scale_x + offset_x, y * scale_y + offset_y)."""

    scale_x: float
    scale_y: float
    offset_x: float
    offset_y: float


class Model:
    """A checked and optimised model, not yet tied to a device. Immutable and thread-safe.

    It pickles as its plan, which holds the weights. A plan cannot hold native code or custom
    kernels, so a model with those pickles as its call of `load`, with any files by their paths.
    """

    __slots__ = ("_model", "_limits", "_call", "__weakref__")
    _model: _native.Model
    _limits: dict[str, int]
    # The arguments of `load`, if there may be no plan. The native model borrows their kernels.
    _call: dict[str, Any] | None

    def __init__(self) -> None:
        raise TypeError("a Model is made by Model.load")

    @staticmethod
    def load(
        source: Path | bytes | bytearray | memoryview,
        *,
        shapes: Mapping[str, Shape] | None = None,
        weights: Path | Mapping[str, object] | None = None,
        image_inputs: Mapping[str, ImageInput] | None = None,
        limits: Mapping[str, int] | None = None,
        library: Path | None = None,
        kernels: Mapping[str, CustomKernel] | None = None,
        **options: bool | int,
    ) -> Model:
        """Loads an ONNX model, a plan, or a graph or library from TVM, from a path or its content.

        shapes: fixes inputs' shapes, by name.
        weights: replaces initializers or inputs, from a weight file or by name. An NDArray on the
            CPU is shared, and must not change afterwards; other arrays are copied.
        limits: bounds on what the file may ask for, such as {"max_nodes": 10_000}.
        library: the shared library with a TVM graph's kernels.
        kernels: by the name of an ONNX operator ("domain.Type") or of a TVM function.
        options: any other of the library's load options, such as map_file=True.
        """
        is_content = isinstance(source, bytes | bytearray | memoryview)
        call: dict[str, Any] = {
            "source": source if is_content else _absolute(source),
            "shapes": {name: to_shape(shape) for name, shape in (shapes or {}).items()},
            "weights": _own_weights(weights or {}),
            "image_inputs": dict(image_inputs or {}),
            "limits": dict(limits or {}),
            "library": _absolute(library) if library else None,
            "kernels": dict(kernels or {}),
        }
        native = _to_options(call, options)
        model = object.__new__(Model)
        model._limits = call["limits"]
        model._call = call | options if options.get("allow_native_code") or kernels else None
        if is_content:
            model._model = _native.Model.load_buffer(source, native)
            if model._call:
                call["source"] = bytes(call["source"])
        else:
            model._model = _native.Model.load_file(to_path(call["source"]), native)
        return model

    @property
    def inputs(self) -> tuple[TensorInfo, ...]:
        return to_infos(self._model.inputs())

    @property
    def outputs(self) -> tuple[TensorInfo, ...]:
        return to_infos(self._model.outputs())

    @property
    def metadata(self) -> dict[str, str]:
        """The texts that the file carries, such as an alphabet or the names of classes."""
        return self._model.metadata()

    def map_to_frame(self, input: str, width: int, height: int) -> FrameMapping:
        """From positions in the model's image to those in a frame of this size."""
        return FrameMapping(*self._model.map_to_frame(input, width, height))

    def save_plan(self, path: Path, pack_for: Executor | None = None) -> None:
        """Writes a plan, atomically. It runs on every device, and starts fastest under the options
        of the executor `pack_for`."""
        if pack_for is None:
            self._model.save_plan(to_path(path))
        else:
            self._model.save_packed_plan(to_path(path), pack_for._options)

    def __reduce__(self) -> tuple[Any, ...]:
        with tempfile.TemporaryDirectory() as folder:
            plan = pathlib.Path(folder, "model.tplan")
            try:
                self.save_plan(plan)
            except UnsupportedError:
                if self._call is None:
                    raise
                return _restore, (self._call,)
            return _restore, ({"source": plan.read_bytes(), "limits": self._limits},)

    def __copy__(self) -> Model:
        return self

    def __deepcopy__(self, memo: object) -> Model:
        return self

    def __repr__(self) -> str:
        inputs, outputs = ([info.name for info in side] for side in (self.inputs, self.outputs))
        return f"Model(inputs={inputs}, outputs={outputs})"


def _absolute(path: Any) -> str:
    return str(pathlib.Path(path).absolute())


def _own_weights(weights: Path | Mapping[str, object]) -> str | dict[str, NDArray]:
    if not isinstance(weights, Mapping):
        return _absolute(weights)
    return {
        name: weight if isinstance(weight, NDArray) else array(weight)
        for name, weight in weights.items()
    }


def native_weights(weights: Path | Mapping[str, object]) -> dict[str, _native.Array]:
    owned = _own_weights(weights)
    if isinstance(owned, str):
        return _native.read_weights(to_path(owned))
    return {name: weight._array for name, weight in owned.items()}


def _to_options(call: dict[str, Any], others: Mapping[str, object]) -> _native.LoadOptions:
    options = _native.LoadOptions()
    limits = [name for name in options.forms() if name.startswith("max_")]
    for name in call["limits"].keys() - limits:
        raise InvalidArgumentError(f"the limits are {', '.join(limits)}, not {name!r}")
    set_options(options, {"library": call["library"], **call["limits"], **others})
    for name, shape in call["shapes"].items():
        options.set_shape(name, shape)
    for name, image in call["image_inputs"].items():
        frames = _native.ImageInput()
        frames.mean, frames.scale = image.mean, image.scale
        set_options(frames, {field: getattr(image, field) for field in frames.forms()})
        options.set_image_input(name, frames)
    for name, kernel in call["kernels"].items():
        if not isinstance(kernel, CustomKernel):
            raise TypeError(f"the kernel for {name!r} must be a CustomKernel")
        options.add_kernel(name, kernel, list(kernel.attributes))
    options.set_weights(native_weights(call["weights"]))
    return options


def _restore(call: dict[str, Any]) -> Model:
    return Model.load(**call)
