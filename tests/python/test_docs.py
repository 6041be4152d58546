"""Runs the Python blocks of the docs, by the rules in tests/docs/extract.cmake."""

import re
import shutil
from pathlib import Path

import pytest
import tensor_runtime as rt

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```python( \w+)?\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_page(page, tmp_path, monkeypatch):
    text = page.read_text()
    if '"opencl"' in text and "opencl:0" not in rt.devices():
        pytest.skip("there is no OpenCL device")
    shutil.copy(ROOT / "examples/digits/digits.onnx", tmp_path / "model.onnx")
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in BLOCK.finditer(text):
        code = compile("\n" * text.count("\n", 0, block.start(2)) + block[2], page, "exec")
        if block[1] is None:
            exec(code, names)
