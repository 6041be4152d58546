"""Times models in Chromium and natively: speed.py BUILD_DIR MODELS_DIR [OTHER_BUILD_DIR].

The package of another build, such as an earlier release's, is timed in turn with this one.
"""

import contextlib
import gzip
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import hosts

ROUNDS = 3
RUNS = 9
TEXT_INPUTS = ("input_ids", "attention_mask", "token_type_ids")
SHAPES = {"mobilenet_v2": {}, "minilm": {name: [1, 128] for name in TEXT_INPUTS}}


def time_natively(build: Path, model: Path, shapes: dict[str, list[int]]) -> float:
    command = [str(build / "bin/tensorrt"), "bench", str(model), "--json", "--runs", str(RUNS)]
    command += ["--device", "cpu", "--threads", "1"]
    for name, shape in shapes.items():
        command += ["--shape", f"{name}={'x'.join(map(str, shape))}"]
    return float(json.loads(subprocess.check_output(command))["median_ms"])


def main() -> None:
    build, models, *others = map(Path, sys.argv[1:])
    wasm = (build / "web/package/tensorrt-relaxed.wasm").read_bytes()
    print(f"tensorrt-relaxed.wasm: {len(wasm):,} bytes, {len(gzip.compress(wasm)):,} with gzip")
    with contextlib.ExitStack() as stack:
        browser = stack.enter_context(hosts.chromium())
        contenders = {}
        for label, folder, threads in [("1 thread", build, 1), ("2 threads", build, 2)] + [
            (str(other), other, 1) for other in others
        ]:
            root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            server = stack.enter_context(hosts.serve(root, folder, models))
            page = browser.new_page()
            page.goto(server.url + ("isolated.html" if threads > 1 else "blank.html"))
            contenders[label] = page, server, threads

        for name, shapes in SHAPES.items():
            times: dict[str, list[float]] = {label: [] for label in [*contenders, "native"]}
            for _ in range(ROUNDS):
                for label, (page, server, threads) in contenders.items():
                    arguments = "models.mjs", "time", name, shapes, RUNS, threads
                    times[label].append(hosts.call_in_page(page, server, *arguments))
                times["native"].append(time_natively(build, models / f"{name}.onnx", shapes))
            medians = (f"{label} {statistics.median(each):.1f}" for label, each in times.items())
            print(f"{name}, in ms: {', '.join(medians)}")


if __name__ == "__main__":
    main()
