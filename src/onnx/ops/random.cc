// A random number is a hash of its position and a key, in 32-bit integers, so that every backend
// gives the same ones. The key is an input that changes with each run.

#include "onnx/ops/random.h"

#include <bit>
#include <numbers>

#include "onnx/ops/families.h"

namespace tensorrt::onnx {
namespace {

// A bijection in which each bit changes all others, with the constants of MurmurHash3.
Tensor Mix(Tensor x) {
  const auto fold = [](Tensor word, int by) {
    return Apply(ScalarOp::kXor, {word, Apply(ScalarOp::kShiftRight, {word, by})});
  };
  return fold(fold(fold(x, 16) * 0x85EBCA6BU, 13) * 0xC2B2AE35U, 16);
}

Tensor Normal(const OpContext& c, const Dims& shape) {
  const Tensor radius = Sqrt(Log(1 - Uniform(c, shape)) * -2);
  return radius * Cos(Uniform(c, shape) * (2 * std::numbers::pi));
}

// The operators without an input state their shape.
template <bool kIsNormal>
Tensor Random(OpContext& c) {
  const Tensor like = c.Optional(0);
  Check(like || c.Has("shape"), "it needs an input or a shape");
  const Dims shape = like ? like.Shape() : ToDims(c.Ints("shape"));
  const double low = c.Real(kIsNormal ? "mean" : "low", 0);
  const Tensor spread = kIsNormal ? Normal(c, shape) * c.Real("scale", 1)
                                  : Uniform(c, shape) * (c.Real("high", 1) - low);
  return (spread + low).Cast(c.Type("dtype", like ? like.Type() : DType::kFloat32).dtype);
}

Tensor Bernoulli(OpContext& c) {
  const Tensor chance = c.Input(0);
  return (Uniform(c, chance.Shape()) < chance.Cast(DType::kFloat32))
      .Cast(c.Type("dtype", chance.Type()).dtype);
}

Tensor Multinomial(OpContext& c) {
  const Tensor ends = c.Input(0, 2).Cast(DType::kFloat32).Softmax(1).CumulativeSum(1).Unsqueeze(1);
  const Dims shape{ends.Extent(0), c.Positive("sample_size", 1)};
  const Tensor total = ends.Max(2);
  const Tensor passed = (ends <= Uniform(c, Join(shape, {1})) * total) & (ends < total);
  return passed.Cast(DType::kInt32)
      .Sum(2)
      .Reshape(shape)
      .Cast(c.Type("dtype", DType::kInt32).dtype);
}

constexpr Operator kOperators[] = {
    {"Bernoulli", 15, 1, Bernoulli, "dtype seed"},
    {"Multinomial", 7, 1, Multinomial, "dtype sample_size seed"},
    {"RandomNormal", 1, 0, Random<true>, "dtype mean scale seed shape"},
    {"RandomNormalLike", 1, 1, Random<true>, "dtype mean scale seed"},
    {"RandomUniform", 1, 0, Random<false>, "dtype high low seed shape"},
    {"RandomUniformLike", 1, 1, Random<false>, "dtype high low seed"},
};

}  // namespace

Tensor Uniform(const OpContext& c, const Dims& shape) {
  const auto [key, stream] = c.make.NewRandomStream();
  Tensor seed = key.Slice(0, 0, 2);
  if (c.Has("seed")) {
    const bool is_integer = c.node.op_type == "Dropout";
    seed = c.make.Number(is_integer ? static_cast<uint32_t>(c.Int("seed"))
                                    : std::bit_cast<uint32_t>(static_cast<float>(c.Real("seed"))),
                         DType::kUInt32);
  }
  Tensor words =
      Mix(Mix(key.At(0, 2)) + c.make.Integers({2 * stream, 2 * stream + 1}).Cast(DType::kUInt32));
  for (const Tensor counter : c.make.loop_counters)
    words = Mix(words + counter.Cast(DType::kUInt32));
  words = Mix(words + seed);
  const Tensor bits =
      Mix(Mix(c.make.Iota(Product(shape), DType::kUInt32) + words.At(0, 0)) + words.At(0, 1));
  return (Apply(ScalarOp::kShiftRight, {bits, 8}).Cast(DType::kFloat32) * 0x1p-24).Reshape(shape);
}

Family RandomOperators() { return kOperators; }

}  // namespace tensorrt::onnx
