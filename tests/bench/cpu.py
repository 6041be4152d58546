"""Times CPU inference beside ONNX Runtime, MNN, OpenVINO and LiteRT, and prints Markdown tables.

Each contender is a process of its own, and they take short turns, so that a machine whose speed
drifts treats all alike. A worker prints "reply" when it has started, and then reads one number per
line. It answers the first with the milliseconds that loading took, and each later one with the
milliseconds of that many runs. Models that are missing are exported first.
"""

import argparse
import importlib.metadata
import importlib.util
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
OURS = "tensorrt"
ORT = "onnxruntime"
LITERT = "ai_edge_litert.interpreter"
RIVALS = {"MNN": "MNN", "openvino": "OpenVINO", LITERT: "LiteRT"}
TITLES = {OURS: OURS, ORT: "ONNX Runtime", **RIVALS}

HEADLINE = ["resnet18", "resnet50", "mobilenet_v2", "minilm"]
OTHERS = [
    "vit",
    "distilgpt2",
    "convnext_tiny",
    "densenet121",
    "efficientnet_b0",
    "googlenet",
    "mobilenet_v3_small",
    "regnet_y_400mf",
    "resnext50_32x4d",
    "shufflenet_v2_x1_0",
    "squeezenet1_1",
    "swin_t",
]
QUANTISED = ["resnet18", "resnet50", "mobilenet_v2", "mobilenet_v3_large", "detector", "minilm"]
TOKENS = 128
SGEMM_SIZE = 2048
PEAK_OPERATIONS = 2e9
MIN_ROUNDS = 5
TURN_MS = 60
PAUSE_SECONDS = 0.1  # ONNX Runtime's threads spin for about 60 ms after its turn.


def input_shapes(name: str) -> list[str]:
    if name.startswith("minilm"):
        return [f"{x}=1x{TOKENS}" for x in ("input_ids", "attention_mask", "token_type_ids")]
    if name.startswith("distilgpt2"):
        state = [f"past.{layer}.{part}" for layer in range(6) for part in ("key", "value")]
        past = [f"{x}=1x12x{TOKENS}x64" for x in state]
        return ["input_ids=1x1", f"attention_mask=1x{TOKENS + 1}", *past]
    if name.startswith("whisper"):
        return ["features=1x80x3000"]
    if name.startswith("sgemm"):
        return [f"{x}={SGEMM_SIZE}x{SGEMM_SIZE}" for x in "ab"]
    side = 640 if name.startswith("detector") else 224
    return [f"image={10 if name.endswith('_batch10') else 1}x3x{side}x{side}"]


@dataclass
class Result:
    load_ms: float = 0
    peak_mib: float = 0  # Resident, over loading and one run, beyond what it had at its start.
    times: list[float] = field(default_factory=list)

    @property
    def ms(self) -> float:
        return statistics.median(self.times)


class Worker:
    def __init__(self, command: Sequence[str], stack: ExitStack) -> None:
        pipe = subprocess.PIPE
        self.process = stack.enter_context(
            subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)
        )
        self.read()
        before = self.mebibytes("VmRSS")
        self.result = Result(load_ms=self.ask(1)[0])
        self.ask(1)
        self.result.peak_mib = self.mebibytes("VmHWM") - before
        self.warm_ms = self.ask(1)[0]

    def read(self) -> list[float]:
        assert self.process.stdout
        for line in self.process.stdout:
            if line.startswith("reply"):
                return [float(word) for word in line.split()[1:]]
        raise SystemExit(f"failed: {self.process.args!r}")

    def ask(self, count: int) -> list[float]:
        print(count, file=self.process.stdin, flush=True)
        return self.read()

    def mebibytes(self, key: str) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(rf"{key}:\s*(\d+)", status)[0]) / 1024

    def take_turn(self) -> None:
        time.sleep(PAUSE_SECONDS)
        self.result.times += self.ask(max(1, round(TURN_MS / self.warm_ms)))


