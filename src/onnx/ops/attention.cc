#include "onnx/ops/attention.h"

#include <algorithm>
#include <cmath>

#include "onnx/ops/families.h"

namespace tensorrt::onnx {
namespace {

// Multiplies each head of `a` by the head of `b` that its group shares.
Tensor GroupedMatMul(Tensor a, Tensor b, bool transpose_b) {
  if (a.Extent(1) == b.Extent(1)) return MatMul(a, b, false, transpose_b);
  const Tensor grouped = a.Regroup(1, 2, {b.Extent(1), FloorDiv(a.Extent(1), b.Extent(1))});
  return MatMul(grouped, b.Unsqueeze(2), false, transpose_b).Regroup(1, 3, {a.Extent(1)});
}

// Absent if only a run knows it.
std::optional<double> ScaleOf(const OpContext& c, Tensor q) {
  // Microsoft's operators write 0 for the default.
  if (c.Has("scale") && (c.Real("scale") != 0 || c.node.domain.empty())) return c.Real("scale");
  if (!q.Extent(3).IsStatic()) return std::nullopt;
  return 1 / std::sqrt(static_cast<double>(q.Extent(3).Value()));
}

Tensor Scores(const OpContext& c, Tensor q, Tensor k) {
  const Tensor products = GroupedMatMul(q, k, true);
  if (const std::optional<double> scale = ScaleOf(c, q)) return products * *scale;
  return products / Sqrt(c.make.Number(q.Extent(3), q.Type()));
}

Tensor Capped(const OpContext& c, Tensor scores) {
  const double cap = c.Real("softcap", 0);
  return cap > 0 ? Tanh(scores / cap) * cap : scores;
}

Tensor Probabilities(Tensor scores) {
  return Where(Equal(scores.Max(-1), -kInfinity), 0, scores.Softmax(-1));
}

// Heads that were only just split off are read where they lie.
Tensor StorageOf(Tensor x) { return x->swapped_from ? x->swapped_from : x; }

op::HeadView ViewOf(Tensor x) {
  Dims strides = RowMajorStrides(StorageOf(x).Shape());
  if (x->swapped_from) std::swap(strides[1], strides[2]);
  return {0, strides[0], strides[1], strides[2]};
}

// As bool [batch, 1, queries, keys], or what broadcasts to that. Absent if all keys are visible.
Tensor VisibleIn(const Band& band, Tensor q, Tensor k) {
  const Tensor keys = k.Positions(2).MoveAxis(-2, -1);
  const Tensor ends = band.ends ? band.ends.Along(0, 4) : Tensor();
  const Tensor positions =
      ends ? q.Positions(2) + ends - q.Extent(2) : q.Positions(2) + band.first_position;
  Tensor visible = ends ? keys < ends : Tensor();
  const auto restrict_to = [&](Tensor seen) { visible = visible ? visible & seen : seen; };
  if (band.ahead >= 0) restrict_to(keys - positions <= band.ahead);
  if (band.behind >= 0) restrict_to(positions - keys <= band.behind);
  return visible;
}

// The scores as the softmax takes them. Whatever a key outside the band holds, it counts for
// nothing.
Tensor Masked(Tensor scores, Tensor bias, Tensor visible) {
  if (bias) scores = scores + bias;
  return visible ? Where(visible, scores, -kInfinity) : scores;
}

// The standard Attention's mask as a term; absent if it has none.
Tensor BiasOf(const OpContext& c, DType dtype, const Dim& keys) {
  Tensor mask = c.Optional(3);
  if (!mask) return {};
  const bool is_flags = mask.Type() == DType::kBool;
  // A mask that is too short hides the keys after it.
  if (c.opset >= 24 && mask.Extent(-1) != 1) {
    mask = mask.Pad(-1, 0, keys - mask.Extent(-1),
                    c.make.Number(is_flags ? 0 : -kInfinity, mask.Type()));
  }
  ScoreBias bias(dtype);
  is_flags ? bias.HideUnless(mask) : bias.Add(mask);
  return bias.Total();
}

Tensor Attention(OpContext& c) {
  const bool joined = c.Input(0).Rank() == 3;
  const auto operand = [&](size_t input, std::string_view heads) {
    return joined ? SplitHeads(c.Input(input, 3), c.Positive(heads)) : c.Input(input, 4);
  };
  const Tensor q = operand(0, "q_num_heads").Real();
  Tensor k = operand(1, "kv_num_heads");
  Tensor v = operand(2, "kv_num_heads");
  if (c.Optional(4)) k = Concat({c.Input(4), k}, 2);
  if (c.Optional(5)) v = Concat({c.Input(5), v}, 2);
  c.SetOutput(1, k);
  c.SetOutput(2, v);
  Check(!c.Optional(4) || !c.Optional(6), "nonpad_kv_seqlen cannot be used with a past");
  // The queries follow the past, or else end where the filled part of a cache ends.
  const Band band{.ahead = c.Flag("is_causal") ? 0 : c.Int("right_window_size", -1),
                  .behind = c.Int("left_window_size", -1),
                  .first_position = c.Optional(4) ? c.Input(4).Extent(2) : 0,
                  .ends = c.Optional(6) ? c.Input(6, 1).Cast(DType::kInt64) : Tensor()};
  const Tensor bias = BiasOf(c, q.Type(), k.Extent(2));
  const DType dtype = c.Input(0).Type();
  if (c.Wants(3)) {
    const int64_t stage = c.Int("qk_matmul_output_mode", 0);
    Check(stage >= 0 && stage <= 3, "qk_matmul_output_mode must be 0 to 3");
    Tensor scores = Scores(c, q, k.Cast(q.Type()));
    if (stage >= 1) scores = Capped(c, scores);
    if (stage >= 2) scores = Masked(scores, bias, VisibleIn(band, q, k));
    c.SetOutput(3, (stage == 3 ? Probabilities(scores) : scores).Cast(dtype));
  }
  const Tensor y = Attend(c, q, k, v, bias, band);
  return (joined ? JoinHeads(y) : y).Cast(dtype);
}

Tensor FlexAttention(OpContext& c) {
  const auto modified = [&](std::string_view name, Tensor x) {
    if (!c.Has(name)) return x;
    const Tensor given = x.Cast(c.Type("softmax_precision", x.Type()).dtype);
    const Tensors outputs = c.surroundings.LowerSubgraph(c.Subgraph(name), {given});
    Check(outputs.size() == 1 && !outputs[0]->is_sequence, "a subgraph must give one tensor");
    return outputs[0].Cast(x.Type());
  };
  const Tensor scores =
      modified("score_mod", Scores(c, c.Input(0, 4).Real(), c.Input(1, 4).Real()));
  return GroupedMatMul(modified("prob_mod", scores.Softmax(-1)), c.Input(2, 4).Real(), false)
      .Cast(c.Input(0).Type());
}

Tensor RotaryEmbedding(OpContext& c) {
  const Tensor x = c.Input(0);
  const bool joined = x.Rank() == 3;
  const Dim heads = joined ? c.Positive("num_heads") : c.Input(0, 4).Extent(1);
  const Tensor rows = joined ? x.Regroup(2, 3, {heads, FloorDiv(x.Extent(2), heads)}) : x;
  const int64_t rotated = c.Int("rotary_embedding_dim", 0);
  const auto angles = [&](size_t input) {
    const Tensor cache =
        c.Optional(3) ? c.Input(input, 2).Gather(0, c.Input(3, 2)) : c.Input(input, 3);
    return cache.Slice(2, 0, FloorDiv(rotated != 0 ? rotated : rows.Extent(3), 2))
        .Unsqueeze(joined ? 2 : 1);
  };
  return Rotate(rows, angles(1), angles(2), c.Flag("interleaved")).Reshape(x.Shape());
}

constexpr Operator kOperators[] = {
    {"Attention", 23, 7, Attention,
     "is_causal left_window_size>24 right_window_size>24 "
     "kv_num_heads q_num_heads qk_matmul_output_mode scale softcap softmax_precision"},
    {"RotaryEmbedding", 23, 4, RotaryEmbedding, "interleaved num_heads rotary_embedding_dim"},
    {"ai.onnx.preview.FlexAttention", 1, 3, FlexAttention,
     "prob_mod scale score_mod softmax_precision"},
};

}  // namespace

Tensor SplitHeads(Tensor x, const Dim& heads) {
  return x.Regroup(2, 3, {heads, FloorDiv(x.Extent(2), heads)}).Transpose({0, 2, 1, 3});
}

Tensor JoinHeads(Tensor x) {
  return x.Transpose({0, 2, 1, 3}).Regroup(2, 4, {x.Extent(1) * x.Extent(3)});
}

void ScoreBias::Add(Tensor term) {
  total_ = total_ ? total_ + term.Cast(dtype_) : term.Cast(dtype_);
}

void ScoreBias::HideUnless(Tensor visible, double penalty) {
  Add(Where(visible, 0, visible.Make().Number(penalty, dtype_)));
}

Tensor Attend(const OpContext& c, Tensor q, Tensor k, Tensor v, Tensor bias, const Band& band) {
  const std::optional<double> scale = ScaleOf(c, q);
  const bool has_primitive = q.Type() == DType::kFloat32 && scale && !(c.Real("softcap", 0) > 0);
  if (!has_primitive || k.Type() != DType::kFloat16 || v.Type() != DType::kFloat16) {
    k = k.Cast(q.Type());
    v = v.Cast(q.Type());
  }
  if (!has_primitive) {
    if (band.ends) {
      v = Where(v.Positions(2) < band.ends.Along(0, 4), v, 0);
      if (bias && bias.Extent(-1) != 1) {
        const Dim covered = Min(bias.Extent(-1), k.Extent(2));
        bias = bias.Slice(-1, 0, covered).Pad(-1, 0, k.Extent(2) - covered);
      }
    }
    const Tensor visible = VisibleIn(band, q, k);
    const Tensor scores = Masked(Capped(c, Scores(c, q, k)), bias, visible);
    return GroupedMatMul(bias || visible ? Probabilities(scores) : scores.Softmax(-1), v, false);
  }
  const auto limit = [](int64_t keys) {
    return static_cast<int32_t>(std::min<uint64_t>(keys, op::Attention::kUnlimited));
  };
  // The primitive reads through views, so it cannot tell whether the shapes agree.
  k = k.Reshape({q.Extent(0), k.Extent(1), k.Extent(2), q.Extent(3)});
  v = v.Reshape(Join(k.Shape(0, 3), {v.Extent(3)}));
  const op::Attention attention{.batch = q.Extent(0),
                                .heads = q.Extent(1),
                                .key_heads = k.Extent(1),
                                .queries = q.Extent(2),
                                .keys = k.Extent(2),
                                .depth = q.Extent(3),
                                .value_depth = v.Extent(3),
                                .q = ViewOf(q),
                                .k = ViewOf(k),
                                .v = ViewOf(v),
                                .scale = static_cast<float>(*scale),
                                .zero_masked_rows = true,
                                .ahead = limit(band.ahead),
                                .behind = limit(band.behind),
                                .first_position = band.first_position};
  return c.make
      .Emit(attention,
            {StorageOf(q), StorageOf(k), StorageOf(v), bias ? bias.WithRank(4) : bias, band.ends})
      .Transpose({0, 2, 1, 3});
}

Tensor Rotate(Tensor x, Tensor cos, Tensor sin, bool interleaved) {
  const int last = x.Rank() - 1;
  const Dim half = cos.Extent(-1);
  const Tensor wide = x.Real();
  const Tensor a = wide.Slice(last, 0, half, interleaved ? 2 : 1);
  const Tensor b = wide.Slice(last, interleaved ? 1 : half, half, interleaved ? 2 : 1);
  cos = cos.Cast(wide.Type());
  sin = sin.Cast(wide.Type());
  Tensors parts{a * cos - b * sin, a * sin + b * cos};
  if (interleaved) parts = {Stack(parts, -1).Regroup(last, last + 2, {half * 2})};
  const Dim rest = x.Extent(last) - half * 2;
  if (rest != 0) parts.push_back(wide.Slice(last, half * 2, rest));
  return Concat(parts, last).Cast(x.Type());
}

Family AttentionOperators() { return kOperators; }

}  // namespace tensorrt::onnx
