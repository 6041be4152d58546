"""Writes a 4-bit decoder with seeded weights, laid out as ONNX Runtime GenAI's builder does."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


@dataclass(frozen=True)
class Shape:
    """By default that of Llama 3.2 1B."""

    width: int = 2048
    layers: int = 16
    heads: int = 32
    key_heads: int = 8
    hidden: int = 8192
    words: int = 128256
    context: int = 8192

    @property
    def depth(self) -> int:
        return self.width // self.heads


def write_decoder(path: Path, shape: Shape) -> None:
    random = np.random.default_rng(0)
    nodes: list[onnx.NodeProto] = []
    weights: list[TensorProto] = []

    def constant(array: object) -> str:
        weights.append(numpy_helper.from_array(np.asarray(array), f"w{len(weights)}"))
        return weights[-1].name

    def add(op: str, *inputs: str, outputs: tuple[str, ...] = (), **attributes: object) -> str:
        domain, _, name = op.rpartition(":")
        names = [f"t{len(nodes)}", *outputs]
        nodes.append(helper.make_node(name, inputs, names, names[0], domain=domain))
        nodes[-1].attribute.extend(helper.make_attribute(*item) for item in attributes.items())
        return names[0]

    def blocks(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
        levels = np.frombuffer(random.bytes(rows * columns // 2), np.uint8)
        scales = random.uniform(-0.3, 0.3, (columns, rows // 32)) / rows**0.5
        return levels.reshape(columns, -1, 16), scales.astype(np.float32)

    def product(x: str, rows: int, columns: int) -> str:
        operands = map(constant, blocks(rows, columns))
        sizes = {"K": rows, "N": columns, "bits": 4, "block_size": 32}
        return add("com.microsoft:MatMulNBits", x, *operands, outputs=(), **sizes)

    def norm(x: str) -> str:
        gain = constant(random.uniform(0.5, 1.5, shape.width).astype(np.float32))
        return add("SimplifiedLayerNormalization", x, gain, epsilon=1e-5)

    angles = np.outer(np.arange(shape.context), 1e4 ** -np.linspace(0, 1, shape.depth // 2))
    tables = [constant(function(angles).astype(np.float32)) for function in (np.cos, np.sin)]
    used = add("ReduceSum", "attention_mask", constant([1]), keepdims=0)
    last = add("Cast", add("Sub", used, constant(1)), to=TensorProto.INT32)
    total = add("Gather", add("Shape", "attention_mask"), constant(1))
    lengths = last, add("Cast", total, to=TensorProto.INT32)
    levels, scales = blocks(shape.width, shape.words)
    table = constant(levels.reshape(shape.words, -1)), "input_ids", constant(scales * 30)
    x = add("com.microsoft:GatherBlockQuantized", *table, bits=4, block_size=32)
    caches = [f"{layer}.{part}" for layer in range(shape.layers) for part in ("key", "value")]
    for pair in zip(caches[::2], caches[1::2], strict=True):
        projected = product(norm(x), shape.width, (shape.heads + 2 * shape.key_heads) * shape.depth)
        attended = add(
            "com.microsoft:GroupQueryAttention",
            *(projected, "", "", *(f"past_key_values.{name}" for name in pair), *lengths, *tables),
            outputs=tuple(f"present.{name}" for name in pair),
            num_heads=shape.heads,
            kv_num_heads=shape.key_heads,
            do_rotary=1,
        )
        x = add("Add", x, product(attended, shape.width, shape.width))
        normed = norm(x)
        gate, up = (product(normed, shape.width, shape.hidden) for _ in range(2))
        gated = add("Mul", add("Mul", gate, add("Sigmoid", gate)), up)
        x = add("Add", x, product(gated, shape.hidden, shape.width))
    nodes.append(
        helper.make_node("Identity", [product(norm(x), shape.width, shape.words)], ["logits"])
    )

    def ports(prefix: str, length: str) -> list[onnx.ValueInfoProto]:
        extents: list[str | int] = ["batch", shape.key_heads, length, shape.depth]
        return [
            helper.make_tensor_value_info(f"{prefix}.{name}", TensorProto.FLOAT, extents)
            for name in caches
        ]

    inputs = [
        helper.make_tensor_value_info(name, TensorProto.INT64, ["batch", length])
        for name, length in (("input_ids", "tokens"), ("attention_mask", "total"))
    ]
    logits = helper.make_tensor_value_info(
        "logits", TensorProto.FLOAT, ["batch", "tokens", shape.words]
    )
    graph = helper.make_graph(
        nodes,
        "decoder",
        inputs + ports("past_key_values", "past"),
        [logits, *ports("present", "total")],
        weights,
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), path)
