"""Writes cases that ONNX's own tests lack, with ONNX Runtime's answers, for onnx_test to run.

They cover attribute combinations, constant arguments, symbolic shapes and Microsoft's operators.
Usage: peer_cases.py FOLDER
"""

import itertools
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from case_files import ask_onnxruntime, write_case
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Array: TypeAlias = NDArray[Any]
Attributes: TypeAlias = dict[str, Any]
RANDOM = np.random.default_rng(0)


@dataclass
class Fed:
    """An input of the model. In a second copy of the case, the axes in `free` are symbolic."""

    value: Array
    free: tuple[int, ...]


def reals(*shape: int) -> Array:
    return RANDOM.uniform(-1, 1, shape).astype(np.float32)


def whole(low: int, high: int, *shape: int, dtype: type = np.int64) -> Array:
    return RANDOM.integers(low, high, shape).astype(dtype)


def ints(*values: int) -> Array:
    return np.array(values, np.int64)


def floats(*values: float) -> Array:
    return np.array(values, np.float32)


def fed(value: Array, fixed: tuple[int, ...] = ()) -> Fed:
    return Fed(value, tuple(axis for axis in range(value.ndim) if axis not in fixed))


def image(*shape: int) -> Fed:
    return fed(reals(*shape), fixed=(1,))


def rows(*shape: int) -> Fed:
    return fed(reals(*shape), fixed=(len(shape) - 1,))


class Writer:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.counts: Counter[str] = Counter()

    def __call__(
        self, op: str, *inputs: Fed | Array | None, outputs: int = 1, opset: int = 21, **attrs: Any
    ) -> None:
        domain, _, name = op.rpartition(".")
        names = ["" if value is None else f"x{i}" for i, value in enumerate(inputs)]
        results = [f"y{i}" for i in range(outputs)]
        node = helper.make_node(name, names, results, domain=domain, **attrs)
        named = list(zip(names, inputs, strict=True))
        feeds = {key: value for key, value in named if isinstance(value, Fed)}
        constants = [numpy_helper.from_array(v, k) for k, v in named if isinstance(v, np.ndarray)]
        opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
        self.counts[name] += 1
        values = {key: feed.value for key, feed in feeds.items()}
        expected: list[Array] = []
        for variant in ("fixed", "symbolic"):
            declared = [self.declare(k, v, variant == "symbolic") for k, v in feeds.items()]
            unknown = [helper.make_empty_tensor_value_info(result) for result in results]
            graph = helper.make_graph([node], name, declared, unknown, constants)
            model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
            expected = expected or ask_onnxruntime(model, values)
            folder = self.root / "onnxruntime" / f"test_{name}_{self.counts[name]}_{variant}"
            write_case(folder, model, values.values(), expected)

    @staticmethod
    def declare(name: str, feed: Fed, symbolic: bool) -> Any:
        shape = [
            f"{name}_{axis}" if symbolic and axis in feed.free else extent
            for axis, extent in enumerate(feed.value.shape)
        ]
        dtype = helper.np_dtype_to_tensor_dtype(feed.value.dtype)
        return helper.make_tensor_value_info(name, dtype, shape)


def windows(case: Writer) -> None:
    for pad, stride in itertools.product(("SAME_UPPER", "SAME_LOWER", "VALID"), (1, 2, 3)):
        common: Attributes = {"auto_pad": pad, "strides": [stride, 2]}
        case("Conv", image(2, 4, 7, 8), reals(6, 2, 4, 3), reals(6), group=2, **common)
        case("ConvTranspose", image(1, 4, 3, 4), reals(4, 3, 4, 3), group=2, **common)
        case("MaxPool", image(1, 2, 7, 8), kernel_shape=[4, 3], outputs=2, **common)
        case("AveragePool", image(1, 2, 7, 8), kernel_shape=[4, 3], **common)
    for ceil, include in itertools.product((0, 1), (0, 1)):
        pool: Attributes = {
            "kernel_shape": [3, 2],
            "strides": [2, 2],
            "pads": [1, 0, 1, 1],
            "ceil_mode": ceil,
        }
        case("AveragePool", image(1, 2, 6, 7), count_include_pad=include, **pool)
        case("MaxPool", image(2, 2, 6, 6), outputs=2, storage_order=include, **pool)
        case("LpPool", image(1, 2, 6, 7), p=2 + include, **pool)
    case("Conv", image(2, 3, 11), reals(4, 3, 3), dilations=[2], pads=[3, 0])
    case("Conv", image(1, 2, 4, 5, 6), reals(3, 2, 2, 3, 2), strides=[1, 2, 1])
    case("ConvTranspose", image(1, 2, 5), reals(2, 3, 4), strides=[3], output_padding=[2])
    case("ConvTranspose", image(1, 2, 3, 3), reals(2, 1, 3, 3), strides=[2, 2], output_shape=[6, 5])
    case("GlobalLpPool", image(2, 3, 4, 5), p=3, opset=17)
    case("LRN", image(2, 7, 3, 3), size=5, alpha=0.5)
    case("Col2Im", image(2, 12, 12), ints(4, 5), ints(2, 2))
    offsets = reals(2, 16, 3, 4) * 2
    case("DeformConv", image(2, 4, 4, 5), reals(6, 2, 2, 2), fed(offsets), group=2, offset_group=2)


