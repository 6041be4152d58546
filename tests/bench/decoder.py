"""Times language models beside their peers, which take turns in one process.

decoder.py cpu FOLDER GGUF [THREADS]   a model from GenAI's builder: llama.cpp and ONNX Runtime
decoder.py gpu TENSORRT [FLAG...]      a seeded model of Llama 3.2 1B's shape: PyTorch, replayed
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from decoder_shape import Shape, write_decoder

CAPACITY = 2304
PROMPT: list[int] = np.random.default_rng(0).integers(100, 40000, 4096).tolist()
# Cuts the text back to a length, and then reads so many tokens.
Step = Callable[[int, int], object]


def ours(folder: Path, threads: int) -> Step:
    import tensor_runtime as rt

    generator = rt.Generator(folder, threads=threads, context=CAPACITY)
    return lambda kept, count: next(
        generator.generate(
            PROMPT[:kept] + [int(time.time_ns()) % 99] + PROMPT[kept + 1 : kept + count],
            temperature=0,
            stop_tokens=[],
        )
    )


def onnx_runtime(folder: Path, threads: int) -> Step:
    """Past and present share one buffer, as its GenAI library binds them."""
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = ort.InferenceSession(folder / "model.onnx", options)
    binding = session.io_binding()
    sizes = json.loads((folder / "genai_config.json").read_text())["model"]["decoder"]
    shape = 1, sizes["num_key_value_heads"], CAPACITY, sizes["head_size"]
    buffers = {
        port.name: ort.OrtValue.ortvalue_from_numpy(np.zeros(shape, np.float32))
        for port in session.get_inputs()
        if port.name.startswith("past")
    }
    for name, buffer in buffers.items():
        binding.bind_ortvalue_input(name, buffer)
        binding.bind_ortvalue_output(name.replace("past_key_values", "present"), buffer)

    def step(kept: int, count: int) -> object:
        binding.bind_cpu_input("input_ids", np.array([PROMPT[kept : kept + count]]))
        binding.bind_cpu_input("attention_mask", np.ones((1, kept + count), np.int64))
        binding.bind_output("logits")
        session.run_with_iobinding(binding)
        return buffers

    return step


def llama(gguf: str, threads: int) -> Step:
    from llama_cpp import Llama

    sizes = {"n_ctx": CAPACITY, "n_threads": threads, "n_threads_batch": threads}
    model = Llama(gguf, **sizes, flash_attn=True, verbose=False)

    def step(kept: int, count: int) -> None:
        model.n_tokens = kept
        model.eval(PROMPT[kept : kept + count])

    return step


def milliseconds(step: Step, kept: int, count: int) -> float:
    start = time.perf_counter()
    step(kept, count)
    return (time.perf_counter() - start) * 1e3


def compare_on_cpu(folder: str, gguf: str, threads: str = "1") -> None:
    steps = {
        "ours": ours(Path(folder), int(threads)),
        "llama.cpp": llama(gguf, int(threads)),
        "ONNX Runtime": onnx_runtime(Path(folder), int(threads)),
    }
    for title, kept, count in ("prefill", 0, 512), ("decode", 128, 1), ("decode", 2048, 1):
        for step in steps.values():
            for start in range(0, kept, 512):
                step(start, min(512, kept - start))

        def turn(step: Step, kept: int = kept, count: int = count) -> float:
            # The first tokens of a turn bring the weights back into the caches.
            times = [milliseconds(step, kept + i, count) for i in range(8 if count == 1 else 1)]
            return float(np.median(times[-5:]))

        turns = np.array([list(map(turn, steps.values())) for _ in range(9 if count == 1 else 4)])
        figures = zip(steps, np.median(turns, 0), np.median(turns / turns[:, :1], 0), strict=True)
        print(title, kept or count, *(f"| {name} {ms:.2f} ms {x:.2f}x" for name, ms, x in figures))


def pytorch_ms(shape: Shape, kept: int, count: int) -> float:
    import torch
    from torch.nn import functional

    def seeded(*extents: int) -> torch.Tensor:
        return torch.randn(extents, device="cuda", dtype=torch.half) / extents[-1] ** 0.5

    heads = shape.heads, shape.key_heads, shape.key_heads
    sizes = [
        (sum(heads) * shape.depth, shape.width),
        (shape.width, shape.width),
        (2 * shape.hidden, shape.width),
        (shape.width, shape.hidden),
        (2, 1, shape.key_heads, kept + count, shape.depth),
    ]
    layers = [[seeded(*extents) for extents in sizes] for _ in range(shape.layers)]
    table, gain = seeded(shape.words, shape.width), seeded(shape.width)
    cos, sin = seeded(2, count, shape.depth)
    tokens = torch.tensor([PROMPT[:count]], device="cuda")

    def norm(x: torch.Tensor) -> torch.Tensor:
        return functional.rms_norm(x, [shape.width], gain)

    def run() -> torch.Tensor:
        x = table[tokens]
        for projection, merge, gate_and_up, down, cache in layers:
            projected = (norm(x) @ projection.T).view(1, count, -1, shape.depth).transpose(1, 2)
            q, k, v = projected.split(heads, 1)
            q, k = (t * cos + t.roll(shape.depth // 2, -1) * sin for t in (q, k))
            cache[0, :, :, kept:], cache[1, :, :, kept:] = k, v
            attended = functional.scaled_dot_product_attention(
                q, cache[0], cache[1], is_causal=count > 1, enable_gqa=True
            )
            x = x + attended.transpose(1, 2).flatten(2) @ merge.T
            gate, up = (norm(x) @ gate_and_up.T).chunk(2, -1)
            x = x + (functional.silu(gate) * up) @ down.T
        return norm(x[:, -1]) @ table.T

    run()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        logits = run()

    def replay(*_: int) -> object:
        graph.replay()
        return logits.cpu()

    return float(np.median([milliseconds(replay, kept, count) for _ in range(50)]))


def compare_on_gpu(tensorrt: str, *flags: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_decoder(model := Path(folder, "decoder.onnx"), Shape())
        for length in 128, 4096, 512:
            tokens = ",".join(map(str, PROMPT[:length]))
            command = [tensorrt, "generate", str(model), "--tokens", tokens, "--max-new", "40"]
            command += ["--device", "opencl", "--precision", "fp16", "--json", *flags]
            report = json.loads(subprocess.check_output(command))
            kind, sizes = ("prefill", (0, length)) if length == 512 else ("decode", (length, 1))
            peer = pytorch_ms(Shape(), *sizes)
            print(f"{kind} {length}: ours {report[kind + '_ms']:.2f} ms, PyTorch {peer:.2f} ms")


if __name__ == "__main__":
    if sys.argv[1:2] == ["cpu"]:
        compare_on_cpu(*sys.argv[2:])
    elif sys.argv[1:2] == ["gpu"]:
        compare_on_gpu(*sys.argv[2:])
    else:
        sys.exit(__doc__)
