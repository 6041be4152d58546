"""Executors that keep state, against ONNX Runtime with the same tensors fed back by hand."""

import io
import warnings

import numpy as np
import onnx
import onnxruntime
import pytest
import tensor_runtime as rt
import torch
import transformers
from numpy.testing import assert_allclose

HEADER = '<ir_version: 10, opset_import: ["": 23, "com.microsoft": 1]>'
CACHES = "float[b,2,p,16] k, float[b,2,p,16] v"
RESULTS = "(float[b,s,64] y, float[b,2,t,16] k2, float[b,2,t,16] v2)"
GROUPED = f"""g (float[b,s,128] x, int64[b,t] mask, {CACHES}) => {RESULTS}
  <int64[1] axis = {{1}}, int64 one = {{1}}> {{
  count = ReduceSum <keepdims = 0> (mask, axis)
  last = Sub(count, one)
  lasts = Cast <to = 6> (last)
  shape = Shape(mask)
  extent = Gather(shape, one)
  total = Cast <to = 6> (extent)
  y, k2, v2 = com.microsoft.GroupQueryAttention <num_heads = 4, kv_num_heads = 2, WINDOW>
      (x, "", "", k, v, lasts, total)
}}"""
SPLIT = "q, fresh_k, fresh_v, rest = Split <axis = 2, num_outputs = 4> (x)"
DECODERS = {
    "grouped": GROUPED.replace(", WINDOW", ""),
    "windowed": GROUPED.replace("WINDOW", "local_window_size = 3"),
    "multi_head": f"""g (float[b,s,128] x, int64[b,t] mask, {CACHES}) => {RESULTS} {{
      {SPLIT}
      flags = Cast <to = 6> (mask)
      half, k2, v2 = com.microsoft.MultiHeadAttention <num_heads = 2, unidirectional = 1>
          (q, fresh_k, fresh_v, "", flags, "", k, v)
      y = Concat <axis = 2> (half, rest)
    }}""",
    "standard": f"""g (float[b,s,128] x, {CACHES}) => {RESULTS} {{
      {SPLIT}
      both = Concat <axis = 2> (q, rest)
      y, k2, v2 = Attention <q_num_heads = 4, kv_num_heads = 2, is_causal = 1>
          (both, fresh_k, fresh_v, "", k, v)
    }}""",
}
# Something besides attention reads the cache, so it cannot stay in place.
DECODERS["copied"] = DECODERS["standard"].replace("y, k2", "z, k2")[:-1] + (
    "m = ReduceMean <keepdims = 0> (k2) y = Add(z, m) }"
)
PAIRS = [("k2", "k"), ("v2", "v")]


def parse(graph):
    return onnx.parser.parse_model(HEADER + graph).SerializeToString()


class Peer:
    def __init__(self, model, pairs, empty):
        self.session, self.pairs = onnxruntime.InferenceSession(model), pairs
        self.state = {name: np.zeros(empty, np.float32) for _, name in pairs}

    def run(self, feed):
        names = [output.name for output in self.session.get_outputs()]
        results = dict(zip(names, self.session.run(None, feed | self.state), strict=True))
        self.state = {name: results[output] for output, name in self.pairs}
        return results[names[0]]

    def truncate(self, length):
        self.state = {name: cache[:, :, :length] for name, cache in self.state.items()}


def operators(executor):
    return [node.op for node in executor.placement()]


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize("name", DECODERS)
def test_a_decoder_matches_one_fed_by_hand(device, name, precision):
    model = parse(DECODERS[name])
    state = [(*pair, 12) for pair in PAIRS]
    executor = rt.Executor(rt.Model.load(model), device, state=state, cache_precision=precision)
    (attention,) = (node for node in executor.placement() if node.op == "attention")
    assert (attention.inputs[1].shape[2] == 12) == (name != "copied")
    assert [output.name for output in executor.outputs] == ["y"]
    tolerance = 3e-3 if precision == "fp16" else 1e-5
    random = np.random.default_rng(0)

    def step(batch, tokens):
        feed = {"x": random.standard_normal((batch, tokens, 128), np.float32)}
        if len(executor.inputs) == 2:
            feed["mask"] = np.ones((batch, executor.state_length + tokens), np.int64)
        assert_allclose(executor.run(feed)[0].numpy(), peer.run(feed), atol=tolerance)

    for batch in (2, 1):
        executor.reset_state()
        peer = Peer(model, PAIRS, (batch, 2, 0, 16))
        for tokens in (5, 1, 1, 1, 1, 1, 1):
            step(batch, tokens)
        with pytest.raises(rt.LimitExceededError, match="13 positions, but its capacity is 12"):
            step(batch, 2)
        with pytest.raises(rt.InvalidArgumentError, match="reset the state first"):
            step(3, 1)
        saved = executor.save_state()
        assert_allclose(saved["v"].numpy(), peer.state["v"], atol=tolerance)
        executor = executor.clone()
        executor.restore_state(saved)
        executor.truncate_state(6)
        peer.truncate(6)
        for tokens in (1, 3 if batch == 1 else 1, 1):
            step(batch, tokens)


