#include "passes/fuse/dequantize.h"

#include <algorithm>
#include <cmath>

#include "device/host_array.h"

namespace tensorrt {
namespace {

// Also takes the cast of an 8-bit constant, which folding leaves alone.
std::optional<Argument> AsFixed(Rewriter& rewriter, const Argument& argument) {
  if (argument.IsNumber() || rewriter.IsConstant(argument.value)) return argument;
  const auto cast = Match(rewriter, argument.value, ScalarOp::kCast);
  if (!cast || !rewriter.IsConstant(cast->args[0].value)) return std::nullopt;
  const NDArray source = rewriter.GetGraph()[cast->args[0].value].constant;
  return Argument{
      rewriter.Constant(HostArrayOfReals(source.Shape(), DType::kFloat32, ToReals(source)))};
}

bool AllOf(const Rewriter& rewriter, const Argument& argument, FunctionRef<bool(double)> holds) {
  if (argument.IsNumber()) return holds(argument.number);
  const std::vector<double> values = ToReals(rewriter.GetGraph()[argument.value].constant);
  return std::all_of(values.begin(), values.end(), holds);
}

}  // namespace

std::optional<Dequantize> MatchDequantize(Rewriter& rewriter, ValueId id) {
  if (rewriter.DTypeOf(id) != DType::kFloat32) return std::nullopt;
  const Dims shape = rewriter.Shape(id);
  Dequantize found;
  if (const auto product = Match(rewriter, id, ScalarOp::kMul)) {
    id = product->args[0].value;
    found.scale = product->args[1];
  }
  if (const auto difference = Match(rewriter, id, ScalarOp::kSub)) {
    id = difference->args[0].value;
    found.zero = difference->args[1];
  }
  const auto cast = Match(rewriter, id, ScalarOp::kCast);
  if (!cast || cast->args[0].IsNumber()) return std::nullopt;
  found.data = cast->args[0].value;
  const DType dtype = rewriter.DTypeOf(found.data);
  if (!IsByte(dtype) || rewriter.Shape(found.data) != shape) return std::nullopt;

  const std::optional<Argument> zero = AsFixed(rewriter, found.zero);
  if (!zero || (!found.scale.IsNumber() && !rewriter.IsConstant(found.scale.value))) {
    return std::nullopt;
  }
  found.zero = *zero;
  const double lowest = dtype == DType::kInt8 ? -128 : 0;
  const auto fits = [&](double z) {
    return z == std::floor(z) && z >= lowest && z <= lowest + 255;
  };
  const auto is_finite = [](double scale) { return std::isfinite(scale); };
  const bool is_sound =
      AllOf(rewriter, found.zero, fits) && AllOf(rewriter, found.scale, is_finite);
  return is_sound ? std::optional(found) : std::nullopt;
}

}  // namespace tensorrt
