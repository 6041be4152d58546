#include "gpu/opencl/launch/expression.h"

#include <bit>

#include "backend/expression_printer.h"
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
std::string Pattern(const Expr& expr, const Term& term) {
  const bool is_float = IsFloat(term.dtype) && term.dtype != DType::kFloat64;
  switch (term.op) {
    // clang-format off
    case ScalarOp::kInput: return fmt::format("x{}", term.integer);
    case ScalarOp::kConstant: return Constant(term);
    case ScalarOp::kCast: return CastPattern(expr.terms[term.args[0]].dtype, term.dtype);
    case ScalarOp::kDiv: return is_float ? "RoundedQuotient({0}, {1})" : "";
    case ScalarOp::kErf: return is_float ? "Erf({0})" : "fabs({0}) > 6 ? sign({0}) : erf({0})";
    case ScalarOp::kTanh: return "fabs({0}) > ({4} == 64 ? 19 : 9) ? sign({0}) : tanh({0})";
    default: return {};
      // clang-format on
  }
}

std::string_view Helper(DType dtype) {
  return IsFloat(dtype) ? "" : SizeOf(dtype) == 8 ? "ulong" : "uint";
}

constexpr Language kOpenCLC{ValueTypeName, Helper, Pattern};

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
  return fmt::format("{} {{\n{}  return t{};\n}}\n", Signature(name, expr.ResultType(), inputs, ""),
                     PrintTerms(expr, kOpenCLC), expr.terms.size() - 1);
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
