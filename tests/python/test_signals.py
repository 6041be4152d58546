"""Random numbers and Fourier transforms."""

import numpy as np
import pytest
import tensor_runtime as rt
from peer import model_of, normal, ours


def draw(text, feed=None, opset=17, **options):
    return [x.numpy() for x in ours(model_of(text, opset), **options).run(feed)]


def test_noise_is_fresh_in_each_run_node_and_executor(device):
    model = model_of("""() => (float[] a, float[] b) {
        a = RandomNormal<shape=[200000], mean=1.0, scale=2.0>()
        b = RandomNormal<shape=[200000], mean=1.0, scale=2.0>() }""")
    executor = ours(model, device=device)
    assert executor.inputs == ()
    runs = [executor.run(), executor.run(), executor.clone().run()]
    draws = np.array([x.numpy() for run in runs for x in run])
    np.testing.assert_allclose(draws.mean(1), 1, atol=0.03)
    np.testing.assert_allclose(draws.std(1), 2, atol=0.03)
    neighbours = [draws[0, 1:], draws[0, :-1]]
    for correlations in (np.corrcoef(draws), np.corrcoef(neighbours)):
        np.testing.assert_allclose(correlations, np.eye(len(correlations)), atol=0.015)


def test_a_seed_repeats_on_every_device_and_from_a_plan(device, tmp_path):
    model = model_of("(float[N] x) => (float[] y) { y = RandomUniformLike<low=-1.0>(x) }")
    rt.Model.load(model.SerializeToString()).save_plan(tmp_path / "plan")
    first = ours(model, random_seed=7)
    second = rt.Executor(rt.Model.load(tmp_path / "plan"), device=device, random_seed=7)
    feed = {"x": normal(64000)}
    for _ in range(4):
        values = first.run(feed)[0].numpy()
        np.testing.assert_array_equal(second.run(feed)[0].numpy(), values)
        np.testing.assert_allclose(np.histogram(values, 16, (-1, 1))[0], 4000, atol=300)
    assert not np.array_equal(ours(model, random_seed=8).run(feed)[0].numpy(), values)


def test_a_nodes_own_seed_repeats():
    text = "() => (float[] y) { y = RandomUniform<shape=[9], seed=3.0>() }"
    np.testing.assert_array_equal(draw(text), draw(text))


def test_each_iteration_draws_again():
    text = """(int64 n) => (float[] y) { y = Loop(n, "") <body = b (int64 i, bool c) =>
        (bool d, float[] r) { d = Identity(c) r = RandomUniform<shape=[4]>() }> }"""
    assert len(np.unique(draw(text, {"n": np.array(5)}, random_seed=1))) == 20


def test_discrete_draws_follow_their_chances():
    chances = np.float32([[0.1, 0, 0.6, 0.3]])
    text = "(float[1,4] p) => (int32[] y) { x = Log(p) y = Multinomial<sample_size=50000>(x) }"
    counts = np.bincount(draw(text, {"p": chances})[0][0])
    np.testing.assert_allclose(counts / 50000, chances[0], atol=0.015)
    assert counts[1] == 0
    text = "(float[N,4] p) => (float[] y) { y = Bernoulli(p) }"
    heads = draw(text, {"p": chances.repeat(50000, 0)})[0]
    np.testing.assert_allclose(heads.mean(0), chances[0], atol=0.015)
    text = "(float[N] x, float r, bool on) => (float[] y) { y = Dropout(x, r, on) }"
    feed = {"x": np.ones(50000, np.float32), "r": np.array(0.75, np.float32)}
    dropped = draw(text, feed | {"on": np.array(True)})[0]
    assert set(dropped) == {0, 4} and abs(dropped.mean() - 1) < 0.05
    assert set(draw(text, feed | {"on": np.array(False)})[0]) == {1}


@pytest.mark.parametrize("length", [400, 1024, 3000, 1031, 65536, 100003])
@pytest.mark.parametrize("is_dynamic", [False, True])
def test_transforms_of_any_length(length, is_dynamic, device):
    if device != "cpu" and length > 2000:
        pytest.skip("slow on a software GPU")
    model = model_of(f"""(float[2,{"N" if is_dynamic else length},1] x) => (float[] y, float[] z)
        {{ y = DFT(x) z = DFT<inverse=1>(y) }}""")
    x = normal(2, length, 1)
    spectrum, back = (
        y.numpy() @ [1, 1j] for y in ours(model, device=device, strict=True).run({"x": x})
    )
    wanted = np.fft.fft(x[..., 0].astype(float))
    assert np.linalg.norm(spectrum - wanted) < 1e-5 * np.linalg.norm(wanted)
    np.testing.assert_allclose(back, x[..., 0], atol=1e-4)


@pytest.mark.parametrize("name", ["Sin", "Cos"])
def test_sines_keep_their_digits_near_every_zero(name):
    zeros = np.arange(-10400, 10400) * np.pi / 2
    x = np.float32([*zeros, *normal(100000) * 50, -0.0, 1e-30, 1e9, 3e38, np.inf, np.nan])
    (y,) = draw(f"(float[N] x) => (float[] y) {{ y = {name}(x) }}", {"x": x})
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(y, getattr(np, name.lower())(x.astype(float)), 3e-7, 1e-13)


def test_exported_atan2_means_atan2():
    model = model_of(
        """(float[N] y, float[N] x) => (float[] angle) { q = Div(y, x) a = Atan(q)
        up = Add(a, pi) down = Sub(a, pi) above = Greater(y, zero) left = Less(x, zero)
        w = Where(above, up, down) angle = Where(left, w, a) }""",
        zero=np.float32(0),
        pi=np.float32(np.pi),
    )
    y, x = (grid.ravel() for grid in np.meshgrid(*[np.float32([-2, 0, 1])] * 2))
    angle = ours(model).run({"y": y, "x": x})[0].numpy()
    np.testing.assert_allclose(angle, np.arctan2(y, x), atol=1e-6)