@pytest.mark.parametrize("name", ["grouped", "multi_head"])
def test_a_mask_of_the_wrong_length_is_refused(device, name):
    state = [(*pair, 12) for pair in PAIRS]
    executor = rt.Executor(rt.Model.load(parse(DECODERS[name])), device, state=state)
    with pytest.raises(rt.InvalidArgumentError, match="would grow from 0 to 2 positions"):
        executor.run({"x": np.ones((1, 2, 128), np.float32), "mask": np.ones((1, 5), np.int64)})


def test_one_buffer_is_past_and_present(device):
    model = parse(DECODERS["grouped"].replace("float[b,2,t,16]", "float[b,2,?,16]"))
    executor, peer = rt.Executor(rt.Model.load(model), device), Peer(model, PAIRS, (1, 2, 0, 16))
    for output, name in PAIRS:
        cache = rt.array(np.full((1, 2, 4096, 16), np.nan, np.float32), device)
        executor.set_input_zero_copy(name, cache)
        executor.set_output_zero_copy(output, cache)
    random = np.random.default_rng(0)
    for total in range(1, 8):
        x = random.standard_normal((1, 1, 128), np.float32)
        feed = {"x": x, "mask": np.ones((1, total), np.int64)}
        assert_allclose(executor.run(feed)[0].numpy(), peer.run(feed), atol=1e-5)
    assert_allclose(cache.numpy()[:, :, :7], peer.state["v"])
    assert executor.memory().io_bytes < cache.numpy().nbytes, "the cache was copied"


class WithPast(torch.nn.Module):
    def __init__(self, attention):
        super().__init__()
        torch.manual_seed(0)
        config = transformers.LlamaConfig(
            vocab_size=50,
            hidden_size=64,
            intermediate_size=32,
            num_hidden_layers=1,
            num_attention_heads=4,
            num_key_value_heads=2,
            initializer_range=0.2,
            attn_implementation=attention,
        )
        self.model = transformers.LlamaForCausalLM(config).eval()

    def forward(self, ids, mask, k, v):
        cache = transformers.DynamicCache()
        cache.update(k, v, 0)
        logits = self.model(input_ids=ids, attention_mask=mask, past_key_values=cache).logits
        return logits, cache.layers[0].keys, cache.layers[0].values


def export_llama(attention, inputs, outputs):
    example = torch.ones(2, 3).long(), torch.ones(2, 8).long(), *torch.ones(2, 2, 2, 5, 16)
    axes = [{0: "b", 1: "s"}, {0: "b", 1: "t"}, {0: "b", 2: "p"}, {0: "b", 2: "p"}]
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            WithPast(attention),
            example,
            file,
            input_names=inputs,
            output_names=outputs,
            dynamic_axes=dict(zip(inputs, axes, strict=True)),
            dynamo=False,
        )
    return file.getvalue()


@pytest.fixture(scope="module", params=["eager", "sdpa"])
def exported(request):
    return export_llama(request.param, ("ids", "mask", "k", "v"), ("logits", "k2", "v2"))


def test_a_pytorch_export_appends_in_place_without_a_full_mask(device, exported):
    state = [(*pair, 16) for pair in PAIRS]
    executor = rt.Executor(rt.Model.load(exported), device, state=state)
    (attention,) = (node for node in executor.placement() if node.op == "attention")
    assert [tuple(operand.shape[1:3]) for operand in attention.inputs[1:4]] == [
        (2, 16),
        (2, 16),
        (1, 1),
    ]
    stateless, peer = (
        rt.Executor(rt.Model.load(exported), device),
        Peer(exported, PAIRS, (2, 2, 0, 16)),
    )
    mask = np.ones((2, 16), np.int64)
    mask[1, :2] = 0  # Padding on the left, whose own rows see nothing.
    for tokens in (5, 1, 1, 3, 1):
        ids = np.random.default_rng(tokens).integers(0, 50, (2, tokens))
        feed = {"ids": ids, "mask": mask[:, : executor.state_length + tokens]}
        by_hand = stateless.run(feed | peer.state)[0].numpy()
        expected = peer.run(feed)
        assert_allclose(executor.run(feed)[0].numpy(), expected, atol=2e-5)
        assert_allclose(by_hand, expected, atol=2e-5)


def test_a_recurrent_layer_goes_on_where_it_stopped(device):
    torch.manual_seed(0)
    layer, x = torch.nn.LSTM(6, 10, num_layers=2), torch.randn(12, 3, 6)
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            layer,
            (x, (torch.zeros(2, 3, 10), torch.zeros(2, 3, 10))),
            file,
            input_names=["x", "h", "c"],
            output_names=["y", "h2", "c2"],
            dynamic_axes={"x": {0: "steps", 1: "batch"}, "h": [1], "c": [1]},
            dynamo=False,
        )
    executor = rt.Executor(rt.Model.load(file.getvalue()), device, state=[("h2", "h"), ("c2", "c")])
    assert operators(executor).count("recurrent") == 2
    chunks = [executor.run({"x": chunk})[0].numpy() for chunk in x.split([1, 4, 1, 1, 1, 1, 3])]
    assert_allclose(np.concatenate(chunks), layer(x)[0].detach(), atol=1e-6)
