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

Tensor PackBits(Tensor numbers, int64_t bits) {
  const Dim per_byte = 8 / bits;
  const Tensor groups = numbers.Reshape({FloorDiv(numbers.Count(), per_byte), per_byte});
  Tensor bytes = groups.At(1, 0);
  for (int64_t i = 1; i < 8 / bits; ++i) bytes = bytes + groups.At(1, i) * (1 << (i * bits));
  return bytes;
}

// `groups` says which block each row of the weights takes its scale from. Where the blocks are
// whole, sorting the rows gives an ordinary product. Otherwise it returns the float weights.
Tensor SortRowsByGroup(Tensor groups, int64_t bits, int64_t block_size, Tensors& inputs) {
  const Tensor packed = inputs[op::kWeights];
  const Dim depth = inputs[op::kData].Extent(-1);
  groups = groups.Flatten().Slice(0, 0, depth).Cast(DType::kInt64);
  const Tensor numbers = UnpackBits(packed.Regroup(1, 3, {packed.Count(1, 3)}), bits, depth);
  const Tensor order = groups.ArgSort(0, depth);
  if (depth == packed.Extent(1) * block_size &&
      groups.Gather(0, order).Reals() == (groups.Positions(0) / block_size).Reals()) {
    inputs[op::kData] = inputs[op::kData].Gather(-1, order);
    inputs[op::kWeights] = PackBits(numbers.Gather(1, order), bits).Reshape(packed.Shape());
    return {};
  }
  const Tensor zero = inputs[op::kWeightZero];
  const Tensor reals = numbers.Cast(DType::kFloat32);
  return (zero ? reals - zero.Gather(1, groups) : reals - (1 << (bits - 1))) *
         inputs[op::kScale].Gather(1, groups);
}

// Each half of a byte, the high one first, picks one of 16 levels.
Tensor MatMulBnb4(OpContext& c) {
  static constexpr float kFloat4[] = {0,        1.f / 192, 2.f / 3,  1,          1.f / 3,  0.5f,
                                      1.f / 6,  0.25f,     -0.f,     -1.f / 192, -2.f / 3, -1,
                                      -1.f / 3, -0.5f,     -1.f / 6, -0.25f};
  static constexpr float kNormal4[] = {-1,           -0.6961928f,  -0.52507305f,  -0.39491749f,
                                       -0.28444138f, -0.18477343f, -0.091050036f, 0,
                                       0.0795803f,   0.1609302f,   0.2461123f,    0.33791524f,
                                       0.44070983f,  0.562617f,    0.72295684f,   1};
  const Dims shape{c.Positive("N"), c.Positive("K")};
  const Dim block = c.Positive("block_size");
  const Dim blocks = CeilDiv(Product(shape), block);
  const Tensor bytes = c.Input(1).Flatten();
  const Tensor codes = Stack({bytes / 16, bytes % 16}, 1).Flatten().Cast(DType::kInt32);
  const Tensor levels = c.make.Reals(c.Flag("quant_type") ? kNormal4 : kFloat4)
                            .Gather(0, codes.Pad(0, 0, blocks * block - codes.Count()));
  const Tensor weights = levels.Reshape({blocks, block}) * c.Input(2).Float32().Along(0, 2);
  const Tensor matrix = weights.Flatten().Slice(0, 0, Product(shape)).Reshape(shape);
  const auto multiply = [&](Tensor a, Tensor b) {
    return MatMul(a, b, false, c.Flag("transB", true));
  };
  return WithVectorsAsMatrices(c.Input(0).Float32(), matrix, multiply).Cast(c.Input(0).Type());
}

Tensor MatMulNBits(OpContext& c) {
  const int64_t bits = c.Int("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) Unsupported("a width of other than 2, 4 or 8 bits");
  if (c.Flag("weight_prepacked")) Unsupported("a layout that is packed for CUDA");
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
  const Tensor dense =
      c.Optional(4) ? SortRowsByGroup(c.Input(4), bits, block_size, inputs) : Tensor();
  const op::BlockMatMul product{
      static_cast<int>(bits), block_size, {}, c.Int("accuracy_level", 0) == 4};
  const Tensor y =
      dense ? WithBias(MatMul(inputs[op::kData], dense, false, true), c.Optional(5), x.Type())
            : c.make.Emit(product, inputs);
  return y.Reshape(Join(x.Shape(0, x.Rank() - 1), {columns})).Cast(x.Type());
}

constexpr const char* kConvAttributes = "auto_pad dilations group kernel_shape pads strides";

constexpr Operator kOperators[] = {
    {"ConvInteger", 10, 4, ConvInteger, kConvAttributes},
    {"MatMulInteger", 10, 4, MatMulInteger},
    {"QLinearConv", 10, 9, QLinearConv, kConvAttributes},
    {"QLinearMatMul", 10, 8, QLinearMatMul},
    {"com.microsoft.DynamicQuantizeMatMul", 1, 5, DynamicQuantizeMatMul},
    {"com.microsoft.MatMulBnb4", 1, 3, MatMulBnb4,
     "K N block_size quant_type training_mode transB"},
    {"com.microsoft.MatMulIntegerToFloat", 1, 7, MatMulIntegerToFloat},
    {"com.microsoft.MatMulNBits", 1, 6, MatMulNBits,
     "K N accuracy_level bits block_size weight_prepacked"},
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
