
#include "onnx/ops/families.h"

namespace tensorrt::onnx {
namespace {

Tensor Convert(Tensor x, ElementType to) {
  if (x.Type() == to.dtype && x->narrow_bits == to.narrow_bits) return x;
  if (to.narrow_bits == 0) return x.Type() == to.dtype ? x + 0 : x.Cast(to.dtype);
  const int sign = IsSigned(to.dtype) ? 1 << (to.narrow_bits - 1) : 0;
  const Tensor low_bits = (x.Cast(DType::kInt32) + sign) & ((1 << to.narrow_bits) - 1);
  const Tensor narrow = (low_bits - sign).Cast(to.dtype);
  narrow->narrow_bits = to.narrow_bits;
  return narrow;
}

Tensor Cast(OpContext& c) {
  if (c.Int("to") == kStringCode && c.make.HasTextLabels()) return c.Input(0);
  return Convert(c.Input(0), c.Type("to"));
}

Tensor CastLike(OpContext& c) {
  return Convert(c.Input(0), {c.Input(1).Type(), c.Input(1)->narrow_bits});
}

Tensor BitCast(OpContext& c) {
  const Tensor x = c.Input(0);
  const ElementType to = c.Type("to");
  Check(SizeOf(x.Type()) == SizeOf(to.dtype) && x->narrow_bits == to.narrow_bits,
        "the two types differ in size");
  if (x.Type() == to.dtype) return x;
  const bool has_float = IsFloat(x.Type()) || IsFloat(to.dtype);
  return has_float ? c.make.Emit(op::Reinterpret{to.dtype}, {x}) : Convert(x, to);
}

constexpr Operator kOperators[] = {
    {"BitCast", 26, 1, BitCast, "to"},
    {"Cast", 6, 1, Cast, "to saturate>18 round_mode>23"},
    {"CastLike", 15, 2, CastLike, "saturate>18 round_mode>23"},
};

}  // namespace

Family CastOperators() { return kOperators; }

}  // namespace tensorrt::onnx
