"""Compares a language model's accuracy, load time and peak memory with ONNX Runtime's.

Usage: decoder_files.py TEXT_FILE FOLDER...
"""

import multiprocessing
import re
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import tensor_runtime as rt
from tokenizers import Tokenizer

TEXT_TOKENS = 1024
NEW_TOKENS = 48


def peer_session(model: Path | bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 2
    return onnxruntime.InferenceSession(model, options)


def peer_logits(session: Any, tokens: list[int]) -> Any:
    feed = {"input_ids": tokens, "attention_mask": [1] * len(tokens)}
    feed["position_ids"] = list(range(len(tokens)))
    inputs: dict[str, Any] = {}
    for port in session.get_inputs():
        if port.name in feed:
            inputs[port.name] = np.array([feed[port.name]])
        else:
            depth = port.shape[3] if isinstance(port.shape[3], int) else 64
            dtype = np.float16 if "16" in port.type else np.float32
            inputs[port.name] = np.zeros((1, port.shape[1], 0, depth), dtype)
    return session.run(["logits"], inputs)[0][0].astype(np.float32)


def load_and_run(folder: Path, is_ours: bool, prompt: list[int]) -> tuple[float, float]:
    def mebibytes(field: str) -> float:
        return (
            int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
        )

    before, start = mebibytes("VmRSS"), time.perf_counter()
    model = rt.Generator(folder, threads=2) if is_ours else peer_session(folder / "model.onnx")
    seconds = time.perf_counter() - start
    next(model.generate(prompt, stop_tokens=[])) if is_ours else peer_logits(model, prompt)
    return seconds, mebibytes("VmHWM") - before


def perplexity(logits: Any, tokens: list[int]) -> float:
    chosen = logits[np.arange(len(tokens)), tokens]
    return float(np.exp(np.mean(np.logaddexp.reduce(logits, 1) - chosen)))


def compare(folder: Path, text: str) -> None:
    tokens = Tokenizer.from_file(str(folder / "tokenizer.json")).encode(text).ids[:TEXT_TOKENS]
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        turns = [(folder, is_ours, tokens[:32]) for is_ours in (True, False) * 3]
        costs = np.median(np.reshape(pool.starmap(load_and_run, turns, 1), (3, 2, 2)), 0)
    print(folder, "\n  load: {:.2f} s, {:.0f} MiB; peer {:.2f} s, {:.0f} MiB".format(*costs.flat))

    in_float = onnx.load(folder / "model.onnx")
    for attribute in (a for node in in_float.graph.node for a in node.attribute):
        if attribute.name == "accuracy_level":
            attribute.i = 0
    peer, generator = peer_session(in_float.SerializeToString()), rt.Generator(folder)
    plain: dict[str, Any] = {"temperature": 0, "repetition_penalty": 1, "stop_tokens": []}
    new = list(generator.generate(tokens[:100], max_new_tokens=NEW_TOKENS, **plain))
    expected = peer_logits(peer, tokens[:100] + new[:-1])[-NEW_TOKENS:].argmax(1)
    print(f"  greedy: {np.sum(expected == new)} of {NEW_TOKENS} tokens are the peer's, in float")

    logits = []
    for length in range(1, len(tokens)):
        next(generator.generate(tokens[:length], **plain))
        logits.append(generator.logits)
    ours, theirs = (
        perplexity(x, tokens[1:]) for x in (np.array(logits), peer_logits(peer, tokens[:-1]))
    )
    print(f"  perplexity: {ours:.3f}; peer in float {theirs:.3f}")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    for name in sys.argv[2:]:
        compare(Path(name), Path(sys.argv[1]).read_text())
