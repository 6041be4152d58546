#include "gpu/layouts/half_range.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "device/host_array.h"

namespace tensorrt::gpu {
namespace {

constexpr double kMaxHalf = 65504;

// Bounds on a value. They are finite, so that their products are never NaN.
struct Range {
  static constexpr double kUnbounded = 1e100;

  Range() = default;
  Range(std::initializer_list<double> values)
      : low(std::clamp(std::min(values), -kUnbounded, kUnbounded)),
        high(std::clamp(std::max(values), -kUnbounded, kUnbounded)) {}

  // Up to half a step past the largest half, values still round down to it.
  bool FitsHalf() const { return low > -kMaxHalf - 16 && high < kMaxHalf + 16; }

  double low = -kUnbounded;
  double high = kUnbounded;
};

Range RangeOf(const Operand& operand) {
  constexpr size_t kMaxScannedBytes = 1 << 18;
  if (operand.format.half) return {-kMaxHalf, kMaxHalf};
  if (operand.type.dtype == DType::kBool) return {0, 1};
  if (!operand.constant.Defined() || operand.constant.ByteSize() > kMaxScannedBytes) return {};
  Range range{0};
  for (double value : ToReals(operand.constant)) {
    if (std::isfinite(value)) range = {range.low, range.high, value};  // Half has the others too.
  }
  return range;
}

Range RangeOf(const Term& term, Range a, Range b, Range c) {
  if (term.dtype == DType::kBool) return {0, 1};
  if (!IsFloat(term.dtype)) return SizeOf(term.dtype) == 1 ? Range{-128, 255} : Range{};
  switch (term.op) {
    case ScalarOp::kConstant:
      return std::isnan(term.real) ? Range{} : Range{term.real};
    case ScalarOp::kCast: {
      // bfloat16 rounds the largest half up, to one that is too large.
      const double growth = term.dtype == DType::kBFloat16 ? 1 + 0x1p-8 : 1;
      return {a.low, a.high, a.low * growth, a.high * growth};
    }
    case ScalarOp::kNeg:
      return {-a.low, -a.high};
    case ScalarOp::kAbs:
      return {0, std::abs(a.low), std::abs(a.high)};
    case ScalarOp::kFloor:
    case ScalarOp::kCeil:
    case ScalarOp::kRound:
      return {std::floor(a.low), std::ceil(a.high)};
    case ScalarOp::kSqrt:
      return {0, std::sqrt(std::max(a.high, 0.0))};
    case ScalarOp::kExp:
      return {0, std::exp(a.high)};
    case ScalarOp::kExpm1:
      return {-1, std::expm1(a.high)};
    case ScalarOp::kSigmoid:
      return {0, 1};
    case ScalarOp::kSign:
    case ScalarOp::kErf:
    case ScalarOp::kTanh:
    case ScalarOp::kSin:
    case ScalarOp::kCos:
      return {-1, 1};
    case ScalarOp::kAdd:
      return {a.low + b.low, a.high + b.high};
    case ScalarOp::kSub:
      return {a.low - b.high, a.high - b.low};
    case ScalarOp::kMul:
      return {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high};
    case ScalarOp::kDiv:
      if (b.low <= 0 && b.high >= 0) return {};
      return {a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high};
    case ScalarOp::kMin:
      return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case ScalarOp::kMax:
      return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case ScalarOp::kSelect:
      return {b.low, b.high, c.low, c.high};
    default:
      return {};
  }
}

Range RangeOf(const Expr& expr, FunctionRef<Range(int64_t)> input) {
  std::vector<Range> ranges(expr.terms.size());
  for (size_t i = 0; i < ranges.size(); ++i) {
    const Term& term = expr.terms[i];
    const auto& [a, b, c] = term.args;
    ranges[i] = term.op == ScalarOp::kInput ? input(term.integer)
                                            : RangeOf(term, ranges[a], ranges[b], ranges[c]);
  }
  return ranges.back();
}

}  // namespace

bool FitsHalf(const Operand& operand) { return RangeOf(operand).FitsHalf(); }

bool ResultFitsHalf(const Call& call) {
  // What is computed from floats alone may be a position or a count, which half would round.
  const auto is_half = [](const Operand& input) { return input.format.half; };
  if (std::none_of(call.inputs.begin(), call.inputs.end(), is_half)) return false;

  const auto input = [&](int64_t index) { return RangeOf(call.inputs[index]); };
  return RangeOf(call.op.As<op::Elementwise>()->expr, input).FitsHalf();
}

bool ResultFitsHalf(const Call& call, double first_bound) {
  const auto input = [&](int64_t index) {
    return index == 0 ? Range{-first_bound, first_bound} : RangeOf(call.inputs[index]);
  };
  return RangeOf(call.op.As<op::Elementwise>()->expr, input).FitsHalf();
}

bool EpilogueFitsHalf(const Call& call) {
  const auto fits = [&](size_t input) { return !call.Has(input) || FitsHalf(call.inputs[input]); };
  const Range sum = fits(op::kBias) && fits(op::kResidual) ? Range{-kMaxHalf, kMaxHalf} : Range{};
  const Expr& activation = *call.op.Activation();
  return (activation.Empty() ? sum : RangeOf(activation, [&](int64_t) { return sum; })).FitsHalf();
}

}  // namespace tensorrt::gpu
