"""Rarer forms of ONNX Runtime's own operators, retired ones, and sharded weights."""

import json

import numpy as np
import pytest
import safetensors.numpy
import tensor_runtime as rt
from peer import assert_agree, model_of, normal, ours, theirs


def node(text, opset=17, **constants):
    return model_of(
        f"(float{list(constants['x'].shape)} x) => (float[] y) {{ {text} }}",
        opset,
        **{name: value for name, value in constants.items() if name != "x"},
    ), {"x": constants["x"]}


@pytest.mark.parametrize(
    "text",
    [
        "Affine<alpha=2.0, beta=1.0>(x)",
        "Crop<border=[1,2,0,1]>(x)",
        "Crop<border=[1,2,0,0], scale=[2,3]>(x)",
        "ImageScaler<scale=0.5, bias=[1.0,2.0]>(x)",
        "MeanVarianceNormalization<across_channels=1, normalize_variance=1>(x)",
        "MeanVarianceNormalization<across_channels=0, normalize_variance=0>(x)",
        "ParametricSoftplus<alpha=2.0, beta=3.0>(x)",
        "ScaledTanh<alpha=2.0, beta=3.0>(x)",
        "ThresholdedRelu<alpha=0.5>(x)",
    ],
)
def test_retired_operators(text):
    assert_agree(*node("y = " + text, 7, x=normal(1, 2, 5, 6)))


@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize("is_balanced", [True, False])
def test_rows_choose_their_blocks(bits, is_balanced):
    random = np.random.default_rng(0)
    groups = random.permutation(64) // 16 if is_balanced else random.integers(0, 4, 64)
    numbers = random.integers(0, 2**bits, (5, 64))
    packed = numbers if bits == 8 else numbers[:, ::2] + numbers[:, 1::2] * 16
    scales = normal(5, 4)
    model, feed = node(
        f'y = com.microsoft.MatMulNBits<K=64, N=5, bits={bits}, block_size=16>(x, w, s, "", g)',
        x=normal(3, 64),
        w=packed.astype(np.uint8).reshape(5, 4, -1),
        s=scales,
        g=groups.astype(np.int32),
    )
    executor = ours(model)
    wanted = feed["x"] @ ((numbers - 2 ** (bits - 1)) * scales[:, groups]).T
    np.testing.assert_allclose(executor.run(feed)[0].numpy(), wanted, 1e-4, 1e-3)
    assert any(step.op == "block_matmul" for step in executor.placement()) == is_balanced


def test_a_tied_table_of_four_bits_is_held_once(device):
    levels = np.random.default_rng(0).integers(0, 256, (701, 2, 64), np.uint8)
    model = model_of(
        """(int64[n] i) => (float[] e, float[] y) { t = Reshape(w, rows)
        e = com.microsoft.GatherBlockQuantized<bits=4, block_size=128>(t, i, s)
        y = com.microsoft.MatMulNBits<K=256, N=701, block_size=128, accuracy_level=4>(e, w, s) }""",
        w=levels,
        s=normal(701, 2),
        rows=np.array([701, 128]),
    )
    executor, feed = ours(model, device=device), {"i": np.array([0, 33, 700, -2])}
    (rows, products), wanted = executor.run(feed), theirs(model).run(None, feed)
    np.testing.assert_array_equal(rows.numpy(), wanted[0])
    assert np.linalg.norm(products.numpy() - wanted[1]) < 0.02 * np.linalg.norm(wanted[1])
    if device == "cpu":
        assert executor.memory().weight_bytes < 1.2 * levels.nbytes


@pytest.mark.parametrize("kind", [0, 1])
def test_four_bit_levels(kind):
    text = f"y = com.microsoft.MatMulBnb4<K=24, N=3, block_size=16, quant_type={kind}>(x, w, s)"
    assert_agree(*node(text, x=normal(2, 24), w=np.arange(36, dtype=np.uint8) * 7, s=normal(5)))


def test_packed_heads_and_every_mask():
    attend = "y = com.microsoft.MultiHeadAttention<num_heads=2>"
    q, k, v = (normal(2, 3, 8, seed=seed) for seed in range(3))
    flags = np.int32([[1, 1, 0], [1, 0, 0]])
    model, feed = node(attend + '(x, k, v, "", m)', x=q, k=k, v=v, m=flags)
    wanted = theirs(model).run(None, feed)[0]

    def packed(*parts):
        return np.stack([part.reshape(2, 3, 2, 4) for part in parts], 3)

    for mask in (flags, np.int32([2, 1]), np.int32([2, 1, 0, 3, 6, 0, 3, 6])):
        for model, feed in (
            node(attend + '(x, "", "", "", m)', x=packed(q, k, v), m=mask),
            node(attend + '(x, kv, "", "", m)', x=q, kv=packed(k, v), m=mask),
        ):
            np.testing.assert_allclose(ours(model).run(feed)[0].numpy(), wanted, atol=1e-5)


@pytest.mark.parametrize("norms", ['"", ""', "gain, gain"])
def test_grouped_queries_with_defaults_written_out(norms):
    text = f"""y, keys, values = com.microsoft.GroupQueryAttention<num_heads=2, kv_num_heads=1,
        causal=1, k_quant_type="NONE", v_quant_type="NONE", smooth_softmax=-1, softcap=0.0,
        qk_output=0, sliding_window_cache=0, local_window_size=-1>
        (x, "", "", "", "", last, total, "", "", "", "", "", "", "", {norms}, "")"""
    constants = {"last": np.int32([2]), "total": np.int32(3), "gain": normal(16)}
    x = normal(1, 3, 64)
    got = ours(node(text, x=x, **constants)[0]).run({"x": x})[0].numpy()
    if "gain" in norms:
        heads = x.reshape(3, 4, 16)[:, :3]
        heads *= constants["gain"] / np.sqrt((heads**2).mean(-1, keepdims=True) + 1e-6)
    model, feed = node(text.replace("gain, gain", '"", ""'), x=x, **constants)
    np.testing.assert_allclose(got, theirs(model).run(None, feed)[0], atol=1e-5)


@pytest.mark.parametrize("last", ["Neg", "Unheard"])
def test_all_that_is_unsupported_is_named_at_once(last):
    model, _ = node(f"a = Relu<one=1>(x) b = Abs<two=2>(a) y = {last}(b)", x=normal(2))
    with pytest.raises(rt.UnsupportedError, match="'one' of Relu, 'two' of Abs") as failure:
        ours(model)
    assert ("Unheard" in str(failure.value)) == (last == "Unheard")


def test_sharded_safetensors(tmp_path):
    a, b = normal(3), normal(3, seed=1)
    safetensors.numpy.save_file({"a": a}, tmp_path / "1.safetensors")
    safetensors.numpy.save_file({"b": b}, tmp_path / "2.safetensors")
    model = model_of("(float[3] a, float[3] b) => (float[3] y) { y = Add(a, b) }")

    def load(path, **files):
        index = json.dumps({"metadata": {"total_size": 24}, "weight_map": files})
        (tmp_path / "model.safetensors.index.json").write_text(index)
        return rt.Model.load(model.SerializeToString(), weights=path)

    for path in (tmp_path, tmp_path / "model.safetensors.index.json"):
        loaded = load(path, a="1.safetensors", b="2.safetensors")
        np.testing.assert_array_equal(rt.Executor(loaded).run()[0].numpy(), a + b)
    for file, complaint in [("1", "lacks 'b'"), ("3", "3.safetensors"), ("../2", r"\.\./2")]:
        with pytest.raises(rt.Error, match=complaint):
            load(tmp_path, a="1.safetensors", b=f"{file}.safetensors")
