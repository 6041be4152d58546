#include "bundle/expression.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "backend/expression_printer.h"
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

std::string CastPattern(const Expr& expr, const Term& term) {
  if (term.dtype == DType::kBool) return "{0} != 0";
  if (term.dtype == DType::kFloat16) return "FromHalf(ToHalf((float){0}))";
  if (term.dtype == DType::kBFloat16) return "FromBFloat(ToBFloat((float){0}))";
  if (IsFloat(term.dtype) || !IsFloat(expr.terms[term.args[0]].dtype)) return "{0}";
  if (term.dtype == DType::kUInt64) return "TruncateUnsigned({0})";
  // A microcontroller converts to 64 bits in software.
  return FitsInt32(expr, term.args[0]) ? "{0} == {0} ? (int32_t){0} : 0" : "Truncate({0})";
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
    case ScalarOp::kInput:
      return InputPattern(term);
    case ScalarOp::kCast:
      return CastPattern(expr, term);
    case ScalarOp::kConstant:
      return IsFloat(term.dtype) ? RealLiteral(term.real, term.dtype)
                                 : IntegerLiteral(term.integer, term.dtype);
    case ScalarOp::kMin:
    case ScalarOp::kMax:
      if (IsFloat(term.dtype)) return FloatExtremePattern(expr, term);
      [[fallthrough]];
    default:
      return {};
  }
}

std::string_view Helper(DType dtype) {
  const bool is_wide = SizeOf(dtype) == 8;
  return IsFloat(dtype) ? (is_wide ? "" : "f") : (is_wide ? "uint64_t" : "uint32_t");
}

constexpr Language kC{ValueTypeName, Helper, Pattern};

}  // namespace

Expr Extract(const Expr& expr, int32_t result) {
  const auto arity = [&](int32_t i) { return ArityOf(expr.terms[i].op); };
  std::vector<bool> is_needed(result + 1);
  is_needed[result] = true;
  for (int32_t i = result; i >= 0; --i) {
    for (int k = 0; is_needed[i] && k < arity(i); ++k) is_needed[expr.terms[i].args[k]] = true;
  }
  Expr kept;
  std::vector<int32_t> places(result + 1);
  for (int32_t i = 0; i <= result; ++i) {
    if (!is_needed[i]) continue;
    Term term = expr.terms[i];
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
  body += PrintTerms(expr, kC);
  const char* stored = result == DType::kFloat16    ? "ToHalf(t{})"
                       : result == DType::kBFloat16 ? "ToBFloat(t{})"
                                                    : "t{}";
  return fmt::format("static inline {} $kernel({}) {{\n{}  return {};\n}}\n",
                     StoredTypeName(result), parameters, body,
                     fmt::format(fmt::runtime(stored), expr.terms.size() - 1));
}

}  // namespace tensorrt::bundle
