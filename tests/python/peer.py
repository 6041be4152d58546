"""Small models in ONNX's text syntax, and comparisons with ONNX Runtime."""

from typing import Any

import numpy as np
import onnx
import onnxruntime
import tensor_runtime as rt

DOMAINS = {"ai.onnx.ml": 3, "com.microsoft": 1}


def normal(*shape: int, seed: int = 0) -> Any:
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def ints(*values: int) -> Any:
    return np.array(values, np.int64)


def model_of(text: str, opset: int = 17, **constants: Any) -> Any:
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}]> g {text}')
    for domain in DOMAINS.items():
        model.opset_import.append(onnx.helper.make_opsetid(*domain))
    for name, value in constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
    return model


def ours(model: Any, **options: Any) -> rt.Executor:
    return rt.Executor(rt.Model.load(model.SerializeToString()), **options)


def theirs(model: Any) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def assert_agree(model: Any, *feeds: Any, tolerance: float = 1e-4, **options: Any) -> None:
    executor, peer = ours(model, **options), theirs(model)
    for feed in feeds:
        for got, wanted in zip(executor.run(feed), peer.run(None, feed), strict=True):
            np.testing.assert_allclose(got.numpy(), wanted, tolerance, tolerance, strict=True)
