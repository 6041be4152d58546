#include "passes/ramp.h"

#include <cmath>

namespace tensorrt {
namespace {

constexpr int kMaxDepth = 12;

// Follows a reshape that only adds or drops axes of extent 1.
std::optional<Ramp> Regrouped(const Ramp& ramp, const Dims& from, const Dims& to) {
  Ramp result{ramp.offset, Dims(to.size(), 0)};
  size_t source = 0;
  for (size_t axis = 0; axis < to.size(); ++axis) {
    if (to[axis] == 1) continue;
    while (source < from.size() && from[source] == 1) ++source;
    if (source == from.size() || from[source] != to[axis]) return std::nullopt;
    result.steps[axis] = ramp.steps[source++];
  }
  return Product(from) == Product(to) ? std::optional(result) : std::nullopt;
}

}  // namespace

bool Ramp::IsNeverNegative() const {
  const auto is_negative = [](const Dim& dim) { return dim.Lowest() < 0; };
  return !is_negative(offset) && std::ranges::none_of(steps, is_negative);
}

Ramp Weighted(Ramp a, const Dim& a_factor, Ramp b, const Dim& b_factor) {
  const size_t rank = std::max(a.steps.size(), b.steps.size());
  for (Ramp* ramp : {&a, &b}) ramp->steps.insert(ramp->steps.begin(), rank - ramp->steps.size(), 0);
  a.offset = a.offset * a_factor + b.offset * b_factor;
  for (size_t i = 0; i < rank; ++i) a.steps[i] = a.steps[i] * a_factor + b.steps[i] * b_factor;
  return a;
}

std::optional<Ramp> RampOf(const Rewriter& rewriter, const Argument& argument, int depth) {
  constexpr double kLargestNumber = 1 << 30;
  if (argument.IsNumber()) {
    if (!(std::abs(argument.number) < kLargestNumber)) return std::nullopt;
    return Ramp{static_cast<int64_t>(argument.number), {}};
  }
  const Node* node = rewriter.Producer(argument.value);
  if (node == nullptr || depth > kMaxDepth || rewriter.DTypeOf(argument.value) != DType::kInt64) {
    return std::nullopt;
  }
  const auto follow = [&](const Argument& other) { return RampOf(rewriter, other, depth + 1); };
  if (const auto* iota = node->op.As<op::Iota>()) return Ramp{0, {iota->count == 1 ? 0 : 1}};
  if (const auto* dims = node->op.As<op::DimValues>();
      dims != nullptr && dims->values.size() == 1) {
    return Ramp{dims->values[0], {0}};
  }
  // Lowerings check an index by looking it up in an Iota.
  if (node->op.Is<op::Gather>() && OpAs<op::Iota>(rewriter.Producer(node->inputs[0]))) {
    std::optional<Ramp> index = follow({node->inputs[1]});
    if (index && index->IsNeverNegative()) return index;
  }
  if (node->op.Is<op::Reshape>() || node->op.Is<op::Slice>()) {
    std::optional<Ramp> ramp = follow({node->inputs[0]});
    const auto* slice = node->op.As<op::Slice>();
    if (!ramp) return std::nullopt;
    if (!slice)
      return Regrouped(*ramp, rewriter.Shape(node->inputs[0]), rewriter.Shape(argument.value));
    for (size_t axis = 0; axis < ramp->steps.size(); ++axis) {
      ramp->offset = ramp->offset + ramp->steps[axis] * slice->starts[axis];
      ramp->steps[axis] = slice->shape[axis] == 1 ? 0 : ramp->steps[axis] * slice->steps[axis];
    }
    return ramp;
  }
  const std::optional<Operation> operation = AsOperation(node);
  if (!operation || ArityOf(operation->op) != 2) return std::nullopt;
  std::optional<Ramp> a = follow(operation->args[0]);
  std::optional<Ramp> b = a ? follow(operation->args[1]) : std::nullopt;
  if (!b) return std::nullopt;
  if (operation->op == ScalarOp::kAdd) return Weighted(*a, 1, *b, 1);
  if (operation->op == ScalarOp::kSub) return Weighted(*a, 1, *b, -1);
  if (a->IsLevel()) std::swap(a, b);
  // Only bare positions are scaled, since a longer product might wrap around.
  const auto is_bare = [](const Dim& step) { return step == 0 || step == 1; };
  const bool scales = operation->op == ScalarOp::kMul && b->IsLevel() && a->offset == 0 &&
                      std::ranges::all_of(a->steps, is_bare);
  return scales ? std::optional(Weighted(*a, b->offset, *b, 0)) : std::nullopt;
}

std::optional<Ramp> MarginOf(const Rewriter& rewriter, const Node* comparison) {
  const std::optional<Operation> test = AsOperation(comparison);
  if (!test || (test->op != ScalarOp::kLess && test->op != ScalarOp::kLessOrEqual)) {
    return std::nullopt;
  }
  const std::optional<Ramp> low = RampOf(rewriter, test->args[0]);
  const std::optional<Ramp> high = low ? RampOf(rewriter, test->args[1]) : std::nullopt;
  if (!high) return std::nullopt;
  Ramp margin = Weighted(*high, 1, *low, -1);
  if (test->op == ScalarOp::kLess) margin.offset = margin.offset - 1;
  return margin;
}

}  // namespace tensorrt
