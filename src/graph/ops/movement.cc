#include "graph/ops/movement.h"

#include <algorithm>

#include "graph/ops/operand_checks.h"

namespace tensorrt::op {
namespace {

void CheckPerAxis(const Dims& list, const TensorType& type, std::string_view what) {
  if (list.size() != type.shape.size()) {
    Reject("{} {} must have one entry for each axis of {}", what, ToString(list), ToString(type));
  }
}

}  // namespace

TensorType Infer(const Reshape& reshape, const Call& call) {
  const TensorType& x = OnlyInput(call);
  if (NeverEqual(Product(x.shape), Product(reshape.shape))) {
    Reject("{} cannot take the shape {}", ToString(x), ToString(reshape.shape));
  }
  return {x.dtype, reshape.shape};
}

TensorType Infer(const Convert&, const Call& call) { return OnlyInput(call); }

TensorType Infer(const Reinterpret& reinterpret, const Call& call) {
  const TensorType& x = OnlyInput(call);
  if (SizeOf(x.dtype) != SizeOf(reinterpret.dtype)) Reject("the two types differ in size");
  return {reinterpret.dtype, x.shape};
}

TensorType Infer(const Transpose& transpose, const Call& call) {
  const TensorType& x = OnlyInput(call);
  CheckRank(x, transpose.perm.size(), "the data");
  TensorType result{x.dtype};
  for (const int axis : transpose.perm) {
    CheckAxis(axis, x);
    if (std::count(transpose.perm.begin(), transpose.perm.end(), axis) > 1) {
      Reject("the permutation names axis {} twice", axis);
    }
    result.shape.push_back(x.shape[axis]);
  }
  return result;
}

TensorType Infer(const Slice& slice, const Call& call) {
  const TensorType& x = OnlyInput(call);
  CheckPerAxis(slice.starts, x, "the starts");
  CheckPerAxis(slice.steps, x, "the steps");
  CheckPerAxis(slice.shape, x, "the shape");
  const bool has_elements = std::all_of(slice.shape.begin(), slice.shape.end(),
                                        [](const Dim& extent) { return extent.Lowest() > 0; });
  for (int axis = 0; has_elements && axis < x.Rank(); ++axis) {
    const Dim& first = slice.starts[axis];
    for (const Dim& index : {first, first + (slice.shape[axis] - 1) * slice.steps[axis]}) {
      if (index.Highest() < 0 || index.Lowest() >= x.shape[axis].Highest()) {
        Reject("index {} is outside axis {} of {}", index.ToString(), axis, ToString(x));
      }
    }
  }
  return {x.dtype, slice.shape};
}

TensorType Infer(const Concat& concat, const Call& call) {
  CheckAllPresent(call);
  TensorType result = call.inputs[0].type;
  CheckAxis(concat.axis, result);
  for (size_t i = 1; i < call.inputs.size(); ++i) {
    const TensorType& part = call.inputs[i].type;
    CheckDType(part, {result.dtype}, "each part");
    CheckRank(part, result.shape.size(), "each part");
    for (int axis = 0; axis < result.Rank(); ++axis) {
      Dim& extent = result.shape[axis];
      extent = axis == concat.axis ? extent + part.shape[axis]
                                   : Unify(extent, part.shape[axis], "the parts' other extents");
    }
  }
  return result;
}

TensorType Infer(const Pad& pad, const Call& call) {
  CheckInputCount(call, 1, 2);
  TensorType result = call.inputs[0].type;
  if (call.Has(1)) CheckOneElement(call.inputs[1].type, result.dtype, "the fill value");
  for (const Dims* amounts : {&pad.before, &pad.after}) {
    CheckPerAxis(*amounts, result, "the padding");
    CheckNotNegative(*amounts, "the padding");
  }
  for (int axis = 0; axis < result.Rank(); ++axis) {
    const Dim added = pad.before[axis] + pad.after[axis];
    if (pad.mode != PadMode::kConstant && result.shape[axis] == 0 && added.Lowest() > 0) {
      Reject("axis {} is empty, so it has nothing to repeat", axis);
    }
    result.shape[axis] = result.shape[axis] + added;
  }
  return result;
}

TensorType Infer(const Gather& gather, const Call& call) {
  CheckInputCount(call, 2, 2);
  TensorType result = call.inputs[0].type;
  const TensorType& indices = call.inputs[1].type;
  CheckAxis(gather.axis, result);
  CheckDType(indices, {DType::kInt32, DType::kInt64}, "the indices");
  const auto position = result.shape.erase(result.shape.begin() + gather.axis);
  result.shape.insert(position, indices.shape.begin(), indices.shape.end());
  return result;
}

TensorType Infer(const Scatter& scatter, const Call& call) {
  CheckInputCount(call, 3, 3);
  const TensorType& data = call.inputs[0].type;
  const TensorType& indices = call.inputs[1].type;
  CheckRank(data, 2, "the data");
  CheckRank(indices, 1, "the indices");
  CheckDType(indices, {DType::kInt64}, "the indices");
  CheckType(call.inputs[2].type, {data.dtype, {indices.shape[0], data.shape[1]}}, "the updates");
  if (scatter.kind != ScatterKind::kReplace) CheckArithmetic(data, "the data");
  return data;
}

TensorType Infer(const Iota& iota, const Call& call) {
  CheckInputCount(call, 0, 0);
  return {DType::kInt64, {iota.count}};
}

TensorType Infer(const DimValues& dims, const Call& call) {
  CheckInputCount(call, 0, 0);
  return {DType::kInt64, {std::ssize(dims.values)}};
}

}  // namespace tensorrt::op
