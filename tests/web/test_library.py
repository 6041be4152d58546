"""The package: its API, its weight loader, real networks and its size."""

import json
import re
import subprocess
import sys

import caches
import hosts
import numpy as np
import onnx
import pytest

sys.path.append(str(hosts.HERE.parent / "bench"))
from decoder_shape import Shape, write_decoder

CASES = [
    (script, name)
    for script in ("api.mjs", "weights.mjs", "gpu.mjs")
    for name in re.findall(r"^export async function (\w+)", (hosts.HERE / script).read_text(), re.M)
]


def run(command, folder):
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize(("script", "name"), CASES)
def test_in_chromium(page, server, script, name):
    if "alfAGigabyte" in name and not (server.root / "large").exists():
        caches.write_large(server.root)
    if figures := hosts.call_in_page(page, server, script, name):
        print(figures)


@pytest.mark.parametrize(
    ("script", "name"), [c for c in CASES if c[0] != "gpu.mjs" and not c[1].startswith("store")]
)
def test_in_node(server, script, name):
    code = f'import {{ {name} }} from "./{script}"; await {name}(process.argv[1]);'
    assert run(["node", "--input-type=module", "--eval", code, server.url], server.root) == ""


def sentences(random, batch, length):
    ids = random.integers(1000, 9000, (batch, length))
    mask = np.arange(length) < random.integers(length // 2, length + 1, (batch, 1))
    return {"input_ids": ids, "attention_mask": mask.astype(np.int64), "token_type_ids": 0 * ids}


INPUTS = {
    "mobilenet_v2": lambda random: [{"image": random.standard_normal((1, 3, 224, 224), "f4")}],
    "minilm": lambda random: [sentences(random, 2, 13), sentences(random, 1, 128)],
}


def as_text(array):
    return json.dumps({"shape": array.shape, "values": array.ravel().tolist()})


@pytest.mark.parametrize("where", ["cpu", "threads", "gpu"])
@pytest.mark.parametrize("name", INPUTS)
def test_networks_match_the_native_build(page, server, run_natively, name, where):
    page.goto(server.url + ("isolated.html" if where == "threads" else "blank.html"))
    assert (hosts.call_in_page(page, server, "models.mjs", "threads") > 1) == (where == "threads")
    input_sets = INPUTS[name](np.random.default_rng(0))
    texts = [{key: as_text(value) for key, value in inputs.items()} for inputs in input_sets]
    outputs = hosts.call_in_page(page, server, "models.mjs", "run", name, texts, where == "gpu")
    for inputs, output in zip(input_sets, map(json.loads, outputs), strict=True):
        expected = run_natively(server.root / f"models/{name}.onnx", inputs)
        assert tuple(output["shape"]) == expected.shape
        difference = np.abs(output["values"] - expected.ravel()).max()
        print(f"{name}: differs by {difference:.1e} on values up to {np.abs(expected).max():.1f}")
        assert difference <= 1e-4
        assert expected.std() > 0.01


@pytest.mark.parametrize("where", ["cpu", "gpu"])
def test_a_decoder_loads_from_its_own_files(page, server, build, where):
    folder = server.root / f"decoder_{where}"
    folder.mkdir()
    model = folder / "small.onnx"
    write_decoder(model, Shape(width=64, layers=2, heads=4, key_heads=2, hidden=96, words=50))
    onnx.save(onnx.load(model), model, save_as_external_data=True, location="model.onnx.data")
    config = {"model": {"decoder": {"filename": model.name}, "context_length": 64}}
    (folder / "genai_config.json").write_text(json.dumps(config))

    def natively(prompt):
        command = [build / "bin/tensorrt", "generate", folder, "--json", "--max-new", "5"]
        return json.loads(run([*command, "--tokens", ",".join(map(str, prompt))], folder))["tokens"]

    def in_page(fault, prompts, sampling):
        arguments = f"via/{where}{fault}/{fault}/{folder.name}/", prompts, sampling, where == "gpu"
        return hosts.call_in_page(page, server, "models.mjs", "generate", *arguments)

    prompts = [list(range(3, 24)), [*range(3, 15), 7]]
    expected = [natively(prompt) for prompt in prompts]
    size = model.stat().st_size + (folder / "model.onnx.data").stat().st_size
    assert in_page("cut-once", prompts, {"maxNewTokens": 5}) == [expected, size]
    stop = expected[0][2]
    assert in_page("none", prompts[:1], {"stopTokens": [stop]})[0] == [
        expected[0][: expected[0].index(stop)]
    ]
    with pytest.raises(Exception, match=r"external data 'model\.onnx\.data'.*404"):
        in_page("404", [], {})


def test_the_download_is_small(build):
    package = build / "web/package"
    scripts = sum(file.stat().st_size for file in package.glob("*.js"))
    for name in ("tensorrt.wasm", "tensorrt-relaxed.wasm"):
        assert (package / name).stat().st_size + scripts <= 2_500_000
