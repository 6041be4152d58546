#include <algorithm>
#include <utility>

#include "device/host_array.h"
#include "passes/match.h"
#include "passes/rules.h"

namespace tensorrt::rule {
namespace {

constexpr int64_t kMaxHalf = 4096;

// The tensor of which `id` is the first or second half along the last axis, or kNoValue.
ValueId WholeOf(const Rewriter& rewriter, ValueId id, int half) {
  const Node* node = rewriter.SoleProducer(id);
  const auto* slice = OpAs<op::Slice>(node);
  if (slice == nullptr) return kNoValue;
  Dims whole = slice->shape;
  Dims starts(whole.size());
  starts.back() = whole.back() * half;
  whole.back() = whole.back() * 2;
  const bool matches = slice->starts == starts && slice->steps == Dims(whole.size(), 1) &&
                       rewriter.Shape(node->inputs[0]) == whole;
  return matches ? node->inputs[0] : kNoValue;
}

}  // namespace

ValueId SwapHalves(Rewriter& rewriter, const Node& node) {
  const auto* concat = node.op.As<op::Concat>();
  const Dims shape = concat != nullptr ? rewriter.Shape(node.outputs[0]) : Dims{};
  if (concat == nullptr || node.inputs.size() != 2 || concat->axis + 1 != std::ssize(shape) ||
      !shape.back().IsStatic() || rewriter.DTypeOf(node.outputs[0]) != DType::kFloat32) {
    return kNoValue;
  }
  const int64_t half = shape.back().Value() / 2;
  const auto negation = Match(rewriter, node.inputs[0], ScalarOp::kNeg);
  const ValueId x = WholeOf(rewriter, node.inputs[1], 0);
  if (!negation || half == 0 || half > kMaxHalf || x == kNoValue ||
      WholeOf(rewriter, negation->args[0].value, 1) != x) {
    return kNoValue;
  }

  const Dims pairs = {Product(std::span(shape).first(concat->axis)), 2, half};
  const ValueId swapped =
      rewriter.Add(op::Slice{{0, 1, 0}, {1, -1, 1}, pairs}, {rewriter.Reshape(x, pairs)});
  std::vector<double> signs(2 * half, 1);
  std::fill_n(signs.begin(), half, -1);
  return rewriter.Apply(ScalarOp::kMul,
                        {rewriter.Reshape(swapped, shape),
                         rewriter.Constant(HostArrayOfReals({2 * half}, DType::kFloat32, signs))});
}

}  // namespace tensorrt::rule
