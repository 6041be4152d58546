#include "cpu/elementwise/patterns.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace tensorrt::cpu {

using enum ScalarOp;

namespace {

bool IsLevel(double x) { return std::abs(x) < 256 && x == std::floor(x); }

// The one clamp, in steps, that does the work of a clamp before quantising and of one after.
ClampRange InSteps(ClampRange before, const ByteCode& code, ClampRange after) {
  const auto steps_to = [&](float bound) {
    return std::clamp(std::nearbyint(bound / code.step), after.low - code.zero,
                      after.high - code.zero);
  };
  return {steps_to(before.low), steps_to(before.high)};
}

}  // namespace

/// scale * term + offset
struct PatternFinder::Line {
  int32_t term;
  double scale = 1;
  double offset = 0;
};

/// Coefficients, by power.
struct PatternFinder::Cubic : std::array<double, 4> {
  bool IsMonomial() const { return std::count(begin(), end(), 0.0) >= 3; }

  /// Multiplying out two sums would add cancellation that the expression does not have.
  std::optional<Cubic> Times(const Cubic& other) const {
    if (!IsMonomial() && !other.IsMonomial()) return std::nullopt;
    Cubic product{};
    for (size_t i = 0; i < size(); ++i) {
      for (size_t j = 0; j < size(); ++j) {
        const double coefficient = (*this)[i] * other[j];
        if (coefficient == 0) continue;
        if (i + j >= size()) return std::nullopt;
        product[i + j] += coefficient;
      }
    }
    return product;
  }
};

PatternFinder::PatternFinder(const Expr& expr) : terms_(expr.terms) {
  for (const Term& term : terms_) {
    const bool rounds = term.op == kFloor || term.op == kCeil || term.op == kRound;
    const bool leaves_floats =
        ArityOf(term.op) > 0 && !IsFloat(term.dtype) && IsFloat(terms_[term.args[0]].dtype);
    has_jumps_ = has_jumps_ || rounds || leaves_floats || term.op == kRem || term.op == kSign;
  }
}

std::optional<double> PatternFinder::Constant(int32_t term) const {
  if (term < 0) return term == Pattern::kOne ? 1 : 0;
  const Term& constant = terms_[term];
  if (constant.op != kConstant || constant.dtype != DType::kFloat32 || std::isnan(constant.real)) {
    return std::nullopt;
  }
  return static_cast<float>(constant.real);
}

PatternFinder::Line PatternFinder::AsLine(int32_t term, bool with_offset) const {
  Line line{term};
  for (int depth = 0; depth < 4 && ArityOf(terms_[line.term].op) == 2; ++depth) {
    const Term& outer = terms_[line.term];
    const int side = Constant(outer.args[1]) ? 1 : 0;
    const std::optional<double> constant = Constant(outer.args[side]);
    if (!constant) break;
    if (outer.op == kMul) {
      line.scale *= *constant;
    } else if (outer.op == kDiv && side == 1) {
      line.scale /= *constant;
    } else if (outer.op == kAdd && with_offset) {
      line.offset += line.scale * *constant;
    } else {
      break;
    }
    line.term = outer.args[1 - side];
  }
  return line;
}

std::optional<PatternFinder::Cubic> PatternFinder::AsCubic(int32_t term, int32_t x,
                                                           int depth) const {
  if (term == x) return Cubic{{0, 1, 0, 0}};
  if (const std::optional<double> constant = Constant(term)) return Cubic{{*constant, 0, 0, 0}};
  const Term& outer = terms_[term];
  if (depth == 0 || ArityOf(outer.op) != 2) return std::nullopt;
  std::optional<Cubic> a = AsCubic(outer.args[0], x, depth - 1);
  const std::optional<Cubic> b = a ? AsCubic(outer.args[1], x, depth - 1) : std::nullopt;
  if (!b) return std::nullopt;

  const std::optional<double> right = Constant(outer.args[1]);
  if (outer.op == kMul) return a->Times(*b);
  if (outer.op == kDiv && right) return a->Times({{1 / *right, 0, 0, 0}});
  if (outer.op == kPow && right == 3.0) {
    const std::optional<Cubic> square = a->Times(*a);
    return square ? square->Times(*a) : std::nullopt;
  }
  if (outer.op != kAdd) return std::nullopt;
  for (size_t i = 0; i < a->size(); ++i) (*a)[i] += (*b)[i];
  return a;
}

