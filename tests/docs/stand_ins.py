"""Small stand-ins for the files that the manual's reader would bring, by the names that it uses."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import tokenizers
from manual import ROOT
from PIL import Image

sys.path += [str(ROOT / "tests/bench"), str(ROOT / "tests/web")]
import caches
from decoder_shape import Shape, write_decoder


def write_model(path: Path, graph: str) -> None:
    onnx.save(onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 17]> g {graph}'), path)


def detector(path: Path) -> None:
    graph = """(float[1,3,64,64] images) => (float[1,5,1] y) <float[1,4,1] box = {32, 32, 32, 16}> {
        all = ReduceMax<axes=[1,2,3]>(images) axis = Constant<value_ints=[3]>()
        score = Squeeze(all, axis) y = Concat<axis=1>(box, score) }"""
    write_model(path, graph)


def untrained(path: Path) -> None:
    write_model(path, "(float[2] x, float[2] bias) => (float[2] y) { y = Add(x, bias) }")
    bias = caches.Record("bias", [2], "float32", np.float32([1, 2]).tobytes(), "raw")
    caches.write(path.parent / "weights/tensor-cache.json", [[bias]])


def language_model(path: Path) -> None:
    path.mkdir()
    shape = Shape(width=64, layers=2, heads=4, key_heads=2, hidden=96, words=50)
    write_decoder(path / "model.onnx", shape)
    words = tokenizers.models.WordLevel({f"w{i}": i for i in range(shape.words)}, "w0")
    tokenizers.Tokenizer(words).save(str(path / "tokenizer.json"))
    (path / "tokenizer_config.json").write_text(json.dumps({"chat_template": "w1"}))


def compiled_by_tvm(module: str, folder: Path) -> None:
    code = f"""import sys, pathlib, {module}
print({module}.compiled(pathlib.Path(sys.argv[1]), "small", "llvm"))"""
    command = [os.environ["TENSORRT_TVM_PYTHON"], "-c", code, os.environ["TENSORRT_TVM_MODELS"]]
    compiled = subprocess.check_output(command, cwd=ROOT / "tests/tvm", text=True).splitlines()[-1]
    shutil.copytree(compiled, folder, dirs_exist_ok=True)


STAND_INS: dict[str, Callable[[Path], object]] = {
    "model.onnx": lambda path: shutil.copy(ROOT / "examples/digits/digits.onnx", path),
    "photo.jpg": lambda path: Image.new("RGB", (640, 320), "red").save(path),
    "detector.onnx": detector,
    "untrained.onnx": untrained,
    "smol": language_model,
    "model.so": lambda path: compiled_by_tvm("networks", path.parent),
    "vm/code.ro": lambda path: compiled_by_tvm("executables", path.parent),
}
