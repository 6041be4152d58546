"""Forms of operators that have a faster way of their own, against ONNX Runtime."""

import numpy as np
import pytest
from peer import assert_agree, ints, model_of, normal, ours, theirs

RANDOM = np.random.default_rng(0)


def kernels(executor):
    return [row.op for row in executor.placement() if row.kernel != "view"]


@pytest.mark.parametrize("widen", ["Expand(i, shape)", "Tile(i, repeats)"])
@pytest.mark.parametrize(
    "use", ["GatherElements<axis=1>(x, e)", "ScatterElements<axis=1>(x, e, u)"]
)
@pytest.mark.parametrize("width", [4, 3])
def test_indices_that_repeat_along_rows(device, widen, use, width):
    model = model_of(
        f"(float[2,N,5,4] x, int64[2,3,1,1] i) => (float[] y) {{ e = {widen} y = {use} }}",
        shape=ints(2, 3, 5, width),
        repeats=ints(1, 1, 5, width),
        u=normal(2, 3, 5, width, seed=1),
    )
    feed = {"x": normal(2, 6, 5, 4), "i": ints(5, 0, -2, 1, 2, 3).reshape(2, 3, 1, 1)}
    assert_agree(model, feed, device=device)


@pytest.mark.parametrize("ratio", [0, 1, 2, 5])
def test_regions_with_any_number_of_samples(device, ratio):
    attributes = f"output_height=3, output_width=2, sampling_ratio={ratio}, spatial_scale=0.5"
    model = model_of(
        f"""(float[2,19,H,9] x, float[N,4] r, int64[N] i) => (float[] y) {{
            y = RoiAlign<{attributes}>(x, r, i) }}"""
    )
    regions = np.float32([[1, 2, 9, 11], [-5, -5, 3, 3], [10, 8, 30, 30], [4, 4, 4.5, 4.5]])
    feeds = [
        {"x": normal(2, 19, 7, 9), "r": regions[:n], "i": ints(1, 0, 0, 1)[:n]} for n in (4, 1)
    ]
    assert_agree(model, *feeds, device=device)


@pytest.mark.parametrize("size", [(2, 7, 11, 3), (2, 40, 45, 3), (2, 20, 31, 6), (2, 9, 31, 3)])
def test_resizing_bytes(device, size):
    model = model_of(
        '(uint8[2,20,31,3] x) => (uint8[] y) { y = Resize<mode="linear">(x, , , size) }',
        size=ints(*size),
    )
    reals = model_of(
        '(float[2,20,31,3] x) => (float[] y) { y = Resize<mode="linear">(x, , , size) }',
        size=ints(*size),
    )
    x = RANDOM.integers(0, 256, (2, 20, 31, 3), np.uint8)
    wanted = ours(reals).run({"x": x.astype(np.float32)})[0].numpy()
    if size[3] == 3:  # ONNX Runtime cannot resize the channels as well.
        assert_agree(reals, {"x": x.astype(np.float32)}, tolerance=1e-3, device=device)
    got = ours(model, device=device).run({"x": x})[0].numpy()
    assert got.dtype == np.uint8
    np.testing.assert_allclose(got, wanted, atol=0.501)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_maxima_of_quantised_numbers(device, dtype):
    name = np.dtype(dtype).name
    model = model_of(
        f"""({name}[1,5,6,7] x) => (float[] y) {{
            r = DequantizeLinear(x, scale, zero)
            y = MaxPool<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1]>(r) }}""",
        scale=np.float32(0.5),
        zero=dtype(9),
    )
    x = RANDOM.integers(0, 256, (1, 5, 6, 7)).astype(dtype)
    assert_agree(model, {"x": x}, tolerance=0, device=device)


@pytest.mark.parametrize("threads", [1, 3])
def test_an_instance_norm_between_convolutions_converts_nothing(threads):
    model = model_of(
        """(float[2,3,L] x) => (float[] y) {
            a = Conv<pads=[1,1]>(x, w, far) n = InstanceNormalization(a, scale, bias)
            s = Sin(n) y = Conv(s, last) }""",
        w=normal(21, 3, 3),
        far=normal(21) * 30,
        scale=normal(21, seed=1),
        bias=normal(21, seed=2),
        last=normal(1, 21, 1),
    )
    assert kernels(ours(model)) == ["conv", "normalize", "elementwise", "conv"]
    trend = np.linspace(-3, 3, 1300, dtype=np.float32)
    feeds = {"x": normal(2, 3, 1300) + trend}, {"x": normal(2, 3, 9)}
    assert_agree(model, *feeds, threads=threads)


def test_layers_that_share_their_projections_hold_them_once():
    layer = """q{0} = MatMul(x{0}, a) k{0} = MatMul(x{0}, b) v{0} = MatMul(x{0}, c)
        x{1} = com.microsoft.MultiHeadAttention<num_heads=2>(q{0}, k{0}, v{0}) """
    layers = "".join(layer.format(i, i + 1) for i in range(4))
    weights = {name: normal(512, 512, seed=ord(name)) / 24 for name in "abc"}
    model = model_of(f"(float[1,5,512] x0) => (float[] x4) {{ {layers} }}", **weights)
    executor, feed = ours(model), {"x0": normal(1, 5, 512)}
    np.testing.assert_allclose(
        executor.run(feed)[0].numpy(), theirs(model).run(None, feed)[0], atol=1e-4
    )
    assert executor.memory().weight_bytes < 1.1 * sum(w.nbytes for w in weights.values())
