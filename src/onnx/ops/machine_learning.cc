#include "device/host_array.h"
#include "onnx/ops/families.h"
#include "onnx/ops/predictions.h"

namespace tensorrt::onnx {
namespace {

constexpr int64_t kMaxSkips = 256;

Tensor IntegerTable(Emitter& make, std::span<const int64_t> values) {
  return make.Constant(HostArrayOfIntegers({std::ssize(values)}, DType::kInt64, values));
}

// How often each of `grams`, [count, length], occurs in each row, with `gap` between its tokens.
Tensor CountGrams(Tensor rows, Tensor grams, int64_t gap) {
  Emitter& make = rows.Make();
  const Dim& length = grams.Extent(1);
  const Dim starts = Max(rows.Extent(1) - (length - 1) * gap, 0);
  const Tensor windows = rows.Gather(1, make.Iota(starts).Along(0, 3) + make.Iota(length) * gap);
  return Equal(windows, grams)
      .Widen()
      .Reduce(op::ReduceKind::kMin, {3})
      .Sum(1)
      .Reshape({rows.Extent(0), grams.Extent(0)});
}

Tensor TfIdfVectorizer(OpContext& c) {
  if (c.Has("pool_strings")) Unsupported("the element type string");
  const Tensor x = c.Input(0);
  const Tensor rows = x.WithRank(2).Cast(DType::kInt64);
  const Tensor pool = IntegerTable(c.make, c.Ints("pool_int64s"));
  const Dims offsets = Join(ToDims(c.Ints("ngram_counts")), {pool.Count()});

  Tensors counts;
  for (int64_t length = 1; length < std::ssize(offsets); ++length) {
    const Dim size = offsets[length] - offsets[length - 1];
    const Tensor grams =
        pool.Slice(0, offsets[length - 1], size).Reshape({FloorDiv(size, length), length});
    Tensor count = c.make.Full({rows.Extent(0), grams.Extent(0)}, 0, DType::kInt32);
    if (length >= c.Int("min_gram_length") && length <= c.Int("max_gram_length")) {
      const int64_t skips = length == 1 ? 0 : c.Int("max_skip_count");
      if (skips > kMaxSkips) Unsupported("a max_skip_count over 256");
      for (int64_t skip = 0; skip <= skips; ++skip)
        count = count + CountGrams(rows, grams, skip + 1);
    }
    counts.push_back(count);
  }
  const Tensor columns = IntegerTable(c.make, c.Ints("ngram_indexes"));
  const Dim width = columns.Max(0).Value() + 1;
  Tensor y = c.make.Full({width, rows.Extent(0)}, 0, DType::kFloat32)
                 .Scatter(columns, Concat(counts, 1).Transpose({1, 0}).Cast(DType::kFloat32),
                          op::ScatterKind::kAdd)
                 .Transpose({1, 0});
  enum { kTf, kIdf, kTfIdf };
  const int mode = c.Choice("mode", {"TF", "IDF", "TFIDF"});
  if (mode == kIdf) y = Minimum(y, 1);
  if (mode != kTf && c.Has("weights")) y = y * c.make.Reals(c.Reals("weights"));
  return x.Rank() == 1 ? y.Flatten() : y;
}

Tensor ArrayFeatureExtractor(OpContext& c) {
  const Tensor x = c.Input(0);
  return (x.Rank() == 1 ? x.Unsqueeze(0) : x).Gather(-1, c.Input(1).Flatten());
}

Tensor Binarizer(OpContext& c) {
  return (c.Input(0).Real() > c.Real("threshold", 0)).Cast(c.Input(0).Type());
}

Tensor Scaler(OpContext& c) {
  return (c.Input(0).Cast(DType::kFloat32) - c.make.Reals(c.Reals("offset"))) *
         c.make.Reals(c.Reals("scale"));
}

Tensor Normalizer(OpContext& c) {
  enum { kMax, kL1, kL2 };
  const Tensor x = c.Input(0).Cast(DType::kFloat32);
  const int norm = c.Choice("norm", {"MAX", "L1", "L2"});
  const Tensor size = norm == kMax  ? x.Max(-1)
                      : norm == kL1 ? Abs(x).Sum(-1)
                                    : Sqrt((x * x).Sum(-1));
  return x / Where(Equal(size, 0), 1, size);
}

// Unlike `Equal`, it finds NaN equal to itself.
Tensor Matches(Tensor a, Tensor b) {
  return IsFloat(a.Type()) ? Equal(a, b) | (~Equal(a, a) & ~Equal(b, b)) : Equal(a, b);
}

Tensor Imputer(OpContext& c) {
  const Tensor x = c.Input(0);
  const bool is_real = IsFloat(x.Type());
  const Tensor missing = is_real ? c.make.Number(c.Real("replaced_value_float", 0), x.Type())
                                 : c.make.Number(c.Int("replaced_value_int64", 0), x.Type());
  const Tensor stand_ins = is_real ? c.make.Reals(c.Reals("imputed_value_floats"))
                                   : IntegerTable(c.make, c.Ints("imputed_value_int64s"));
  return Where(Matches(x, missing), stand_ins.Cast(x.Type()), x);
}

Tensor OneHotEncoder(OpContext& c) {
  if (c.Has("cats_strings")) Unsupported("the element type string");
  const Tensor x = c.Input(0).Cast(DType::kInt64).Unsqueeze(-1);
  const Tensor y = Equal(x, IntegerTable(c.make, c.Ints("cats_int64s"))).Cast(DType::kFloat32);
  if (!c.Flag("zeros", true)) {
    const Tensor fewest = y.Max(-1).Flatten().Reduce(op::ReduceKind::kMin, {0});
    c.make.Require((fewest > 0).Value(), "a category is unknown");
  }
  return y;
}

Tensor LabelEncoder(OpContext& c) {
  const auto list = [&](const std::string& role) {
    if (c.Has(role + "_tensor")) return c.Constant(role + "_tensor").Flatten();
    if (c.Has(role + "_floats")) return c.make.Reals(c.Reals(role + "_floats"));
    return IntegerTable(c.make, c.Ints(role + "_int64s"));
  };
  if (c.Has("keys_strings")) Unsupported("the element type string");
  const Tensor keys = list("keys").Cast(c.Input(0).Type());
  const std::span<const std::string_view> texts = c.Texts("values_strings");
  if (!texts.empty()) c.make.SetLabels(texts);
  const Tensor values = texts.empty() ? list("values") : c.make.Iota(std::ssize(texts));
  Check(keys.Count() == values.Count(), "it needs a value for each key");
  const Tensor otherwise =
      c.Has("default_tensor") ? c.Constant("default_tensor")
      : IsFloat(values.Type())
          ? c.make.Number(c.Real("default_float", -0.f), values.Type())
          : c.make.Number(texts.empty() ? c.Int("default_int64", -1) : -1, values.Type());
  const Tensor places =
      Where(Matches(c.Input(0).Unsqueeze(-1), keys), keys.Positions(0), keys.Count());
  return Concat({values, otherwise.Flatten()}, 0)
      .Gather(0, places.Reduce(op::ReduceKind::kMin, {places.Axis(-1)}).Squeeze(-1));
}

Tensor FeatureVectorizer(OpContext& c) {
  Tensors parts = c.Inputs();
  const Extents widths = c.Ints("inputdimensions", parts.size(), 1);
  for (size_t i = 0; i < parts.size(); ++i) {
    const Tensor x = parts[i].WithRank(std::max(2, parts[i].Rank())).Cast(DType::kFloat32);
    const Dim kept = Min(x.Count(1, x.Rank()), widths[i]);
    parts[i] = x.Reshape({x.Extent(0), x.Count(1, x.Rank())})
                   .Slice(1, 0, kept)
                   .Pad(1, 0, widths[i] - kept);
  }
  return Concat(parts, 1);
}

Tensor LinearScores(const OpContext& c, const Dim& count) {
  const Tensor weights = c.make.Reals(c.Reals("coefficients"));
  const Tensor scores =
      MatMul(Features(c), weights.Reshape({count, FloorDiv(weights.Count(), count)}), false, true);
  return c.Reals("intercepts").empty() ? scores : scores + c.make.Reals(c.Reals("intercepts"));
}

Tensor LinearRegressor(OpContext& c) {
  return Transformed(LinearScores(c, c.Positive("targets", 1)), PostTransformOf(c));
}

Tensor LinearClassifier(OpContext& c) {
  const Tensor labels = Labels(c, "classlabels_ints");
  const int64_t count = std::ssize(c.Reals("intercepts"));
  const Tensor scores = LinearScores(c, count > 0 ? count : labels.Count());
  if (scores.Extent(1) == 1 && labels.Count() == 2) {
    c.SetOutput(1, Concat({1 - scores, scores}, 1));
    return BestLabels(labels, Concat({-scores, scores}, 1));
  }
  c.SetOutput(1, Transformed(scores, PostTransformOf(c)));
  return BestLabels(labels, scores);
}

// The probabilities stay a tensor, in the order of the labels.
Tensor ZipMap(OpContext& c) {
  Labels(c, "classlabels_int64s");
  return c.Input(0);
}

constexpr Operator kOperators[] = {
    {"TfIdfVectorizer", 9, 1, TfIdfVectorizer,
     "max_gram_length max_skip_count min_gram_length mode ngram_counts ngram_indexes pool_int64s "
     "pool_strings weights"},
    {"ai.onnx.ml.ArrayFeatureExtractor", 1, 2, ArrayFeatureExtractor},
    {"ai.onnx.ml.Binarizer", 1, 1, Binarizer, "threshold"},
    {"ai.onnx.ml.FeatureVectorizer", 1, kVariadic, FeatureVectorizer, "inputdimensions"},
    {"ai.onnx.ml.Imputer", 1, 1, Imputer,
     "imputed_value_floats imputed_value_int64s replaced_value_float replaced_value_int64"},
    {"ai.onnx.ml.LabelEncoder", 2, 1, LabelEncoder,
     "default_float default_int64 default_string default_tensor>3 keys_floats keys_int64s "
     "keys_strings keys_tensor>3 values_floats values_int64s values_strings values_tensor>3"},
    {"ai.onnx.ml.LinearClassifier", 1, 1, LinearClassifier,
     "classlabels_ints classlabels_strings coefficients intercepts multi_class post_transform"},
    {"ai.onnx.ml.LinearRegressor", 1, 1, LinearRegressor,
     "coefficients intercepts post_transform targets"},
    {"ai.onnx.ml.Normalizer", 1, 1, Normalizer, "norm"},
    {"ai.onnx.ml.OneHotEncoder", 1, 1, OneHotEncoder, "cats_int64s cats_strings zeros"},
    {"ai.onnx.ml.Scaler", 1, 1, Scaler, "offset scale"},
    {"ai.onnx.ml.ZipMap", 1, 1, ZipMap, "classlabels_int64s classlabels_strings"},
};

}  // namespace

Family MachineLearningOperators() { return kOperators; }

}  // namespace tensorrt::onnx
