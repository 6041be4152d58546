import numpy as np
import onnx
import pytest
import tensor_runtime as rt


@pytest.fixture(params=["cpu", "opencl:0", "webgpu:0"])
def device(request):
    if request.param not in rt.devices():
        pytest.skip(f"there is no device {request.param}")
    return request.param


@pytest.fixture
def visible_device(device):
    """A device whose memory the host can view."""
    if device.startswith("webgpu"):
        pytest.skip("WebGPU has no native views")
    return device


@pytest.fixture
def gpu():
    if "opencl:0" not in rt.devices():
        pytest.skip("there is no OpenCL device")
    return "opencl:0"


@pytest.fixture(scope="session")
def onnx_bytes():
    """Makes a model file from a graph in ONNX's text syntax."""

    def make(graph):
        header = '<ir_version: 10, opset_import: ["": 21, "app": 1]>'
        return onnx.parser.parse_model(header + graph).SerializeToString()

    return make


@pytest.fixture(scope="session")
def add_one_bytes(onnx_bytes):
    return onnx_bytes("g (float[4] x) => (float[4] y) <float one = {1}> { y = Add(x, one) }")


@pytest.fixture(scope="session")
def add_one(add_one_bytes):
    return rt.Model.load(add_one_bytes)


@pytest.fixture
def ramp():
    return np.arange(4, dtype=np.float32)
