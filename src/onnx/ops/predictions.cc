#include "onnx/ops/predictions.h"

#include <numbers>

namespace tensorrt::onnx {
namespace {

// By Winitzki's approximation of the inverse error function, as in ONNX Runtime.
Tensor Probit(Tensor p) {
  constexpr double kA = 0.147;
  const Tensor x = p * 2 - 1;
  const Tensor log = Log((1 - x) * (1 + x));
  const Tensor middle = 2 / (std::numbers::pi * kA) + log / 2;
  const Tensor size = Sqrt(Sqrt(middle * middle - log / kA) - middle) * std::numbers::sqrt2;
  return Where(x < 0, -size, size);
}

}  // namespace

Tensor Features(const OpContext& c) {
  Check(c.Input(0).Rank() <= 2, "the features must have one or two axes");
  return c.Input(0).WithRank(2).Cast(DType::kFloat32);
}

std::vector<double> RealsOf(const OpContext& c, const std::string& name) {
  if (c.Has(name + "_as_tensor")) return c.Constant(name + "_as_tensor").Reals().value();
  return {c.Reals(name).begin(), c.Reals(name).end()};
}

PostTransform PostTransformOf(const OpContext& c) {
  return static_cast<PostTransform>(
      c.Choice("post_transform", {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"}));
}

Tensor Transformed(Tensor scores, PostTransform transform) {
  if (transform == kSoftmaxZero) scores = Where(Abs(scores) > 1e-7, scores, -kInfinity);
  if (transform == kSoftmax || transform == kSoftmaxZero) return scores.Softmax(-1);
  return transform == kLogistic ? Sigmoid(scores) : transform == kProbit ? Probit(scores) : scores;
}

Tensor Labels(const OpContext& c, std::string_view numbers) {
  if (const auto texts = c.Texts("classlabels_strings"); !texts.empty()) {
    c.make.SetLabels(texts);
    return c.make.Iota(std::ssize(texts));
  }
  const std::span<const int64_t> labels = c.Ints(numbers);
  Check(!labels.empty(), "it lists no classes");
  c.make.SetLabels(labels);
  return c.make.Integers(ToDims(labels));
}

Tensor BestLabels(Tensor labels, Tensor scores) {
  return labels.Gather(0, scores.ArgSort(1, 1, true).Flatten());
}

}  // namespace tensorrt::onnx
