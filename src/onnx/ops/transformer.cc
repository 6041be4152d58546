#include "onnx/ops/attention.h"
#include "onnx/ops/families.h"
#include "onnx/ops/quantization.h"
#include "onnx/ops/slicing.h"

namespace tensorrt::onnx {
namespace {

// The fused attention operators that ONNX Runtime's optimiser and model builder write.

// `mask` holds each sequence's length, their ends and then their starts, or a flag for each key.
void HidePadding(const OpContext& c, Tensor mask, Tensor k, ScoreBias& bias) {
  Tensor visible;
  if (mask.Rank() == 1) {
    const Dim& batch = k.Extent(0);
    const Tensor positions = c.make.Iota(k.Extent(2), mask.Type());
    const bool has_starts = mask.Extent(0) == batch * 2;
    visible =
        positions < (has_starts ? mask.Slice(0, 0, batch) : mask.Reshape({batch})).Along(0, 4);
    if (has_starts) visible = visible & (positions >= mask.Slice(0, batch, batch).Along(0, 4));
  } else {
    if (mask.Rank() > 3) Unsupported("a mask of 4 axes");
    visible = (mask > 0).Regroup(1, 1, Dims(4 - mask.Rank(), 1));
  }
  bias.HideUnless(visible, c.Real("mask_filter_value", -10000));
}

Tensor AttendWithPadding(const OpContext& c, Tensor q, Tensor k, Tensor v, Tensor mask,
                         Tensor extra) {
  ScoreBias bias(DType::kFloat32);
  if (mask) HidePadding(c, mask, k, bias);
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

Tensor MultiHeadAttention(OpContext& c) {
  if (c.Input(0).Rank() != 3 || !c.Optional(2)) Unsupported("a packed operand");
  if (c.Optional(8) || c.Optional(9)) Unsupported("a shared cache");
  Tensors operands;
  Dim bias_start = 0;
  for (const size_t i : {0, 1, 2}) {
    Tensor x = c.Input(i);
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

Tensor GroupQueryAttention(OpContext& c) {
  if (c.Optional(11) || c.Int("smooth_softmax", 0) > 0) Unsupported("a smoothed softmax");
  const Tensor projections =
      c.Optional(1) ? Concat({c.Input(0, 3), c.Input(1, 3), c.Input(2, 3)}, 2) : c.Input(0, 3);
  op::CacheHeads step{c.Positive("num_heads"), c.Positive("kv_num_heads"), 0,
                      c.Flag("rotary_interleaved")};
  const Dim& batch = projections.Extent(0);
  const Dim& rows = projections.Extent(1);
  const Dim depth = FloorDiv(projections.Extent(2), Dim(step.heads) + Dim(step.key_heads) * 2);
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
  const Band band{.ahead = 0, .behind = window > 0 ? window - 1 : -1, .ends = ends};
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
    {"com.microsoft.GroupQueryAttention", 1, 12, GroupQueryAttention,
     "do_rotary kv_num_heads local_window_size num_heads qk_output rotary_interleaved scale "
     "smooth_softmax softcap"},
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
