import os
import subprocess
from pathlib import Path

import export
import numpy as np
import onnxruntime
import pytest

TARGETS = {
    "cpu": ("cpu", "auto", "fp32"),
    "buffer": ("opencl", "buffer", "fp32"),
    "texture": ("opencl", "texture", "fp32"),
    "half": ("opencl", "auto", "fp16"),
    "webgpu": ("webgpu", "auto", "fp32"),
}


def pytest_addoption(parser):
    parser.addoption("--build-dir", type=Path, required=True)
    parser.addoption("--models-dir", type=Path, required=True)
    parser.addoption("--seeded", action="store_true", help="download no weights")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: runs only with TENSORRT_FULL_TESTS=1")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and os.environ.get("TENSORRT_FULL_TESTS") != "1":
        pytest.skip("slow; set TENSORRT_FULL_TESTS=1")


class Worker:
    """One executor, in a model_worker process."""

    def __init__(self, command, folder):
        self.file = folder / "tensor.npy"
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def ask(self, line):
        print(line, file=self.process.stdin, flush=True)
        assert self.process.stdout.readline().strip() == "ok"

    def run(self, inputs, output):
        for name, value in inputs.items():
            np.save(self.file, value)
            self.ask(f"set {name} {self.file}")
        self.ask("run")
        self.ask(f"get {output} {self.file}")
        return np.load(self.file)


@pytest.fixture(scope="session")
def programs(pytestconfig):
    return pytestconfig.getoption("build_dir") / "bin"


@pytest.fixture(scope="session")
def model_file(pytestconfig):
    """Exports a model by name; "NAME_torchscript" comes from PyTorch's older exporter."""

    def find(name):
        settings = export.Settings(pytestconfig.getoption("seeded"), name.endswith("_torchscript"))
        folder = pytestconfig.getoption("models_dir")
        return export.export(name.removesuffix("_torchscript"), folder, settings)

    return find


@pytest.fixture
def start(programs, model_file, tmp_path):
    """Opens a model in our runtime and in ONNX Runtime."""
    workers = []

    def open_both(name, target):
        path = model_file(name)
        workers.append(Worker([programs / "model_worker", path, *TARGETS[target]], tmp_path))
        return workers[-1], onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])

    yield open_both
    for worker in workers:
        worker.process.communicate()
        assert worker.process.returncode == 0


@pytest.fixture
def check_error(record_property):
    """Asserts a relative L2 error, and records it for the JUnit report."""

    def check(actual, expected, bound=1e-4):
        assert actual.shape == expected.shape
        error = float(np.linalg.norm(actual - expected) / np.linalg.norm(expected))
        record_property("error", error)
        assert error <= bound

    return check
