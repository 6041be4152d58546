#include <algorithm>
#include <functional>

#include "base/arithmetic.h"
#include "graph/call.h"
#include "graph/infer_layers.h"
#include "graph/operand_checks.h"

namespace tensorrt {
namespace infer {
namespace {

const TensorType& OnlyInput(const Call& call) {
  CheckInputCount(call, 1, 1);
  return call.inputs[0].type;
}

void CheckAllPresent(const Call& call) {
  CheckInputCount(call, std::max<size_t>(call.inputs.size(), 1), SIZE_MAX);
}

void CheckPerAxis(const Dims& list, const TensorType& type, std::string_view what) {
  if (list.size() != type.shape.size()) {
    Reject("{} {} must have one entry for each axis of {}", what, ToString(list), ToString(type));
  }
}

TensorType Infer(const op::Reshape& reshape, const Call& call) {
  const TensorType& x = OnlyInput(call);
  if (NeverEqual(Product(x.shape), Product(reshape.shape))) {
    Reject("{} cannot take the shape {}", ToString(x), ToString(reshape.shape));
  }
  return {x.dtype, reshape.shape};
}

TensorType Infer(const op::Convert&, const Call& call) { return OnlyInput(call); }

TensorType Infer(const op::Reinterpret& reinterpret, const Call& call) {
  const TensorType& x = OnlyInput(call);
  if (SizeOf(x.dtype) != SizeOf(reinterpret.dtype)) Reject("the two types differ in size");
  return {reinterpret.dtype, x.shape};
}

TensorType Infer(const op::Transpose& transpose, const Call& call) {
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

TensorType Infer(const op::Slice& slice, const Call& call) {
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

TensorType Infer(const op::Concat& concat, const Call& call) {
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

TensorType Infer(const op::Pad& pad, const Call& call) {
  CheckInputCount(call, 1, 2);
  TensorType result = call.inputs[0].type;
  if (call.Has(1)) CheckOneElement(call.inputs[1].type, result.dtype, "the fill value");
  for (const Dims* amounts : {&pad.before, &pad.after}) {
    CheckPerAxis(*amounts, result, "the padding");
    CheckNotNegative(*amounts, "the padding");
  }
  for (int axis = 0; axis < result.Rank(); ++axis) {
    const Dim added = pad.before[axis] + pad.after[axis];
    if (pad.mode != op::PadMode::kConstant && result.shape[axis] == 0 && added.Lowest() > 0) {
      Reject("axis {} is empty, so it has nothing to repeat", axis);
    }
    result.shape[axis] = result.shape[axis] + added;
  }
  return result;
}

TensorType Infer(const op::Gather& gather, const Call& call) {
  CheckInputCount(call, 2, 2);
  TensorType result = call.inputs[0].type;
  const TensorType& indices = call.inputs[1].type;
  CheckAxis(gather.axis, result);
  CheckDType(indices, {DType::kInt32, DType::kInt64}, "the indices");
  const auto position = result.shape.erase(result.shape.begin() + gather.axis);
  result.shape.insert(position, indices.shape.begin(), indices.shape.end());
  return result;
}

TensorType Infer(const op::Scatter& scatter, const Call& call) {
  CheckInputCount(call, 3, 3);
  const TensorType& data = call.inputs[0].type;
  const TensorType& indices = call.inputs[1].type;
  CheckRank(data, 2, "the data");
  CheckRank(indices, 1, "the indices");
  CheckDType(indices, {DType::kInt64}, "the indices");
  CheckType(call.inputs[2].type, {data.dtype, {indices.shape[0], data.shape[1]}}, "the updates");
  if (scatter.kind != op::ScatterKind::kReplace) CheckArithmetic(data, "the data");
  return data;
}

TensorType Infer(const op::Iota& iota, const Call& call) {
  CheckInputCount(call, 0, 0);
  return {DType::kInt64, {iota.count}};
}

TensorType Infer(const op::DimValues& dims, const Call& call) {
  CheckInputCount(call, 0, 0);
  return {DType::kInt64, {std::ssize(dims.values)}};
}

TensorType Infer(const op::UnpackPixels& unpack, const Call& call) {
  const TensorType& rows = OnlyInput(call);
  CheckDType(rows, {DType::kUInt8}, "the pixels");
  CheckRank(rows, 3, "the pixels");
  if (unpack.channels != 3 && unpack.channels != 4) {
    Reject("a pixel has 3 or 4 channels, not {}", unpack.channels);
  }
  if ((rows.shape[2] - unpack.width * unpack.channels).Highest() < 0) {
    Reject("a row of {} bytes does not hold {} pixels of {} bytes", rows.shape[2].ToString(),
           unpack.width.ToString(), unpack.channels);
  }
  return {DType::kFloat32, {rows.shape[0], 3, rows.shape[1], unpack.width}};
}

TensorType Infer(const op::Elementwise& elementwise, const Call& call) {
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

TensorType Infer(const op::Reduce& reduce, const Call& call) {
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

TensorType Infer(const op::Scan& scan, const Call& call) {
  const TensorType& x = OnlyInput(call);
  CheckArithmetic(x, "the data");
  CheckAxis(scan.axis, x);
  return x;
}

TensorType Infer(const op::Sort& sort, const Call& call) {
  TensorType result = OnlyInput(call);
  CheckArithmetic(result, "the data");
  CheckAxis(sort.axis, result);
  if (sort.count.Lowest() > result.shape[sort.axis].Highest()) {
    Reject("axis {} of {} has fewer than {} elements", sort.axis, ToString(result),
           sort.count.ToString());
  }
  result.shape[sort.axis] = sort.count;
  return result;
}

TensorType Infer(const op::Softmax& softmax, const Call& call) {
  const TensorType& x = OnlyInput(call);
  CheckDType(x, {DType::kFloat32}, "the data");
  CheckAxis(softmax.axis, x);
  return x;
}

TensorType Infer(const op::Normalize&, const Call& call) {
  CheckInputCount(call, 1, 3);
  const TensorType& x = call.inputs[0].type;
  CheckDType(x, {DType::kFloat32}, "the data");
  CheckAxis(0, x);
  if (call.Has(1)) CheckType(call.inputs[1].type, {x.dtype, {x.shape.back()}}, "the scale");
  if (call.Has(2)) CheckType(call.inputs[2].type, {x.dtype, {x.shape.back()}}, "the bias");
  return x;
}

TensorType Infer(const op::NormalizedMatMul& both, const Call& call) {
  CheckInputCount(call, 2, both.kShift + 1);
  Call norm{both.normalize, call.inputs};
  norm.inputs.resize(both.kShift + 1);
  norm.inputs.erase(norm.inputs.begin(), norm.inputs.begin() + op::kResidual);
  norm.inputs[0] = {true, InferTypes(WithoutNorm(call))[0]};
  return Infer(both.normalize, norm);
}

}  // namespace

// Outside the unnamed namespace, from where the overloads in infer_layers.h would be hidden.
static TensorType InferFirstOutput(const Call& call) {
  return std::visit(
      [&call](const auto& primitive) -> TensorType {
        if constexpr (requires { Infer(primitive, call); }) return Infer(primitive, call);
        Fail(ErrorCode::kInternal, "the creator of a {} node states its types", primitive.kName);
      },
      call.op.Variant());
}

}  // namespace infer

std::vector<TensorType> InferTypes(const Call& call) {
  std::vector<TensorType> types;
  if (const auto* external = call.op.As<op::External>()) {
    types = external->outputs;
  } else {
    types.push_back(infer::InferFirstOutput(call));
  }
  for (const TensorType& type : types) {
    infer::CheckNotNegative(type.shape, "the result's shape");
    if (IsStatic(type.shape)) {
      CheckedMul(ElementCount(ToExtents(type.shape)), infer::kBytesPerElementAtWorst);
    }
  }
  if (call.op.Is<op::Sort>()) types.push_back({DType::kInt64, types[0].shape});
  if (call.op.Is<op::NormalizedMatMul>()) types.push_back(types[0]);
  return types;
}

}  // namespace tensorrt