class Bench:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.rivals = [x for x in args.rivals if importlib.util.find_spec(x.partition(".")[0])]

    def chosen(self, names: list[str]) -> list[str]:
        return [x for x in names if not self.args.models or x in self.args.models]

    def model(self, name: str) -> Path:
        folder: Path = self.args.model_dir
        for path in (folder / f"{name}.onnx", folder / f"{name}_torchscript.onnx"):
            if path.exists():
                return path
        base, _, batch = name.partition("_batch")
        export = [sys.executable, str(ROOT / "tests/models/export.py"), base]
        options = ["--output-dir", str(folder), "--batch", batch or "1"]
        subprocess.run(export + options, check=True, stdout=sys.stderr)
        return folder / f"{name}.onnx"

    def command(self, runtime: str, model: str | Path, threads: int) -> list[str]:
        path = self.model(model) if isinstance(model, str) else model
        rival = [sys.executable, str(HERE / "cpu_rivals.py"), runtime]
        program = [str(self.args.worker)] if runtime == OURS else rival
        return [*program, str(threads), str(path), *input_shapes(path.stem)]

    def race(self, commands: Iterable[list[str]]) -> list[Result]:
        with ExitStack() as stack:
            workers = [Worker(command, stack) for command in commands]
            end = time.monotonic() + self.args.seconds * len(workers)
            rounds = 0
            while rounds < MIN_ROUNDS or time.monotonic() < end:
                for worker in workers:
                    worker.take_turn()
                rounds += 1
            return [worker.result for worker in workers]

    def latency(self, names: list[str], rivals: list[str]) -> None:
        runtimes = [OURS, ORT, *rivals]
        titles = [*(TITLES[x] for x in runtimes), "Speed-up", *["Over the best"] * bool(rivals)]
        print_header("Model", "Threads", *titles)
        for threads in self.args.threads:
            ratios = []
            for name in names:
                # LiteRT's converter is made for images.
                able = [x for x in runtimes if x != LITERT or "image" in input_shapes(name)[0]]
                ms = [x.ms for x in self.race(self.command(x, name, threads) for x in able)]
                ratios.append([ms[1] / ms[0], *[min(ms[1:]) / ms[0]] * bool(rivals)])
                cells = dict.fromkeys(runtimes, "") | {
                    x: f"{t:.2f}" for x, t in zip(able, ms, strict=True)
                }
                print_row(name, threads, *cells.values(), *map(times, ratios[-1]))
            means = (times(statistics.geometric_mean(x)) for x in zip(*ratios, strict=True))
            print_row(
                "**Geometric mean**", threads, *[""] * len(runtimes), *(f"**{x}**" for x in means)
            )

    def headline(self) -> None:
        if names := self.chosen(HEADLINE):
            self.latency(names, self.rivals)

    def others(self) -> None:
        if names := [x for x in self.args.models or OTHERS if x not in HEADLINE]:
            self.latency(names, [])

    def quantised(self) -> None:
        if names := [f"{x}_int8" for x in self.chosen(QUANTISED)]:
            self.latency(names, [x for x in self.rivals if x == "openvino"])

    def batch(self) -> None:
        print_header("Model", "Threads", "Batch 1", "Batch 10", "Cost")
        for threads in self.args.threads:
            for name in self.chosen(["resnet18", "resnet50"]):
                one, ten = self.race(
                    self.command(OURS, x, threads) for x in (name, f"{name}_batch10")
                )
                print_row(name, threads, f"{one.ms:.2f}", f"{ten.ms:.2f}", times(ten.ms / one.ms))

    def sgemm(self) -> None:
        print_header("Right operand", "Peak GFLOP/s", OURS, TITLES[ORT], "Share of peak")
        for kind in ("constant", "input"):
            with tempfile.TemporaryDirectory() as folder:
                path = write_sgemm(Path(folder), constant=kind == "constant")
                peak_command = [str(self.args.worker), "1", "--peak"]
                peak, *results = self.race(
                    [peak_command, *(self.command(x, path, 1) for x in (OURS, ORT))]
                )
            rates = [PEAK_OPERATIONS / peak.ms, *(2 * SGEMM_SIZE**3 / x.ms for x in results)]
            print_row(kind, *(f"{x / 1e6:.1f}" for x in rates), f"{rates[1] / rates[0]:.0%}")

    def load(self) -> None:
        print_header("Model", "Runtime", "Load, ms", "Peak resident, MiB")
        for name in self.chosen(["resnet50", "minilm"]):
            results: dict[str, list[Result]] = {OURS: [], ORT: []}
            for _ in range(3):
                for runtime, found in results.items():
                    with ExitStack() as stack:
                        found.append(Worker(self.command(runtime, name, 1), stack).result)
            for runtime, found in results.items():
                load_ms = statistics.median(x.load_ms for x in found)
                peak_mib = statistics.median(x.peak_mib for x in found)
                print_row(name, TITLES[runtime], f"{load_ms:.0f}", f"{peak_mib:.0f}")


def write_sgemm(folder: Path, constant: bool) -> Path:
    import numpy as np
    from onnx import TensorProto, helper, numpy_helper, save

    shape = [SGEMM_SIZE, SGEMM_SIZE]
    a, b, c = (helper.make_tensor_value_info(x, TensorProto.FLOAT, shape) for x in "abc")
    values = np.random.default_rng(0).standard_normal(shape, np.float32)
    inputs, weights = ([a], [numpy_helper.from_array(values, "b")]) if constant else ([a, b], [])
    product = helper.make_node("MatMul", ["a", "b"], ["c"])
    graph = helper.make_graph([product], "sgemm", inputs, [c], weights)
    path = folder / "sgemm.onnx"
    save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path


def times(ratio: float) -> str:
    return f"{ratio:.2f}\N{MULTIPLICATION SIGN}"


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*titles: str) -> None:
    print_row(*titles)
    print("|---|" + "--:|" * (len(titles) - 1))


def describe_machine(rivals: list[str]) -> str:
    found = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = [
        f"{TITLES[x]} {importlib.metadata.version(x.partition('.')[0])}" for x in [ORT, *rivals]
    ]
    return f"{found[0] if found else 'Unknown processor'}; {', '.join(versions)}."


TABLES = {
    "headline": ("Latency, in milliseconds", Bench.headline),
    "others": ("Other models", Bench.others),
    "quantised": ("Quantised models", Bench.quantised),
    "batch": ("Batches", Bench.batch),
    "sgemm": (f"SGEMM of size {SGEMM_SIZE}, on one thread", Bench.sgemm),
    "load": ("Loading", Bench.load),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("--worker", type=Path, default=ROOT / "build/bin/cpu_worker")
    add("--model-dir", type=Path, default=ROOT / "build/models", metavar="DIR")
    add("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    add("--models", nargs="+", metavar="NAME", help="any that tests/models/export.py knows")
    add("--threads", nargs="+", type=int, default=[1, 2], metavar="N")
    add("--rivals", nargs="*", choices=RIVALS, default=list(RIVALS))
    add("--seconds", type=float, default=0.5, help="of timing, for each contender in each row")
    args = parser.parse_args()
    if not args.worker.exists():
        parser.error(f"{args.worker} is missing: build the target cpu_worker")
    bench = Bench(args)
    for missing in set(args.rivals) - set(bench.rivals):
        print(f"{missing} is not installed, and is left out", file=sys.stderr)
    print(describe_machine(bench.rivals))
    for table in args.tables:
        title, run = TABLES[table]
        print(f"\n### {title}\n")
        run(bench)


if __name__ == "__main__":
    main()
