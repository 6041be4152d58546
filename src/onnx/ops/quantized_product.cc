#include "onnx/ops/families.h"
#include "onnx/ops/linear_algebra.h"
#include "onnx/ops/quantization.h"
#include "onnx/ops/window.h"

namespace tensorrt::onnx {
namespace {

bool IsSingle(Tensor x) { return !x || x.Count() == 1; }
bool IsPerChannel(Tensor x) { return IsSingle(x) || x.Rank() == 1; }
Tensor ZeroPoint(Tensor zero) { return !zero || zero.IsAll(0) ? Tensor() : zero.Flatten(); }

// The inputs of an 8-bit product. It stays in int32 unless the operands have scales.
Tensors ProductInputs(const Quantized& data, const Quantized& weights, Tensor bias) {
  Tensors inputs(op::kProductInputCount);
  inputs[op::kData] = data.values;
  inputs[op::kWeights] = weights.values;
  inputs[op::kDataZero] = ZeroPoint(data.zero);
  inputs[op::kWeightZero] = ZeroPoint(weights.zero);
  if (data.scale) {
    inputs[op::kScale] = weights.scale.Float32().Flatten() * data.scale.Float32().Scalar();
    if (bias) inputs[op::kBias] = bias.Cast(DType::kFloat32) * inputs[op::kScale];
  }
  return inputs;
}

Tensor MatrixProduct(const Quantized& a, const Quantized& b, Tensor bias) {
  if (IsSingle(a.zero) && IsSingle(a.scale) && IsPerChannel(b.zero) && IsPerChannel(b.scale)) {
    return a.values.Make().Emit(op::MatMul{}, ProductInputs(a, b, bias));
  }
  // The primitive has no parameters for each row or each matrix.
  const auto by_row = [](Tensor x) { return x.Rank() == 1 ? x.Unsqueeze(1) : x; };
  const Tensor left = a.zero ? a.values.Widen() - by_row(a.zero).Widen() : a.values.Widen();
  Tensor sum = MatMul(left, b.zero ? b.values.Widen() - b.zero.Widen() : b.values.Widen());
  if (bias) sum = sum + bias;
  return a.scale ? sum.Cast(DType::kFloat32) * (by_row(a.scale).Float32() * b.scale.Float32())
                 : sum;
}

Tensor Convolve(const OpContext& c, const Quantized& x, const Quantized& weights, Tensor bias) {
  return EmitWindowed(op::Conv{ReadConvWindow(c, x.values, weights.values), c.Positive("group", 1)},
                      ProductInputs(x, weights, bias));
}

Tensor ConvInteger(OpContext& c) {
  return Convolve(c, {c.Input(0), {}, c.Optional(2)}, {c.Input(1), {}, c.Optional(3)}, {});
}

Tensor QLinearConv(OpContext& c) {
  return Quantize(Convolve(c, QuantizedInput(c, 0), QuantizedInput(c, 3), c.Optional(8)),
                  c.Input(6), c.Input(7));
}

Tensor MatMulInteger(OpContext& c) {
  return ScaledMatMul({c.Input(0), {}, c.Optional(2)}, {c.Input(1), {}, c.Optional(3)});
}

Tensor QLinearMatMul(OpContext& c) {
  return Quantize(ScaledMatMul(QuantizedInput(c, 0), QuantizedInput(c, 3)), c.Input(6), c.Input(7));
}

Tensor QGemm(OpContext& c) {
  Quantized a = QuantizedInput(c, 0);
  Quantized b = QuantizedInput(c, 3);
  if (c.Flag("transA")) a.values = a.values.Transpose({1, 0});
  if (c.Flag("transB")) b.values = b.values.Transpose({1, 0});
  a.scale = a.scale * c.Real("alpha", 1);
  const Tensor bias = c.Optional(6);
  const bool per_column = !bias || bias.Shape() == Dims{b.values.Extent(1)};
  Tensor y = ScaledMatMul(a, b, per_column ? bias : Tensor());
  if (!per_column) y = y + bias.Cast(DType::kFloat32) * (a.scale * b.scale);
  return c.Optional(7) ? Quantize(y, c.Input(7), c.Optional(8)) : y;
}

Tensor WithBias(Tensor y, Tensor bias, DType dtype) {
  return (bias ? y + bias.Float32() : y).Cast(dtype);
}

Tensor MatMulIntegerToFloat(OpContext& c) {
  return WithBias(ScaledMatMul({c.Input(0), c.Input(2), c.Optional(4)},
                               {c.Input(1), c.Input(3), c.Optional(5)}),
                  c.Optional(6), c.Input(2).Type());
}

Tensor DynamicQuantizeMatMul(OpContext& c) {
  return WithBias(ScaledMatMul(QuantizeDynamically(c.Input(0)), QuantizedInput(c, 1)),
                  c.Optional(4), c.Input(0).Type());
}

Tensor MatMulNBits(OpContext& c) {
  const int64_t bits = c.Int("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) Unsupported("a width of other than 2, 4 or 8 bits");
  if (c.Optional(4)) Unsupported("g_idx");
  const int64_t block_size = c.Positive("block_size");
  const Dim columns = c.Positive("N");
  const Dim blocks = CeilDiv(Dim(c.Positive("K")), block_size);
  const Tensor x = c.Input(0);

  Tensors inputs(op::kProductInputCount);
  inputs[op::kData] = x.Float32().Regroup(x.Rank() - 1, x.Rank(),
                                          x.Rank() == 1 ? Dims{1, c.Int("K")} : Dims{c.Int("K")});
  inputs[op::kWeights] = c.Input(1).Reshape({columns, blocks, block_size * bits / 8});
  inputs[op::kScale] = c.Input(2).Float32().Reshape({columns, blocks});
  if (c.Optional(5)) inputs[op::kBias] = c.Input(5).Float32();
  if (Tensor zero = c.Optional(3)) {
    if (zero.Type() == DType::kUInt8)
      zero = UnpackBits(zero.Reshape({columns, CeilDiv(blocks * bits, 8)}), bits, blocks);
    inputs[op::kWeightZero] = zero.Float32().Reshape({columns, blocks});
  }
  return c.make
      .Emit(
          op::BlockMatMul{static_cast<int>(bits), block_size, {}, c.Int("accuracy_level", 0) == 4},
          inputs)
      .Reshape(Join(x.Shape(0, x.Rank() - 1), {columns}))
      .Cast(x.Type());
}

constexpr const char* kConvAttributes = "auto_pad dilations group kernel_shape pads strides";

constexpr Operator kOperators[] = {
    {"ConvInteger", 10, 4, ConvInteger, kConvAttributes},
    {"MatMulInteger", 10, 4, MatMulInteger},
    {"QLinearConv", 10, 9, QLinearConv, kConvAttributes},
    {"QLinearMatMul", 10, 8, QLinearMatMul},
    {"com.microsoft.DynamicQuantizeMatMul", 1, 5, DynamicQuantizeMatMul},
    {"com.microsoft.MatMulIntegerToFloat", 1, 7, MatMulIntegerToFloat},
    {"com.microsoft.MatMulNBits", 1, 6, MatMulNBits, "K N accuracy_level bits block_size"},
    {"com.microsoft.QGemm", 1, 9, QGemm, "alpha transA transB"},
};

}  // namespace

Tensor ScaledMatMul(const Quantized& a, const Quantized& b, Tensor bias) {
  Check(SizeOf(a.values.Type()) == 1 && SizeOf(b.values.Type()) == 1,
        "its operands must be 8-bit integers");
  return WithVectorsAsMatrices(a.values, b.values, [&](Tensor left, Tensor right) {
    return MatrixProduct({left, a.scale, a.zero}, {right, b.scale, b.zero}, bias);
  });
}

Family QuantizedProductOperators() { return kOperators; }

}  // namespace tensorrt::onnx
