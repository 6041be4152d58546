// Operators that left the standard, but that old models of the zoo still use.

#include "onnx/ops/activation.h"
#include "onnx/ops/families.h"

namespace tensorrt::onnx {
namespace {

Tensor Affine(OpContext& c) { return c.Input(0) * c.Real("alpha", 1) + c.Real("beta", 0); }

Tensor Scale(OpContext& c) { return c.Input(0) * c.Real("scale", 1); }

Tensor ScaledTanh(OpContext& c) {
  return Tanh(c.Input(0) * c.Real("beta", 1)) * c.Real("alpha", 1);
}

Tensor ParametricSoftplus(OpContext& c) {
  return Softplus(c.Input(0) * c.Real("beta", 1)) * c.Real("alpha", 1);
}

Tensor ImageScaler(OpContext& c) {
  const Tensor x = c.Input(0, 4) * c.Real("scale", 1);
  return c.Has("bias") ? x + c.make.Reals(c.Reals("bias")).Cast(x.Type()).Along(1, 4) : x;
}

// The border is left, top, right and bottom, and the scale is a height and a width.
Tensor Crop(OpContext& c) {
  const Extents border = c.Ints("border", 4, 0);
  Tensor x = c.Input(0, 4);
  for (const int i : {0, 1}) {
    const Dim left = x.Extent(2 + i) - border[1 - i];
    x = x.Slice(2 + i, border[1 - i],
                c.Has("scale") ? c.Ints("scale", 2, 0)[i] : left - border[3 - i]);
  }
  return x;
}

Tensor DynamicSlice(OpContext& c) { return FindOperator("", "Slice")->lower(c); }

constexpr Operator kOperators[] = {
    {"Affine", 1, 1, Affine, "alpha beta"},
    {"Crop", 1, 1, Crop, "border scale"},
    {"DynamicSlice", 1, 4, DynamicSlice},
    {"ImageScaler", 1, 1, ImageScaler, "bias scale"},
    {"ParametricSoftplus", 1, 1, ParametricSoftplus, "alpha beta"},
    {"Scale", 1, 1, Scale, "scale"},
    {"ScaledTanh", 1, 1, ScaledTanh, "alpha beta"},
};

}  // namespace

Family RetiredOperators() { return kOperators; }

}  // namespace tensorrt::onnx
