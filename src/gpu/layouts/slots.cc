#include "gpu/layouts/slots.h"

#include <algorithm>
#include <limits>

#include "gpu/layouts/geometry.h"

namespace tensorrt::gpu {

Program UnarySource(std::string_view file, const Call& call) {
  Program source(file);
  source.Tensor("src", call.inputs[0]).Tensor("dst", call.outputs[0]);
  return source;
}

void DeclareMoved(Program& source, std::string_view name, const Call& call,
                  const Operand& operand) {
  const auto is_half = [](const Operand& other) { return other.format.half; };
  const DType dtype = call.outputs[0].type.dtype;
  if (is_half(call.outputs[0]) || std::any_of(call.inputs.begin(), call.inputs.end(), is_half) ||
      (UsesPixels(call) && dtype == DType::kFloat32)) {
    source.Tensor(name, dtype, operand.format);
    return;
  }
  const int64_t size = SizeOf(dtype);
  const DType bits = size == 1   ? DType::kUInt8
                     : size == 2 ? DType::kUInt16
                     : size == 4 ? DType::kUInt32
                                 : DType::kUInt64;
  source.Tensor(name, bits, operand.format);
}

Program MoverSource(std::string_view file, const Call& call) {
  Program source(file);
  DeclareMoved(source, "src", call, call.inputs[0]);
  DeclareMoved(source, "dst", call, call.outputs[0]);
  return source;
}

std::string InputName(size_t index) { return "x" + std::to_string(index); }

void DefineCombining(Program& source, DType dtype) {
  const auto define_limit = [&](std::string_view name, bool is_lowest) {
    Expr limit;
    if (IsFloat(dtype)) {
      limit.Real((is_lowest ? -1 : 1) * std::numeric_limits<double>::infinity(), dtype);
    } else {
      const int64_t highest = dtype == DType::kInt32 ? INT32_MAX : IsSigned(dtype) ? INT64_MAX : -1;
      limit.Integer(is_lowest ? ~highest : highest, dtype);
    }
    source.Function(name, limit, {});
  };
  source.Tensor("number", dtype);
  define_limit("Lowest", true);
  define_limit("Highest", false);

  static constexpr std::pair<const char*, ScalarOp> kFunctions[] = {{"Add", ScalarOp::kAdd},
                                                                    {"Multiply", ScalarOp::kMul},
                                                                    {"Divide", ScalarOp::kDiv},
                                                                    {"Least", ScalarOp::kMin},
                                                                    {"Greatest", ScalarOp::kMax}};
  const DType inputs[] = {dtype, dtype};
  for (const auto& [name, op] : kFunctions) {
    Expr expr;
    const int32_t a = expr.Input(0, dtype);
    expr.Apply(op, a, expr.Input(1, dtype));
    source.Function(name, expr, inputs);
  }
}

}  // namespace tensorrt::gpu
