import copy
import multiprocessing
import os
import pickle
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import tensor_runtime as rt
import torch
from numpy.testing import assert_allclose, assert_array_equal

DIGITS = Path(__file__).parents[2] / "examples/digits/digits.onnx"
DYNAMIC = "g (float[n] x) => (float[n] y) <float one = {1}> { y = Add(x, one) }"
CUSTOM = "g (float[n] x) => (float[n] y) { y = app.Scale <factor = 3.0> (x) }"
COUNTING = """g (int64 trips, float x) => (float y) <bool yes = {1}, float one = {1}> {
  y = Loop(trips, yes, x) <body = step (int64 i, bool go, float a) => (bool again, float b) {
    again = Identity(go)
    b = Add(a, one)
  }>
}"""


@pytest.mark.parametrize("kind", ["graph", "vm"])
def test_digits_match_onnx_runtime(device, kind):
    image = np.random.default_rng(1).random((1, 1, 8, 8), np.float32)
    executor = rt.Executor(rt.Model.load(DIGITS), device=device, kind=kind, strict=True)
    assert (executor.device, executor.kind) == (device, kind)
    (scores,) = executor.run({"image": image})
    (expected,) = onnxruntime.InferenceSession(DIGITS).run(None, {"image": image})
    assert scores.device == device
    assert_allclose(scores.numpy(), expected, atol=1e-5)

    assert device in {node.device for node in executor.placement()}
    assert executor.placement()[-1].outputs[0].mem_scope == "global"
    assert executor.memory().weight_bytes > 0
    assert {timing.node for timing in executor.profile()} <= {n.name for n in executor.placement()}


def test_an_executor_opens_a_path_and_leaves_a_model_usable():
    model = rt.Model.load(DIGITS)
    feed = {"image": np.eye(8, dtype=np.float32)[None, None]}
    wanted = rt.Executor(model).run(feed)[0].numpy()
    for source in (DIGITS, str(DIGITS), model):
        np.testing.assert_array_equal(rt.Executor(source).run(feed)[0].numpy(), wanted)


def test_held_outputs_survive_later_runs(device, onnx_bytes):
    executor = rt.Executor(rt.Model.load(onnx_bytes(DYNAMIC)), device)
    assert executor.inputs == (rt.TensorInfo("x", "float32", ("n",)),)
    inputs = [[1, 2], torch.ones(3), rt.array(np.float32([5]), device), []]
    outputs = [executor.run({0: value})[0] for value in inputs]
    assert [output.numpy().tolist() for output in outputs] == [[2, 3], [2, 2, 2], [6], []]


def test_bound_arrays_are_read_and_written_in_place(visible_device, add_one, ramp):
    executor = rt.Executor(add_one, visible_device)
    x, y = rt.empty(4, device=visible_device), rt.empty(4, device=visible_device)
    executor.set_input_zero_copy("x", x)
    executor.set_output_zero_copy("y", y)
    pixels, result = x.native_view(), y.native_view()
    for frame in range(5):
        pixels[:] = frame
        executor.run()
        assert_array_equal(result, frame + 1)
    executor.set_input("x", ramp)
    executor.run()
    assert_array_equal(executor.get_output("y").numpy(), ramp + 1)
    assert_array_equal(pixels, 4)


def test_numpy_and_torch_memory_binds_on_the_cpu_only(add_one, gpu):
    executor = rt.Executor(add_one)
    result = np.zeros(4, np.float32)
    executor.set_input_zero_copy(0, torch.arange(8, dtype=torch.float32)[4:])
    executor.set_output_zero_copy(0, result)
    executor.run()
    assert_array_equal(result, [5, 6, 7, 8])
    with pytest.raises(ValueError, match="without a copy"):
        rt.Executor(add_one, gpu).set_input_zero_copy(0, result)


def test_load_options(onnx_bytes, tmp_path, ramp):
    ten = np.array(10, np.float32)
    content = bytearray(onnx_bytes(DYNAMIC))
    model = rt.Model.load(content, shapes={"x": [4]}, weights={"one": ten})
    ten[...] = 0
    content.clear()
    assert model.outputs[0].shape == (4,)
    assert_array_equal(rt.Executor(model).run({"x": ramp})[0].numpy(), ramp + 10)

    header = b'{"one":{"dtype":"F32","shape":[],"data_offsets":[0,4]}}'
    file = tmp_path / "weights.safetensors"
    file.write_bytes(len(header).to_bytes(8, "little") + header + np.float32(20).tobytes())
    model = rt.Model.load(onnx_bytes(DYNAMIC), weights=file)
    assert_array_equal(rt.Executor(model).run({"x": ramp})[0].numpy(), ramp + 20)

    image = onnx_bytes("g (float[1, 3, 1, 1] x) => (float[1, 3, 1, 1] y) { y = Neg(x) }")
    model = rt.Model.load(image, image_inputs={"x": rt.ImageInput(4, mean=(1, 2, 3))})
    (y,) = rt.Executor(model).run({"x": [[[[10, 20, 30, 255]]]]})
    assert_array_equal(y.numpy().ravel(), [-9, -18, -27])
    with pytest.raises(rt.LimitExceededError, match="rank"):
        rt.Model.load(image, limits={"max_rank": 3})


