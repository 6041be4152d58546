import json
import os
from pathlib import Path

import executables
import numpy as np
import pytest

BOTH = ["llvm", "adreno"]
SMALL_CASES = [
    *((name, target) for name in ("small", "dynamic", "loop") for target in BOTH),
    ("buffered_weights", "adreno"),
    ("blocked_pools", "adreno"),
    ("data_dependent", "llvm"),
    ("lists", "llvm"),
]


def compiled(name, target):
    return executables.compiled(Path(os.environ["TENSORRT_TVM_MODELS"]), name, target)


def device_of(target):
    return "opencl" if target == "adreno" else "cpu"


def exported(folder, target):
    return [folder / "model.so", "--allow-native-code", "--device", device_of(target)]


def in_three_files(folder, target):
    files = ["--library", folder / "kernels.so", "--weights", folder / "late.params"]
    return [folder / "code.ro", *files, "--allow-native-code", "--device", device_of(target)]


def save_inputs(file, folder):
    """Returns the file of each input, by name."""
    paths = {}
    for name, array in np.load(file).items():
        paths[name] = folder / f"{file.stem}_{name}.npy"
        np.save(paths[name], array)
    return paths


def check_outputs(file, pattern):
    """Sums in another order differ by a few units in the last place of the largest element."""
    for index, expected in enumerate(np.load(file).values()):
        actual = np.load(str(pattern).format(index))
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        largest = np.abs(expected).max(initial=0) if expected.dtype.kind == "f" else 0
        np.testing.assert_allclose(actual, expected, rtol=0, atol=2e-5 * largest)


@pytest.mark.parametrize(("name", "target"), SMALL_CASES + [("resnet18", t) for t in BOTH])
def test_matches_tvm_with_zero_copy_input(run_worker, tmp_path, name, target):
    """One executor takes all the runs in turn."""
    folder = compiled(name, target)
    runs = range(len(list(folder.glob("inputs_*.npz"))))
    assert runs
    script = []
    for run in runs:
        inputs = save_inputs(folder / f"inputs_{run}.npz", tmp_path)
        script += [f"set {key} {path}" for key, path in inputs.items()] + ["run"]
        outputs = range(len(np.load(folder / f"expected_{run}.npz")))
        script += [f"get output_{i} {tmp_path}/{run}_{i}.npy" for i in outputs]
    run_worker(folder / "model.so", device_of(target), script)
    for run in runs:
        check_outputs(folder / f"expected_{run}.npz", tmp_path / f"{run}_{{}}.npy")


@pytest.mark.parametrize(("name", "target"), SMALL_CASES)
def test_matches_tvm_from_bytecode_and_late_bound_constants(tensorrt, tmp_path, name, target):
    folder = compiled(name, target)
    inputs = [f"{k}={path}" for k, path in save_inputs(folder / "inputs_0.npz", tmp_path).items()]
    flags = [flag for text in inputs for flag in ("--input", text)]
    tensorrt("run", *in_three_files(folder, target), *flags, "--output-dir", tmp_path)
    check_outputs(folder / "expected_0.npz", tmp_path / "output_{}.npy")


@pytest.mark.parametrize(
    ("name", "target", "part"),
    [
        ("lists", "llvm", np.s_[:3]),
        ("lists", "llvm", np.s_[:0]),
        ("data_dependent", "llvm", np.s_[:4]),
        *(("dynamic", target, np.s_[:, :4]) for target in BOTH),
        *(("small", target, np.s_[..., :-1]) for target in BOTH),
    ],
)
def test_an_input_that_is_too_small_is_refused(tensorrt, tmp_path, name, target, part):
    folder = compiled(name, target)
    np.save(tmp_path / "cut.npy", np.load(folder / "inputs_0.npz")["data"][part])
    arguments = ["--input", tmp_path / "cut.npy", "--output-dir", tmp_path]
    message = tensorrt("run", *exported(folder, target), *arguments, fails=True)
    assert any(cause in message for cause in ("an input is smaller", "strides", "broadcast"))


def test_a_loop_of_a_million_trips(tensorrt, tmp_path):
    folder = compiled("loop", "llvm")
    data = save_inputs(folder / "inputs_0.npz", tmp_path)["data"]
    np.save(tmp_path / "count.npy", np.int32(1_000_000))
    inputs = ["--input", f"data={data}", "--input", f"count={tmp_path}/count.npy"]
    tensorrt("run", *exported(folder, "llvm"), *inputs, "--output-dir", tmp_path)
    assert np.load(tmp_path / "output_0.npy") == 1_000_000


def test_filters_stay_in_a_buffer_and_devices_are_listed_as_tvm_lists_them(tensorrt):
    folder = compiled("buffered_weights", "adreno")
    report = json.loads(tensorrt("inspect", *exported(folder, "adreno"), "--json"))
    listing = (folder / "devices.txt").read_text()
    assert listing == (
        "VM VirtualDevice[0]: device type 1, id 0 and mem_scope \n"
        "VM VirtualDevice[1]: device type 4, id 0 and mem_scope \n"
        "VM VirtualDevice[2]: device type 4, id 0 and mem_scope global.texture\n"
        "VM VirtualDevice[3]: device type 4, id 0 and mem_scope global\n"
    )
    assert report["bytecode"].startswith(listing + "constant c0")
    convolution = report["nodes"][1]
    assert [(t["shape"], t["scope"]) for t in convolution["inputs"] + convolution["outputs"]] == [
        ([1, 16, 75, 75, 4], "global.texture"),
        ([16, 64, 3, 3, 4], "global"),
        ([1, 16, 73, 73, 4], "global"),
    ]
    assert [output["shape"] for output in report["outputs"]] == [[1, 64, 73, 73]]


def test_every_command_takes_them_or_says_what_is_missing(tensorrt, tmp_path):
    folder = compiled("dynamic", "llvm")
    model = exported(folder, "llvm")
    assert "invoke_packed" in tensorrt("inspect", *model)
    assert "digraph" in tensorrt("inspect", *model, "--dot")
    assert "--shape data=" in tensorrt("bench", *model, fails=True)
    bench = ["--shape", "data=5x8", "--runs", 3, "--profile", "--json"]
    assert json.loads(tensorrt("bench", *model, *bench))["profile"]
    assert "agrees with the CPU" in tensorrt("compare", *model, "--shape", "data=5x8")
    assert "ship it as it is" in tensorrt("compile", *model, "-o", tmp_path / "m.tplan", fails=True)
    assert "--allow-native-code" in tensorrt("inspect", model[0], fails=True)
    assert "--weights" in tensorrt("inspect", folder / "code.ro", fails=True)

    np.save(tmp_path / "wide.npy", np.zeros((2, 8), "float64"))
    wrong = ["--input", tmp_path / "wide.npy", "--output-dir", tmp_path]
    message = tensorrt("run", *model, *wrong, fails=True)
    assert "float64[2, 8]" in message and "expected to be float32" in message
