"""Ranks that depend on the run, and other liberties that exported files take."""

import itertools

import numpy as np
import pytest
import tensor_runtime as rt
from peer import assert_agree, ints, model_of, normal, ours

SQUEEZE_AXIS = """size = Shape(x) d = Gather(size, one) is_one = Equal(d, one)
    z = If(is_one) <then_branch = t () => (float[] p) { p = Squeeze(x, one) },
                    else_branch = e () => (float[] q) { q = Identity(x) }>"""


def test_squeeze_gives_each_rank_that_occurs(device, tmp_path):
    model = model_of("(float[A,B,C] x) => (float[] y) { s = Squeeze(x) y = Relu(s) }")
    feeds = [{"x": normal(*shape)} for shape in itertools.product([1, 2], [3, 1], [1, 4])]
    assert_agree(model, *feeds, device=device)

    rt.Model.load(model.SerializeToString()).save_plan(tmp_path / "plan")
    executor = rt.Executor(rt.Model.load(tmp_path / "plan"), device=device)
    assert [info.name for info in executor.outputs] == ["y"]
    assert executor.run({"x": normal(2, 1, 1)})[0].shape == (2,)


def test_a_squeezed_batch_of_one_may_be_multiplied_or_summed():
    model = model_of(
        """(float[N,4] x, float[N] v) => (float[] y, float[] z) { s = Squeeze(x) y = Gemm(s, w)
        t = Squeeze(v) z = ReduceSum<keepdims=0>(t, last) }""",
        w=normal(4, 2),
        last=ints(-1),
    )
    assert_agree(model, *({"x": normal(n, 4), "v": normal(n)} for n in (1, 3)))


def test_shapes_are_computed_on_each_side(device):
    model = model_of(
        f"""(float[2,C,4] x) => (float[] y, int64[] shape) {{ {SQUEEZE_AXIS}
        shape = Shape(z) more = Concat<axis=0>(one, shape) y = Reshape(z, more) }}""",
        one=ints(1),
    )
    assert_agree(model, {"x": normal(2, 3, 4)}, {"x": normal(2, 1, 4)}, device=device)


def test_sides_meet_again_so_that_many_forks_stay_few_nodes():
    layers = " ".join(
        f"s{i} = Squeeze(x{i}) m{i} = MatMul(s{i}, w) x{i + 1} = Reshape(m{i}, rows)"
        for i in range(40)
    )
    model = model_of(
        f"(float[N,4] x0) => (float[] x40) {{ {layers} }}", w=normal(4, 4) / 3, rows=ints(-1, 4)
    )
    assert_agree(model, {"x0": normal(1, 4)}, {"x0": normal(3, 4)})
    assert sum(node.op == "matmul" for node in ours(model).placement()) <= 80


def test_a_side_that_does_not_fit_fails_only_when_taken():
    model = model_of(
        f"(float[2,C,4] x) => (float[] y) {{ {SQUEEZE_AXIS} y = Gemm(z, w) }}",
        one=ints(1),
        w=normal(4, 2),
    )
    assert_agree(model, {"x": normal(2, 1, 4)})
    with pytest.raises(rt.Error, match="Gemm"):
        ours(model).run({"x": normal(2, 3, 4)})


def test_a_condition_from_data_chooses_a_rank(device):
    model = model_of(
        """(float[N] x) => (int64[] y) { p = Greater(x, zero) n = NonZero(p) y = Squeeze(n) }""",
        zero=np.float32(0),
    )
    feeds = [{"x": np.float32(x)} for x in ([1, -1, 1], [-1, 1], [-1])]
    assert_agree(model, *feeds, device=device)


def test_a_fork_inside_a_branch_reaches_the_output():
    model = model_of("""(float[N,3] x, bool c) => (float[] y) {
        y = If(c) <then_branch = t () => (float[] p) { p = Squeeze(x) },
                   else_branch = e () => (float[] q) { q = Neg(x) }> }""")
    cases = itertools.product([1, 2], [True, False])
    assert_agree(model, *({"x": normal(n, 3), "c": np.array(c)} for n, c in cases))


def test_an_accumulator_gains_its_rank_if_the_loop_runs(device):
    model = model_of(
        """(float[2,3] x, int64 n) => (float[] y) { y = Loop(n, go, zero) <body =
        b (int64 i, bool c, float[] v) => (bool d, float[] w)
        { w = Add(v, x) d = Identity(c) }> }""",
        go=True,
        zero=np.float32(0),
    )
    assert_agree(model, *({"x": normal(2, 3), "n": np.array(n)} for n in (3, 0, 1)), device=device)


def test_one_name_stands_for_two_sizes_only_where_operators_allow():
    inputs = "(float[batch,len,4] a, float[batch,len,4] b) => (float[] y)"
    feed = {"a": normal(1, 2, 4), "b": normal(1, 5, 4)}
    assert_agree(model_of(inputs + "{ t = Transpose<perm=[0,2,1]>(b) y = MatMul(a, t) }"), feed)
    assert_agree(model_of(inputs + "{ y = Concat<axis=1>(a, b) }"), feed)
    with pytest.raises(rt.InvalidArgumentError, match="len = 5"):
        ours(model_of(inputs + "{ y = Add(a, b) }")).run(feed)


@pytest.mark.parametrize("pool", ["MaxPool", "AveragePool"])
def test_a_window_may_overhang_a_small_image(pool, device):
    model = model_of(
        f"(float[1,2,H,W] x) => (float[] y) {{ y = {pool}<kernel_shape=[7,3], strides=[7,2]>(x) }}"
    )
    assert_agree(model, {"x": normal(1, 2, 5, 2)}, {"x": normal(1, 2, 15, 8)}, device=device)


def test_an_empty_part_may_have_another_shape():
    model = model_of("(float[A,B] a, float[2,3] b) => (float[] y) { y = Concat<axis=0>(a, b) }")
    assert_agree(model, *({"a": a, "b": normal(2, 3)} for a in (normal(0, 0), normal(4, 3))))
    with pytest.raises(rt.Error):
        ours(model).run({"a": normal(3, 2), "b": normal(2, 3)})


def test_outputs_have_the_files_own_names_and_can_be_chosen():
    model = model_of("""(float[A] a, float[B] b) => (float[both] y, int64[1,?] z)
        { y = Add(a, b) z = NonZero(y) }""")
    executor = ours(model)
    assert [info.shape for info in executor.outputs] == [("both",), (1, "z[1]")]
    (places,) = executor.run({"a": np.float32([0, 1]), "b": np.float32([0])}, outputs=["z"])
    assert places.numpy().tolist() == [[1]]
