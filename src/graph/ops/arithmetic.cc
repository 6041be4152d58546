#include "graph/ops/arithmetic.h"

#include <algorithm>
#include <functional>

#include "graph/ops/operand_checks.h"

namespace tensorrt::op {

TensorType Infer(const Elementwise& elementwise, const Call& call) {
  CheckAllPresent(call);
  std::vector<DType> dtypes;
  Dims shape;
  for (const Operand& input : call.inputs) {
    dtypes.push_back(input.type.dtype);
    shape = BroadcastShapes(shape, input.type.shape);
  }
  elementwise.expr.Check(dtypes);
  return {elementwise.expr.ResultType(), std::move(shape)};
}

TensorType Infer(const Reduce& reduce, const Call& call) {
  TensorType result = OnlyInput(call);
  CheckArithmetic(result, "the data");
  if (std::adjacent_find(reduce.axes.begin(), reduce.axes.end(), std::greater_equal()) !=
      reduce.axes.end()) {
    Reject("the axes must rise, without repeats");
  }
  for (const int axis : reduce.axes) {
    CheckAxis(axis, result);
    result.shape[axis] = 1;
  }
  return result;
}

TensorType Infer(const Scan& scan, const Call& call) {
  const TensorType& x = OnlyInput(call);
  CheckArithmetic(x, "the data");
  CheckAxis(scan.axis, x);
  return x;
}

Types Infer(const Sort& sort, const Call& call) {
  TensorType result = OnlyInput(call);
  CheckArithmetic(result, "the data");
  CheckAxis(sort.axis, result);
  if (sort.count.Lowest() > result.shape[sort.axis].Highest()) {
    Reject("axis {} of {} has fewer than {} elements", sort.axis, ToString(result),
           sort.count.ToString());
  }
  result.shape[sort.axis] = sort.count;
  return {result, {DType::kInt64, result.shape}};
}

TensorType Infer(const Softmax& softmax, const Call& call) {
  const TensorType& x = OnlyInput(call);
  CheckDType(x, {DType::kFloat32}, "the data");
  CheckAxis(softmax.axis, x);
  return x;
}

TensorType Infer(const Normalize&, const Call& call) {
  CheckInputCount(call, 1, 3);
  const TensorType& x = call.inputs[0].type;
  CheckDType(x, {DType::kFloat32}, "the data");
  CheckAxis(0, x);
  if (call.Has(1)) CheckType(call.inputs[1].type, {x.dtype, {x.shape.back()}}, "the scale");
  if (call.Has(2)) CheckType(call.inputs[2].type, {x.dtype, {x.shape.back()}}, "the bias");
  return x;
}

}  // namespace tensorrt::op
