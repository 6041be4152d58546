#include "opencl/expression.h"

#include <bit>

#include "base/error.h"

namespace tensorrt::opencl {
namespace {

// Constants are written as bit patterns, which every compiler reads back exactly.
std::string Constant(const Term& term) {
  if (term.dtype == DType::kFloat64) {
    return fmt::format("as_double({:#x}ul)", std::bit_cast<uint64_t>(term.real));
  }
  if (IsFloat(term.dtype)) {
    return fmt::format("as_float({:#x}u)", std::bit_cast<uint32_t>(static_cast<float>(term.real)));
  }
  return fmt::format("{:#x}ul", static_cast<uint64_t>(term.integer));
}

// The patterns below name the operands {0}, {1} and {2}. For integers {3} is an unsigned type that
// is wide enough to wrap around without promotion, and {4} is the width in bits. Assigning the
// result converts it to the term's type.

const char* CastPattern(DType from, DType to) {
  if (to == DType::kBool) return "{0} != 0";
  if (to == DType::kFloat16) return "RoundToHalf({0})";
  if (to == DType::kBFloat16) return "RoundToBFloat({0})";
  if (IsFloat(from) && to == DType::kUInt64) {
    return "isnan({0}) ? 0 : {0} < 0 ? (ulong)convert_long_sat({0}) : convert_ulong_sat({0})";
  }
  if (IsFloat(from) && IsInteger(to)) return "isnan({0}) ? 0 : convert_long_sat({0})";
  return "{0}";
}

// A driver's erf and tanh may stop short of 1, and GELU multiplies the difference by its argument.
const char* FloatPattern(ScalarOp op) {
  switch (op) {
    // clang-format off
    case ScalarOp::kNeg: return "-{0}";
    case ScalarOp::kAbs: return "fabs({0})";
    case ScalarOp::kFloor: return "floor({0})";
    case ScalarOp::kCeil: return "ceil({0})";
    case ScalarOp::kRound: return "rint({0})";
    case ScalarOp::kSqrt: return "sqrt({0})";
    case ScalarOp::kExp: return "exp({0})";
    case ScalarOp::kExpm1: return "expm1({0})";
    case ScalarOp::kLog: return "log({0})";
    case ScalarOp::kLog1p: return "log1p({0})";
    case ScalarOp::kSigmoid: return "1 / (1 + exp(-{0}))";
    case ScalarOp::kErf: return "fabs({0}) > 6 ? sign({0}) : erf({0})";
    case ScalarOp::kSin: return "sin({0})";
    case ScalarOp::kCos: return "cos({0})";
    case ScalarOp::kTan: return "tan({0})";
    case ScalarOp::kAsin: return "asin({0})";
    case ScalarOp::kAcos: return "acos({0})";
    case ScalarOp::kAtan: return "atan({0})";
    case ScalarOp::kSinh: return "sinh({0})";
    case ScalarOp::kCosh: return "cosh({0})";
    case ScalarOp::kTanh: return "fabs({0}) > (sizeof({0}) == 4 ? 9 : 19) ? sign({0}) : tanh({0})";
    case ScalarOp::kAsinh: return "asinh({0})";
    case ScalarOp::kAcosh: return "acosh({0})";
    case ScalarOp::kAtanh: return "atanh({0})";
    case ScalarOp::kAdd: return "{0} + {1}";
    case ScalarOp::kSub: return "{0} - {1}";
    case ScalarOp::kMul: return "{0} * {1}";
    case ScalarOp::kDiv: return "{0} / {1}";
    case ScalarOp::kRem: return "fmod({0}, {1})";
    case ScalarOp::kPow: return "pow({0}, {1})";
    case ScalarOp::kMin: return "{0} < {1} || isnan({0}) ? {0} : {1}";
    case ScalarOp::kMax: return "{0} > {1} || isnan({0}) ? {0} : {1}";
    default: return nullptr;
      // clang-format on
  }
}

const char* IntegerPattern(ScalarOp op, DType dtype) {
  const bool is_signed = IsSigned(dtype);
  switch (op) {
    // clang-format off
    case ScalarOp::kNeg: return "-({3}){0}";
    case ScalarOp::kAbs: return "{0} < 0 ? -({3}){0} : ({3}){0}";
    case ScalarOp::kNot: return dtype == DType::kBool ? "!{0}" : "~{0}";
    case ScalarOp::kAdd: return "({3}){0} + ({3}){1}";
    case ScalarOp::kSub: return "({3}){0} - ({3}){1}";
    case ScalarOp::kMul: return "({3}){0} * ({3}){1}";
    case ScalarOp::kMin: return "min({0}, {1})";
    case ScalarOp::kMax: return "max({0}, {1})";
    case ScalarOp::kAnd: return "{0} & {1}";
    case ScalarOp::kOr: return "{0} | {1}";
    case ScalarOp::kXor: return "{0} ^ {1}";
    case ScalarOp::kShiftLeft: return "{1} < {4} ? ({3}){0} << {1} : 0";
    case ScalarOp::kShiftRight: return "{1} < {4} ? {0} >> {1} : 0";
    // clang-format on
    case ScalarOp::kDiv:
      return is_signed ? "{1} == 0 ? 0 : {1} == -1 ? -({3}){0} : ({3})({0} / {1})"
                       : "{1} == 0 ? 0 : {0} / {1}";
    case ScalarOp::kRem:
      return is_signed ? "{1} == 0 || {1} == -1 ? 0 : {0} % {1}" : "{1} == 0 ? 0 : {0} % {1}";
    case ScalarOp::kPow:
      return is_signed ? "SignedPower({0}, {1})" : "UnsignedPower({0}, {1})";
    default:
      return nullptr;
  }
}

const char* Pattern(const Expr& expr, const Term& term) {
  switch (term.op) {
    // clang-format off
    case ScalarOp::kCast: return CastPattern(expr.terms[term.args[0]].dtype, term.dtype);
    case ScalarOp::kSign: return "{0} > 0 ? 1 : {0} < 0 ? -1 : {0}";
    case ScalarOp::kEqual: return "{0} == {1}";
    case ScalarOp::kLess: return "{0} < {1}";
    case ScalarOp::kLessOrEqual: return "{0} <= {1}";
    case ScalarOp::kSelect: return "{0} ? {1} : {2}";
    // clang-format on
    default:
      if (term.op == ScalarOp::kDiv && IsFloat(term.dtype) && term.dtype != DType::kFloat64)
        return "RoundedQuotient({0}, {1})";
      return IsFloat(term.dtype) ? FloatPattern(term.op) : IntegerPattern(term.op, term.dtype);
  }
}

std::string Value(const Expr& expr, const Term& term) {
  if (term.op == ScalarOp::kInput) return fmt::format("x{}", term.integer);
  if (term.op == ScalarOp::kConstant) return Constant(term);
  const char* pattern = Pattern(expr, term);
  if (pattern == nullptr) {
    Fail(ErrorCode::kInternal, "OpenCL has no {} of {}", NameOf(term.op), NameOf(term.dtype));
  }
  const auto operand = [&](int i) { return fmt::format("t{}", term.args[i]); };
  const int64_t bits = 8 * SizeOf(term.dtype);
  return fmt::format(fmt::runtime(pattern), operand(0), operand(1), operand(2),
                     bits == 64 ? "ulong" : "uint", bits);
}

// "FUNCTION float4 Name4(float4 x0, int4 x1)"
std::string Signature(std::string_view name, DType result, std::span<const DType> inputs,
                      std::string_view width) {
  std::string text = fmt::format("FUNCTION {0}{1} {2}{1}(", ValueTypeName(result), width, name);
  for (size_t i = 0; i < inputs.size(); ++i) {
    text += fmt::format("{}{}{} x{}", i > 0 ? ", " : "", ValueTypeName(inputs[i]), width, i);
  }
  return text + ")";
}

}  // namespace

std::string_view ValueTypeName(DType dtype) {
  static constexpr const char* kNames[kDTypeCount] = {"float", "double", "float", "float", "char",
                                                      "short", "int",    "long",  "uchar", "ushort",
                                                      "uint",  "ulong",  "uchar"};
  return kNames[static_cast<int>(dtype)];
}

std::string ScalarFunction(std::string_view name, const Expr& expr, std::span<const DType> inputs) {
  std::string text = Signature(name, expr.ResultType(), inputs, "") + " {\n";
  for (size_t i = 0; i < expr.terms.size(); ++i) {
    const Term& term = expr.terms[i];
    text += fmt::format("  const {} t{} = {};\n", ValueTypeName(term.dtype), i, Value(expr, term));
  }
  return text + fmt::format("  return t{};\n}}\n", expr.terms.size() - 1);
}

std::string VectorFunction(std::string_view name, DType result, std::span<const DType> inputs) {
  std::string text = Signature(name, result, inputs, "4");
  text += fmt::format(" {{\n  return ({}4)(", ValueTypeName(result));
  for (int lane = 0; lane < 4; ++lane) {
    text += fmt::format("{}{}(", lane > 0 ? ", " : "", name);
    for (size_t i = 0; i < inputs.size(); ++i) {
      text += fmt::format("{}x{}.s{}", i > 0 ? ", " : "", i, lane);
    }
    text += ")";
  }
  return text + ");\n}\n";
}

}  // namespace tensorrt::opencl
