"""Measures webgpu:0 beside ONNX Runtime's WebGPU provider, in fp32 and from host to host.

It needs the package onnxruntime-webgpu in place of onnxruntime, and prints Markdown tables.
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from decoder_shape import Shape, write_decoder
from gpu_benchmark import Benchmark, Network, median_ms, output_of, print_table

NETWORKS = ["resnet18", "resnet50", "mobilenet_v2", "minilm", "convnext_tiny"]


def time_peer(network: Network, model: Path, captures: bool) -> float:
    """Python cannot refill the inputs of a captured graph, so that is timed without the upload."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    inputs = network.inputs()
    for port in onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"]).get_inputs():
        for name, extent in zip(port.shape, inputs[port.name].shape, strict=True):
            if isinstance(name, str):
                options.add_free_dimension_override_by_name(name, extent)
    provider = ("WebGpuExecutionProvider", {"enableGraphCapture": str(int(captures))})
    session = onnxruntime.InferenceSession(model, options, [provider])
    if session.get_providers()[0] != provider[0]:
        raise RuntimeError("ONNX Runtime did not take WebGPU")
    first = session.get_outputs()[0]
    if not captures:
        return median_ms(lambda: session.run([first.name], inputs))

    binding = session.io_binding()
    for name, value in inputs.items():
        binding.bind_cpu_input(name, value)
    binding.bind_output(first.name, "webgpu")

    def run() -> Any:
        session.run_with_iobinding(binding)
        return binding.copy_outputs_to_cpu()

    return median_ms(run)


def peer_cell(network: Network, model: Path, captures: bool) -> float | str:
    command = [sys.executable, __file__, network.name, "--models", model, "--peer", int(captures)]
    try:
        return float(output_of(*command).splitlines()[-1])
    except RuntimeError as error:
        print(f"ONNX Runtime, {network}: {str(error).splitlines()[-1]}", file=sys.stderr)
        return "fails"


def compare(benchmark: Benchmark) -> None:
    rows: list[list[object]] = []
    ratios = []
    for network, model in benchmark.models.items():
        runs = [benchmark.latency(network, "fp32", "webgpu") for _ in range(benchmark.processes)]
        ours = statistics.median(run["copying"] for run in runs)
        peers = [peer_cell(network, model, captures) for captures in (False, True)]
        ratios.append(min(time for time in peers if isinstance(time, float)) / ours)
        on_device = statistics.median(run["on_device"] for run in runs)
        rows.append([network, ours, on_device, round(runs[0]["start"]), *peers, ratios[-1]])
    header = ["", "Ours", "On the device", "First start", "ONNX Runtime", "Captured", "Ratio"]
    print_table("Median ms", header, rows)
    print(f"\nGeometric mean of the ratios: {statistics.geometric_mean(ratios):.2f}")


def decode(benchmark: Benchmark) -> None:
    model = benchmark.folder / "decoder.onnx"
    if not model.exists():
        write_decoder(model, Shape())

    def row(device: str, precision: str) -> list[object]:
        def times(prompt: int) -> Any:
            command = [
                benchmark.programs / "tensorrt",
                "generate",
                model,
                "--json",
                "--max-new",
                32,
            ]
            options = ["--device", device, "--precision", precision, "--strict"]
            return json.loads(output_of(*command, *options, "--tokens", ",".join(["1"] * prompt)))

        return [device, precision, times(128)["decode_ms"], times(512)["prefill_ms"]]

    rows = (row(device, bits) for device in ("webgpu", "opencl") for bits in ("fp32", "fp16"))
    header = ["", "", "One token at 128", "Prefill of 512"]
    print_table("A 4-bit decoder of Llama 3.2 1B's shape, in ms", header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", default=NETWORKS, metavar="NAME")
    parser.add_argument("--programs", type=Path, default=Path("build/bin"), metavar="DIR")
    parser.add_argument("--models", type=Path, metavar="DIR", help="keeps the exported models")
    parser.add_argument("--processes", type=int, default=3, metavar="N", help="for each time")
    parser.add_argument("--peer", type=int, help=argparse.SUPPRESS)
    args = parser.parse_args(namespace=argparse.Namespace(tune=0))
    if args.peer is not None:
        return print(time_peer(Network(args.networks[0]), args.models, bool(args.peer)))
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(args, Path(scratch))
        compare(benchmark)
        decode(benchmark)


if __name__ == "__main__":
    main()
