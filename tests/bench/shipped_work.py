"""Times camera frames against OpenCV, and trees, transforms and pipelines against ONNX Runtime.

Usage: shipped_work.py MODEL_FOLDER. Everything runs on one thread, and takes turns. It prints a
Markdown table.
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnx
import onnxruntime
import skl2onnx
import tensor_runtime as rt
from huggingface_hub import hf_hub_download
from sklearn import ensemble

Contest = tuple[str, Callable[[], object], Callable[[], object]]
RANDOM = np.random.default_rng(0)


def parse(graph: str) -> bytes:
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 17]> g {graph}')
    return bytes(model.SerializeToString())


def against_onnx_runtime(name: str, model: bytes, feed: dict[str, Any]) -> Contest:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    peer = onnxruntime.InferenceSession(model, options)
    ours = rt.Executor(rt.Model.load(model), threads=1)
    return name, partial(ours.run, feed), partial(peer.run, None, feed)


def with_opencv(frame: Any, conversion: int | None, size: int) -> Any:
    colours = frame if conversion is None else cv2.cvtColor(frame, conversion)
    return cv2.dnn.blobFromImage(cv2.resize(colours, (size, size)), 1 / 255, swapRB=True)


def frames() -> Iterator[Contest]:
    cv2.setNumThreads(1)
    formats: dict[Any, tuple[tuple[int, ...], int | None]] = {
        "nv12": ((1620, 1920), cv2.COLOR_YUV2BGR_NV12),
        "bgr": ((1080, 1920, 3), None),
    }
    for format, (shape, conversion) in formats.items():
        for size in (224, 640):
            frame = RANDOM.integers(0, 256, shape, np.uint8)
            image = rt.ImageInput(scale=(1 / 255,) * 3, format=format, width=1920, height=1080)
            graph = parse(f"(float[1,3,{size},{size}] x) => (float[] y) {{ y = Identity(x) }}")
            ours = rt.Executor(rt.Model.load(graph, image_inputs={"x": image}), threads=1)
            ours.set_input_zero_copy("x", frame[None])
            peer = partial(with_opencv, frame, conversion, size)
            yield f"1080p {format} to {size}×{size}", ours.run, peer


def trees() -> Iterator[Contest]:
    x = RANDOM.standard_normal((10000, 20), np.float32)
    y = np.digitize(x[:, 0] + x[:, 1] * x[:, 2] + x[:, 3], [-1, 1])
    forests = {
        "Random forest": ensemble.RandomForestClassifier(100, random_state=0),
        "Boosted trees": ensemble.GradientBoostingClassifier(max_depth=6, max_features=4),
    }
    for name, forest in forests.items():
        model = skl2onnx.to_onnx(forest.fit(x[:3000], y[:3000]), x, options={"zipmap": False})
        for rows in (1, 100, 10000):
            feed = {"X": x[-rows:]}
            yield against_onnx_runtime(f"{name}, {rows:,} rows", model.SerializeToString(), feed)


def transforms() -> Iterator[Contest]:
    for rows, length in [(1, 16384), (1, 100003), (200, 2048)]:
        model = parse(f"(float[{rows},{length},1] x) => (float[] y) {{ y = DFT(x) }}")
        feed = {"x": RANDOM.standard_normal((rows, length, 1), np.float32)}
        yield against_onnx_runtime(f"DFT, {rows} of {length:,} points", model, feed)


def pipelines() -> Iterator[Contest]:
    folder, detectors = Path(sys.argv[1]), ["ssdlite", "faster_rcnn"]
    export = [sys.executable, str(Path(__file__).parents[1] / "models/export.py"), *detectors]
    subprocess.run([*export, "--output-dir", str(folder)], check=True, stdout=sys.stderr)
    for name in detectors:
        image = RANDOM.standard_normal((1, 3, 320, 320), np.float32)
        yield against_onnx_runtime(name, (folder / f"{name}.onnx").read_bytes(), {"image": image})
    kokoro = Path(hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"))
    feed = {
        "input_ids": RANDOM.integers(1, 150, (1, 50)),
        "style": RANDOM.standard_normal((1, 256), np.float32) / 10,
        "speed": np.ones(1, np.float32),
    }
    yield against_onnx_runtime("Kokoro, 50 phonemes", kokoro.read_bytes(), feed)


def milliseconds(run: Callable[[], object]) -> float:
    run()
    start = time.perf_counter()
    run()
    return 1000 * (time.perf_counter() - start)


def main() -> None:
    print("| Work | Ours, ms | Peer, ms | Speed-up |\n|---|--:|--:|--:|")
    for contests in (frames, trees, transforms, pipelines):
        for name, *runs in contests():
            turns = [[milliseconds(run) for run in runs] for _ in range(15)]
            ours, peer = map(statistics.median, zip(*turns, strict=True))
            print(f"| {name} | {ours:.3g} | {peer:.3g} | {peer / ours:.2f} |", flush=True)


if __name__ == "__main__":
    main()
