#include "backend/expression_printer.h"

#include "base/error.h"

namespace tensorrt {
namespace {

// clang-format off
std::string FloatPattern(ScalarOp op) {
  switch (op) {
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
    case ScalarOp::kMin: return "{0} < {1} || isnan({0}) ? {0} : {1}";
    case ScalarOp::kMax: return "{0} > {1} || isnan({0}) ? {0} : {1}";
    default: return std::string(NameOf(op)) + "{3}({0})";
  }
}

std::string IntegerPattern(ScalarOp op, DType dtype) {
  const bool is_signed = IsSigned(dtype);
  switch (op) {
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
    case ScalarOp::kDiv:
      return is_signed ? "{1} == 0 ? 0 : {1} == -1 ? 0 - ({3}){0} : ({3})({0} / {1})"
                       : "{1} == 0 ? 0 : {0} / {1}";
    case ScalarOp::kRem:
      return is_signed ? "{1} == 0 || {1} == -1 ? 0 : {0} % {1}" : "{1} == 0 ? 0 : {0} % {1}";
    default: Fail(ErrorCode::kInternal, "there is no {} of {}", NameOf(op), NameOf(dtype));
  }
}

std::string CPattern(const Term& term) {
  switch (term.op) {
    case ScalarOp::kEqual: return "{0} == {1}";
    case ScalarOp::kLess: return "{0} < {1}";
    case ScalarOp::kLessOrEqual: return "{0} <= {1}";
    case ScalarOp::kSelect: return "{0} ? {1} : {2}";
    default: return IsFloat(term.dtype) ? FloatPattern(term.op) : IntegerPattern(term.op, term.dtype);
  }
}
// clang-format on

}  // namespace

std::string PrintTerms(const Expr& expr, const Language& language) {
  std::string text;
  for (size_t index = 0; index < expr.terms.size(); ++index) {
    const Term& term = expr.terms[index];
    const std::string own = language.pattern(expr, term);
    const auto operand = [&](int i) {
      const bool repeats = i == 1 && term.args[1] == term.args[0];
      // Compilers warn of an integer that is compared with itself, unless it is in disguise.
      return fmt::format(
          fmt::runtime(repeats && !IsFloat(expr.terms[term.args[0]].dtype) ? "(t{} + 0)" : "t{}"),
          term.args[i]);
    };
    // Not const, or compilers would warn of comparisons that the model's numbers make constant.
    text += fmt::format(
        "  {} t{} = {};\n", language.type_name(term.dtype), index,
        fmt::format(fmt::runtime(own.empty() ? CPattern(term) : own), operand(0), operand(1),
                    operand(2), language.helper(term.dtype), 8 * SizeOf(term.dtype)));
  }
  return text;
}

}  // namespace tensorrt