def resizing(case: Writer) -> None:
    transforms = ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric")
    for transform in (*transforms, "half_pixel_symmetric"):
        common: Attributes = {"coordinate_transformation_mode": transform}
        for mode in ("linear", "cubic"):
            case("Resize", image(1, 2, 4, 6), None, floats(1, 1, 2.5, 0.5), mode=mode, **common)
            case("Resize", image(1, 2, 5, 7), None, None, ints(1, 2, 3, 11), mode=mode, **common)
        for rounding in ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"):
            scales = floats(1, 1, 3, 0.5)
            case("Resize", image(1, 2, 3, 8), None, scales, nearest_mode=rounding, **common)
    case("Resize", image(1, 2, 10, 10), None, floats(1, 1, 0.7, 1.3), mode="linear")
    case("Resize", image(1, 2, 9, 12), None, None, ints(1, 2, 4, 5), mode="linear", antialias=1)
    case("Resize", image(1, 3, 4, 2), None, floats(1, 2, 2, 1), mode="linear")
    case("Resize", image(1, 2, 2, 3, 4), None, floats(1, 1, 2, 2, 2), mode="linear")
    case("Resize", image(2, 3, 5), None, floats(1, 1, 2))
    case("Resize", fed(whole(0, 99, 1, 1, 3, 3, dtype=np.int32)), None, floats(1, 1, 2, 2))
    for mode in ("nearest", "linear"):
        case("Resize", image(1, 1, 5, 5), floats(1, 1, 0.6, 1.5), mode=mode, opset=10)
        case("Upsample", image(1, 1, 3, 3), scales=[1.0, 1.0, 2.0, 1.5], mode=mode, opset=7)
    for mode, padding, aligned in itertools.product(
        ("linear", "nearest", "cubic"), ("zeros", "border", "reflection"), (0, 1)
    ):
        grid = fed(reals(2, 3, 4, 2) * (1 if mode == "cubic" else 2.5), fixed=(3,))
        sampling: Attributes = {"mode": mode, "padding_mode": padding, "align_corners": aligned}
        case("GridSample", image(2, 3, 5, 6), grid, **sampling)
    regions = fed(floats(0, 0, 9, 7, 2, 3, 4, 15, -3, 1, 20, 2).reshape(3, 4), fixed=(1,))
    for mode, ratio in itertools.product(("avg", "max"), (0, 2)):
        bins: Attributes = {
            "output_height": 2,
            "output_width": 3,
            "sampling_ratio": ratio,
            "mode": mode,
        }
        case("RoiAlign", image(2, 3, 8, 9), regions, fed(ints(1, 0, 1)), spatial_scale=0.5, **bins)


def moving(case: Writer) -> None:
    bounds = (-(2**63), -9, -2, 0, 1, 4, 2**63 - 1)
    for start, end, step in itertools.product(bounds, bounds[:-1], (2, -1)):
        case("Slice", fed(reals(2, 5)), ints(start), ints(end), ints(-1), ints(step))
    case("Slice", fed(reals(3, 5)), starts=[1, -3], ends=[1000, -1], opset=9)
    for mode in ("constant", "edge", "reflect", "wrap"):
        case("Pad", fed(reals(3, 4)), ints(1, 2, 2, 0), mode=mode)
    case("Pad", fed(reals(3, 4)), ints(-1, 2, 1, -2), np.array(7, np.float32))
    case("Pad", fed(reals(3, 4)), ints(4, -5, -5, 3), np.array(7, np.float32))
    case("Split", fed(reals(2, 7)), axis=-1, num_outputs=3, outputs=3)
    case("Reshape", fed(reals(2, 3, 4)), ints(0, -1, 2))
    case("Unsqueeze", fed(reals(2, 3)), ints(-1, 0, 2))
    case("Squeeze", fed(reals(1, 3, 1, 2)), ints(2, 0))
    case("Expand", fed(reals(3, 1)), ints(2, 1, 4))
    case("Tile", fed(reals(2, 3)), ints(2, 1))
    case("Gather", fed(reals(4, 3)), np.array(-1, np.int64))
    case("GatherElements", fed(reals(3, 4, 5)), fed(whole(-4, 4, 2, 6, 3)), axis=1)
    case("GatherND", fed(reals(2, 3, 4, 2)), fed(whole(0, 3, 2, 5, 2), fixed=(2,)), batch_dims=1)
    case("ScatterND", fed(reals(3, 4)), whole(0, 3, 6, 1), fed(reals(6, 4)), reduction="add")
    case("OneHot", fed(whole(-4, 6, 2, 3)), ints(4), floats(-1, 1), axis=1)
    case("Trilu", fed(reals(2, 3, 4)), np.array(-1, np.int64), upper=0)
    case("NonZero", fed(whole(0, 2, 2, 3, 4)))
    case("NonZero", fed(whole(0, 1, 3)))
    case("TopK", fed(reals(3, 6)), ints(2), largest=0, outputs=2)
    case("Unique", fed(whole(0, 2, 9, 3).astype(np.float32)), axis=0, sorted=0, outputs=4)
    case("CumSum", fed(reals(2, 3, 4)), np.array(1, np.int64), exclusive=1, reverse=1)
    case("ReverseSequence", fed(reals(4, 2, 3)), fed(ints(3, 1)))
    case("DepthToSpace", image(1, 8, 2, 3), blocksize=2, mode="CRD")
    for name in ("Sum", "Mean", "Max", "L2", "LogSumExp"):
        case(f"Reduce{name}", fed(reals(2, 3, 4)), ints(2, 0), keepdims=0)


