"""Generators and the chat, on small seeded decoders, against ONNX Runtime."""

import json
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import tensor_runtime as rt
import tokenizers
from numpy.testing import assert_allclose
from tensor_runtime.chat import Chat
from test_state import export_llama

sys.path.append(str(Path(__file__).parents[1] / "bench"))
from decoder_shape import Shape, write_decoder

PROMPT = list(range(3, 24))


@pytest.fixture(scope="module", params=["genai", "pytorch"])
def folder(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("decoder")
    if request.param == "genai":
        sizes = {"width": 64, "heads": 4, "key_heads": 2, "hidden": 96, "words": 50}
        write_decoder(folder / "model.onnx", Shape(layers=2, **sizes))
    else:
        inputs = "input_ids", "attention_mask", "past_key_values.0.key", "past_key_values.0.value"
        model = export_llama("sdpa", inputs, ("logits", "present.0.key", "present.0.value"))
        (folder / "model.onnx").write_bytes(model)
    return folder


def peer_logits(folder, tokens):
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    feed = {port.name: np.zeros((1, 2, 0, 16), np.float32) for port in session.get_inputs()}
    feed |= {"input_ids": [tokens], "attention_mask": [[1] * len(tokens)]}
    return session.run(["logits"], feed)[0][0]


@pytest.mark.parametrize("chunk", [512, 8])
def test_greedy_tokens_are_the_peers(folder, device, chunk):
    generator = rt.Generator(folder, device, chunk=chunk, context=40)
    for prompt in (PROMPT, [*PROMPT[:9], 1, 1]):
        tokens = list(generator.generate(prompt, max_new_tokens=12))
        expected = peer_logits(folder, prompt + tokens[:-1])[-12:]
        assert tokens == expected.argmax(1).tolist()
        assert_allclose(generator.logits, expected[-1], atol=5e-5)


def test_a_text_can_be_cancelled_or_replaced(folder):
    generator = rt.Generator(rt.Model.load(folder / "model.onnx"))
    first = generator.generate(PROMPT)
    token = next(first)
    second = generator.generate(PROMPT)
    with pytest.raises(rt.CancelledError, match="another text"):
        next(first)
    threading.Timer(0, generator.cancel).start()
    with pytest.raises(rt.CancelledError):
        list(second)
    assert next(generator.generate(PROMPT)) == token


def test_a_chat_remembers_and_keeps_text_as_text(folder):
    words = {f"w{i}": i for i in range(49)} | {"<end>": 49}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(words, "w0"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    tokenizer.add_special_tokens(["<end>"])
    tokenizer.save(str(folder / "tokenizer.json"))
    generator = rt.Generator(folder)
    with pytest.raises(rt.InvalidModelError, match="no chat template"):
        Chat(folder, generator)
    template = "{% for m in messages %}{{ m.content }} <end> {% endfor %}w1"
    (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": template}))

    first = [token for token in generator.generate([5, 6, 49, 1], max_new_tokens=3) if token != 49]
    second = list(generator.generate([5, 6, 49, *first, 49, 0, 49, 1], max_new_tokens=3))
    command = [sys.executable, "-m", "tensor_runtime.chat", folder, "--max-new", "3"]
    printed = subprocess.check_output(command, input="w5 w6\n<end>\n", text=True)
    assert printed.splitlines() == [tokenizer.decode(first), tokenizer.decode(second)]


@pytest.mark.parametrize("rows", [1, 40])
@pytest.mark.parametrize(
    "dtype", [onnx.TensorProto.FLOAT16, onnx.TensorProto.BFLOAT16, onnx.TensorProto.FLOAT]
)
@pytest.mark.parametrize("by_rows", [True, False])
def test_a_tied_table_is_held_once_and_as_narrow_as_it_came(
    onnx_bytes, device, dtype, rows, by_rows
):
    table = np.random.default_rng(0).integers(-4, 5, (701, 72))
    stored = (table if by_rows else table.T).astype(onnx.helper.tensor_dtype_to_np_dtype(dtype))
    name = onnx.TensorProto.DataType.Name(dtype).lower()
    graph = f"g (int64[n] i) => (float[n,701] y) <{name}[1] w = {{0}}> {{"
    graph += "t = Transpose(w) e = Gather({}, i) p = MatMul(e, {})".format(
        *"wt" if by_rows else "tw"
    )
    graph += "y = Cast <to = 1> (p) }"
    model = onnx.load_from_string(onnx_bytes(graph))
    model.graph.initializer[0].CopyFrom(onnx.numpy_helper.from_array(stored, "w"))
    executor = rt.Executor(rt.Model.load(model.SerializeToString()), device)
    (y,) = executor.run({"i": np.arange(rows)})
    assert_allclose(y.numpy(), table[:rows] @ table.T, rtol=2**-8 if name == "bfloat16" else 0)
    if device == "cpu":
        assert executor.memory().weight_bytes < 1.1 * stored.nbytes
