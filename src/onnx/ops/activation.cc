#include "onnx/ops/activation.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/error.h"
#include "onnx/ops/families.h"
#include "onnx/ops/indexing.h"
#include "onnx/ops/random.h"

namespace tensorrt::onnx {
namespace {

// Computes a function of several steps in a float dtype that does not round between them.
template <Tensor (*kFunction)(const OpContext&, Tensor)>
Tensor InFloat(OpContext& c) {
  const Tensor x = c.Input(0);
  return kFunction(c, x.Real()).Cast(x.Type());
}

Tensor Celu(const OpContext& c, Tensor x) {
  const double alpha = c.Real("alpha", 1);
  return Maximum(x, 0) + Minimum(alpha * Apply(ScalarOp::kExpm1, {x / alpha}), 0);
}

Tensor Selu(const OpContext& c, Tensor x) {
  return Elu(x, c.Real("alpha", 1.67326319f)) * c.Real("gamma", 1.05070102f);
}

Tensor Shrink(const OpContext& c, Tensor x) {
  const double bias = c.Real("bias", 0);
  const double lambda = c.Real("lambd", 0.5f);
  return Where(x < -lambda, x + bias, Where(x > lambda, x - bias, 0));
}

Tensor Swish(Tensor x, double alpha) { return x * Sigmoid(alpha == 1 ? x : x * alpha); }

Tensor Biased(const OpContext& c, Tensor x) { return c.Optional(1) ? x + c.Input(1).Real() : x; }

Tensor LowerElu(const OpContext& c, Tensor x) { return Elu(x, c.Real("alpha", 1)); }
Tensor LowerSwish(const OpContext& c, Tensor x) { return Swish(x, c.Real("alpha", 1)); }
Tensor QuickGelu(const OpContext& c, Tensor x) { return Swish(x, c.Real("alpha", 1.702f)); }
Tensor FastGelu(const OpContext& c, Tensor x) { return TanhGelu(Biased(c, x)); }
Tensor BiasGelu(const OpContext& c, Tensor x) { return Gelu(Biased(c, x)); }
Tensor HardSwish(const OpContext&, Tensor x) { return x * HardSigmoid(x, 1.0 / 6, 0.5); }
Tensor Mish(const OpContext&, Tensor x) { return x * Tanh(Softplus(x)); }
Tensor Softsign(const OpContext&, Tensor x) { return x / (Abs(x) + 1); }
Tensor LowerSoftplus(const OpContext&, Tensor x) { return Softplus(x); }
Tensor LowerLeakyRelu(const OpContext& c, Tensor x) { return LeakyRelu(x, c.Real("alpha", 0.01f)); }
Tensor ThresholdedRelu(const OpContext& c, Tensor x) { return Where(x > c.Real("alpha", 1), x, 0); }

Tensor LowerGelu(const OpContext& c, Tensor x) {
  return c.Choice("approximate", {"none", "tanh"}) == 0 ? Gelu(x) : TanhGelu(x);
}

Tensor LowerHardSigmoid(const OpContext& c, Tensor x) {
  return HardSigmoid(x, c.Real("alpha", 0.2f), c.Real("beta", 0.5f));
}

Tensor GeGlu(const OpContext& c, Tensor x) { return LowerGelu(c, x) * c.Input(1).Real(); }
Tensor SwiGlu(const OpContext& c, Tensor x) { return LowerSwish(c, x) * c.Input(1).Real(); }

Tensor Relu(OpContext& c) { return Maximum(c.Input(0), 0); }

Tensor PRelu(OpContext& c) {
  const Tensor x = c.Input(0);
  Tensor slope = c.Input(1);
  if (c.opset < 7 && slope.Rank() == 1 && x.Rank() > 1) slope = slope.Along(1, x.Rank());
  return Where(x < 0, x * slope, x);
}

Tensor Clip(OpContext& c) {
  Tensor x = c.Input(0);
  if (c.Has("min")) x = Maximum(x, c.Real("min"));
  if (c.Optional(1)) x = Maximum(x, c.Input(1).Scalar());
  if (c.Has("max")) x = Minimum(x, c.Real("max"));
  if (c.Optional(2)) x = Minimum(x, c.Input(2).Scalar());
  return x;
}

// Before opset 13 these work on all the axes from `axis` on, as if they were one.
Tensor AlongAxis(const OpContext& c, Tensor (*function)(Tensor, int)) {
  const Tensor x = c.Input(0);
  const int axis = x.Axis(c.Int("axis", c.opset < 13 ? 1 : -1));
  if (c.opset >= 13) return function(x, axis);
  return function(x.Regroup(axis, x.Rank(), {x.Count(axis, x.Rank())}), axis).Reshape(x.Shape());
}

Tensor Softmax(OpContext& c) {
  return AlongAxis(c, [](Tensor x, int axis) { return x.Softmax(axis); });
}

Tensor LogSoftmax(OpContext& c) {
  return AlongAxis(c, [](Tensor x, int axis) { return x.Softmax(axis, /*log=*/true); });
}

Tensor Hardmax(OpContext& c) {
  return AlongAxis(c, [](Tensor x, int axis) {
    // Floats compare fastest, and even a GPU's halves count this far.
    const Dim& extent = x.Extent(axis);
    const DType dtype = extent.Highest() <= 2048 ? DType::kFloat32 : PositionType(extent);
    const Tensor best = x.ArgSort(axis, 1, /*descending=*/true);
    return Equal(best.Cast(dtype), x.Positions(axis).Cast(dtype)).Cast(x.Type());
  });
}

Tensor Dropout(OpContext& c) {
  const Tensor x = c.Input(0);
  if (const Tensor training = c.Optional(2)) {
    const Tensor given = c.Optional(1) ? c.Input(1).Cast(DType::kFloat32).Scalar() : Tensor();
    const Tensor ratio =
        Where(training.Scalar(), given ? given : c.make.Number(0.5, DType::kFloat32), 0);
    if (!training.IsAll(0) && !ratio.IsAll(0)) {
      const Tensor kept = Uniform(c, x.Shape()) >= ratio;
      c.SetOutput(1, kept);
      return Where(kept, x.Real() / (1 - ratio).Cast(x.Real().Type()), 0).Cast(x.Type());
    }
  }
  if (c.Wants(1)) c.SetOutput(1, c.make.Full(x.Shape(), 1, c.opset < 10 ? x.Type() : DType::kBool));
  return x;
}

struct Named {
  std::string_view name;
  int parameters;
  float alpha, beta;
  Tensor (*function)(Tensor, double, double);
};

constexpr Named kNamed[] = {
    {"relu", 0, 0, 0, [](Tensor x, double, double) { return Maximum(x, 0); }},
    {"tanh", 0, 0, 0, [](Tensor x, double, double) { return Tanh(x); }},
    {"sigmoid", 0, 0, 0, [](Tensor x, double, double) { return Sigmoid(x); }},
    {"softsign", 0, 0, 0, [](Tensor x, double, double) { return x / (Abs(x) + 1); }},
    {"softplus", 0, 0, 0, [](Tensor x, double, double) { return Softplus(x); }},
    {"elu", 1, 1, 0, [](Tensor x, double a, double) { return Elu(x, a); }},
    {"leakyrelu", 1, 0.01f, 0, [](Tensor x, double a, double) { return LeakyRelu(x, a); }},
    {"thresholdedrelu", 1, 1, 0, [](Tensor x, double a, double) { return Where(x > a, x, 0); }},
    {"affine", 2, 1, 0, [](Tensor x, double a, double b) { return x * a + b; }},
    {"scaledtanh", 2, 1, 1, [](Tensor x, double a, double b) { return Tanh(x * b) * a; }},
    {"clip", 2, 0, 6, [](Tensor x, double a, double b) { return Clamp(x, a, b); }},
    {"hardsigmoid", 2, 0.2f, 0.5f, HardSigmoid},
};

double TakeFront(std::span<const float>& values, float fallback) {
  return values.empty() ? fallback : std::exchange(values, values.subspan(1))[0];
}

constexpr Operator kOperators[] = {
    {"Celu", 12, 1, InFloat<Celu>, "alpha"},
    {"Clip", 6, 3, Clip, "min<11 max<11"},
    {"Dropout", 7, 3, Dropout, "ratio<12 seed>11"},
    {"Elu", 6, 1, InFloat<LowerElu>, "alpha"},
    {"GeGLU", 29, 2, InFloat<GeGlu>, "approximate"},
    {"Gelu", 20, 1, InFloat<LowerGelu>, "approximate"},
    {"HardSigmoid", 6, 1, InFloat<LowerHardSigmoid>, "alpha beta"},
    {"HardSwish", 14, 1, InFloat<HardSwish>},
    {"Hardmax", 1, 1, Hardmax, "axis"},
    {"LeakyRelu", 6, 1, InFloat<LowerLeakyRelu>, "alpha"},
    {"LogSoftmax", 1, 1, LogSoftmax, "axis"},
    {"Mish", 18, 1, InFloat<Mish>},
    {"PRelu", 6, 2, PRelu},
    {"Relu", 1, 1, Relu},
    {"Selu", 6, 1, InFloat<Selu>, "alpha gamma"},
    {"Shrink", 9, 1, InFloat<Shrink>, "bias lambd"},
    {"Softmax", 1, 1, Softmax, "axis"},
    {"Softplus", 1, 1, InFloat<LowerSoftplus>},
    {"Softsign", 1, 1, InFloat<Softsign>},
    {"SwiGLU", 28, 2, InFloat<SwiGlu>, "alpha"},
    {"Swish", 24, 1, InFloat<LowerSwish>, "alpha"},
    {"ThresholdedRelu", 1, 1, InFloat<ThresholdedRelu>, "alpha"},
    {"com.microsoft.BiasGelu", 1, 2, InFloat<BiasGelu>},
    {"com.microsoft.FastGelu", 1, 2, InFloat<FastGelu>},
    {"com.microsoft.Gelu", 1, 1, InFloat<BiasGelu>},
    {"com.microsoft.QuickGelu", 1, 1, InFloat<QuickGelu>, "alpha"},
};

}  // namespace

Tensor Elu(Tensor x, double alpha) { return Where(x < 0, Apply(ScalarOp::kExpm1, {x}) * alpha, x); }
Tensor HardSigmoid(Tensor x, double alpha, double beta) { return Clamp(x * alpha + beta, 0, 1); }
Tensor LeakyRelu(Tensor x, double alpha) { return Where(x < 0, x * alpha, x); }
Tensor Softplus(Tensor x) { return Maximum(x, 0) + Apply(ScalarOp::kLog1p, {Exp(-Abs(x))}); }

Tensor Gelu(Tensor x) {
  return x * 0.5 * (Apply(ScalarOp::kErf, {x * (1 / std::numbers::sqrt2)}) + 1);
}

Tensor TanhGelu(Tensor x) {
  return x * 0.5 * (Tanh((x + x * x * x * 0.044715) * std::sqrt(2 / std::numbers::pi)) + 1);
}

NamedActivation::NamedActivation(std::string_view name, std::span<const float>& alphas,
                                 std::span<const float>& betas) {
  const auto same_letter = [](char given, char lower) { return (given | 0x20) == lower; };
  for (const Named& named : kNamed) {
    if (!std::equal(name.begin(), name.end(), named.name.begin(), named.name.end(), same_letter)) {
      continue;
    }
    function_ = named.function;
    if (named.parameters >= 1) alpha_ = TakeFront(alphas, named.alpha);
    if (named.parameters >= 2) beta_ = TakeFront(betas, named.beta);
    return;
  }
  Unsupported("the activation " + Quoted(name));
}

Family ActivationOperators() { return kOperators; }

}  // namespace tensorrt::onnx
