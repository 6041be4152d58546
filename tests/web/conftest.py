import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import caches
import hosts
import numpy as np
import onnx
import pytest
from PIL import Image

DIGITS = Path(__file__).parents[2] / "examples/digits"

MODELS = {
    "double": "(float[n] x) => (float[n] y) { y = Add(x, x) }",
    "double_image": "(float[1, 3, 1, 2] x) => (float[1, 3, 1, 2] y) { y = Add(x, x) }",
    "product": "(double[m, k] a, double[k, n] b) => (double[m, n] y) { y = MatMul(a, b) }",
    "square": """(float[n, 1] x) => (float[1, 1] y) {
        row = Transpose(x) square = MatMul(x, row) soft = Softmax(square) y = ReduceMax(soft) }""",
    "lookup": """(int64[1] index) => (float[1] y) <float[3] table = {10, 20, 30}> {
        y = Gather(table, index) }""",
    "history": """(float[n] past, float[1] x) => (float[m] present, float[1] y) {
        present = Concat <axis = 0> (past, x) y = ReduceSum(present) }""",
    "embed": """(float[32768, 4096] table, int64[5] ids) => (float[5, 4096] y) {
        y = Gather(table, ids) }""",
    "via_double": """(float[2] x) => (float[2] y) {
        a = Add(x, x) b = Cast <to = 11> (a) c = Mul(b, b) d = Cast <to = 1> (c) y = Neg(d) }""",
    "halvings": """(float[1] x) => (float[1] count) <float[1] zero = {0}, float[1] one = {1}> {
        more = Greater(x, one)
        left, count = Loop("", more, x, zero) <body = step (int64 i, bool[1] go, float[1] a,
            float[1] n) => (bool[1] again, float[1] half, float[1] next) <float[1] two = {2}> {
            half = Div(a, two) next = Add(n, one) again = Greater(half, one) }> }""",
    "affine": """(float[1, 2] x, float[2, 2] w, float[2] b) => (float[1, 2] y) {
        y = Gemm(x, w, b) }""",
}


def pytest_addoption(parser):
    parser.addoption("--build-dir", type=Path, required=True)
    parser.addoption("--models-dir", type=Path, required=True)


@pytest.fixture(scope="session")
def build(pytestconfig):
    return pytestconfig.getoption("build_dir").resolve()


@pytest.fixture(scope="session")
def run_natively(build, tmp_path_factory):
    def run(model, inputs):
        folder = tmp_path_factory.mktemp("native")
        command = [build / "bin/tensorrt", "run", model, "--device", "cpu", "--output-dir", folder]
        for name, value in inputs.items():
            np.save(folder / f"{name}.npy", value)
            command += ["--input", f"{name}={folder / name}.npy"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return np.load(folder / "output_0.npy")

    return run


def write_models(root):
    for name, text in MODELS.items():
        model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 17]> {name} {text}')
        if name == "double":
            model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "größe"
        onnx.helper.set_model_props(model, {"names": "猫\0dog"})
        onnx.save(model, root / f"{name}.onnx")


@pytest.fixture(scope="session")
def server(pytestconfig, build, run_natively):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        write_models(root)
        caches.write_all(root)

        model = shutil.copy(DIGITS / "digits.onnx", root)
        compile_plan = ["compile", model, "-o", root / "digits.tplan", "--device", "cpu"]
        subprocess.run([build / "bin/tensorrt", *compile_plan], check=True, capture_output=True)
        image = 1 - np.asarray(Image.open(DIGITS / "images/7.png"), np.float32) / 255
        scores = run_natively(model, {"image": image.reshape(1, 1, 8, 8)})
        example = {"image": image.ravel().tolist(), "scores": scores.ravel().tolist()}
        (root / "digits.json").write_text(json.dumps(example))

        with hosts.serve(root, build, pytestconfig.getoption("models_dir")) as running:
            yield running


@pytest.fixture(scope="session")
def browser():
    with hosts.chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    """Fails the test if the page leaves an error or a rejected promise unhandled."""
    errors = []
    with browser.new_page() as opened:
        opened.on("pageerror", lambda error: errors.append(error))
        yield opened
    assert errors == []
