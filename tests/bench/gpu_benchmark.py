"""Measures tensorrt on opencl:0 beside PyTorch and tinygrad, and prints Markdown tables.

Every runtime gets the same networks with the same seeded weights, so nothing is downloaded.
PyTorch needs a CUDA GPU. A measurement that fails is shown as such, with its cause on standard
error, and the others go on; if it was one of ours, the exit status is 1.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

MODELS = Path(__file__).resolve().parent.parent / "models"
TOKEN_INPUTS = ("input_ids", "attention_mask", "token_type_ids")
TOKENS = {"minilm": 128, "bert": 384}
SIDES = {"unet": 512, "detector": 640}
PRECISIONS = ("fp32", "fp16")
STORAGES = ("buffer", "texture")
NO_DRIVER_CACHE = {"CUDA_CACHE_DISABLE": "1", "POCL_KERNEL_CACHE": "0"}


@dataclass(frozen=True)
class Network:
    name: str  # For tests/models/export.py.
    batch: int = 1

    @classmethod
    def parse(cls, text: str) -> "Network":
        name, _, batch = text.partition(":")
        return cls(name, int(batch or 1))

    def __str__(self) -> str:
        return self.name if self.batch == 1 else f"{self.name}, batch {self.batch}"

    def inputs(self) -> dict[str, Any]:
        random = np.random.default_rng(0)
        if self.name in TOKENS:
            ids = random.integers(1000, 9000, (self.batch, TOKENS[self.name]))
            return dict(zip(TOKEN_INPUTS, (ids, np.ones_like(ids), 0 * ids), strict=True))
        if self.name == "whisper_encoder":
            return {"features": random.standard_normal((self.batch, 80, 3000), np.float32)}
        side = SIDES.get(self.name, 224)
        return {"image": random.standard_normal((self.batch, 3, side, side), np.float32)}

    def shapes(self) -> list[str]:
        return [f"{name}={'x'.join(map(str, x.shape))}" for name, x in self.inputs().items()]


def output_of(*command: object, environment: dict[str, str] | None = None) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(
        words, capture_output=True, text=True, env=os.environ | (environment or {})
    )
    if done.returncode != 0:
        cause = done.stderr.strip() or f"exit status {done.returncode}"
        raise RuntimeError(f"{' '.join(words)} failed: {cause}")
    return done.stdout.strip()


def spread(times: list[float]) -> str:
    middle = f"{statistics.median(times):.3g}"
    return middle if len(times) == 1 else f"{middle} ({min(times):.3g} to {max(times):.3g})"


def print_table(title: str, header: list[str], rows: Iterable[list[object]]) -> None:
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)


# ---- Peers. Each runs in a process of its own, and prints its medians as JSON. ----


def median_ms(run: Callable[[], object]) -> float:
    times = []
    for _ in range(60):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[10:])


def time_pytorch(network: Network, precision: str) -> list[float]:
    """Eager and as a replayed CUDA graph, with batch norm folded and the data on the device."""
    import torch
    from torch.fx.experimental.optimization import fuse

    sys.path.insert(0, str(MODELS))
    import export

    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    torch.manual_seed(0)
    settings = export.Settings(seeded=True)
    recipe = export.RECIPES.get(network.name)
    module = (
        recipe(settings) if recipe else export.torchvision_classifier(network.name, settings)
    ).module
    module.eval()
    torch.backends.mha.set_fastpath_enabled(True)
    if any(isinstance(layer, torch.nn.BatchNorm2d) for layer in module.modules()):
        module = fuse(module)

    # cuDNN's tensor cores prefer channels last.
    is_half = precision == "fp16"
    dtype = torch.float16 if is_half else torch.float32
    layout = torch.channels_last if is_half else torch.contiguous_format
    module.to("cuda", dtype, memory_format=layout)
    inputs = [torch.from_numpy(x).cuda() for x in network.inputs().values()]
    inputs = [x.to(dtype) if x.is_floating_point() else x for x in inputs]
    inputs = [x.contiguous(memory_format=layout) if x.dim() == 4 else x for x in inputs]

    def waited(run: Callable[[], object]) -> float:
        return median_ms(lambda: (run(), torch.cuda.synchronize()))

    with torch.no_grad():
        eager = waited(lambda: module(*inputs))
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            module(*inputs)
        return [eager, waited(graph.replay)]


def write_with_fixed_shapes(network: Network, model: Path, path: Path) -> None:
    """Folds the arithmetic on shapes away, which TinyJit cannot capture."""
    import onnx
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(path)
    inputs = network.inputs()
    for value in onnx.load(model).graph.input:
        for axis, dim in enumerate(value.type.tensor_type.shape.dim):
            if dim.dim_param:
                extent = inputs[value.name].shape[axis]
                options.add_free_dimension_override_by_name(dim.dim_param, extent)
    onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    # ONNX Runtime lists every domain that it knows, and tinygrad refuses some.
    fixed = onnx.load(path)
    standard = [opset for opset in fixed.opset_import if opset.domain == ""]
    del fixed.opset_import[:]
    fixed.opset_import.extend(standard)
    onnx.save(fixed, path)


def time_tinygrad(network: Network, model: Path) -> list[float]:
    """Its OpenCL backend in fp32, untuned, under TinyJit, with the data on the device."""
    os.environ["DEV"] = "CL"
    from tinygrad import Device, Tensor, TinyJit
    from tinygrad.nn.onnx import OnnxRunner

    with tempfile.TemporaryDirectory() as folder:
        fixed = Path(folder) / model.name
        write_with_fixed_shapes(network, model, fixed)
        runner = OnnxRunner(fixed)
        inputs = {name: Tensor(x).realize() for name, x in network.inputs().items()}
        run = TinyJit(lambda **x: next(iter(runner(x).values())).realize())
        return [median_ms(lambda: (run(**inputs), Device["CL"].synchronize()))]


# ---- The tables ----


class Benchmark:
    def __init__(self, args: argparse.Namespace, scratch: Path) -> None:
        self.programs: Path = args.programs
        self.folder: Path = args.models or scratch
        self.tune: float = args.tune
        self.processes: int = args.processes
        self.scratch = scratch
        self.has_failed = False
        self.networks = [Network.parse(text) for text in args.networks]
        with ThreadPoolExecutor() as pool:
            self.models = dict(
                zip(self.networks, pool.map(self.export, self.networks), strict=True)
            )

    def export(self, network: Network) -> Path:
        command = [sys.executable, MODELS / "export.py", network.name, "--seeded", "--torchscript"]
        command += ["--batch", network.batch, "--output-dir", self.folder]
        return Path(output_of(*command, environment={"OMP_NUM_THREADS": "2"}).splitlines()[-1])

    def cells(self, count: int, measure: Callable[[], list[object]]) -> list[object]:
        try:
            return measure()
        except RuntimeError as error:
            print(error, file=sys.stderr)
            self.has_failed = True
            return ["failed"] * count

    def latency(
        self,
        network: Network,
        precision: str,
        storage: str = "buffer",
        tune: float = 0,
        cache: str = "",
        environment: dict[str, str] | None = None,
    ) -> Any:
        arguments = [self.models[network], precision, storage, tune, cache, *network.shapes()]
        program = self.programs / "gpu_latency"
        return json.loads(output_of(program, *arguments, environment=environment))

    def tensorrt(self, verb: str, network: Network) -> list[object]:
        command: list[object] = [self.programs / "tensorrt", verb, self.models[network]]
        for shape in network.shapes():
            command += ["--shape", shape]
        return [*command, "--device", "opencl", "--strict"]

    def error_row(self, network: Network) -> list[object]:
        import onnxruntime

        inputs = network.inputs()
        expected = onnxruntime.InferenceSession(self.models[network]).run(None, inputs)[0]
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        command = self.tensorrt("run", network)
        for name, value in inputs.items():
            np.save(folder / f"{name}.npy", value)
            command += ["--input", f"{name}={folder / name}.npy"]

        def error(precision: str, storage: str) -> list[object]:
            results = Path(tempfile.mkdtemp(dir=folder))
            options = ["--precision", precision, "--storage", storage, "--output-dir", results]
            output_of(*command, *options)
            actual = np.load(results / "output_0.npy")
            return [f"{np.linalg.norm(actual - expected) / np.linalg.norm(expected):.1e}"]

        errors = [partial(error, precision, way) for precision in PRECISIONS for way in STORAGES]
        with ThreadPoolExecutor() as pool:
            return [network, *(row[0] for row in pool.map(partial(self.cells, 1), errors))]

    def errors(self) -> None:
        header = ["", *(f"{precision} {way}s" for precision in PRECISIONS for way in STORAGES)]
        with ThreadPoolExecutor() as pool:
            rows = pool.map(self.error_row, self.networks)
            print_table("Relative L2 error against ONNX Runtime", header, rows)

    def speed_row(self, network: Network, precision: str) -> list[object]:
        def times(feeds: list[str], **options: Any) -> list[object]:
            runs = [self.latency(network, precision, **options) for _ in range(self.processes)]
            return [spread([run[feed] for run in runs]) for feed in feeds]

        def tuned() -> list[object]:
            cache = tempfile.mkdtemp(dir=self.scratch)
            self.latency(network, precision, tune=self.tune, cache=cache)
            return times(["zero_copy", "on_device"], cache=cache)

        return [
            network,
            precision,
            *self.cells(3, lambda: times(["zero_copy", "copying", "on_device"])),
            *self.cells(1, lambda: times(["zero_copy"], storage="texture")),
            *(self.cells(2, tuned) if self.tune else []),
        ]

    def speed(self) -> None:
        header = ["", "", "Zero copy", "Copying", "On the device", "Textures, zero copy"]
        header += ["Tuned, zero copy", "Tuned, on the device"] if self.tune else []
        rows = (self.speed_row(n, p) for n in self.networks for p in PRECISIONS)
        print_table(f"Median ms, and its range over {self.processes} processes", header, rows)

    def start(self) -> None:
        def cold_then_warm(network: Network, precision: str) -> list[object]:
            cache = tempfile.mkdtemp(dir=self.scratch)
            runs = [
                self.latency(network, precision, cache=cache, environment=NO_DRIVER_CACHE)
                for _ in range(2)
            ]
            starts = (f"{run['start']:.0f} ({run['programs_compiled']})" for run in runs)
            return [f"{runs[0]['context']:.0f}", *starts]

        title = "Ms to the first result (programs compiled), with the driver's own cache off"
        rows = (
            [network, precision, *self.cells(3, partial(cold_then_warm, network, precision))]
            for network in self.networks
            for precision in PRECISIONS
            if network.batch == 1
        )
        print_table(title, ["", "", "Context", "Cold", "With our cache"], rows)

    def kernels(self) -> None:
        def slowest(network: Network, precision: str) -> list[object]:
            options = ["--precision", precision, "--runs", 1, "--profile", "--json"]
            profile = json.loads(output_of(*self.tensorrt("bench", network), *options))["profile"]
            times: dict[str, list[float]] = {}
            for node in profile:
                times.setdefault(node["kernel"], []).append(node["us"])
            ranked = sorted(times.items(), key=lambda kernel: -sum(kernel[1]))[:5]
            texts = (f"{name}: {len(each)} in {sum(each):.0f}" for name, each in ranked)
            return [len(profile), f"{sum(map(sum, times.values())):.0f}", "; ".join(texts)]

        rows = (
            [network, precision, *self.cells(3, partial(slowest, network, precision))]
            for network in self.networks
            for precision in PRECISIONS
        )
        print_table("Microseconds on the device", ["", "", "Nodes", "All", "Slowest"], rows)

    def peers(self) -> None:
        def times(peer: str, columns: int, network: Network) -> list[object]:
            command = [sys.executable, __file__, f"{network.name}:{network.batch}", "--peer", peer]
            try:
                log = output_of(*command, "--models", self.models[network])
                return list(json.loads(log.splitlines()[-1]))
            except RuntimeError as error:
                print(f"{peer}, {network}: {str(error).splitlines()[-1]}", file=sys.stderr)
                return ["failed"] * columns

        header = ["", "PyTorch fp32", "replayed", "PyTorch fp16", "replayed", "tinygrad fp32"]
        rows = ([n, *times("pytorch", 4, n), *times("tinygrad", 1, n)] for n in self.networks)
        print_table("Peers, median ms with the data on the device", header, rows)


def main() -> None:
    tables = ["errors", "speed", "start", "kernels", "peers"]
    usual = ["resnet18", "resnet50", "mobilenet_v2", "minilm", "resnet50:32"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", default=usual, metavar="NAME[:BATCH]")
    parser.add_argument("--programs", type=Path, default=Path("build/bin"), metavar="DIR")
    parser.add_argument("--models", type=Path, metavar="DIR", help="keeps the exported models")
    parser.add_argument("--tune", type=float, default=0, metavar="SECONDS", help="for each run")
    parser.add_argument("--processes", type=int, default=3, metavar="N", help="for each time")
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--peer", choices=["pytorch", "tinygrad"], help=argparse.SUPPRESS)
    args = parser.parse_args()

    if args.peer == "pytorch":
        network = Network.parse(args.networks[0])
        print(
            json.dumps([ms for precision in PRECISIONS for ms in time_pytorch(network, precision)])
        )
    elif args.peer == "tinygrad":
        print(json.dumps(time_tinygrad(Network.parse(args.networks[0]), args.models)))
    else:
        print(output_of(args.programs / "tensorrt", "devices"))
        with tempfile.TemporaryDirectory() as scratch:
            benchmark = Benchmark(args, Path(scratch))
            for table in args.tables:
                getattr(benchmark, table)()
        sys.exit(int(benchmark.has_failed))


if __name__ == "__main__":
    main()
