#include <numeric>

#include "base/arithmetic.h"
#include "onnx/control.h"
#include "onnx/ops/families.h"
#include "onnx/ops/predictions.h"

namespace tensorrt::onnx {
namespace {

constexpr int64_t kMaxCoupledClasses = 256;

// [rows, count]: how each row compares with each of the vectors that the attribute `name` lists.
Tensor Similarities(const OpContext& c, std::string_view name, int64_t count) {
  enum { kLinear, kPolynomial, kRadial, kSigmoid };
  const int kernel = c.Choice("kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"});
  const Tensor list = c.make.Reals(c.Reals(name));
  const Tensor vectors = list.Reshape({count, FloorDiv(list.Count(), count)});
  const Tensor x = Features(c);
  if (kernel == kLinear || name == "coefficients") return MatMul(x, vectors, false, true);
  const std::span<const float> parameters = c.Reals("kernel_params");
  Check(parameters.size() == 3, "kernel_params needs gamma, coef0 and the degree");
  if (kernel == kRadial) {
    // The terms cancel, which float32 would not survive with features that are not scaled.
    const Tensor a = x.Cast(DType::kFloat64), b = vectors.Cast(DType::kFloat64);
    const Tensor squares =
        (a * a).Sum(1) + (b * b).Sum(1).Flatten() - MatMul(a, b, false, true) * 2;
    return Exp(squares.Cast(DType::kFloat32) * -parameters[0]);
  }
  const Tensor scaled = MatMul(x, vectors, false, true) * parameters[0] + parameters[1];
  return kernel == kSigmoid ? Tanh(scaled) : Pow(scaled, parameters[2]);
}

Tensor SvmRegressor(OpContext& c) {
  const int64_t count = c.Int("n_supports", 0);
  Tensor y = count > 0 ? MatMul(Similarities(c, "support_vectors", count),
                                c.make.Reals(c.Reals("coefficients")).Unsqueeze(1))
                       : Similarities(c, "coefficients", 1);
  y = y + c.make.Reals(c.Reals("rho"));
  return c.Flag("one_class") ? Where(y > 0, c.make.Number(1, y.Type()), -1) : y;
}

// Each class's probability from those of beating each other, [rows, classes, classes]. It is the
// iteration of Wu, Lin and Weng, stopped as early as LIBSVM stops it.
Tensor Couple(Tensor wins) {
  Emitter& make = wins.Make();
  const int64_t classes = wins.Extent(1).Value();
  const Tensor losses = wins.Transpose({0, 2, 1});
  const Tensor own = (losses * losses).Sum(2);
  const Tensor q = Where(Equal(wins.Positions(1), wins.Positions(2)), own, -(wins * losses));
  const auto errors = [&](Tensor p) {
    const Tensor qp = MatMul(q, p);
    return (p * qp).Sum(1) - qp;
  };
  const auto improve = [&](Tensor, const Tensors& state) {
    Tensor p = state[0];
    const Tensor is_open = Abs(errors(p)).Max(1) >= 0.005 / static_cast<double>(classes);
    for (int64_t t = 0; t < classes; ++t) {
      const Tensor step = Where(is_open, (errors(p) / own).Slice(1, t, 1), 0);
      p = Where(Equal(p.Positions(1), t), p + step, p) / (step + 1);
    }
    return Iteration{{p}, {}, is_open.Cast(DType::kInt32).Flatten().Max(0) > 0};
  };
  const Tensor even = make.Full(own.Shape(), 1 / static_cast<double>(classes), DType::kFloat32);
  return Loop(make, make.Number(std::max<int64_t>(classes, 100), DType::kInt64), {}, {even}, 0,
              improve)[0]
      .Squeeze(2);
}

// Each pair of classes has a score, which is positive if the first wins.
Tensor SvmClassifier(OpContext& c) {
  const Tensor labels = Labels(c, "classlabels_ints");
  const int64_t classes = labels.Count().Value();
  const Tensor rho = c.make.Reals(c.Reals("rho"));
  const std::span<const int64_t> counts = c.Ints("vectors_per_class");
  if (counts.empty()) {
    const Tensor scores = Similarities(c, "coefficients", classes) + rho.Slice(0, 0, 1);
    c.SetOutput(1, Transformed(scores, PostTransformOf(c)));
    return BestLabels(labels, scores);
  }
  Check(std::ssize(counts) == classes && classes > 1, "it needs a count of vectors for each class");
  if (classes > kMaxCoupledClasses) Unsupported("a model of over 256 classes");
  Extents starts{0};
  for (const int64_t count : counts) starts.push_back(CheckedAdd(starts.back(), count));
  const int64_t vectors = starts.back();
  const Tensor similarities = Similarities(c, "support_vectors", vectors);
  const Tensor coefficients = c.make.Reals(c.Reals("coefficients")).Reshape({classes - 1, vectors});

  // For each class, what its vectors say in its pairing with each other class.
  Tensors opinions;
  for (int64_t i = 0; i < classes; ++i) {
    opinions.push_back(MatMul(similarities.Slice(1, starts[i], counts[i]),
                              coefficients.Slice(1, starts[i], counts[i]), false, true));
  }
  Dims firsts, seconds, pair_of(classes * classes, 0);
  for (int64_t i = 0; i < classes; ++i) {
    for (int64_t j = i + 1; j < classes; ++j) {
      pair_of[i * classes + j] = pair_of[j * classes + i] = std::ssize(firsts);
      firsts.emplace_back(i * (classes - 1) + j - 1);
      seconds.emplace_back(j * (classes - 1) + i);
    }
  }
  const Tensor all = Concat(opinions, 1);
  Tensor scores =
      all.Gather(1, c.make.Integers(firsts)) + all.Gather(1, c.make.Integers(seconds)) + rho;
  const auto as_table = [&](Tensor first_wins) {
    const Tensor x = first_wins.Gather(1, c.make.Integers(pair_of).Reshape({classes, classes}));
    return Where(x.Positions(1) < x.Positions(2), x,
                 Where(x.Positions(1) > x.Positions(2), 1 - x, 0));
  };
  const Tensor votes = as_table((scores > 0).Cast(DType::kFloat32)).Sum(2).Squeeze(2);
  if (!c.Reals("prob_a").empty()) {
    const Tensor odds = scores * c.make.Reals(c.Reals("prob_a")) + c.make.Reals(c.Reals("prob_b"));
    scores = Couple(as_table(Clamp(Sigmoid(-odds), 1e-7, 1 - 1e-7)));
  } else if (classes == 2) {
    scores = Concat({-scores, scores}, 1);
  }
  c.SetOutput(1, Transformed(scores, PostTransformOf(c)));
  return BestLabels(labels, votes);
}

constexpr Operator kOperators[] = {
    {"ai.onnx.ml.SVMClassifier", 1, 1, SvmClassifier,
     "classlabels_ints classlabels_strings coefficients kernel_params kernel_type post_transform "
     "prob_a prob_b rho support_vectors vectors_per_class"},
    {"ai.onnx.ml.SVMRegressor", 1, 1, SvmRegressor,
     "coefficients kernel_params kernel_type n_supports one_class post_transform rho "
     "support_vectors"},
};

}  // namespace

Family SupportVectorOperators() { return kOperators; }

}  // namespace tensorrt::onnx
