"""Times one recurrent layer beside a peer, and prints a Markdown table.

On the CPU the peer is ONNX Runtime; on opencl:0 it is cuDNN, replayed as a CUDA graph.
"""

import argparse
import json
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from gpu_benchmark import median_ms, output_of, print_table
from onnx import helper, numpy_helper

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def write_layer(path: Path, cell: str, shape: tuple[int, int, int], directions: int) -> None:
    """As PyTorch exports it: with biases, and as many input features as hidden units."""
    random = np.random.default_rng(0)
    width = shape[2]
    rows = GATES[cell] * width
    shapes = {"w": (rows, width), "r": (rows, width), "b": (2 * rows,)}
    weights = [
        numpy_helper.from_array(
            random.uniform(-1, 1, (directions, *extents)).astype(np.float32) / width**0.5, name
        )
        for name, extents in shapes.items()
    ]
    direction = "bidirectional" if directions == 2 else "forward"
    node = helper.make_node(cell, ["x", *shapes], ["y"], hidden_size=width, direction=direction)
    if cell == "GRU":
        node.attribute.append(helper.make_attribute("linear_before_reset", 1))
    x, y = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, extents)
        for name, extents in (("x", shape), ("y", (shape[0], directions, *shape[1:])))
    )
    graph = helper.make_graph([node], cell, [x], [y], weights)
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), path)


def block_ms(run: Callable[[], object]) -> float:
    """The median of a block of runs, after a pause in which the other side's threads go idle."""
    time.sleep(0.03)
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.04:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def on_cpu(path: Path, shape: tuple[int, int, int], threads: int) -> tuple[float, float]:
    import onnxruntime
    import tensor_runtime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    peer = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    ours = tensor_runtime.Executor(tensor_runtime.Model.load(path), threads=threads)
    feed = {"x": np.random.default_rng(1).standard_normal(shape, np.float32)}
    np.testing.assert_allclose(ours.run(feed)[0].numpy(), peer.run(None, feed)[0], atol=2e-5)
    blocks = [
        (block_ms(lambda: ours.run(feed)), block_ms(lambda: peer.run(None, feed))) for _ in range(5)
    ]
    return min(block[0] for block in blocks), min(block[1] for block in blocks)


def on_gpu(
    path: Path, cell: str, shape: tuple[int, int, int], directions: int, command: Path
) -> tuple[float, float]:
    import torch

    flags = ["--device", "opencl", "--strict", "--transfer", "none", "--runs", "200", "--json"]
    report = json.loads(output_of(command, "bench", path, *flags))
    torch.backends.cudnn.allow_tf32 = False
    layer = getattr(torch.nn, cell)(shape[2], shape[2], bidirectional=directions == 2).cuda().eval()
    x = torch.randn(shape, device="cuda")
    with torch.no_grad():
        layer(x)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            layer(x)
    return report["median_ms"], median_ms(lambda: (graph.replay(), torch.cuda.synchronize()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", type=Path, metavar="COMMAND", help="the tensorrt command")
    parser.add_argument("--cells", nargs="+", choices=GATES, default=["LSTM", "GRU", "RNN"])
    parser.add_argument("--widths", nargs="+", type=int, default=[32, 64, 128, 256, 512, 1024])
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 16])
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--directions", type=int, choices=[1, 2], default=1)
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()

    def measure(path: Path, cell: str, batch: int, width: int) -> str:
        shape = (args.steps, batch, width)
        write_layer(path, cell, shape, args.directions)
        ours, peer = (
            on_gpu(path, cell, shape, args.directions, args.gpu)
            if args.gpu
            else on_cpu(path, shape, args.threads)
        )
        return f"{peer / ours:.2f}× ({ours:.3g})"

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "layer.onnx")
        print_table(
            "Our speed over the peer's, by width (and our milliseconds)",
            ["Layer", *map(str, args.widths)],
            (
                [f"{cell}, batch {batch}", *(measure(path, cell, batch, w) for w in args.widths)]
                for cell in args.cells
                for batch in args.batches
            ),
        )


if __name__ == "__main__":
    main()
