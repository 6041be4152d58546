#include <algorithm>

#include "onnx/ops/families.h"

namespace tensorrt::onnx {
namespace {

using op::ReduceKind::kMean;

struct Moments {
  Tensor mean;
  Tensor variance;
};

Moments MomentsOf(Tensor x, const std::vector<int>& axes, bool subtract_mean = true) {
  const Tensor mean = x.Reduce(kMean, axes);
  const Tensor centered = subtract_mean ? x - mean : x;
  return {mean, (centered * centered).Reduce(kMean, axes)};
}

// Normalises the axes from `axis` on, in float32 or float64. `scale` and `bias` are optional.
Tensor NormalizeFrom(Tensor x, int axis, double epsilon, bool subtract_mean, Tensor scale = {},
                     Tensor bias = {}) {
  x = x.Real();
  if (scale) scale = scale.Cast(x.Type());
  if (bias) bias = bias.Cast(x.Type());
  Tensor y;
  if (x.Type() == DType::kFloat32) {
    const Dims inner = x.Shape(axis, x.Rank());
    const auto fits = [&](Tensor factor) { return !factor || factor.Shape() == inner; };
    Tensors inputs{x.Regroup(axis, x.Rank(), {Product(inner)}), {}, {}};
    if (fits(scale) && fits(bias)) {
      if (scale) inputs[1] = std::exchange(scale, {}).Flatten();
      if (bias) inputs[2] = std::exchange(bias, {}).Flatten();
    }
    y = x.Make()
            .Emit(op::Normalize{static_cast<float>(epsilon), subtract_mean}, inputs)
            .Reshape(x.Shape());
  } else {
    const auto [mean, variance] = MomentsOf(x, AxisRange(axis, x.Rank()), subtract_mean);
    y = (subtract_mean ? x - mean : x) / Sqrt(variance + epsilon);
  }
  if (scale) y = y * scale;
  return bias ? y + bias : y;
}

double Epsilon(const OpContext& c) { return c.Real("epsilon", 1e-5f); }

Tensor PerChannel(Tensor values, Tensor x) { return values.Cast(x.Type()).Along(1, x.Rank()); }

Tensor BatchNormalization(OpContext& c) {
  const Tensor x = (c.Input(0).Rank() == 1 ? c.Input(0).Unsqueeze(1) : c.Input(0)).Real();
  const auto parameter = [&](size_t index) {
    return c.Flag("spatial", true) ? PerChannel(c.Input(index), x) : c.Input(index).Cast(x.Type());
  };
  Moments moments{parameter(3), parameter(4)};
  if (c.Flag("training_mode")) {
    std::vector<int> axes = AxisRange(1, x.Rank());
    axes[0] = 0;
    const Moments running = std::exchange(moments, MomentsOf(x, axes));
    const auto blend = [momentum = c.Real("momentum", 0.9f), &c](Tensor old, Tensor fresh) {
      return (old * momentum + fresh * (1 - momentum)).Flatten().Cast(c.Input(3).Type());
    };
    c.SetOutput(1, blend(running.mean, moments.mean));
    c.SetOutput(2, blend(running.variance, moments.variance));
  }
  const Tensor scale = parameter(1) / Sqrt(moments.variance + Epsilon(c));
  const Tensor shift = parameter(2) - moments.mean * scale;
  return (x * scale + shift).Reshape(c.Input(0).Shape()).Cast(c.Input(0).Type());
}

Tensor InstanceNormalization(OpContext& c) {
  const Tensor x = c.Input(0);
  const Tensor y = NormalizeFrom(x, 2, Epsilon(c), true);
  return (y * PerChannel(c.Input(1), y) + PerChannel(c.Input(2), y)).Cast(x.Type());
}

Tensor GroupNormalization(OpContext& c) {
  const Tensor x = c.Input(0);
  const Dim groups = c.Positive("num_groups");
  Tensor y =
      NormalizeFrom(x.Regroup(1, 2, {groups, FloorDiv(x.Extent(1), groups)}), 2, Epsilon(c), true);
  // Opset 18 has a scale and a bias for each group, and opset 21 for each channel.
  if (c.opset >= 21 || c.Input(1).Count() != groups) y = y.Reshape(x.Shape());
  return (y * PerChannel(c.Input(1), y) + PerChannel(c.Input(2), y))
      .Reshape(x.Shape())
      .Cast(x.Type());
}

Tensor LayerNormalization(OpContext& c) {
  const Tensor x = c.Input(0);
  const int axis = x.Axis(c.Int("axis", -1));
  if (c.Wants(1) || c.Wants(2)) {
    const DType stash = c.Type("stash_type", DType::kFloat32).dtype;
    const auto [mean, variance] = MomentsOf(x.Real(), AxisRange(axis, x.Rank()));
    c.SetOutput(1, mean.Cast(stash));
    c.SetOutput(2, (1 / Sqrt(variance + Epsilon(c))).Cast(stash));
  }
  return NormalizeFrom(x, axis, Epsilon(c), true, c.Input(1), c.Optional(2)).Cast(x.Type());
}

Tensor RmsNormalization(OpContext& c) {
  const Tensor x = c.Input(0);
  return NormalizeFrom(x, x.Axis(c.Int("axis", -1)), Epsilon(c), false, c.Input(1))
      .Cast(c.Input(1).Type());
}

template <bool kSubtractMean>
Tensor SkipLayerNormalization(OpContext& c) {
  const DType dtype = c.Input(0).Type();
  Tensor sum = c.Input(0).Real();
  if (const Tensor bias = c.Optional(kSubtractMean ? 4 : 3)) sum = sum + bias.Real();
  sum = sum + c.Input(1).Real();
  c.SetOutput(3, sum.Cast(dtype));
  return NormalizeFrom(sum, sum.Axis(-1), c.Real("epsilon", 1e-12f), kSubtractMean, c.Input(2),
                       kSubtractMean ? c.Optional(3) : Tensor())
      .Cast(dtype);
}

Tensor EmbedLayerNormalization(OpContext& c) {
  const Tensor tokens = c.Input(0, 2);
  Tensor sum = c.Input(2, 2).Gather(0, tokens) +
               c.Input(3, 2).Gather(0, c.Optional(8) ? c.Input(8) : tokens.Positions(1));
  if (c.Optional(1)) sum = sum + c.Input(4, 2).Gather(0, c.Input(1));
  c.SetOutput(1, c.Optional(7) ? c.Input(7, 2).Sum(1).Flatten()
                               : c.make.Full({tokens.Extent(0)}, 0, DType::kInt32));
  c.SetOutput(2, sum);
  return NormalizeFrom(sum, 2, c.Real("epsilon", 1e-12f), true, c.Input(5), c.Input(6))
      .Cast(sum.Type());
}

Tensor LpNormalization(OpContext& c) {
  const Tensor x = c.Input(0).Real();
  const int64_t axis = c.Int("axis", -1);
  const int64_t p = c.Int("p", 2);
  Check(p == 1 || p == 2, "p must be 1 or 2");
  const Tensor norm = p == 1 ? Abs(x).Sum(axis) : Sqrt((x * x).Sum(axis));
  return Where(Equal(norm, 0), 0, x / norm).Cast(c.Input(0).Type());
}

Tensor MeanVarianceNormalization(OpContext& c) {
  const Tensor x = c.Input(0).Real();
  std::vector<int> axes;
  for (const Dim& axis : c.Axes(1, x.Rank()).value_or(Dims{0, 2, 3}))
    axes.push_back(x.Axis(axis.Value()));
  if (c.opset < 9 && c.Flag("across_channels")) axes.push_back(1);
  std::sort(axes.begin(), axes.end());
  const auto [mean, variance] = MomentsOf(x, axes);
  if (!c.Flag("normalize_variance", true)) return (x - mean).Cast(c.Input(0).Type());
  return ((x - mean) / (Sqrt(variance) + c.Real("epsilon", 1e-9f))).Cast(c.Input(0).Type());
}

// The mean of the squares is a pool that slides along the channels.
Tensor Lrn(OpContext& c) {
  const Tensor x = c.Input(0).Float32();
  const int64_t size = c.Positive("size");
  const op::Window window{{size, 1}, {1, 1}, {1, 1}, {(size - 1) / 2, 0}, {size / 2, 0}};
  const Tensor squares = (x * x).Reshape({x.Extent(0), 1, x.Extent(1), x.Count(2, x.Rank())});
  const Tensor mean = c.make.Emit(op::Pool{op::PoolKind::kAverageWithPadding, window}, {squares})
                          .Reshape(x.Shape());
  const Tensor divisor =
      Pow(mean * c.Real("alpha", 1e-4f) + c.Real("bias", 1), c.Real("beta", 0.75f));
  return (x / divisor).Cast(c.Input(0).Type());
}

constexpr Operator kOperators[] = {
    {"BatchNormalization", 6, 5, BatchNormalization,
     "epsilon is_test<7 momentum spatial<9 training_mode>13"},
    {"GroupNormalization", 18, 3, GroupNormalization, "epsilon num_groups stash_type>20"},
    {"InstanceNormalization", 6, 3, InstanceNormalization, "epsilon"},
    {"LRN", 1, 1, Lrn, "alpha beta bias size"},
    {"LayerNormalization", 1, 3, LayerNormalization, "axis epsilon stash_type"},
    {"LpNormalization", 1, 1, LpNormalization, "axis p"},
    {"MeanVarianceNormalization", 1, 1, MeanVarianceNormalization,
     "across_channels<9 axes>8 epsilon>28 normalize_variance<9"},
    {"RMSNormalization", 23, 2, RmsNormalization, "axis epsilon stash_type"},
    {"SimplifiedLayerNormalization", 1, 2, RmsNormalization, "axis epsilon stash_type"},
    {"com.microsoft.EmbedLayerNormalization", 1, 9, EmbedLayerNormalization,
     "epsilon mask_index_type"},
    {"com.microsoft.SkipLayerNormalization", 1, 5, SkipLayerNormalization<true>, "epsilon"},
    {"com.microsoft.SkipSimplifiedLayerNormalization", 1, 4, SkipLayerNormalization<false>,
     "epsilon"},
};

}  // namespace

Family NormalizationOperators() { return kOperators; }

}  // namespace tensorrt::onnx
