#include "onnx/ops/attention.h"
#include "onnx/ops/families.h"
#include "onnx/ops/quantization.h"
#include "onnx/ops/slicing.h"

namespace tensorrt::onnx {
namespace {

// The fused attention operators that ONNX Runtime's optimiser and model builder write.

// `mask` holds each sequence's length, perhaps before tables that only speed other runtimes up; or
// their ends and then their starts; or a flag for each key.
void HidePadding(const OpContext& c, Tensor mask, Tensor q, Tensor k, ScoreBias& bias) {
  Tensor visible;
  if (mask.Rank() == 1) {
    const Dim& batch = k.Extent(0);
    const Tensor positions = c.make.Iota(k.Extent(2), mask.Type());
    visible = positions < mask.Slice(0, 0, batch).Along(0, 4);
    if (const Dim has_starts = IsEqual(mask.Extent(0), batch * 2);
        has_starts != 0 && mask.Extent(0) != batch) {
      const Tensor starts = mask.Slice(0, batch * has_starts, batch) * has_starts;
      visible = visible & (positions >= starts.Along(0, 4));
    }
  } else if (mask.Rank() == 4) {
    // It is made for the longest sequence.
    visible = mask.Slice(2, k.Extent(2) - q.Extent(2), q.Extent(2)).Slice(3, 0, k.Extent(2)) > 0;
  } else {
    visible = (mask > 0).Regroup(1, 1, Dims(4 - mask.Rank(), 1));
  }
  bias.HideUnless(visible, c.Real("mask_filter_value", -10000));
}

Tensor AttendWithPadding(const OpContext& c, Tensor q, Tensor k, Tensor v, Tensor mask,
                         Tensor extra) {
  ScoreBias bias(DType::kFloat32);
  if (mask) HidePadding(c, mask, q, k, bias);
  if (extra) bias.Add(extra);
  const Band band = c.Flag("unidirectional") ? Band{0, -1, k.Extent(2) - q.Extent(2)} : Band{};
  return JoinHeads(Attend(c, q.Float32(), k, v, bias.Total(), band));
}

// Attention over one projection that holds queries, keys and values side by side.
Tensor SelfAttention(OpContext& c, Tensor projected, Tensor mask, Tensor past, Tensor extra) {
  if (c.Flag("do_rotary") || c.Flag("past_present_share_buffer")) {
    Unsupported("do_rotary or past_present_share_buffer");
  }
  Tensors parts = c.Has("qkv_hidden_sizes")
                      ? SplitBySizes(projected, 2, ToDims(c.Ints("qkv_hidden_sizes", 3, 0)))
                      : SplitEvenly(projected, 2, 3);
  for (Tensor& part : parts) part = SplitHeads(part, c.Positive("num_heads"));
  for (int i = 1; past && i <= 2; ++i) parts[i] = Concat({past.At(0, i - 1), parts[i]}, 2);
  if (c.Wants(1)) c.SetOutput(1, Stack({parts[1], parts[2]}, 0));
  return AttendWithPadding(c, parts[0], parts[1], parts[2], mask, extra).Cast(projected.Type());
}

Tensor Attention(OpContext& c) {
  Tensor projected = MatMul(c.Input(0, 3).Float32(), c.Input(1, 2).Float32());
  if (c.Optional(2)) projected = projected + c.Input(2).Float32();
  return SelfAttention(c, projected.Cast(c.Input(0).Type()), c.Optional(3), c.Optional(4),
                       c.Optional(5));
}

Tensor QAttention(OpContext& c) {
  const Tensor projected = ScaledMatMul({c.Input(0, 3), c.Input(3), c.Optional(6)},
                                        {c.Input(1, 2), c.Input(4), c.Optional(7)});
  return SelfAttention(c, (projected + c.Input(2).Float32()).Cast(c.Input(2).Type()), c.Optional(5),
                       c.Optional(8), {});
}

// The queries, keys or values. One input may hold several, as [batch, rows, heads, 2 or 3, depth].
Tensor OperandOf(const OpContext& c, size_t index) {
  for (size_t first = 0; first <= std::min<size_t>(index, 1); ++first) {
    if (const Tensor packed = c.Input(first); packed.Rank() == 5) {
      const Tensor x = packed.At(3, static_cast<int64_t>(index - first));
      return x.Regroup(2, 4, {x.Count(2, 4)});
    }
  }
  return c.Input(index);
}

Tensor MultiHeadAttention(OpContext& c) {
  if (c.Optional(8) || c.Optional(9)) Unsupported("a shared cache");
  Tensors operands;
  Dim bias_start = 0;
  for (const size_t i : {0, 1, 2}) {
    Tensor x = OperandOf(c, i);
    if (x.Rank() == 3) {
      if (c.Optional(3)) x = x + c.Input(3).Slice(0, bias_start, x.Extent(2));
      bias_start = bias_start + x.Extent(2);
      x = SplitHeads(x, c.Positive("num_heads"));
    }
    if (i > 0 && c.Optional(5 + i)) x = Concat({c.Input(5 + i), x}, 2);
    if (i > 0) c.SetOutput(i, x);
    operands.push_back(x);
  }
  return AttendWithPadding(c, operands[0], operands[1], operands[2], c.Optional(4), c.Optional(5))
      .Cast(c.Input(0).Type());
}

// Gives each head of the queries and of the keys a root mean square of 1, and then its weights.
Tensor WithHeadsNormalized(const OpContext& c, Tensor projections, const op::CacheHeads& step,
                           const Dim& depth) {
  Tensors parts = SplitBySizes(
      projections, 2, {depth * step.heads, depth * step.key_heads, depth * step.key_heads});
  for (const size_t i : {0, 1}) {
    if (!c.Optional(14 + i)) continue;
    const auto shared = static_cast<float>(c.Real("qk_norm_epsilon", 1e-6f));
    const double epsilon = c.Real(i == 0 ? "q_norm_epsilon" : "k_norm_epsilon", shared);
    const Tensor heads =
        parts[i].Float32().Regroup(2, 3, {i == 0 ? step.heads : step.key_heads, depth});
    parts[i] = c.make
                   .Emit(op::Normalize{static_cast<float>(epsilon), false},
                         {heads, c.Input(14 + i).Float32()})
                   .Reshape(parts[i].Shape())
                   .Cast(projections.Type());
  }
  return Concat(parts, 2);
}

Tensor GroupQueryAttention(OpContext& c) {
  if (c.Optional(12) || c.Optional(13) || c.Text("k_quant_type", "NONE") != "NONE" ||
      c.Text("v_quant_type", "NONE") != "NONE" || c.Flag("sliding_window_cache")) {
    Unsupported("a quantised or sliding cache");
  }
  if (c.Optional(11) || c.Int("smooth_softmax", 0) > 0) Unsupported("a smoothed softmax");
  Tensor projections =
      c.Optional(1) ? Concat({c.Input(0, 3), c.Input(1, 3), c.Input(2, 3)}, 2) : c.Input(0, 3);
  op::CacheHeads step{c.Positive("num_heads"), c.Positive("kv_num_heads"), 0,
                      c.Flag("rotary_interleaved")};
  const Dim batch = projections.Extent(0);
  const Dim rows = projections.Extent(1);
  const Dim depth = FloorDiv(projections.Extent(2), Dim(step.heads) + Dim(step.key_heads) * 2);
  if (c.Optional(14) || c.Optional(15))
    projections = WithHeadsNormalized(c, projections, step, depth);
  // In a first prompt the lengths tell of padding, and not of a past.
  const Tensor ends = Maximum(c.Input(5).Cast(DType::kInt64).Flatten() + 1, rows);
  const auto past = [&](size_t input) {
    return c.Optional(input)
               ? c.Input(input, 4)
               : c.make.Full({batch, step.key_heads, 0, depth}, 0, projections.Type());
  };
  Tensors inputs{past(3), past(4), ends, projections.Float32()};
  if (c.Flag("do_rotary")) {
    inputs.insert(
        inputs.end(),
        {c.Input(7, 2).Float32(), c.Input(8, 2).Float32(),
         c.Optional(9) ? c.Input(9, 2).Cast(DType::kInt64).Expand({batch, rows}) : Tensor()});
  }
  // The length of a cache with room to spare is the same in every step, whatever the total.
  step.length =
      c.make.Settle({Maximum(c.Input(6).Cast(DType::kInt64), inputs[0].Extent(2)).Value()})[0];
  const Tensors cached = c.make.EmitAll(step, inputs);
  c.SetOutput(1, cached[0]);
  c.SetOutput(2, cached[1]);
  const int64_t window = c.Int("local_window_size", -1);
  const Band band{.ahead = c.Flag("causal", true) ? 0 : -1,
                  .behind = window > 0 ? window - 1 : -1,
                  .ends = ends};
  const Tensor bias = c.Optional(10) ? c.Input(10, 4).Float32() : Tensor();
  return JoinHeads(Attend(c, cached[2].Transpose({0, 2, 1, 3}), cached[0], cached[1], bias, band))
      .Cast(c.Input(0).Type());
}

Tensor RotaryEmbedding(OpContext& c) {
  if (c.Flag("is_packed_batching") || c.Real("scale", 1) != 1)
    Unsupported("packed batching or a scale");
  const Tensor x = c.Input(0);
  const bool joined = x.Rank() == 3;
  Tensor rows = joined ? x : c.Input(0, 4);
  if (joined) {
    const Dim heads = c.Int("num_heads", 0) != 0
                          ? c.Positive("num_heads")
                          : FloorDiv(x.Extent(2), c.Input(2, 2).Extent(1) * 2);
    rows = x.Regroup(2, 3, {heads, FloorDiv(x.Extent(2), heads)});
  }
  // A single position is that of the first row.
  Tensor positions = c.Input(1);
  if (positions.Rank() < 2)
    positions = (positions.Scalar() + c.make.Iota(x.Extent(-2))).Unsqueeze(0);
  const int64_t rotated = c.Int("rotary_embedding_dim", 0);
  const auto angles = [&](size_t input) {
    const Tensor all = c.Input(input, 2).Gather(0, positions).Unsqueeze(joined ? 2 : 1);
    return rotated != 0 ? all.Slice(-1, 0, rotated / 2) : all;
  };
  return Rotate(rows, angles(2), angles(3), c.Flag("interleaved")).Reshape(x.Shape());
}

constexpr Operator kOperators[] = {
    {"com.microsoft.Attention", 1, 7, Attention,
     "do_rotary mask_filter_value num_heads past_present_share_buffer qkv_hidden_sizes "
     "rotary_embedding_dim scale unidirectional"},
    {"com.microsoft.GroupQueryAttention", 1, 16, GroupQueryAttention,
     "causal do_rotary k_norm_epsilon k_quant_type kv_cache_bit_width kv_num_heads "
     "local_window_size num_heads q_norm_epsilon qk_norm_epsilon qk_output rotary_interleaved "
     "scale sliding_window_cache smooth_softmax softcap v_quant_type"},
    {"com.microsoft.MultiHeadAttention", 1, 10, MultiHeadAttention,
     "mask_filter_value num_heads scale unidirectional"},
    {"com.microsoft.QAttention", 1, 9, QAttention,
     "do_rotary mask_filter_value num_heads past_present_share_buffer scale unidirectional"},
    {"com.microsoft.RotaryEmbedding", 1, 4, RotaryEmbedding,
     "interleaved is_packed_batching num_heads rotary_embedding_dim scale"},
};

}  // namespace

Family TransformerOperators() { return kOperators; }

}  // namespace tensorrt::onnx
