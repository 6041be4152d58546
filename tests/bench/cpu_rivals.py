"""The other runtimes' side of cpu.py, which describes the protocol.

Usage: cpu_rivals.py RUNTIME THREADS MODEL [NAME=1x128 ...]
"""

import importlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Shapes = dict[str, list[int]]
Run = Callable[[], object]
Bind = Callable[[Shapes], Run]


def make_input(shape: list[int], is_float: bool, integer: type = np.int64) -> Any:
    """Random floats. Integers are 1, which suits tokens and masks alike."""
    if is_float:
        return np.random.default_rng(0).standard_normal(shape, np.float32)
    return np.ones(shape, integer)


def load_onnxruntime(ort: Any, path: Path, threads: int) -> Bind:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = ort.InferenceSession(path, options, providers=["CPUExecutionProvider"])

    def bind(shapes: Shapes) -> Run:
        feed = {x.name: make_input(shapes[x.name], "float" in x.type) for x in session.get_inputs()}
        return lambda: session.run(None, feed)

    return bind


def load_openvino(ov: Any, path: Path, threads: int) -> Bind:
    # Left alone, it computes in bfloat16 where the processor can.
    config = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    model = ov.Core().compile_model(path, "CPU", config | {"PERFORMANCE_HINT": "LATENCY"})
    request = model.create_infer_request()

    def bind(shapes: Shapes) -> Run:
        feed = [make_input(shapes[x.any_name], x.element_type.is_real()) for x in model.inputs]
        return lambda: request.infer(feed, share_inputs=True, share_outputs=True)

    return bind


def load_mnn(mnn: Any, path: Path, threads: int) -> Bind:
    interpreter = mnn.Interpreter(str(path.with_suffix(".mnn")))
    session = interpreter.createSession({"numThread": threads, "precision": "high"})

    def bind(shapes: Shapes) -> Run:
        inputs = interpreter.getSessionInputAll(session)
        for name, tensor in inputs.items():
            interpreter.resizeTensor(tensor, tuple(shapes[name]))
        interpreter.resizeSession(session)
        copies = []
        for name, tensor in inputs.items():
            is_float = tensor.getDataType() == mnn.Halide_Type_Float
            kind = mnn.Halide_Type_Float if is_float else mnn.Halide_Type_Int
            data = make_input(shapes[name], is_float, np.int32)
            host = mnn.Tensor(data.shape, kind, data, mnn.Tensor_DimensionType_Caffe)
            copies.append((tensor, host))

        def run() -> None:
            for tensor, host in copies:
                tensor.copyFrom(host)
            if interpreter.runSession(session) != 0:
                raise RuntimeError("MNN could not run the model")

        return run

    return bind


def convert_for_mnn(path: Path) -> None:
    target = path.with_suffix(".mnn")
    if not target.exists():
        # The converter itself: MNN's `mnnconvert` command also reports each use over the network.
        importlib.import_module("_tools").mnnconvert(
            ["", "-f", "ONNX", "--modelFile", str(path), "--MNNModel", str(target)]
        )


def load_litert(litert: Any, path: Path, threads: int) -> Bind:
    # It hands the graph to XNNPACK by default.
    interpreter = litert.Interpreter(str(path.with_suffix(".tflite")), num_threads=threads)
    interpreter.allocate_tensors()

    def bind(_: Shapes) -> Run:
        for x in interpreter.get_input_details():
            interpreter.set_tensor(x["index"], make_input(x["shape"], True))
        run: Run = interpreter.invoke
        return run

    return bind


def convert_for_litert(path: Path) -> None:
    """Images become channels-last, as LiteRT's own models have them."""
    target = path.with_suffix(".tflite")
    if target.exists():
        return
    with tempfile.TemporaryDirectory() as folder:
        # The converter would download sample images, which it needs only for its own checks.
        samples = "calibration_image_sample_data_20x128x128x3_float32.npy"
        np.save(Path(folder, samples), np.zeros((20, 128, 128, 3), np.float32))
        command = [
            os.environ["TENSORRT_ONNX2TF"],
            "-i",
            str(path.resolve()),
            "-o",
            ".",
            "-nuo",
            "-n",
        ]
        subprocess.run(command, cwd=folder, check=True, stdout=sys.stderr)
        shutil.move(Path(folder, f"{path.stem}_float32.tflite"), target)


LITERT = "ai_edge_litert.interpreter"
LOADERS = {
    "onnxruntime": load_onnxruntime,
    "openvino": load_openvino,
    "MNN": load_mnn,
    LITERT: load_litert,
}
CONVERTERS = {"MNN": convert_for_mnn, LITERT: convert_for_litert}


def milliseconds(run: Run) -> float:
    start = time.perf_counter()
    run()
    return (time.perf_counter() - start) * 1e3


def reply(*values: object) -> int:
    """Prints a line and waits for the next request; 0 at the end of the input."""
    print("reply", *values, flush=True)
    return int(sys.stdin.readline() or 0)


def main() -> None:
    runtime, threads, model, *specs = sys.argv[1:]
    shapes = {n: [int(e) for e in s.split("x")] for n, s in (spec.split("=") for spec in specs)}
    # OpenVINO's converter is not needed, and starts its telemetry when imported.
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    module = importlib.import_module(runtime)
    if runtime in CONVERTERS:
        CONVERTERS[runtime](Path(model))
    reply()
    start = time.perf_counter()
    bind = LOADERS[runtime](module, Path(model), int(threads))
    times = [(time.perf_counter() - start) * 1e3]
    run = bind(shapes)
    while count := reply(*times):
        times = [milliseconds(run) for _ in range(count)]


if __name__ == "__main__":
    main()