std::optional<Pattern> PatternFinder::FindClamp(int32_t term) const {
  ClampRange range{-INFINITY, INFINITY};
  int32_t inner = term;
  for (int depth = 0; depth < 4; ++depth) {
    const Term& outer = terms_[inner];
    if (outer.op != kMin && outer.op != kMax) break;
    const int side = Constant(outer.args[1]) ? 1 : 0;
    const std::optional<double> bound = Constant(outer.args[side]);
    if (!bound) break;
    (outer.op == kMin ? range.high : range.low) =
        std::clamp(static_cast<float>(*bound), range.low, range.high);
    inner = outer.args[1 - side];
  }
  if (inner == term) return std::nullopt;
  return Pattern{Fused::kClamp, {inner}, {.range = range}};
}

std::optional<Pattern> PatternFinder::FindMulAdd(int32_t term) const {
  const Term& sum = terms_[term];
  if (sum.op != kAdd || has_jumps_) return std::nullopt;
  for (int side = 0; side < 2; ++side) {
    const Term& product = terms_[sum.args[side]];
    if (product.op == kMul && !Find(sum.args[side])) {
      return Pattern{Fused::kMulAdd, {product.args[0], product.args[1], sum.args[1 - side]}};
    }
  }
  return std::nullopt;
}

// `term` is what is cast to a byte.
std::optional<Pattern> PatternFinder::FindQuantize(int32_t term) const {
  const std::optional<Pattern> clamp = FindClamp(term);
  if (!clamp) return std::nullopt;
  if (clamp->constants.range.low < -128 || clamp->constants.range.high > 255) return std::nullopt;

  const Term* level = &terms_[clamp->operands[0]];
  int32_t zero = Pattern::kZero;
  if (level->op == kAdd) {
    const int side = terms_[level->args[0]].op == kRound ? 1 : 0;
    zero = level->args[side];

    level = &terms_[level->args[1 - side]];
  }
  if (level->op != kRound || level->dtype != DType::kFloat32) return std::nullopt;
  const Term& quotient = terms_[level->args[0]];
  if (quotient.op != kDiv) {
    return Pattern{Fused::kQuantize, {level->args[0], Pattern::kOne, zero}, clamp->constants};
  }
  return Pattern{Fused::kQuantize, {quotient.args[0], quotient.args[1], zero}, clamp->constants};
}

std::optional<Pattern> PatternFinder::FindDequantize(int32_t term) const {
  const Term& product = terms_[term];
  for (int side = 0; side < 2 && product.op == kMul; ++side) {
    const Term* level = &terms_[product.args[side]];
    int32_t zero = Pattern::kZero;
    if (level->op == kSub) {
      zero = level->args[1];
      level = &terms_[level->args[0]];
    }
    const DType stored = terms_[level->args[0]].dtype;
    if (level->op != kCast || (stored != DType::kUInt8 && stored != DType::kInt8)) continue;
    return Pattern{IsSigned(stored) ? Fused::kDequantizeSigned : Fused::kDequantize,
                   {level->args[0], product.args[1 - side], zero}};
  }
  return std::nullopt;
}

std::optional<ByteCode> PatternFinder::CodeOf(const Pattern& pattern) const {
  const auto step = static_cast<float>(Constant(pattern.operands[1]).value_or(0));
  const auto zero = static_cast<float>(Constant(pattern.operands[2]).value_or(NAN));
  const auto [low, high] = pattern.constants.range;
  if (step <= 0 || !std::isnormal(1 / step) || !IsLevel(zero) || !IsLevel(low) || !IsLevel(high)) {
    return std::nullopt;
  }
  const int32_t flip = pattern.kind == Fused::kDequantizeSigned ? 128 : 0;
  return ByteCode{flip, zero + static_cast<float>(flip), step};
}

std::optional<Pattern> PatternFinder::FindQuantizedSum(const Pattern& quantize) const {
  const std::optional<Pattern> clamp = FindClamp(quantize.operands[0]);
  const Term& sum = terms_[(clamp ? *clamp : quantize).operands[0]];
  const std::optional<ByteCode> result = CodeOf(quantize);
  if (sum.op != kAdd || !result) return std::nullopt;
  const ClampRange before = clamp ? clamp->constants.range : ClampRange{-INFINITY, INFINITY};
  Pattern whole{
      Fused::kQuantizedSum, {}, {.range = InSteps(before, *result, quantize.constants.range)}};
  whole.constants.codes[2] = *result;
  for (int side = 0; side < 2; ++side) {
    const std::optional<Pattern> operand = FindDequantize(sum.args[side]);
    const std::optional<ByteCode> code = operand ? CodeOf(*operand) : std::nullopt;
    if (!code || std::isinf(512 * code->step)) return std::nullopt;  // The sum might be NaN.
    whole.operands.push_back(operand->operands[0]);
    whole.constants.codes[side] = *code;
  }
  return whole;
}

