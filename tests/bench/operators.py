"""Times single operators at a large size against ONNX Runtime, on one thread.

Usage: operators.py [TEXT...], to time only the cases that contain one of the texts.
It prints a Markdown table, with the slowest case first.
"""

import re
import statistics
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import onnx
import onnxruntime
import tensor_runtime as rt
from shipped_work import RANDOM, milliseconds

SHAPE = (16, 256, 256)
IMAGES = (1, 64, 128, 128)


def normal(*shape: int) -> Any:
    return RANDOM.standard_normal(shape, np.float32)


def ints(*values: int) -> Any:
    return np.array(values, np.int64)


# A case names its operands. Those in lower case are inputs, and the others are constants.
OPERANDS = {
    "x": normal(*SHAPE),
    "z": normal(*SHAPE),
    "unit": RANDOM.uniform(0.01, 0.99, SHAPE).astype(np.float32),
    "large": RANDOM.uniform(1.1, 9, SHAPE).astype(np.float32),
    "row": normal(256),
    "column": normal(256, 1),
    "square": normal(1024, 1024),
    "pairs": normal(1 << 19, 2),
    "images": normal(*IMAGES),
    "heatmap": normal(1, 1, 1024, 1024),
    "rgb": normal(1, 3, 512, 512),
    "scores": normal(1 << 17, 8),
    "heads": normal(1024, 256, 4),
    "logits": normal(8, 1 << 17),
    "flow": RANDOM.uniform(-1, 1, (1, 512, 512, 2)).astype(np.float32),
    "photo": RANDOM.integers(0, 256, (1, 1080, 1920, 3), np.uint8),
    "mask": normal(*SHAPE) > 0,
    "other_mask": normal(*SHAPE) > 0,
    "half": normal(*SHAPE).astype(np.float16),
    "f64": normal(*SHAPE).astype(np.float64),
    "bytes": RANDOM.integers(0, 256, SHAPE, np.uint8),
    "i32": RANDOM.integers(1, 999, SHAPE, np.int32),
    "j32": RANDOM.integers(1, 999, SHAPE, np.int32),
    "i64": RANDOM.integers(1, 999, SHAPE),
    "j64": RANDOM.integers(1, 999, SHAPE),
    "picks": RANDOM.integers(0, 256, 256),
    "places": RANDOM.integers(0, 256, SHAPE),
    "points": np.stack([RANDOM.integers(0, 16, 4096), RANDOM.permutation(4096) % 256], 1),
    "grid": RANDOM.uniform(-1, 1, (1, 128, 128, 2)).astype(np.float32),
    "rows": normal(4096, 256),
    "ROW": normal(256),
    "CHANNELS": abs(normal(64)),
    "BLUR": normal(3, 1, 7, 7),
    "UPSAMPLE": normal(64, 1, 4, 4),
    "TO_RGB": normal(64, 3, 4, 4),
    "TURN": normal(2, 2),
    "SCALE": np.float32(0.02),
    "POWER": np.float32(1.7),
    "LEVEL": np.uint8(128),
    "AXIS": np.int64(2),
    "FIRST": ints(0),
    "MIDDLE": ints(1),
    "LAST": ints(2),
    "TEN": ints(10),
    "END": ints(200),
    "BACK": ints(-1),
    "BEFORE": ints(-999),
    "PADS": ints(0, 2, 2, 0, 2, 2),
    "REPEATS": ints(1, 2, 2),
    "WIDE": ints(16, 256, 256),
    "DOUBLE": np.float32([1, 1, 2, 2]),
    "HALVE": np.float32([1, 1, 0.5, 0.5]),
    "THUMBNAIL": ints(1, 180, 320, 3),
}

