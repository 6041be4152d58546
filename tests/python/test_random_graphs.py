"""Random graphs against ONNX Runtime, element by element.

One tolerance for a whole tensor would hide an error in its small elements. So each element gets
its own: how far ONNX Runtime's answer moves when noise is added to every value on the way to it.
"""

import os

import numpy as np
import onnx
import onnxruntime
import pytest
import tensor_runtime as rt
from onnx import helper
from random_graphs import RUNS, Generator, inputs_of

SCALE = 10 if os.environ.get("TENSORRT_FULL_TESTS") == "1" else 1
NOISE = 1e-5
TRIALS = 16
MARGIN = 10

# Fast forms of these err by an amount that does not shrink with the result.
APPROXIMATED = {"Sigmoid", "Tanh", "Erf", "Gelu", "HardSwish", "Softmax", "LogSoftmax"}
APPROXIMATED |= {"LayerNormalization"}
# Runtimes differ, and the specification is silent, on what these make of a NaN or an infinity.
LOOSE = APPROXIMATED | {"Relu", "LeakyRelu", "Max", "Min", "MaxPool", "ReduceMax", "Resize"}


def peer(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def with_noise(model):
    """Every operator reads floats that are slightly off, and the outputs are slightly off too."""
    noisy = onnx.ModelProto.FromString(model.SerializeToString())
    exact = {""} | {w.name for w in model.graph.initializer if w.data_type != w.FLOAT}
    nodes = []

    def apply(op, *inputs, **attributes):
        nodes.append(helper.make_node(op, inputs, [f"noisy{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def disturb(name, op="Mul", around=1, by=NOISE):
        span = {"low": around - by, "high": around + by, "seed": float(len(nodes))}
        return apply(op, name, apply("RandomUniformLike", name, **span))

    for node in noisy.graph.node:
        count = 1 if node.op_type == "Resize" else len(node.input)
        node.input[:count] = [x if x in exact else disturb(x) for x in node.input[:count]]
        result, node.output[0] = node.output[0], f"bare {node.output[0]}"
        nodes.append(node)
        value = disturb(node.output[0])
        if node.op_type in APPROXIMATED:
            value = disturb(value, "Add", 0, NOISE / 20)
        nodes.append(helper.make_node("Identity", [value], [result]))
    graph = noisy.graph
    graph.CopyFrom(helper.make_graph(nodes, "noisy", graph.input, graph.output, graph.initializer))
    return noisy


def reach_of(model, x):
    """Is NaN in the outputs that depend on an element of x that is not finite."""
    tracer = onnx.ModelProto.FromString(model.SerializeToString())
    summing = {"Max": "Add", "Min": "Add", "MaxPool": "AveragePool", "ReduceMax": "ReduceSum"}
    summing |= dict.fromkeys(["Relu", "LeakyRelu", "Sigmoid", "Tanh", "Erf"], "Neg")
    summing |= {"Gelu": "Neg", "HardSwish": "Neg", "Softmax": "LpNormalization"}
    summing["LogSoftmax"] = "LpNormalization"
    for node in tracer.graph.node:
        node.op_type = summing.get(node.op_type, node.op_type)
    return peer(tracer).run(None, {"x": np.where(np.isfinite(x), 1, np.nan).astype(np.float32)})


def check(seed, **options):
    generator = Generator(seed, dynamic=seed % 2 == 1)
    model = generator.model()
    executor = rt.Executor(rt.Model.load(model.SerializeToString()), **options)
    exact, noisy = peer(model), peer(with_noise(model))
    is_strict = not any(node.op_type in LOOSE for node in model.graph.node)
    for run in range(RUNS if seed % 2 == 1 else 1):
        for kind, x in inputs_of(tuple(generator.input.extents[:, run]), seed).items():
            finite = {"x": np.nan_to_num(x, posinf=0)}
            expected = exact.run(None, finite)
            trials = zip(*(noisy.run(None, finite) for _ in range(TRIALS)), strict=True)
            reach = reach_of(model, x) if kind in ("nan", "infinite") else expected
            outputs = zip(executor.run({"x": x}), expected, trials, reach, strict=True)
            for output, want, tried, reached in outputs:
                got = output.numpy()
                where = f"{kind} input, run {run}, of {[node.op_type for node in model.graph.node]}"
                assert got.shape == want.shape, where
                allowed = MARGIN * np.abs(np.stack(tried) - want).max(0) + 1e-30
                is_wrong = ~(np.abs(got - want) <= allowed) & np.isfinite(reached + allowed)
                assert not is_wrong.any(), f"{got[is_wrong]} for {want[is_wrong]}: {where}"
                if is_strict:
                    assert not np.isfinite(got[np.isnan(reached)]).any(), where


@pytest.mark.parametrize("seed", range(300 * SCALE))
def test_on_the_cpu(seed):
    check(seed, threads=1 + seed % 3)


@pytest.mark.parametrize("storage", ["buffer", "texture"])
@pytest.mark.parametrize("seed", range(12 * SCALE))
def test_on_opencl(gpu, seed, storage):
    check(seed + 1000 * (storage == "texture"), device=gpu, storage=storage)
