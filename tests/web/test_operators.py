"""Every operator on 32 bits and WebAssembly SIMD, through ONNX's tests and those of tests/onnx."""

import base64
import json
import subprocess
import sys
from pathlib import Path

import hosts
import numpy as np
import onnx

ONNX_TESTS = Path("/usr/share/libonnx-testdata/data")


def draws_numbers(folder):
    """Those cases expect the very numbers that NumPy drew."""
    return folder.name.startswith(("test_bernoulli", "test_training_dropout"))


def has_only_tensors(folder):
    graph = onnx.load(folder / "model.onnx").graph
    kinds = {value.type.WhichOneof("value") for value in (*graph.input, *graph.output)}
    return kinds <= {"tensor_type", None}


def files(folder, kind):
    found = min(folder.glob("*/output_0.pb")).parent.glob(f"{kind}_*.pb")
    return sorted(found, key=lambda path: int(path.stem.split("_")[1]))


def arrays(folder, kind):
    return [onnx.numpy_helper.to_array(onnx.load_tensor(path)) for path in files(folder, kind)]


def encode(array):
    return {"shape": array.shape, "data": base64.b64encode(array.tobytes()).decode()}


def matches(output, expected, of_largest):
    """With the tolerances of tests/onnx/conformance_test.cc."""
    if tuple(output["shape"]) != expected.shape:
        return False
    data = base64.b64decode(output["data"])
    if output["dtype"] == "bfloat16" and expected.dtype == np.float32:  # As the command saves it.
        data = (np.frombuffer(data, np.uint16).astype(np.uint32) << 16).tobytes()
    actual = np.frombuffer(data, expected.dtype).reshape(expected.shape)
    if expected.dtype.kind != "f":
        return np.array_equal(actual, expected)
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    relative, absolute = (1e-5, of_largest * largest) if of_largest else (1e-3, 1e-7)
    return np.allclose(actual, expected, relative, absolute, equal_nan=True)


def departs_alike_natively(build, folder, result, scratch):
    """The library's known gaps are the same in both builds."""
    graph = onnx.load(folder / "model.onnx").graph
    constants = {initializer.name for initializer in graph.initializer}
    names = [value.name for value in graph.input if value.name not in constants]
    command = [build / "bin/tensorrt", "run", folder / "model.onnx", "--device", "cpu"]
    for name, path in zip(names, files(folder, "input"), strict=True):
        command += ["--input", f"{name}={path}"]
    native = subprocess.run([*command, "--output-dir", scratch], capture_output=True)
    if native.returncode != 0 or "error" in result:
        return native.returncode != 0 and "error" in result
    outputs = enumerate(result["outputs"])
    return all(matches(output, np.load(scratch / f"output_{i}.npy"), 0) for i, output in outputs)


def test_operators_give_the_expected_results(build, server, tmp_path):
    peers = tmp_path / "peers"
    writer = [sys.executable, hosts.HERE.parent / "onnx/peer_cases.py", peers]
    subprocess.run(writer, check=True, capture_output=True)
    models = sorted([*ONNX_TESTS.glob("*/*/model.onnx"), *peers.glob("*/*/model.onnx")])
    folders = [model.parent for model in models if has_only_tensors(model.parent)]
    folders = [f for f in folders if not draws_numbers(f)]
    folders = [f for f in folders if all(a.dtype.kind != "O" for a in arrays(f, "input"))]

    cases = [
        {"model": str(folder / "model.onnx"), "inputs": list(map(encode, arrays(folder, "input")))}
        for folder in folders
    ]
    (tmp_path / "cases.json").write_text(json.dumps(cases))
    runner = ["node", server.root / "operators.mjs", tmp_path / "cases.json"]
    results = json.loads(subprocess.check_output(runner))

    passed, wrong = 0, {}
    for folder, result in zip(folders, results, strict=True):
        of_largest = 1e-4 if peers in folder.parents else 0
        pairs = zip(result.get("outputs", []), arrays(folder, "output"), strict=False)
        if "outputs" in result and all(matches(*pair, of_largest) for pair in pairs):
            passed += 1
        elif not departs_alike_natively(build, folder, result, tmp_path):
            wrong[folder.name] = result.get("error", "wrong answer")
    print(f"{passed} of {len(folders)} operator cases pass; the native build fails the others too")
    assert wrong == {}
    assert passed > 1600
