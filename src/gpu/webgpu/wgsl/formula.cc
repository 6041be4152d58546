#include "gpu/webgpu/wgsl/formula.h"

#include <bit>

#include "base/error.h"

namespace tensorrt::webgpu {
namespace {

// Ends the names of the functions for this dtype.
std::string_view Suffix(DType dtype) {
  if (SizeOf(dtype) < 8) return ValueType(dtype);
  return IsSigned(dtype) ? "i64" : "u64";
}

// As bits, since WGSL has no literal for an infinity or a NaN.
std::string Constant(const Term& term) {
  if (IsFloat(term.dtype))
    return fmt::format("FromBits({}u)", std::bit_cast<uint32_t>(static_cast<float>(term.real)));
  const auto bits = static_cast<uint64_t>(term.integer);
  return fmt::format("{}_from_u64(vec2u({}u, {}u))", Suffix(term.dtype), bits & UINT32_MAX,
                     bits >> 32);
}

// Between integers, and between them and floats, by way of 64 bits.
std::string Cast(DType from, DType to, const std::string& value) {
  if (to == DType::kBool)
    return fmt::format("1u - equal_{}({}, {}())", Suffix(from), value, ValueType(from));
  if (!IsFloat(to))
    return fmt::format("{}_from_u64({}_to_{}({}))", Suffix(to), Suffix(from),
                       IsFloat(from) && to != DType::kUInt64 ? "i64" : "u64", value);
  const std::string real = SizeOf(from) == 8 ? fmt::format("{}_to_f32({})", Suffix(from), value)
                                             : fmt::format("f32({})", value);
  return fmt::format("{}({})",
                     to == DType::kFloat16    ? "RoundToHalf"
                     : to == DType::kBFloat16 ? "RoundToBFloat"
                                              : "",
                     real);
}

std::string Compute(const Expr& expr, const Term& term) {
  const auto operand = [&](int i) { return fmt::format("t{}", term.args[i]); };
  const DType first = expr.terms[term.args[0]].dtype;
  if (term.op == ScalarOp::kInput) return fmt::format("x{}", term.integer);
  if (term.op == ScalarOp::kConstant) return Constant(term);
  if (term.op == ScalarOp::kCast) return Cast(first, term.dtype, operand(0));
  if (term.op == ScalarOp::kSelect)
    return fmt::format("select({}, {}, {} != 0u)", operand(2), operand(1), operand(0));
  if (term.op == ScalarOp::kNot && term.dtype == DType::kBool) return operand(0) + " ^ 1u";
  return fmt::format("{}_{}({})", NameOf(term.op), Suffix(first),
                     ArityOf(term.op) == 1 ? operand(0) : operand(0) + ", " + operand(1));
}

std::string Body(const Expr& expr) {
  std::string text;
  for (size_t i = 0; i < expr.terms.size(); ++i) {
    const Term& term = expr.terms[i];
    std::string value = Compute(expr, term);
    // Short integers compute in 32 bits, and then wrap around.
    if (IsInteger(term.dtype) && SizeOf(term.dtype) < 4)
      value = fmt::format("extractBits({}, 0u, {}u)", value, 8 * SizeOf(term.dtype));
    text += fmt::format("let t{} = {};\n", i, value);
  }
  return text + fmt::format("return t{};\n", expr.terms.size() - 1);
}

}  // namespace

std::string_view ValueType(DType dtype) {
  return SizeOf(dtype) == 8 ? "vec2u" : IsFloat(dtype) ? "f32" : IsSigned(dtype) ? "i32" : "u32";
}

std::string QuadType(DType dtype) {
  return SizeOf(dtype) == 8 ? "array<vec2u, 4>" : fmt::format("vec4<{}>", ValueType(dtype));
}

std::string FunctionsOf(const gpu::Program::Formula& formula) {
  const auto& [name, expr, inputs] = formula;
  std::string scalars, quads, lane;
  for (size_t i = 0; i < inputs.size(); ++i) {
    scalars += fmt::format("x{}: {}, ", i, ValueType(inputs[i]));
    quads += fmt::format("x{}: {}, ", i, QuadType(inputs[i]));
    lane += fmt::format("x{}[{{0}}], ", i);
  }
  std::string lanes;
  for (int i = 0; i < 4; ++i)
    lanes += fmt::format("{}({}), ", name, fmt::format(fmt::runtime(lane), i));
  return fmt::format("fn {0}({1}) -> {2} {{\n{3}}}\nfn {0}4({4}) -> {5} {{ return {5}({6}); }}\n",
                     name, scalars, ValueType(expr.ResultType()), Body(expr), quads,
                     QuadType(expr.ResultType()), lanes);
}

}  // namespace tensorrt::webgpu