UNARY = """Abs Atan Ceil Celu Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid HardSwish IsInf IsNaN
LeakyRelu Mish Neg Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh Asinh Softplus Softsign
Tan Tanh ThresholdedRelu"""
REDUCTIONS = "Sum Mean Max Min Prod L1 L2 SumSquare LogSumExp"
OTHERS = """Acosh(large)
Pow(unit, z)
Pow(unit, POWER)
Mod<fmod=1>(x, large)
Mod(i32, j32)
Clip(x, SCALE, POWER)
PRelu(x, ROW)
Add(x, row)
Mul(x, column)
Sum(x, z, unit)
Where(mask, x, z)
Where(mask, i64, j64)
Not(mask)
And(mask, other_mask)
Or(mask, other_mask)
Xor(mask, other_mask)
BitwiseAnd(i32, j32)
BitwiseXor(bytes, bytes)
Add(half, half)
Add(f64, f64)
Abs(i32)
Neg(i32)
QuantizeLinear(x, SCALE, LEVEL)
DequantizeLinear(bytes, SCALE, LEVEL)
DynamicQuantizeLinear(x)
ReduceSum(pairs, MIDDLE)
ReduceMax(pairs, MIDDLE)
ReduceSum(i32, LAST)
ReduceMax(i64, LAST)
ReduceSum(i64, MIDDLE)
CumSum(x, AXIS)
TopK(x, TEN)
TopK(x, END)
TopK(logits, TEN)
TopK(scores, LAST)
ArgMax<axis=1>(scores)
Softmax(pairs)
Softmax<axis=1>(heads)
ReduceSum(heads, MIDDLE)
ReduceMax(heads, MIDDLE)
LayerNormalization(x, ROW, ROW)
InstanceNormalization(images, CHANNELS, CHANNELS)
BatchNormalization(images, CHANNELS, CHANNELS, CHANNELS, CHANNELS)
LpNormalization(x)
LRN<size=5>(images)
GlobalAveragePool(images)
GlobalMaxPool(images)
MaxPool<kernel_shape=[3,3], strides=[2,2]>(images)
AveragePool<kernel_shape=[3,3], pads=[1,1,1,1]>(images)
MaxPool<kernel_shape=[9,9], pads=[4,4,4,4]>(heatmap)
Conv<group=3, pads=[3,3,3,3]>(rgb, BLUR)
ConvTranspose<group=64, strides=[2,2], pads=[1,1,1,1]>(images, UPSAMPLE)
ConvTranspose<strides=[2,2], pads=[1,1,1,1]>(images, TO_RGB)
MatMul(pairs, TURN)
Transpose(square)
Transpose(pairs)
Transpose<perm=[1,0,2]>(x)
Transpose<perm=[0,2,3,1]>(images)
Transpose<perm=[0,3,1,2]>(photo)
Transpose<perm=[0,2,1]>(bytes)
Transpose<perm=[0,2,1]>(half)
Transpose<perm=[0,2,1]>(i64)
Concat<axis=0>(x, z)
Concat<axis=2>(x, z)
Concat<axis=1>(pairs, pairs)
Slice(x, TEN, END, LAST)
Slice(x, FIRST, END, LAST, LAST)
Slice(x, BACK, BEFORE, LAST, BACK)
Pad(x, PADS)
Pad<mode="reflect">(x, PADS)
Tile(x, REPEATS)
Expand(row, WIDE)
Expand(column, WIDE)
Trilu(x)
Gather<axis=1>(x, picks)
Gather<axis=2>(x, picks)
GatherElements<axis=2>(x, places)
GatherND(x, points)
ScatterElements<axis=2>(x, places, z)
ScatterND(x, points, rows)
NonZero(mask)
DepthToSpace<blocksize=2>(images)
SpaceToDepth<blocksize=2>(images)
Resize(images, , DOUBLE)
Resize<mode="linear">(images, , DOUBLE)
Resize<mode="linear">(images, , HALVE)
Resize<mode="cubic">(images, , DOUBLE)
Resize<mode="linear">(photo, , , THUMBNAIL)
GridSample(rgb, flow)
GridSample(images, grid)"""
OUTPUT_COUNTS = {"TopK": 2, "DynamicQuantizeLinear": 3}


def cases() -> Iterator[str]:
    yield from (f"{op}(x)" for op in UNARY.split())
    yield from (f"{op}(unit)" for op in ("Acos", "Asin", "Atanh", "Log", "Sqrt"))
    for op in ("Add", "Sub", "Mul", "Div", "Min", "Max", "Equal", "Less"):
        yield from (f"{op}({operands})" for operands in ("x, z", "i32, j32", "i64, j64"))
    for operand, types in {"x": (2, 6, 7, 9, 10, 11), "i64": (1, 6), "i32": (1, 7)}.items():
        yield from (f"Cast<to={to}>({operand})" for to in types)
    yield from (f"Cast<to=1>({operand})" for operand in ("bytes", "half", "f64", "mask"))
    for op in REDUCTIONS.split():
        yield from (f"Reduce{op}(x{axis})" for axis in ("", ", FIRST", ", MIDDLE", ", LAST"))
    for op in ("ArgMax", "Softmax", "LogSoftmax", "Hardmax"):
        yield from (f"{op}<axis={axis}>(x)" for axis in range(3))
    yield from OTHERS.splitlines()


def model_and_feed(case: str) -> tuple[bytes, dict[str, Any]]:
    names = re.findall(r"\w+", case[case.index("(") :])
    feed = {name: OPERANDS[name] for name in names if name.islower()}
    outputs = ", ".join(f"y{i}" for i in range(OUTPUT_COUNTS.get(re.split(r"\W", case)[0], 1)))
    header = '<ir_version: 10, opset_import: ["": 20]>'
    model = onnx.parser.parse_model(f"{header} g () => ({outputs}) {{ {outputs} = {case} }}")
    for name, value in feed.items():
        dtype = onnx.helper.np_dtype_to_tensor_dtype(value.dtype)
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, dtype, value.shape))
    for name in set(names) - set(feed):
        model.graph.initializer.append(onnx.numpy_helper.from_array(OPERANDS[name], name))
    return model.SerializeToString(), feed


def race(case: str) -> tuple[float, float]:
    """Neither side copies its inputs or allocates its outputs."""
    model, feed = model_and_feed(case)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    peer = onnxruntime.InferenceSession(model, options)
    ours = rt.Executor(rt.Model.load(model), threads=1)
    for name, value in feed.items():
        ours.set_input_zero_copy(name, value)
    runs = ours.run, partial(peer.run, None, feed)
    turns = [[milliseconds(run) for run in runs] for _ in range(15)]
    ours_ms, peer_ms = map(statistics.median, zip(*turns, strict=True))
    return ours_ms, peer_ms


def main() -> None:
    times = {x: race(x) for x in cases() if any(text in x for text in sys.argv[1:] or [""])}
    ratios = {case: peer / ours for case, (ours, peer) in times.items()}
    print("| Operator | Ours, ms | ONNX Runtime, ms | Speed-up |\n|---|--:|--:|--:|")
    for case in sorted(ratios, key=ratios.__getitem__):
        print(f"| {case} | {times[case][0]:.3g} | {times[case][1]:.3g} | {ratios[case]:.2f} |")
    print(f"\n{len(ratios)} cases; geometric mean {statistics.geometric_mean(ratios.values()):.2f}")


if __name__ == "__main__":
    main()