def layers(case: Writer) -> None:
    for equation, shapes in (
        ("bhid,bhjd->bhij", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("...ij,jk,k->...i", [(2, 3, 4), (4, 5), (5,)]),
        ("i,j", [(3,), (4,)]),
        ("iji,kj->k", [(3, 2, 3), (4, 2)]),
        ("ca,ab", [(3, 2), (2, 4)]),
    ):
        case("Einsum", *(fed(reals(*shape)) for shape in shapes), equation=equation)
    case("Det", fed(reals(3, 5, 5)))
    case("Gemm", fed(reals(4, 3)), reals(5, 4), reals(3, 1), transA=1, transB=1, beta=0.5)
    case("Softmax", fed(reals(2, 3, 4)), axis=1, opset=11)
    case("InstanceNormalization", image(2, 3, 4, 5), reals(3), reals(3))
    case("GroupNormalization", image(2, 4, 3, 3), reals(4), reals(4), num_groups=2)
    case("LayerNormalization", rows(2, 3, 8), reals(8), reals(8), outputs=3)
    case("DFT", fed(reals(2, 12, 2), fixed=(2,)), np.array(8, np.int64), inverse=1)
    case("STFT", fed(reals(2, 40, 1), fixed=(2,)), np.array(4, np.int64), reals(8))
    for (name, gates), direction in itertools.product(
        (("RNN", 1), ("GRU", 3), ("LSTM", 4)), ("forward", "reverse", "bidirectional")
    ):
        n = 2 if direction == "bidirectional" else 1
        weights = [reals(n, gates * 3, 4), reals(n, gates * 3, 3), reals(n, gates * 6)]
        lengths = fed(np.array([5, 2], np.int32))
        layer: Attributes = {"hidden_size": 3, "direction": direction}
        layer["outputs"] = 3 if name == "LSTM" else 2
        case(name, rows(5, 2, 4), *weights, lengths, reals(n, 2, 3), **layer)
        extra: Attributes = {
            "RNN": {"activations": ["Relu"] * n},
            "GRU": {"linear_before_reset": 1},
        }
        case(name, rows(5, 2, 4), *weights, clip=0.9, **extra.get(name, {}), **layer)
    for causal in (0, 1):
        heads: Attributes = {"q_num_heads": 4, "kv_num_heads": 2, "is_causal": causal, "opset": 23}
        case("Attention", rows(2, 3, 16), rows(2, 5, 8), rows(2, 5, 6), fed(reals(3, 5)), **heads)


def quantised(case: Writer) -> None:
    def unsigned(*shape: int) -> Array:
        return whole(0, 256, *shape, dtype=np.uint8)

    def signed(*shape: int) -> Array:
        return whole(-64, 64, *shape, dtype=np.int8)

    scale, zero = np.array(0.0137, np.float32), np.array(120, np.uint8)
    wide, scales = np.array(0.0511, np.float32), reals(6) * 0.001 + 0.003
    x, y = fed(unsigned(2, 4, 5, 5), fixed=(1,)), fed(unsigned(2, 4, 5, 5), fixed=(1,))
    matrix, bias = fed(unsigned(3, 8), fixed=(1,)), whole(-999, 999, 6, dtype=np.int32)
    no_zeros: Array = np.zeros(6, np.int8)
    filters = (signed(6, 4, 3, 3), scales, no_zeros)
    case("QLinearConv", x, scale, zero, *filters, wide, zero, bias, pads=[1, 1, 1, 1])
    case("QLinearMatMul", matrix, scale, zero, signed(8, 6), scales, no_zeros, wide, zero)
    case("MatMulInteger", matrix, unsigned(8, 6), zero, unsigned(6))
    ms = "com.microsoft."
    columns = (signed(6, 8), scales, no_zeros)
    case(ms + "QGemm", matrix, scale, zero, *columns, bias, wide, zero, transB=1)
    case(ms + "QLinearAdd", x, scale, zero, y, wide, zero, wide, zero)
    case(ms + "QLinearMul", x, scale, zero, y, scale, zero, wide, zero)
    case(ms + "QLinearConcat", wide, zero, x, scale, zero, y, wide, zero, axis=1)
    for name in ("QLinearSigmoid", "QLinearLeakyRelu", "QLinearGlobalAveragePool"):
        case(ms + name, x, scale, zero, wide, zero)
    case(ms + "QLinearAveragePool", x, scale, zero, wide, zero, kernel_shape=[3, 3])
    case(ms + "DynamicQuantizeMatMul", rows(2, 3, 8), signed(8, 6), scales, no_zeros, reals(6))
    case(ms + "MatMulIntegerToFloat", matrix, signed(8, 6), scale, scales, zero, no_zeros, reals(6))
    for bits, has_zeros in itertools.product((4, 8), (False, True)):
        packed = (unsigned(6, 3, 2 * bits), reals(6, 3))
        zeros = unsigned(6, 2 if bits == 4 else 3) if has_zeros else None
        sizes: Attributes = {"K": 40, "N": 6, "bits": bits, "block_size": 16}
        case(ms + "MatMulNBits", rows(2, 3, 40), *packed, zeros, None, reals(6), **sizes)
        table = (unsigned(9, 6 * bits), fed(whole(0, 9, 2, 3)), reals(9, 3))
        zeros = unsigned(9, 2 if bits == 4 else 3) if has_zeros else None
        case(ms + "GatherBlockQuantized", *table, zeros, bits=bits, block_size=16)


def fused(case: Writer) -> None:
    ms = "com.microsoft."
    for name in ("BiasGelu", "FastGelu"):
        case(ms + name, rows(2, 3, 8), reals(8))
    case(ms + "QuickGelu", rows(2, 8))
    case(
        ms + "FusedMatMul", fed(reals(2, 4, 3)), fed(reals(2, 5, 4)), transA=1, transB=1, alpha=0.5
    )
    clip: Attributes = {"activation": "Clip", "activation_params": [-0.5, 0.7]}
    case(ms + "FusedConv", image(1, 2, 5, 5), reals(3, 2, 3, 3), reals(3), **clip)
    case(ms + "SkipLayerNormalization", rows(2, 3, 8), rows(2, 3, 8), reals(8), reals(8), reals(8))
    case(ms + "SkipSimplifiedLayerNormalization", rows(2, 3, 8), rows(2, 3, 8), reals(8))
    tokens = fed(whole(0, 2, 2, 3, dtype=np.int32))
    tables = (reals(5, 8), reals(6, 8), reals(2, 8), reals(8), reals(8))
    case(ms + "EmbedLayerNormalization", tokens, tokens, *tables, outputs=2)
    flags = np.array([[1, 1, 1], [1, 1, 0]], np.int32)
    for mask, causal in itertools.product((None, flags, np.array([3, 2], np.int32)), (0, 1)):
        heads: Attributes = {"num_heads": 2, "unidirectional": causal}
        case(ms + "Attention", rows(2, 3, 8), reals(8, 24), reals(24), mask, **heads)
        operands = [rows(2, 3, 8) for _ in range(3)]
        case(ms + "MultiHeadAttention", *operands, reals(24), mask, **heads)
    angles = (reals(9, 8), reals(9, 8))
    for interleaved in (0, 1):
        positions = fed(whole(0, 9, 2, 3))
        case(ms + "RotaryEmbedding", rows(2, 3, 32), positions, *angles, interleaved=interleaved)
    for (new, old), window in itertools.product(((4, 0), (1, 4), (2, 3)), (-1, 2)):
        operands = [rows(1, new, 64), rows(1, new, 32), rows(1, new, 32)]
        past = [fed(reals(1, 2, old, 16), fixed=(1, 3)) for _ in range(2)]
        total = np.array(new + old, np.int32)
        sizes = (fed(total.reshape(1) - 1), fed(total))
        grouped: Attributes = {
            "num_heads": 4,
            "kv_num_heads": 2,
            "do_rotary": 1,
            "local_window_size": window,
        }
        case(ms + "GroupQueryAttention", *operands, *past, *sizes, *angles, outputs=3, **grouped)


def main() -> None:
    case = Writer(Path(sys.argv[1]))
    for family in (windows, resizing, moving, layers, quantised, fused):
        family(case)
    print(f"wrote {case.counts.total()} cases of {len(case.counts)} operators")


if __name__ == "__main__":
    main()
