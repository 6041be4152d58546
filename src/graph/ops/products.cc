#include "graph/ops/products.h"

#include "device/host_array.h"
#include "graph/builder.h"
#include "graph/ops/operand_checks.h"

namespace tensorrt::op {
namespace {

void CheckPerChannel(const Call& call, size_t input, DType dtype, const Dim& channels,
                     std::string_view what) {
  if (!call.Has(input)) return;
  CheckDType(call.inputs[input].type, {dtype}, what);
  CheckBroadcastsTo(call.inputs[input].type, {channels}, what);
}

TensorType ApplyEpilogue(const Call& call, Dims shape, const Dim& channels) {
  CheckOptional(call, kBias, {DType::kFloat32, {channels}}, "the bias");
  CheckOptional(call, kResidual, {DType::kFloat32, shape}, "the residual");
  const Expr& activation = *call.op.Activation();
  if (activation.Empty()) return {DType::kFloat32, std::move(shape)};
  constexpr DType kSum = DType::kFloat32;
  activation.Check({&kSum, 1});
  return {activation.ResultType(), std::move(shape)};
}

void CheckMatrix(const TensorType& type, std::string_view what) {
  if (type.Rank() < 2) Reject("{} must have rank 2 or more, not {}", what, ToString(type));
}

}  // namespace

TensorType FinishProduct(const Call& call, Dims shape, const Dim& channels) {
  const TensorType& data = call.inputs[kData].type;
  const TensorType& weights = call.inputs[kWeights].type;
  DType sum = data.dtype;
  if (IsByte(data.dtype) && IsByte(weights.dtype)) {
    if (call.Has(kDataZero)) {
      CheckOneElement(call.inputs[kDataZero].type, data.dtype, "the data's zero point");
    }
    CheckPerChannel(call, kWeightZero, weights.dtype, channels, "the weights' zero point");
    CheckPerChannel(call, kScale, DType::kFloat32, channels, "the scale");
    sum = call.Has(kScale) ? DType::kFloat32 : DType::kInt32;
  } else {
    CheckArithmetic(data, "the data");
    if (!HasNarrowWeights(call)) CheckDType(weights, {data.dtype}, "the weights");
    if (call.Has(kDataZero) || call.Has(kWeightZero) || call.Has(kScale)) {
      Reject("only 8-bit operands take zero points or a scale");
    }
  }
  if (sum == DType::kFloat32) return ApplyEpilogue(call, std::move(shape), channels);
  if (call.Has(kBias) || call.Has(kResidual) || !call.op.Activation()->Empty()) {
    Reject("a product in {} takes no bias, residual or activation", NameOf(sum));
  }
  return {sum, std::move(shape)};
}

TensorType Infer(const MatMul& matmul, const Call& call) {
  CheckInputCount(call, 2, kProductInputCount);
  CheckMatrix(call.inputs[kData].type, "the left operand");
  CheckMatrix(call.inputs[kWeights].type, "the right operand");
  const std::span<const Dim> a = call.inputs[kData].type.shape;
  const std::span<const Dim> b = call.inputs[kWeights].type.shape;
  const auto rows = [](auto shape, bool transposed) { return shape.last(2)[transposed ? 1 : 0]; };
  const auto columns = [&rows](auto shape, bool transposed) { return rows(shape, !transposed); };
  Unify(columns(a, matmul.transpose_data), rows(b, matmul.transpose_weights),
        "the left operand's columns and the right operand's rows");
  Dims shape = BroadcastShapes(a.first(a.size() - 2), b.first(b.size() - 2));
  const Dim channels = columns(b, matmul.transpose_weights);
  shape.push_back(rows(a, matmul.transpose_data));
  shape.push_back(channels);
  return FinishProduct(call, std::move(shape), channels);
}

bool HasNarrowWeights(const Call& call) {
  if (!call.op.Is<MatMul>()) return false;
  const TensorType& weights = call.inputs[kWeights].type;
  return call.inputs[kData].type.dtype == DType::kFloat32 && IsFloat(weights.dtype) &&
         SizeOf(weights.dtype) == 2 && weights.Rank() == 2;
}

ValueIds Decompose(const MatMul& matmul, const Call& call, GraphBuilder& builder) {
  if (!HasNarrowWeights(call)) return {};
  ValueIds inputs;
  for (const Operand& input : call.inputs) inputs.push_back(input.value);
  inputs[kWeights] =
      call.IsConstant(kWeights)
          ? builder.Constant(AsFloats(call.inputs[kWeights].constant, DType::kFloat32))
          : builder.Cast(inputs[kWeights], DType::kFloat32);
  return {builder.Add(matmul, inputs)};
}

TensorType Infer(const BlockMatMul& matmul, const Call& call) {
  CheckInputCount(call, 2, kProductInputCount);
  const TensorType& data = call.inputs[kData].type;
  const TensorType& weights = call.inputs[kWeights].type;
  CheckDType(data, {DType::kFloat32}, "the data");
  CheckMatrix(data, "the data");
  CheckRank(weights, 3, "the weights");
  if ((matmul.bits != 2 && matmul.bits != 4 && matmul.bits != 8) || matmul.block_size < 16 ||
      matmul.block_size % 16 != 0) {
    Reject("blocks of {} weights of {} bits are not supported", matmul.block_size, matmul.bits);
  }
  if (!call.Has(kScale) || call.Has(kDataZero)) {
    Reject("quantised weights need a scale, and float data takes no zero point");
  }
  const Dim& channels = weights.shape[0];
  const Dim blocks = CeilDiv(data.shape.back(), Dim(matmul.block_size));
  CheckType(weights, {DType::kUInt8, {channels, blocks, matmul.block_size / 8 * matmul.bits}},
            "the weights");
  CheckOptional(call, kScale, {DType::kFloat32, {channels, blocks}}, "the scale");
  CheckOptional(call, kWeightZero, {DType::kFloat32, {channels, blocks}}, "the zero point");
  Dims shape = data.shape;
  shape.back() = channels;
  return ApplyEpilogue(call, std::move(shape), channels);
}

}  // namespace tensorrt::op
