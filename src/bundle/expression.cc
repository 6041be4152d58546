#include "bundle/expression.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/error.h"
#include "bundle/c_text.h"

namespace tensorrt::bundle {
namespace {

// Whether clamps keep a float within int32, as they do in quantisation.
bool FitsInt32(const Expr& expr, int32_t index) {
  bool is_above = false;
  bool is_below = false;
  for (int depth = 0; depth < 2; ++depth) {
    const Term& term = expr.terms[index];
    if (term.op != ScalarOp::kMin && term.op != ScalarOp::kMax) return false;
    const int bound = expr.terms[term.args[0]].op == ScalarOp::kConstant ? 0 : 1;
    const Term& limit = expr.terms[term.args[bound]];
    if (limit.op != ScalarOp::kConstant || !(std::abs(limit.real) < 0x1p30)) return false;
    (term.op == ScalarOp::kMax ? is_above : is_below) = true;
    index = term.args[1 - bound];
  }
  return is_above && is_below;
}

// The patterns name the operands {0}, {1} and {2}. {3} is the suffix of a maths function, or for
// integers an unsigned type that wraps without promotion; {4} is the width in bits. Assigning the
// result converts it to the term's type.

std::string CastPattern(const Expr& expr, const Term& term) {
  if (term.dtype == DType::kBool) return "{0} != 0";
  if (term.dtype == DType::kFloat16) return "FromHalf(ToHalf((float){0}))";
  if (term.dtype == DType::kBFloat16) return "FromBFloat(ToBFloat((float){0}))";
  if (IsFloat(term.dtype) || !IsFloat(expr.terms[term.args[0]].dtype)) return "{0}";
  if (term.dtype == DType::kUInt64) return "TruncateUnsigned({0})";
  // A microcontroller converts to 64 bits in software.
  return FitsInt32(expr, term.args[0]) ? "{0} == {0} ? (int32_t){0} : 0" : "Truncate({0})";
}

std::string FloatPattern(ScalarOp op) {
  switch (op) {
    // clang-format off
    case ScalarOp::kNeg: return "-{0}";
    case ScalarOp::kAbs: return "fabs{3}({0})";
    case ScalarOp::kSign: return "{0} > 0 ? 1 : {0} < 0 ? -1 : {0}";
    case ScalarOp::kRound: return "rint{3}({0})";
    case ScalarOp::kSigmoid: return "1 / (1 + exp{3}(-{0}))";
    case ScalarOp::kAdd: return "{0} + {1}";
    case ScalarOp::kSub: return "{0} - {1}";
    case ScalarOp::kMul: return "{0} * {1}";
    case ScalarOp::kDiv: return "{0} / {1}";
    case ScalarOp::kRem: return "fmod{3}({0}, {1})";
    case ScalarOp::kPow: return "pow{3}({0}, {1})";
    // clang-format on
    default:  // The others have C's names.
      return std::string(NameOf(op)) + "{3}({0})";
  }
}

std::string IntegerPattern(ScalarOp op, DType dtype) {
  const bool is_signed = IsSigned(dtype);
  switch (op) {
    // clang-format off
    case ScalarOp::kNeg: return "0 - ({3}){0}";
    case ScalarOp::kAbs: return is_signed ? "{0} < 0 ? 0 - ({3}){0} : ({3}){0}" : "{0}";
    case ScalarOp::kSign: return is_signed ? "({0} > 0) - ({0} < 0)" : "{0} != 0";
    case ScalarOp::kNot: return dtype == DType::kBool ? "!{0}" : "~{0}";
    case ScalarOp::kAdd: return "({3}){0} + ({3}){1}";
    case ScalarOp::kSub: return "({3}){0} - ({3}){1}";
    case ScalarOp::kMul: return "({3}){0} * ({3}){1}";
    case ScalarOp::kPow: return is_signed ? "SignedPower({0}, {1})" : "UnsignedPower({0}, {1})";
    case ScalarOp::kMin: return "{0} < {1} ? {0} : {1}";
    case ScalarOp::kMax: return "{0} > {1} ? {0} : {1}";
    case ScalarOp::kAnd: return "{0} & {1}";
    case ScalarOp::kOr: return "{0} | {1}";
    case ScalarOp::kXor: return "{0} ^ {1}";
    case ScalarOp::kShiftLeft: return "{1} < {4} ? ({3}){0} << {1} : 0";
    case ScalarOp::kShiftRight: return "{1} < {4} ? ({3}){0} >> {1} : 0";
    // clang-format on
    case ScalarOp::kDiv:
      return is_signed ? "{1} == 0 ? 0 : {1} == -1 ? 0 - ({3}){0} : ({3})({0} / {1})"
                       : "{1} == 0 ? 0 : {0} / {1}";
    case ScalarOp::kRem:
      return is_signed ? "{1} == 0 || {1} == -1 ? 0 : {0} % {1}" : "{1} == 0 ? 0 : {0} % {1}";
    default:
      Fail(ErrorCode::kInternal, "C has no {} of {}", NameOf(op), NameOf(dtype));
  }
}

// A NaN in the first operand fails the comparison and stays; only the second needs a test.
std::string FloatExtremePattern(const Expr& expr, const Term& term) {
  const Term& second = expr.terms[term.args[1]];
  std::string takes_second = term.op == ScalarOp::kMin ? "{0} > {1}" : "{0} < {1}";
  if (second.op != ScalarOp::kConstant || std::isnan(second.real)) {
    takes_second = "(" + takes_second + ") | ({1} != {1})";
  }
  return term.dtype == DType::kFloat64 ? takes_second + " ? {1} : {0}"
                                       : "Pick(" + takes_second + ", {1}, {0})";
}

std::string InputPattern(const Term& term) {
  const char* form = term.dtype == DType::kFloat16    ? "FromHalf(x{})"
                     : term.dtype == DType::kBFloat16 ? "FromBFloat(x{})"
                     : term.dtype == DType::kBool     ? "x{} != 0"
                                                      : "x{}";
  return fmt::format(fmt::runtime(form), term.integer);
}

std::string Pattern(const Expr& expr, const Term& term) {
  switch (term.op) {
    // clang-format off
    case ScalarOp::kInput: return InputPattern(term);
    case ScalarOp::kCast: return CastPattern(expr, term);
    case ScalarOp::kEqual: return "{0} == {1}";
    case ScalarOp::kLess: return "{0} < {1}";
    case ScalarOp::kLessOrEqual: return "{0} <= {1}";
    case ScalarOp::kSelect: return "{0} ? {1} : {2}";
    // clang-format on
    case ScalarOp::kConstant:
      return IsFloat(term.dtype) ? RealLiteral(term.real, term.dtype)
                                 : IntegerLiteral(term.integer, term.dtype);
    case ScalarOp::kMin:
    case ScalarOp::kMax:
      if (IsFloat(term.dtype)) return FloatExtremePattern(expr, term);
      [[fallthrough]];
    default:
      return IsFloat(term.dtype) ? FloatPattern(term.op) : IntegerPattern(term.op, term.dtype);
  }
}

std::string Statement(const Expr& expr, size_t index) {
  const Term& term = expr.terms[index];
  const int64_t bits = 8 * SizeOf(term.dtype);
  const char* helper =
      IsFloat(term.dtype) ? (bits == 64 ? "" : "f") : (bits == 64 ? "uint64_t" : "uint32_t");
  const auto operand = [&](int i) {
    // Compilers warn of an integer that is compared with itself.
    const bool repeats = i == 1 && term.args[1] == term.args[0];
    const std::string name = fmt::format("t{}", term.args[i]);
    return repeats ? fmt::format("({}){{{}}}", ValueTypeName(expr.terms[term.args[i]].dtype), name)
                   : name;
  };
  // Not const, or compilers would warn of comparisons that the model's numbers make constant.
  return fmt::format("  {} t{} = {};\n", ValueTypeName(term.dtype), index,
                     fmt::format(fmt::runtime(Pattern(expr, term)), operand(0), operand(1),
                                 operand(2), helper, bits));
}

}  // namespace

Expr Extract(const Expr& expr, int32_t result, int32_t input) {
  const auto arity = [&](int32_t i) { return i == input ? 0 : ArityOf(expr.terms[i].op); };
  std::vector<bool> is_needed(result + 1);
  is_needed[result] = true;
  for (int32_t i = result; i >= 0; --i) {
    for (int k = 0; is_needed[i] && k < arity(i); ++k) is_needed[expr.terms[i].args[k]] = true;
  }
  Expr kept;
  std::vector<int32_t> places(result + 1);
  for (int32_t i = 0; i <= result; ++i) {
    if (!is_needed[i]) continue;
    Term term = i == input ? Term{ScalarOp::kInput, expr.terms[i].dtype} : expr.terms[i];
    for (int k = 0; k < arity(i); ++k) term.args[k] = places[term.args[k]];
    places[i] = static_cast<int32_t>(kept.terms.size());
    kept.terms.push_back(term);
  }
  return kept;
}

std::string ScalarFunction(const Expr& whole, std::span<const DType> inputs) {
  const Expr expr = Extract(whole, static_cast<int32_t>(whole.terms.size() - 1));
  const DType result = expr.ResultType();
  std::string parameters;
  std::string body;
  for (int64_t i = 0; i < std::ssize(inputs); ++i) {
    parameters += fmt::format("{}{} x{}", i > 0 ? ", " : "", StoredTypeName(inputs[i]), i);
    const auto reads = [i](const Term& t) { return t.op == ScalarOp::kInput && t.integer == i; };
    if (std::none_of(expr.terms.begin(), expr.terms.end(), reads)) {
      body += fmt::format("  (void)x{};\n", i);
    }
  }
  for (size_t i = 0; i < expr.terms.size(); ++i) body += Statement(expr, i);
  const char* stored = result == DType::kFloat16    ? "ToHalf(t{})"
                       : result == DType::kBFloat16 ? "ToBFloat(t{})"
                                                    : "t{}";
  return fmt::format("static inline {} $kernel({}) {{\n{}  return {};\n}}\n",
                     StoredTypeName(result), parameters, body,
                     fmt::format(fmt::runtime(stored), expr.terms.size() - 1));
}

}  // namespace tensorrt::bundle
