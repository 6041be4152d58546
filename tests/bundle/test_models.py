"""Real models as bundles, against ONNX Runtime. TENSORRT_COMMAND names the command."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import quantize_digits

HERE = Path(__file__).parent
STRICT = "-O2 -std=c99 -pedantic -Wall -Wextra -Werror"
DIGITS = ["digits", "digits_qdq", "digits_qlinear"]
MODELS = [*DIGITS, "mobilenet_v2"]

# Worked out from the networks: the input and output of the layer where they are largest.
LIVE_PEAKS = {
    "digits": (16 + 24) * 8 * 8 * 4,
    "digits_qdq": (16 + 24) * 8 * 8,
    "digits_qlinear": (16 + 24) * 8 * 8,
    "mobilenet_v2": 96 * (112 * 112 + 56 * 56) * 4,
}


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def find_model(name, scratch):
    if name == "digits":
        return quantize_digits.DIGITS / "digits.onnx"
    if name in DIGITS:
        return quantize_digits.quantize(scratch / "model.onnx", qlinear=name == "digits_qlinear")
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "tensorrt/models"
    path = Path(os.environ.get("TENSORRT_MODELS_DIR", cache)) / f"{name}.onnx"
    if not path.exists():
        run(sys.executable, HERE.parent / "models/export.py", name, "--output-dir", path.parent)
    return path


class Bundle:
    def __init__(self, name, scratch):
        self.model = find_model(name, scratch)
        self.folder = scratch / "bundle"
        command = os.environ["TENSORRT_COMMAND"]
        self.report = json.loads(run(command, "bundle", self.model, "-o", self.folder, "--json"))
        # The QLinear model differs from the QDQ one in its kernels only.
        targets = ["demo_static"] if name == "digits_qlinear" else []
        run("make", "-j2", "-C", self.folder, f"CFLAGS={STRICT}", *targets)
        options = onnxruntime.SessionOptions()
        # As the model is written: some fused 8-bit kernels saturate.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(self.model, options)

    def answers(self, image, demo="demo_static"):
        """The bundle's and ONNX Runtime's."""
        image.tofile(self.folder / "in.bin")
        times = run(self.folder / demo, self.folder / "in.bin", self.folder / "out.bin")
        steps = re.findall(r"^(.+): +\d+\.\d+ ms$", times, re.MULTILINE)
        assert steps == ["create", "set input", "run", "get output", "destroy"]
        expected = self.session.run(None, {"image": image})[0].ravel()
        return np.fromfile(self.folder / "out.bin", np.float32), expected


@pytest.fixture(scope="module")
def bundles(tmp_path_factory):
    built = {}

    def get(name):
        if name not in built:
            built[name] = Bundle(name, tmp_path_factory.mktemp(name))
        return built[name]

    return get


@pytest.mark.parametrize("demo", ["demo_static", "demo_dynamic"])
def test_digits_match(bundles, demo):
    for digit, image in enumerate(quantize_digits.images()):
        actual, expected = bundles("digits").answers(image, demo)
        np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-4)
        assert actual.argmax() == digit
        print(f"digits: worst error {np.abs(actual - expected).max()}")


@pytest.mark.parametrize("demo", ["demo_static", "demo_dynamic"])
def test_mobilenet_matches(bundles, demo):
    image = np.random.default_rng(0).standard_normal((1, 3, 224, 224), np.float32)
    actual, expected = bundles("mobilenet_v2").answers(image, demo)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-4)
    print(f"mobilenet_v2: worst error {np.abs(actual - expected).max()}")
    assert np.linalg.norm(actual - expected) <= 1e-4 * np.linalg.norm(expected)


def softmax_steps(path):
    """The quantisation steps of the logits and of the scores."""
    graph = onnx.load(path).graph
    values = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    (softmax,) = (node for node in graph.node if node.op_type.endswith("Softmax"))
    if softmax.op_type == "QLinearSoftmax":
        return values[softmax.input[1]], values[softmax.input[3]]
    (before,) = (node for node in graph.node if softmax.input[0] in node.output)
    (after,) = (node for node in graph.node if softmax.output[0] in node.input)
    return values[before.input[1]], values[after.input[1]]


@pytest.mark.parametrize("name", DIGITS[1:])
def test_quantized_digits_match(bundles, name):
    # Sums of integers are exact, so two runtimes part only where float rounding sends a value near
    # a tie to the other level. That is rare, and the average pool damps it, so a logit moves by one
    # step at most. Moving every logit by s moves a score p by 2p(1 - p)s <= s/2, and rounding the
    # score adds one step of its own.
    bundle = bundles(name)
    logit_step, score_step = softmax_steps(bundle.model)
    random = np.random.default_rng(0)
    errors = []
    for digit, image in enumerate(quantize_digits.images()):
        assert bundle.answers(image)[0].argmax() == digit
        for _ in range(10):
            noise = 0.2 * random.standard_normal(image.shape, np.float32)
            actual, expected = bundle.answers(image + noise)
            errors.append(np.abs(actual - expected).max())
    print(f"{name}: worst error {max(errors)}, bound {logit_step / 2 + score_step}")
    assert max(errors) <= logit_step / 2 + score_step
    # Most runs meet no tie that matters, and agree as closely as float32 does.
    assert np.median(errors) <= 1e-4


@pytest.mark.parametrize("name", DIGITS[1:])
def test_quantized_weights_stay_in_8_bits(bundles, name):
    assert bundles(name).report["weight_bytes"] < 0.3 * bundles("digits").report["weight_bytes"]


@pytest.mark.parametrize("name", MODELS)
def test_library_needs_only_memory_string_and_maths_functions(bundles, name):
    library = bundles(name).folder / "libbundle.a"
    needed = set(run("nm", "--just-symbols", "--undefined-only", library).split())
    needed -= set(run("nm", "--just-symbols", "--extern-only", "--defined-only", library).split())
    allowed = r"mem(cpy|move|set|cmp|chr)|str(len|n?cmp|chr)|(exp|log|rint|sqrt)f"
    assert {symbol for symbol in needed if not re.fullmatch(allowed, symbol)} == set()


@pytest.mark.parametrize("name", MODELS)
def test_arena_is_exact_and_small_and_a_run_allocates_nothing(bundles, name):
    folder = bundles(name).folder
    probe = folder / "arena_probe"
    sources = [HERE / "arena_probe.c", folder / "libbundle.a"]
    wrap = "-Wl,--wrap=tcrt_vmalloc,--wrap=tcrt_vrealloc"
    run("cc", *STRICT.split(), "-I", folder, *sources, "-lm", wrap, "-o", probe)
    arena, tensors, live_peak, page = map(int, run(probe).split())
    print(f"{name}: arena {arena}, tensors {tensors}, live peak {live_peak}")
    assert live_peak == LIVE_PEAKS[name]
    assert live_peak <= tensors <= 1.1 * live_peak
    # The bookkeeping that docs/performance/microcontrollers.md states.
    assert arena <= tensors + 400 + 600 * bundles(name).report["nodes"] + 5 * page