// Matches scale * x * opening.
std::optional<Pattern> PatternFinder::FindGate(int32_t x, int32_t opening, double scale) const {
  const Line factor = AsLine(x, /*with_offset=*/false);
  const Line outer = AsLine(opening, /*with_offset=*/true);
  Pattern pattern{Fused::kClampGate, {factor.term}};
  FusedConstants& gate = pattern.constants;

  const Term& function = terms_[outer.term];
  int32_t argument = function.args[0];
  if (const std::optional<Pattern> clamp = FindClamp(outer.term)) {
    argument = clamp->operands[0];
    gate.range = clamp->constants.range;
  } else if (function.op == kErf) {
    pattern.kind = Fused::kErfGate;
  } else if (function.op == kTanh) {
    pattern.kind = Fused::kTanhGate;
  } else if (function.op == kSigmoid) {
    pattern.kind = Fused::kSigmoidGate;
  } else {
    return std::nullopt;
  }

  const std::optional<Cubic> inner = AsCubic(argument, factor.term, /*depth=*/6);
  if (!inner) return std::nullopt;
  const auto [constant, linear, square, cube] = static_cast<std::array<double, 4>>(*inner);
  const bool is_tanh = pattern.kind == Fused::kTanhGate;
  if (square != 0 || (is_tanh ? constant != 0 || cube == 0 : cube != 0)) return std::nullopt;

  gate.slope = static_cast<float>(linear);
  gate.shift = static_cast<float>(is_tanh ? cube : constant);
  gate.gain = static_cast<float>(scale * factor.scale * outer.scale);
  gate.base = static_cast<float>(scale * factor.scale * outer.offset);
  if (!std::isfinite(gate.slope + gate.shift + gate.gain + gate.base)) return std::nullopt;
  return pattern;
}

std::optional<Pattern> PatternFinder::FindGate(int32_t term) const {
  const Line scaled = AsLine(term, /*with_offset=*/false);
  const Term& product = terms_[scaled.term];
  if (product.op != kMul) return std::nullopt;
  std::optional<Pattern> gate = FindGate(product.args[0], product.args[1], scaled.scale);
  return gate ? gate : FindGate(product.args[1], product.args[0], scaled.scale);
}

std::optional<Pattern> PatternFinder::Find(int32_t term) const {
  const Term& root = terms_[term];
  if (root.op == kCast && IsInteger(root.dtype) && SizeOf(root.dtype) == 1) {
    const std::optional<Pattern> quantize = FindQuantize(root.args[0]);
    const std::optional<Pattern> sum = quantize ? FindQuantizedSum(*quantize) : std::nullopt;
    return sum ? sum : quantize;
  }
  if (root.dtype != DType::kFloat32) return std::nullopt;
  if (const std::optional<Pattern> clamp = FindClamp(term)) {
    const std::optional<Pattern> inner = FindMulAdd(clamp->operands[0]);
    return inner ? Pattern{Fused::kClampedMulAdd, inner->operands, clamp->constants} : clamp;
  }
  if (root.op == kAdd) return FindMulAdd(term);
  const std::optional<Pattern> gate = FindGate(term);
  return gate ? gate : FindDequantize(term);
}

std::optional<Quantization> FindLeadingQuantization(const Expr& expr) {
  const PatternFinder finder(expr);
  const auto cast = std::ranges::find(expr.terms, kCast, &Term::op);
  const auto byte = static_cast<int32_t>(cast - expr.terms.begin());
  const std::optional<Pattern> found = cast != expr.terms.end() ? finder.Find(byte) : std::nullopt;
  if (!found || found->kind != Fused::kQuantize) return std::nullopt;

  const std::optional<ClampRange> before =
      AsClamp({{expr.terms.begin(), expr.terms.begin() + found->operands[0] + 1}});
  const std::optional<ByteCode> code = finder.CodeOf(*found);
  Expr rest = expr.After(byte);
  if (!before || !code || rest.Empty()) return std::nullopt;
  if (cast + 1 == expr.terms.end()) rest = {};
  return Quantization{code->step, static_cast<int32_t>(code->zero),
                      InSteps(*before, *code, found->constants.range), std::move(rest)};
}

}  // namespace tensorrt::cpu
