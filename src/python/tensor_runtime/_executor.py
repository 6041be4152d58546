"""Executor: a model prepared for one device."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import NoReturn

from . import _native
from ._arguments import Path, set_options, to_device, to_whole
from ._array import NDArray, from_dlpack, to_readable, wrap
from ._errors import UnsupportedError
from ._model import Model, native_weights
from ._reports import (
    KernelTiming,
    MemoryReport,
    NodePlacement,
    TensorInfo,
    TensorPlacement,
    to_infos,
)

Key = int | str
ProgressCallback = Callable[[str, int, int], bool | None]

Option = bool | int | float | Path | None


class Executor:
    """A model prepared for one device. It stays usable after a call has raised.

    Calls release the GIL. Threads that share an executor take turns, and `run(inputs)` is one turn.
    To run in parallel, give each thread a `clone()`. Inputs and outputs go by name or index.
    """

    def __init__(
        self,
        model: Model | Path,
        device: str = "cpu",
        *,
        state: Iterable[tuple[str, str] | tuple[str, str, int]] = (),
        progress: ProgressCallback | None = None,
        **options: Option,
    ) -> None:
        """Chooses kernels, packs weights, compiles programs and plans memory.

        model: a Model, or a file to load. With a file, each weight is freed once it is packed.
        device: "cpu", "opencl", "opencl:N", "webgpu" or "webgpu:N".
        state: each (output, input), or (output, input, capacity) if it grows. The executor keeps
            that output and feeds it to that input, and both leave its lists.
        progress: called with (stage, done, total). Returning False cancels.
        options: any of the library's executor options, such as threads=2 or precision="fp16".
        """
        is_file = isinstance(model, str | os.PathLike)
        if not (is_file or isinstance(model, Model)):
            raise TypeError(f"an Executor takes a Model or a path, not a {type(model).__name__}")
        if not isinstance(model, Model):
            model = Model.load(model)
        self._options = _native.ExecutorOptions(progress)
        set_options(self._options, {"device": to_device(device), **options})
        for pair in state:
            if isinstance(pair, str) or len(pair) not in (2, 3):
                raise TypeError(f"a state is (output, input[, capacity]), not {pair!r}")
            capacity = to_whole(pair[2], "a capacity") if len(pair) == 3 else 0
            self._options.add_state(pair[0], pair[1], capacity)
        # The native executor only borrows these.
        self._callbacks = (progress, model._call and model._call["kernels"])
        self._adopt(_native.Executor.create(model._model, self._options, is_file))
        self._inputs = to_infos(self._native.inputs())
        self._outputs = to_infos(self._native.outputs())
        self._input_indices = {info.name: index for index, info in enumerate(self._inputs)}

    def _adopt(self, native: _native.Executor) -> None:
        self._native = native
        self._device, self._kind = native.device(), native.kind()
        self._lock: threading.Lock | _LostLock = threading.Lock()
        _executors.add(self)

    @property
    def inputs(self) -> tuple[TensorInfo, ...]:
        return self._inputs

    @property
    def outputs(self) -> tuple[TensorInfo, ...]:
        return self._outputs

    @property
    def device(self) -> str:
        return self._device

    @property
    def kind(self) -> str:
        """Either "graph" or "vm"."""
        return self._kind

    def run(
        self,
        inputs: Mapping[str, object] | Mapping[int, object] | None = None,
        outputs: Iterable[Key] | None = None,
    ) -> list[NDArray]:
        """Copies `inputs` in, runs, and returns the named `outputs` or all, on the device.

        An input that is left out keeps its value or binding. Later runs leave the results alone,
        unless they are bound.
        """
        if not (inputs is None or isinstance(inputs, Mapping)):
            raise TypeError(f"run takes a dict of inputs by name, not a {type(inputs).__name__}")
        given = [self._to_input(key, value) for key, value in inputs.items()] if inputs else []
        if isinstance(outputs, str):
            raise TypeError("run takes a list of outputs, not one name")
        with self._lock:
            results = self._native.run(given)
            if outputs is not None:
                results = [self._native.get_output(_to_key(key)) for key in outputs]
        return [wrap(result) for result in results]

    def release_memory(self) -> None:
        """Gives back what the executor keeps for its largest run so far."""
        with self._lock:
            self._native.release_memory()

    def set_input(self, key: Key, value: object) -> None:
        """Copies `value`, from any device, and ends a binding. Its dtype must be the model's."""
        given = self._to_input(key, value)
        with self._lock:
            self._native.set_input(*given)

    def set_input_zero_copy(self, key: Key, array: object) -> None:
        """Makes runs read `array` itself: an NDArray, or a dense tensor with `__dlpack__`.

        It is kept alive. This works or raises; it never falls back to a copy.
        """
        shared = from_dlpack(array)
        with self._lock:
            self._native.set_input_zero_copy(_to_key(key), shared._array)

    def set_output_zero_copy(self, key: Key, array: object) -> None:
        """Makes runs write into `array`. For an output of dynamic shape it is a capacity."""
        shared = from_dlpack(array)
        with self._lock:
            self._native.set_output_zero_copy(_to_key(key), shared._array)

    def get_output(self, key: Key) -> NDArray:
        """One of the last run's results."""
        with self._lock:
            return wrap(self._native.get_output(_to_key(key)))

    @property
    def state_length(self) -> int:
        """How far the state has grown. A run that raises changes nothing in the state."""
        with self._lock:
            return self._native.state_length()

    def reset_state(self) -> None:
        """Makes the tensors that grow empty, and the others zeros. The batch may then change."""
        with self._lock:
            self._native.reset_state()

    def truncate_state(self, length: int) -> None:
        """Forgets all but the first `length` positions. Raises if some tensor does not grow."""
        with self._lock:
            self._native.truncate_state(to_whole(length, "a length"))

    def save_state(self) -> dict[str, NDArray]:
        """Copies on the CPU, by the names of the inputs. Empty before the first run."""
        with self._lock:
            return {name: wrap(array) for name, array in self._native.save_state().items()}

    def restore_state(self, saved: Path | Mapping[str, object]) -> None:
        """Takes what `save_state` gave, any tensors that fit those inputs, or a weight file."""
        arrays = native_weights(saved)
        with self._lock:
            self._native.restore_state(arrays)

    def load_params(self, weights: Path | Mapping[str, object]) -> None:
        """Replaces weights, from a weight file or by name, in this executor alone."""
        arrays = native_weights(weights)
        with self._lock:
            self._native.load_params(arrays)

    def share_params(self, other: Executor) -> None:
        """Uses the weights of `other`, an executor of the same model, in place of its own."""
        if not isinstance(other, Executor):
            raise TypeError(f"share_params takes an Executor, not {other!r}")
        if other is self:
            return
        # Always in one order, so that two threads cannot wait for each other.
        first, second = sorted((self, other), key=id)
        with first._lock, second._lock:
            self._native.share_params(other._native)

    def clone(self) -> Executor:
        """Another executor that shares this one's weights and programs, not its inputs or state."""
        clone = object.__new__(type(self))
        vars(clone).update(vars(self))
        with self._lock:
            clone._adopt(self._native.clone())
        return clone

    def cancel(self) -> None:
        """Makes the run in progress on another thread, if any, raise CancelledError."""
        self._native.cancel()

    def placement(self) -> list[NodePlacement]:
        """Each node's kernel, device and scopes, in running order."""
        with self._lock:
            nodes = self._native.placement()
        return [
            NodePlacement(
                *node[:5],
                inputs=tuple(TensorPlacement(*tensor) for tensor in node[5]),
                outputs=tuple(TensorPlacement(*tensor) for tensor in node[6]),
            )
            for node in nodes
        ]

    def notes(self) -> list[str]:
        """What the placement report has to say about the executor as a whole."""
        with self._lock:
            return self._native.notes()

    def memory(self) -> MemoryReport:
        with self._lock:
            return MemoryReport(*self._native.memory())

    def profile(self) -> list[KernelTiming]:
        """Runs once on the current inputs, timing each kernel."""
        with self._lock:
            return [KernelTiming(*timing) for timing in self._native.profile()]

    def __reduce__(self) -> NoReturn:
        raise TypeError("an Executor belongs to its process: pickle its Model, or use clone()")

    def __repr__(self) -> str:
        return f"Executor(device={self.device!r}, kind={self.kind!r})"

    def _to_input(self, key: Key, value: object) -> tuple[Key, _native.Array]:
        key = _to_key(key)
        # The library rules on any other name: a weight of a TVM graph, or a mistake.
        index = self._input_indices.get(key, -1) if isinstance(key, str) else key
        dtype = self._inputs[index].dtype if 0 <= index < len(self._inputs) else None
        return key if index < 0 else index, to_readable(value, dtype)


def _to_key(key: Key) -> Key:
    return key if isinstance(key, str) else to_whole(key, "an index", bits=31)


class _LostLock:
    """Stands in for a lock that some thread held at a fork, in the middle of its call."""

    def __enter__(self) -> NoReturn:
        raise UnsupportedError("the executor was in use when the process forked")

    def __exit__(self, *exception: object) -> None: ...

    def locked(self) -> bool:
        return True


def _disable_busy_executors() -> None:
    for executor in _executors:
        if executor._lock.locked():
            executor._lock = _LostLock()


_executors: weakref.WeakSet[Executor] = weakref.WeakSet()
os.register_at_fork(after_in_child=_disable_busy_executors)