def test_weights_are_replaced_in_one_executor_and_shared(device, onnx_bytes, ramp):
    graph = "g (float[4] x) => (float[4] y) <float[4] w = {4, 3, 2, 1}> { y = Add(x, w) }"
    model = rt.Model.load(onnx_bytes(graph))
    first, second = rt.Executor(model, device), rt.Executor(model, device)
    first.load_params({"w": ramp})
    assert_array_equal(second.run({"x": ramp})[0].numpy(), 4)
    second.share_params(first)
    second.share_params(second)
    assert_array_equal(second.run({"x": ramp})[0].numpy(), 2 * ramp)
    assert second.notes() == []
    with pytest.raises(rt.LimitExceededError, match="max_memory_bytes"):
        rt.Executor(rt.Model.load(onnx_bytes(graph), limits={"max_memory_bytes": 8}), device)


def test_names_need_not_be_utf8(add_one_bytes, ramp):
    model = rt.Model.load(add_one_bytes.replace(b"\x01x", b"\x01\xff"))
    executor = rt.Executor(model)
    executor.set_input_zero_copy(model.inputs[0].name, ramp)
    assert_array_equal(executor.run()[0].numpy(), ramp + 1)
    with pytest.raises(ValueError, match="no input 'x'"):
        executor.run({"x": ramp})


def test_progress_reports_cancels_and_raises(add_one):
    stages = []
    rt.Executor(add_one, progress=lambda stage, done, total: stages.append(stage))
    assert "preparing" in stages
    with pytest.raises(rt.CancelledError):
        rt.Executor(add_one, progress=lambda *_: False)
    with pytest.raises(ZeroDivisionError):
        rt.Executor(add_one, progress=lambda *_: 1 / 0)


def scale(x, factor):
    return x * np.float32(factor)


def test_a_custom_kernel_runs_and_pickles(device, onnx_bytes):
    kernel = rt.CustomKernel(scale, attributes=["factor"])
    model = rt.Model.load(onnx_bytes(CUSTOM), kernels={"app.Scale": kernel})
    for each in (model, pickle.loads(pickle.dumps(model))):
        assert_array_equal(rt.Executor(each, device).run({"x": [1, 2]})[0].numpy(), [3, 6])


def test_a_model_without_a_plan_pickles_by_its_path(onnx_bytes, tmp_path, monkeypatch):
    (tmp_path / "custom.onnx").write_bytes(onnx_bytes(CUSTOM))
    kernels = {"app.Scale": rt.CustomKernel(scale, attributes=["factor"])}
    monkeypatch.chdir(tmp_path)
    pickled = pickle.dumps(rt.Model.load("custom.onnx", shapes={"x": 2}, kernels=kernels))
    monkeypatch.chdir("/")
    assert pickle.loads(pickled).inputs[0].shape == (2,)
    (tmp_path / "custom.onnx").unlink()
    with pytest.raises(FileNotFoundError, match="custom.onnx"):
        pickle.loads(pickled)


