#include "onnx/ops/quantization.h"

#include "onnx/ops/activation.h"
#include "onnx/ops/families.h"
#include "onnx/ops/pooling.h"

namespace tensorrt::onnx {
namespace {

// Shapes the values, the scale and the zero point so that they broadcast.
Quantized Align(Quantized x, int64_t given_axis, int64_t block) {
  const auto each = [&](FunctionRef<Tensor(Tensor)> change) {
    x.scale = change(x.scale);
    if (x.zero) x.zero = change(x.zero);
    return x;
  };
  if (x.scale.Count() == 1) return each([](Tensor t) { return t.Scalar(); });
  const int rank = x.values.Rank();
  const int axis = x.values.Axis(given_axis);
  if (block <= 0) {
    Check(x.scale.Rank() == 1 && !NeverEqual(x.scale.Count(), x.values.Extent(axis)),
          "it needs one scale, or one for each position along the axis");
    return each([&](Tensor t) { return t.Along(axis, rank); });
  }
  Check(x.scale.Rank() == rank, "blocked scales need the rank of the data");
  const Dim& blocks = x.scale.Extent(axis);
  if (blocks * block == x.values.Extent(axis)) {
    x.values = x.values.Regroup(axis, axis + 1, {blocks, block});
    return each([&](Tensor t) { return t.Unsqueeze(axis + 1); });
  }
  const Tensor owners = x.values.Make().Iota(x.values.Extent(axis)) / block;
  return each([&](Tensor t) { return t.Gather(axis, owners); });
}

Quantized AlignedInputs(const OpContext& c) {
  return Align(QuantizedInput(c, 0), c.Int("axis", 1), c.Int("block_size", 0));
}

// A single scale or zero point may come as a vector, which must not add an axis to the result.
Tensor AsFloat(Tensor parameter) {
  return (parameter.Count() == 1 ? parameter.Scalar() : parameter).Cast(DType::kFloat32);
}

Tensor RoundAndSaturate(Tensor quotient, Tensor zero, ElementType fallback) {
  const ElementType type = zero ? ElementType{zero.Type(), zero->narrow_bits} : fallback;
  const auto [low, high] = type.Range();
  Tensor steps = Round(quotient);
  if (zero && !zero.IsAll(0)) steps = steps + AsFloat(zero).Cast(steps.Type());
  // float32 cannot hold the limits of 32-bit integers.
  if (SizeOf(type.dtype) == 4) steps = steps.Cast(DType::kInt64);
  const Tensor quantized = Clamp(steps, low, high).Cast(type.dtype);
  quantized->narrow_bits = type.narrow_bits;
  return quantized;
}

Tensor QuantizeLinear(OpContext& c) {
  const auto [x, scale, zero] = AlignedInputs(c);
  const DType asked = c.Type("precision", scale.Type()).dtype;
  const DType precision = IsFloat(asked) ? asked : DType::kFloat32;
  // Short floats compute as float32, so it takes a cast to round the quotient.
  const Tensor quotient = (x.Cast(precision).Real() / scale.Cast(precision).Real()).Cast(precision);
  return RoundAndSaturate(quotient.Real(), zero, c.Type("output_dtype", DType::kUInt8))
      .Reshape(c.Input(0).Shape());
}

Tensor DequantizeLinear(OpContext& c) {
  return Dequantize(AlignedInputs(c))
      .Reshape(c.Input(0).Shape())
      .Cast(c.Type("output_dtype", c.Input(1).Type()).dtype);
}

Tensor DynamicQuantizeLinear(OpContext& c) {
  const auto [values, scale, zero] = QuantizeDynamically(c.Input(0));
  return c.SetOutputs({values, scale, zero});
}

// Gathers first, so that the table stays quantised.
Tensor GatherBlockQuantized(OpContext& c) {
  const Tensor table = c.Input(0);
  const int gather_axis = table.Axis(c.Int("gather_axis", 0));
  int axis = table.Axis(c.Int("quantize_axis", 1));
  if (axis == gather_axis) Unsupported("gathering along the quantised axis");
  if (axis > gather_axis) axis += c.Input(1).Rank() - 1;
  const auto gathered = [&](Tensor x) { return x ? x.Gather(gather_axis, c.Input(1)) : x; };
  Quantized rows{gathered(table), gathered(c.Input(2)), gathered(c.Optional(3))};
  if (table->narrow_bits == 0) {
    const int64_t bits = c.Int("bits", 4);
    rows.values = UnpackBits(rows.values, bits, rows.values.Extent(-1) * FloorDiv(8, bits));
    rows.zero = rows.zero ? UnpackBits(rows.zero, bits, rows.scale.Extent(-1))
                          : c.make.Full(rows.scale.Shape(), 1 << (bits - 1), DType::kUInt8);
  }
  return Dequantize(Align(rows, axis, c.Positive("block_size", 128)))
      .Reshape(rows.values.Shape())
      .Cast(rows.scale.Type());
}

// ONNX Runtime's QLinear operators: a float function between quantised inputs and output.

Tensor Real(const OpContext& c, size_t first) { return Dequantize(QuantizedInput(c, first)); }

Tensor Requantize(const OpContext& c, Tensor y, size_t scale_input) {
  return Quantize(y, c.Input(scale_input), c.Optional(scale_input + 1), {c.Input(0).Type()});
}

Tensor QLinearAdd(OpContext& c) { return Requantize(c, Real(c, 0) + Real(c, 3), 6); }
Tensor QLinearMul(OpContext& c) { return Requantize(c, Real(c, 0) * Real(c, 3), 6); }
Tensor QLinearWhere(OpContext& c) {
  return Quantize(Where(c.Input(0), Real(c, 1), Real(c, 4)), c.Input(7), c.Input(8));
}
Tensor QLinearSigmoid(OpContext& c) { return Requantize(c, Sigmoid(Real(c, 0)), 3); }
Tensor QLinearLeakyRelu(OpContext& c) {
  return Requantize(c, LeakyRelu(Real(c, 0), c.Real("alpha", 0.01f)), 3);
}

Tensor QLinearSoftmax(OpContext& c) {
  const Tensor x = Real(c, 0);
  const int axis = x.Axis(c.Int("axis", -1));
  const int end = c.Int("opset") < 13 ? x.Rank() : axis + 1;
  return Requantize(c, x.Regroup(axis, end, {x.Count(axis, end)}).Softmax(axis).Reshape(x.Shape()),
                    3);
}

template <bool kGlobal>
Tensor QLinearAveragePool(OpContext& c) {
  const bool channels_last = c.Flag("channels_last");
  const Tensor x = channels_last ? Real(c, 0).MoveAxis(-1, 1) : Real(c, 0);
  const Tensor y = kGlobal ? GlobalPool(x, op::ReduceKind::kMean) : AveragePool(c, x);
  return Requantize(c, channels_last ? y.MoveAxis(1, -1) : y, 3);
}

Tensor QLinearConcat(OpContext& c) {
  Tensors parts;
  for (size_t first = 2; first < c.inputs.size(); first += 3) {
    parts.push_back(Quantize(Real(c, first), c.Input(0), c.Input(1)));
  }
  return Concat(parts, c.Int("axis"));
}

constexpr Operator kOperators[] = {
    {"DequantizeLinear", 10, 3, DequantizeLinear, "axis>12 block_size>20 output_dtype>22"},
    {"DynamicQuantizeLinear", 11, 1, DynamicQuantizeLinear},
    {"QuantizeLinear", 10, 3, QuantizeLinear,
     "axis>12 block_size>20 output_dtype>20 precision>22 saturate>18"},
    {"com.microsoft.DequantizeLinear", 1, 3, DequantizeLinear, "axis"},
    {"com.microsoft.GatherBlockQuantized", 1, 4, GatherBlockQuantized,
     "bits block_size gather_axis quantize_axis"},
    {"com.microsoft.QLinearAdd", 1, 8, QLinearAdd},
    {"com.microsoft.QLinearAveragePool", 1, 5, QLinearAveragePool<false>,
     "auto_pad ceil_mode channels_last count_include_pad kernel_shape pads strides"},
    {"com.microsoft.QLinearConcat", 1, kVariadic, QLinearConcat, "axis"},
    {"com.microsoft.QLinearGlobalAveragePool", 1, 5, QLinearAveragePool<true>, "channels_last"},
    {"com.microsoft.QLinearLeakyRelu", 1, 5, QLinearLeakyRelu, "alpha"},
    {"com.microsoft.QLinearMul", 1, 8, QLinearMul},
    {"com.microsoft.QLinearSigmoid", 1, 5, QLinearSigmoid},
    {"com.microsoft.QLinearSoftmax", 1, 5, QLinearSoftmax, "axis opset"},
    {"com.microsoft.QLinearWhere", 1, 9, QLinearWhere},
    {"com.microsoft.QuantizeLinear", 1, 3, QuantizeLinear, "axis"},
};

}  // namespace

Quantized QuantizedInput(const OpContext& c, size_t first) {
  return {c.Input(first), c.Input(first + 1), c.Optional(first + 2)};
}

Tensor Dequantize(const Quantized& x) {
  Tensor real = x.values.Cast(DType::kFloat32);
  if (x.zero && !x.zero.IsAll(0)) real = real - AsFloat(x.zero);
  return real * AsFloat(x.scale);
}

Tensor Quantize(Tensor x, Tensor scale, Tensor zero, ElementType fallback) {
  return RoundAndSaturate(x.Cast(DType::kFloat32) / AsFloat(scale), zero, fallback);
}

Quantized QuantizeDynamically(Tensor x) {
  const auto extreme = [&](op::ReduceKind kind) {
    return x.Float32().Flatten().Reduce(kind, {0}).Scalar();
  };
  const Tensor low = Minimum(extreme(op::ReduceKind::kMin), 0);
  const Tensor high = Maximum(extreme(op::ReduceKind::kMax), 0);
  const Tensor scale = Where(Equal(high, low), 1, (high - low) / 255);
  const Tensor zero = Round(Clamp(-low / scale, 0, 255)).Cast(DType::kUInt8);
  return {Quantize(x, scale, zero), scale, zero};
}

Tensor UnpackBits(Tensor bytes, int64_t bits, const Dim& count) {
  if (bits != 2 && bits != 4 && bits != 8) Unsupported("a width of other than 2, 4 or 8 bits");
  const int last = bytes.Axis(-1);
  const Tensor shifts = (bytes.Make().Iota(8 / bits) * bits).Cast(DType::kUInt8);
  const Tensor numbers =
      Apply(ScalarOp::kShiftRight, {bytes.Unsqueeze(-1), shifts}) & ((1 << bits) - 1);
  return numbers.Regroup(last, last + 2, {bytes.Extent(last) * (8 / bits)}).Slice(last, 0, count);
}

Family QuantizationOperators() { return kOperators; }

}  // namespace tensorrt::onnx
