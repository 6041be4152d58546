"""What the writers of cases for onnx_test share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper


def ask_onnxruntime(model: onnx.ModelProto, inputs: dict[str, Any]) -> list[Any]:
    onnxruntime.set_default_logger_severity(4)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return list(onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, inputs))


def write_case(
    folder: Path, model: onnx.ModelProto, inputs: Iterable[Any], outputs: Iterable[Any]
) -> None:
    (folder / "data").mkdir(parents=True)
    onnx.save(model, folder / "model.onnx")
    for kind, values in ("input", inputs), ("output", outputs):
        for i, value in enumerate(values):
            is_tensor = isinstance(value, onnx.TensorProto)
            tensor = value if is_tensor else numpy_helper.from_array(np.asarray(value))
            onnx.save_tensor(tensor, folder / "data" / f"{kind}_{i}.pb")