def test_a_custom_kernel_names_its_outputs_and_may_fail(onnx_bytes):
    def summarise(x):
        return x[: 1 // len(x) + 1].sum(keepdims=True), [len(x)] * (1 if len(x) < 3 else 2)

    infos = [rt.TensorInfo("", "float32", (1,)), rt.TensorInfo("", "int64", (1,))]
    kernel = rt.CustomKernel(summarise, outputs=lambda x: infos, output_count=2)
    graph = "g (float[n] x) => (float[1] y, int64[1] z) { y, z = app.Summarise(x) }"
    executor = rt.Executor(rt.Model.load(onnx_bytes(graph), kernels={"app.Summarise": kernel}))
    with pytest.raises(ZeroDivisionError):
        executor.run({"x": []})
    with pytest.raises(ValueError, match=r"returned int64 \(2,\)"):
        executor.run({"x": [1, 2, 3]})
    assert [y.numpy().tolist() for y in executor.run({"x": [5, 6]})] == [[5], [2]]


def run_in_worker(model, x):
    return rt.Executor(model, threads=1).run({"x": x})[0]


def test_models_results_and_errors_cross_a_process_pool(add_one_bytes, tmp_path, ramp):
    file = tmp_path / "model.onnx"
    file.write_bytes(add_one_bytes)
    model = rt.Model.load(file)
    file.unlink()
    assert copy.deepcopy(model) is model
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        assert_array_equal(pool.submit(run_in_worker, model, ramp).result().numpy(), ramp + 1)
        with pytest.raises(rt.InvalidArgumentError, match="shape"):
            pool.submit(run_in_worker, model, ramp[1:]).result()


def test_plans_load_from_files_and_bytes(add_one, tmp_path, ramp):
    add_one.save_plan(tmp_path / "a.tplan", pack_for=rt.Executor(add_one))
    for source in (tmp_path / "a.tplan", (tmp_path / "a.tplan").read_bytes()):
        model = rt.Model.load(source, verify_weights=True)
        assert_array_equal(run_in_worker(model, ramp).numpy(), ramp + 1)


def test_threads_sharing_an_executor_each_get_their_own_results(device, onnx_bytes):
    executor = rt.Executor(rt.Model.load(onnx_bytes(DYNAMIC)), device)

    def work(number):
        used = executor.clone() if number % 3 == 0 else executor
        for step in range(50):
            x = np.full(1000 + number, step + 100 * number, np.float32)
            assert_array_equal(used.run({"x": x})[0].numpy(), x + 1)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_run_releases_the_gil_and_can_be_cancelled(onnx_bytes):
    executor = rt.Executor(rt.Model.load(onnx_bytes(COUNTING)))
    with ThreadPoolExecutor(1) as pool:
        endless = pool.submit(executor.run, {"trips": 2**62, "x": 0})
        try:
            while not executor._lock.locked():
                time.sleep(0.001)
            if (child := os.fork()) == 0:
                try:
                    executor.run()
                finally:
                    os._exit(0 if sys.exc_info()[0] is rt.UnsupportedError else 1)
            assert os.waitpid(child, 0)[1] == 0
        finally:
            while not endless.done():
                executor.cancel()
                time.sleep(0.001)
        assert isinstance(endless.exception(), rt.CancelledError)
    assert executor.run({"trips": 3})[0].numpy() == 3


def test_the_process_exits_cleanly_while_daemon_threads_run():
    script = f"""
import threading, numpy, tensor_runtime as rt
executor = rt.Executor(rt.Model.load({str(DIGITS)!r}))
image = numpy.zeros((1, 1, 8, 8), "float32")
executor.set_input_zero_copy(0, image)
started = threading.Barrier(3)
def serve(executor):
    started.wait()
    while True:
        executor.run({{"image": image}})
for _ in range(2):
    threading.Thread(target=serve, args=[executor.clone()], daemon=True).start()
started.wait()
threading.Event().wait(0.05)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, b"")


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda m: rt.Model.load("absent.onnx"), FileNotFoundError, "absent.onnx"),
        (lambda m: rt.Model.load(f"{DIGITS}\0.txt"), ValueError, "null character"),
        (lambda m: rt.Model.load(DIGITS.read_bytes()[:99]), rt.InvalidModelError, "memory"),
        (lambda m: rt.Model.load(3), TypeError, "int"),
        (lambda m: rt.Model.load(DIGITS, limits={"nodes": 1}), ValueError, "max_nodes"),
        (lambda m: m.save_plan(DIGITS / "plan"), OSError, "plan"),
        (lambda m: rt.Executor(3), TypeError, "a Model or a path"),
        (lambda m: rt.Executor(m, storage="image"), ValueError, r"auto\|buffer\|texture"),
        (lambda m: rt.Executor(m, threads=-1), ValueError, "threads"),
        (lambda m: rt.Executor(m, precision="fp16"), NotImplementedError, "fp16"),
        (lambda m: rt.Executor(m).run(), ValueError, "'x' has not been set"),
        (lambda m: rt.Executor(m).run([[1, 2, 3, 4]]), TypeError, "dict"),
        (lambda m: rt.Executor(m).run({"z": [1]}), ValueError, "its inputs are 'x'"),
        (lambda m: rt.Executor(m).run({1: [1]}), ValueError, "index 1"),
        (lambda m: rt.Executor(m).run({"x": None}), TypeError, "NoneType"),
        (lambda m: rt.Executor(m).run({"x": np.zeros(4)}), ValueError, "float32.*float64"),
        (lambda m: rt.Executor(m).get_output("y"), ValueError, "no value"),
        (lambda m: pickle.dumps(rt.Executor(m)), TypeError, "pickle its Model"),
    ],
)
def test_a_wrong_call_names_its_cause(add_one, call, error, text):
    with pytest.raises(error, match=text):
        call(add_one)
