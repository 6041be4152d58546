#include "graph/ops/windows.h"

#include "graph/builder.h"
#include "graph/ops/operand_checks.h"

namespace tensorrt::op {
namespace {

// Returns the number of spatial axes.
size_t CheckWindow(const Window& window, const TensorType& data) {
  const size_t axes = window.size.size();
  if (axes != 2 && axes != 3) Reject("a window has 2 or 3 axes, not {}", axes);
  CheckRank(data, axes + 2, "the data");
  if (window.strides.size() != axes || window.dilations.size() != axes ||
      window.pad_before.size() != axes || window.pad_after.size() != axes) {
    Reject("strides, dilations and pads must each have {} entries", axes);
  }
  for (const Extents* list : {&window.size, &window.strides, &window.dilations}) {
    for (const int64_t entry : *list) {
      if (entry < 1 || entry > INT32_MAX) {
        Reject("window size {}, strides {} and dilations {} must be positive 32-bit numbers",
               ToString(window.size), ToString(window.strides), ToString(window.dilations));
      }
    }
  }
  return axes;
}

Dim Reach(const Window& window, size_t axis) {
  return (window.size[axis] - 1) * window.dilations[axis] + 1;
}

Dims SlideWindow(const Window& window, const TensorType& data, bool ceil_mode) {
  const size_t axes = CheckWindow(window, data);
  CheckNotNegative(window.pad_before, "the padding");
  CheckNotNegative(window.pad_after, "the padding");
  Dims shape = data.shape;
  for (size_t axis = 0; axis < axes; ++axis) {
    const Dim stride = window.strides[axis];
    const Dim input_end = data.shape[axis + 2] + window.pad_before[axis];
    const Dim slack = input_end + window.pad_after[axis] - Reach(window, axis);
    Dim& extent = shape[axis + 2];
    extent = (ceil_mode ? CeilDiv(slack, stride) : FloorDiv(slack, stride)) + 1;
    if (extent.Highest() < 1 && NeverEqual(data.shape[axis + 2], 0)) {
      Reject("the window {} does not fit into {} with its padding", ToString(window.size),
             ToString(data));
    }
    if (ceil_mode) extent = extent - 1 + IsLess((extent - 1) * stride, input_end);
  }
  return shape;
}

void CheckFilter(const Window& window, int64_t groups, const TensorType& weights) {
  CheckRank(weights, window.size.size() + 2, "the weights");
  for (size_t axis = 0; axis < window.size.size(); ++axis) {
    Unify(weights.shape[axis + 2], window.size[axis], "the weights' extent and the window's");
  }
  if (groups < 1 || NeverEqual(FloorDiv(weights.shape[0], groups) * groups, weights.shape[0])) {
    Reject("the weights {} do not divide into {} groups", ToString(weights), groups);
  }
}

}  // namespace

TensorType Infer(const Conv& conv, const Call& call) {
  CheckInputCount(call, 2, kProductInputCount);
  const TensorType& data = call.inputs[kData].type;
  const TensorType& weights = call.inputs[kWeights].type;
  CheckDType(data, {DType::kFloat32, DType::kInt8, DType::kUInt8}, "the data");
  Dims shape = SlideWindow(conv.window, data, /*ceil_mode=*/false);
  CheckFilter(conv.window, conv.groups, weights);
  Unify(data.shape[1], weights.shape[1] * conv.groups, "the data's channels and the weights'");
  shape[1] = weights.shape[0];
  return FinishProduct(call, std::move(shape), weights.shape[0]);
}

TensorType Infer(const ConvPair&, const Call& call) {
  CheckInputCount(call, 2, ConvPair::kSecondBias + 1);
  CheckDType(call.inputs[kData].type, {DType::kFloat32}, "the data");
  return InferTypes(SplitPair(call)[1])[0];
}

ValueIds Decompose(const ConvPair& both, const Call& call, GraphBuilder& builder) {
  const ValueId between =
      builder.Add(both.first, {call.Input(kData), call.Input(kWeights), call.Input(kBias)});
  return {builder.Add(both.second,
                      {between, call.Input(both.kSecondWeights), call.Input(both.kSecondBias)})};
}

std::optional<Call> JoinPair(const Call& first, const Call& second) {
  for (const Call* call : {&first, &second}) {
    if (!call->op.Is<Conv>() || call->inputs[kData].type.dtype != DType::kFloat32 ||
        call->Has(kResidual)) {
      return std::nullopt;
    }
  }
  Call pair{ConvPair{*first.op.As<Conv>(), *second.op.As<Conv>()}, first.inputs, second.outputs,
            second.node};
  pair.inputs.resize(ConvPair::kSecondWeights);
  pair.inputs.push_back(second.inputs[kWeights]);
  pair.inputs.push_back(second.Has(kBias) ? second.inputs[kBias] : Operand{});
  return pair;
}

std::array<Call, 2> SplitPair(const Call& pair) {
  const auto& both = *pair.op.As<ConvPair>();
  const auto input = [&](size_t index) { return pair.Has(index) ? pair.inputs[index] : Operand{}; };
  Call first{both.first, {input(kData), input(kWeights), input(kBias)}};
  const Operand between{true, InferTypes(first)[0]};
  first.outputs.push_back(between);
  Call second{
      both.second, {between, input(both.kSecondWeights), input(both.kSecondBias)}, pair.outputs};
  return {std::move(first), std::move(second)};
}

TensorType Infer(const ConvTranspose& conv, const Call& call) {
  CheckInputCount(call, 2, kProductInputCount);
  const TensorType& data = call.inputs[kData].type;
  const TensorType& weights = call.inputs[kWeights].type;
  const Window& window = conv.window;
  CheckDType(data, {DType::kFloat32}, "the data");
  const size_t axes = CheckWindow(window, data);
  CheckFilter(window, conv.groups, weights);
  Unify(data.shape[1], weights.shape[0], "the data's channels and the weights'");
  const Dim channels = weights.shape[1] * conv.groups;
  Dims shape{data.shape[0], channels};
  for (size_t axis = 0; axis < axes; ++axis) {
    shape.push_back((data.shape[axis + 2] - 1) * window.strides[axis] + Reach(window, axis) -
                    window.pad_before[axis] - window.pad_after[axis]);
  }
  return FinishProduct(call, std::move(shape), channels);
}

TensorType Infer(const Pool& pool, const Call& call) {
  CheckInputCount(call, 1, 1);
  const TensorType& data = call.inputs[0].type;
  if (pool.kind != PoolKind::kMax || !HasByteImage(call))
    CheckDType(data, {DType::kFloat32}, "the data");
  return {data.dtype, SlideWindow(pool.window, data, pool.ceil_mode)};
}

ValueIds Decompose(const Pool& pool, const Call& call, GraphBuilder& builder) {
  if (!HasByteImage(call)) return {};
  const DType dtype = call.inputs[0].type.dtype;
  Expr narrow;
  const int32_t maximum = narrow.Input(0, DType::kFloat32);
  narrow.Cast(narrow.Apply(ScalarOp::kMax, maximum, narrow.Real(IsSigned(dtype) ? -128 : 0)),
              dtype);
  const ValueId maxima = builder.Add(pool, {builder.Cast(call.Input(0), DType::kFloat32)});
  return {builder.Add(Elementwise{std::move(narrow)}, {maxima})};
}

}  // namespace tensorrt::op
