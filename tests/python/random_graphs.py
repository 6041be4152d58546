"""Seeded random ONNX graphs, and inputs of the kinds that ordinary random numbers never are."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

Array = np.ndarray[Any, Any]
RUNS = 2  # A dynamic graph has another shape in each.


@dataclass
class Tensor:
    name: str
    extents: Array  # By axis and run.

    @property
    def rank(self) -> int:
        return len(self.extents)

    def fixed(self, axis: int) -> int | None:
        first, *rest = self.extents[axis]
        return int(first) if all(extent == first for extent in rest) else None


class Generator:
    """Each step adds an operator or a fusable pattern, or returns None if it does not fit."""

    def __init__(self, seed: int, dynamic: bool) -> None:
        self.random = np.random.default_rng(seed)
        self.nodes: list[onnx.NodeProto] = []
        self.weights: dict[str, Array] = {}
        channels = self.pick(1, 3, 8, 16, 17, 32)
        choices = [(1, 2, 3), (channels,), range(4, 34), range(4, 34)]
        extents = np.array([self.random.choice(choice, RUNS) for choice in choices])
        self.input = Tensor("x", extents if dynamic else extents[:, [0] * RUNS])
        self.tensors = [self.input]
        while len(self.tensors) < 7:
            source = self.tensors[-1] if self.random.random() < 0.8 else self.pick(*self.tensors)
            result = self.pick(*STEPS)(self, source)
            if result is not None:
                self.tensors.append(result)

    def model(self) -> onnx.ModelProto:
        shape = [self.input.fixed(axis) or f"d{axis}" for axis in range(self.input.rank)]
        read = {name for node in self.nodes for name in node.input}
        outputs = [tensor.name for tensor in self.tensors if tensor.name not in read]
        graph = helper.make_graph(
            self.nodes,
            "random",
            [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape)],
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs],
            [numpy_helper.from_array(array, name) for name, array in self.weights.items()],
        )
        return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])

    def pick(self, *choices: Any) -> Any:
        return choices[self.random.integers(len(choices))]

    def constant(self, values: Any, dtype: Any = np.float32) -> str:
        name = f"w{len(self.weights)}"
        self.weights[name] = np.asarray(values, dtype)
        return name

    def integers(self, *values: int) -> str:
        return self.constant(values, np.int64)

    def filters(self, *shape: int) -> str:
        values = self.random.standard_normal(shape)
        scaled = values / np.sqrt(values[0].size)
        return self.constant(self.pick(scaled, scaled, scaled, np.abs(scaled), np.round(values)))

    def add(self, op: str, inputs: list[str], extents: Array, **attributes: Any) -> Tensor:
        name = f"{op}{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], **attributes))
        return Tensor(name, extents)

    def window(self, x: Tensor, sizes: tuple[int, ...]) -> tuple[Array, dict[str, list[int]]]:
        size, stride = self.pick(*sizes), self.pick(1, 1, 1, 2)
        pad = self.pick(0, size // 2, size // 2)
        extents = x.extents.copy()
        extents[2:] = (extents[2:] + 2 * pad - size) // stride + 1
        return extents, {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [pad] * 4}

    def conv(self, x: Tensor) -> Tensor | None:
        if x.rank != 4 or not (channels := x.fixed(1)):
            return None
        extents, window = self.window(x, (1, 3, 3, 3, 5))
        groups = self.pick(1, 1, 1, channels)
        extents[1] = count = channels if groups > 1 else self.pick(5, 16, 24, 32)
        if extents.min() < 1:
            return None
        inputs = [x.name, self.filters(count, channels // groups, *window["kernel_shape"])]
        bias = [self.constant(self.random.standard_normal(count))] * self.pick(0, 1)
        return self.add("Conv", inputs + bias, extents, group=groups, **window)

    def transposed_conv(self, x: Tensor) -> Tensor | None:
        if x.rank != 4 or not (channels := x.fixed(1)) or x.extents[2:].max() > 20:
            return None
        size, extents = self.pick(2, 3), x.extents.copy()
        extents[1], extents[2:] = 6, 2 * extents[2:] + size - 2
        inputs = [x.name, self.filters(channels, 6, size, size)]
        return self.add("ConvTranspose", inputs, extents, strides=[2, 2])

    def pool(self, x: Tensor) -> Tensor | None:
        if x.rank != 4:
            return None
        extents, window = self.window(x, (2, 3))
        op = self.pick("MaxPool", "AveragePool")
        return self.add(op, [x.name], extents, **window) if extents.min() > 0 else None

    def resize(self, x: Tensor) -> Tensor | None:
        if x.rank != 4 or x.extents[2:].max() > 20:
            return None
        inputs = [x.name, "", self.constant([1, 1, 2, 2])]
        extents = x.extents * np.array([[1], [1], [2], [2]])
        return self.add("Resize", inputs, extents, mode=self.pick("nearest", "linear"))

    def product(self, x: Tensor) -> Tensor | None:
        if x.rank < 2 or not (depth := x.fixed(-1)):
            return None
        extents = x.extents.copy()
        extents[-1] = columns = self.pick(1, 7, 16, 40)
        return self.add("MatMul", [x.name, self.filters(depth, columns)], extents)

    def attention(self, x: Tensor) -> Tensor | None:
        if x.rank != 4 or (values := self.product(x)) is None:
            return None
        keys = self.add("Transpose", [x.name], x.extents, perm=[0, 1, 3, 2])
        scores = self.add("MatMul", [x.name, keys.name], x.extents)
        scaled = self.add("Mul", [scores.name, self.constant(0.125)], x.extents)
        weights = self.add("Softmax", [scaled.name], x.extents)
        return self.add("MatMul", [weights.name, values.name], values.extents)

    def activation(self, x: Tensor) -> Tensor:
        ops = "Relu Relu LeakyRelu Sigmoid Tanh Erf Gelu HardSwish Abs Neg"
        return self.add(self.pick(*ops.split()), [x.name], x.extents)

    def binary(self, x: Tensor) -> Tensor:
        peers = [other.name for other in self.tensors if np.array_equal(other.extents, x.extents)]
        shape = [self.pick(1, x.fixed(axis) or 1) for axis in range(x.rank)]
        other = self.pick(self.pick(*peers), self.constant(self.random.standard_normal(shape)))
        op = self.pick("Add", "Add", "Sub", "Mul", "Max", "Min")
        return self.add(op, [x.name, other], x.extents)

    def normalize(self, x: Tensor) -> Tensor | None:
        if (length := x.fixed(-1) or 0) < 4 or self.pick(True, False):
            op = self.pick("Softmax", "LogSoftmax")
            return self.add(op, [x.name], x.extents, axis=self.pick(*range(x.rank)))
        gain = self.constant(self.random.standard_normal(length))
        return self.add("LayerNormalization", [x.name, gain], x.extents)

    def reduce(self, x: Tensor) -> Tensor:
        axis, keeps = self.pick(*range(x.rank)), self.pick(True, x.rank < 3)
        extents = x.extents.copy()
        extents[axis] = 1
        op = self.pick("ReduceSum", "ReduceMean", "ReduceMax", "ReduceL1")
        kept = extents if keeps else np.delete(extents, axis, 0)
        return self.add(op, [x.name, self.integers(axis)], kept, keepdims=int(keeps))

    def transpose(self, x: Tensor) -> Tensor:
        order = self.random.permutation(x.rank)
        return self.add("Transpose", [x.name], x.extents[order], perm=order.tolist())

    def slice(self, x: Tensor) -> Tensor | None:
        axis, step = self.pick(*range(x.rank)), self.pick(1, 2, -1)
        extents = x.extents.copy()
        extents[axis] = (extents[axis] + abs(step) - 2) // abs(step)
        bounds = (1, 2**62) if step > 0 else (-2, -(2**62))
        inputs = [x.name, *(self.integers(value) for value in (*bounds, axis, step))]
        return self.add("Slice", inputs, extents) if extents.min() > 0 else None

    def concat(self, x: Tensor) -> Tensor:
        peers = [other.name for other in self.tensors if np.array_equal(other.extents, x.extents)]
        axis, extents = self.pick(1, *range(x.rank)), x.extents.copy()
        extents[axis] *= 2
        return self.add("Concat", [x.name, self.pick(*peers)], extents, axis=axis)

    def pad(self, x: Tensor) -> Tensor:
        pads = self.random.integers(0, 2, (2, x.rank)) * (np.arange(x.rank) > 1)
        inputs = [x.name, self.integers(*pads.ravel())]
        extents = x.extents + pads.sum(0)[:, None]
        return self.add("Pad", inputs, extents, mode=self.pick("constant", "edge"))

    def flatten(self, x: Tensor) -> Tensor | None:
        if x.rank != 4:
            return None
        extents = np.array([*x.extents[:2], x.extents[2] * x.extents[3]])
        return self.add("Reshape", [x.name, self.integers(0, 0, -1)], extents)


STEPS: list[Callable[[Generator, Tensor], Tensor | None]] = [
    *[Generator.conv] * 5,
    *[Generator.activation, Generator.binary] * 3,
    Generator.transposed_conv,
    Generator.pool,
    Generator.resize,
    Generator.product,
    Generator.attention,
    Generator.normalize,
    Generator.reduce,
    Generator.transpose,
    Generator.slice,
    Generator.concat,
    Generator.pad,
    Generator.flatten,
]


def inputs_of(shape: tuple[int, ...], seed: int) -> dict[str, Array]:
    random = np.random.default_rng(seed)
    normal = random.standard_normal(shape, np.float32)

    def with_pixel(value: float) -> Array:
        changed = normal.copy()
        changed.flat[random.integers(changed.size)] = value
        return changed

    return {
        "normal": normal,
        "sparse": normal * (random.random(shape[2:]) < 0.05),
        "constant": np.full(shape, 3, np.float32),
        "zero": np.zeros(shape, np.float32),
        "huge": with_pixel(-1e8),
        "nan": with_pixel(np.nan),
        "infinite": with_pixel(np.inf),
    }
