#include "onnx/tensor.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "base/scalar.h"
#include "device/host_array.h"
#include "onnx/emitter.h"

namespace tensorrt::onnx {
namespace {

// Moving elements keeps them as narrow as they were.
Tensor Move(Op op, const Tensors& inputs) {
  const Tensor result = inputs[0].Make().Emit(std::move(op), inputs);
  result->narrow_bits = inputs[0]->narrow_bits;
  return result;
}

bool IsSingleConstant(Tensor tensor) { return tensor->data.Defined() && tensor.Count() == 1; }

int32_t ConstantTerm(Expr& expr, Tensor tensor) {
  const void* data = tensor->data.GetNativePtr();
  const DType dtype = tensor.Type();
  return IsFloat(dtype) ? expr.Real(LoadReal(data, dtype, 0), dtype)
                        : expr.Integer(LoadInteger(data, dtype, 0), dtype);
}

}  // namespace

int NormalizeAxis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    Fail(ErrorCode::kInvalidModel, "axis {} is out of range for a tensor of rank {}", axis, rank);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::vector<int> AxisRange(int begin, int end) {
  std::vector<int> axes(std::max(end - begin, 0));
  std::iota(axes.begin(), axes.end(), begin);
  return axes;
}

Dims ToDims(const std::vector<int>& axes) { return {axes.begin(), axes.end()}; }

Dims Join(Dims front, const Dims& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Dim Pick(const Dims& dims, const Dim& index) {
  Dim picked = dims.at(0);
  for (int64_t i = 1; i < std::ssize(dims); ++i)
    picked = Select(IsEqual(index, i), dims[i], picked);
  return picked;
}

void Put(Dims& dims, const Dim& index, const Dim& value) {
  for (int64_t i = 0; i < std::ssize(dims); ++i)
    dims[i] = Select(IsEqual(index, i), value, dims[i]);
}

Dims Without(const Dims& dims, const Dims& indices) {
  Dims rest;
  for (int64_t position = 0; position < std::ssize(dims) - std::ssize(indices); ++position) {
    // An element moves down by one for each index below it.
    Dim element = dims[position];
    for (int64_t shift = 1; shift <= std::ssize(indices); ++shift) {
      Dim dropped = 0;
      for (const Dim& index : indices) dropped = dropped + IsLess(index, position + shift);
      element = Select(IsLess(dropped, shift), element, dims[position + shift]);
    }
    rest.push_back(element);
  }
  return rest;
}

Dims AroundAxis(const Dims& shape, const Dim& axis) {
  Dims before, after;
  for (size_t i = 0; i < shape.size(); ++i) {
    before.push_back(Product(std::span(shape).first(i)));
    after.push_back(Product(std::span(shape).subspan(i + 1)));
  }
  return {Pick(before, axis), Pick(shape, axis), Pick(after, axis)};
}

Facts* Tensor::operator->() const {
  if (facts_ == nullptr) Fail(ErrorCode::kInvalidModel, "a required input is missing");
  return facts_;
}

Emitter& Tensor::Make() const { return *(*this)->emitter; }
DType Tensor::Type() const { return (*this)->type.dtype; }
const Dims& Tensor::Shape() const { return (*this)->type.shape; }
int Tensor::Rank() const { return (*this)->type.Rank(); }
int Tensor::Axis(int64_t axis) const { return NormalizeAxis(axis, Rank()); }
const Dim& Tensor::Extent(int64_t axis) const { return Shape()[Axis(axis)]; }
Dim Tensor::Count() const { return Product(Shape()); }
Dim Tensor::Count(int begin, int end) const { return Product(Shape(begin, end)); }

Dims Tensor::Shape(int begin, int end) const {
  if (begin < 0 || begin > end || end > Rank()) {
    Fail(ErrorCode::kInvalidModel, "{} has too few axes", ToString((*this)->type));
  }
  return {Shape().begin() + begin, Shape().begin() + end};
}

Dims Tensor::Values() const { return Make().Bind(*this); }
Dim Tensor::Value() const { return (Count() == 1 ? *this : Scalar()).Values()[0]; }

std::optional<std::vector<double>> Tensor::Reals() const {
  if (!(*this)->IsConstant()) return std::nullopt;
  return ToReals(Make().Fold(*this));
}

bool Tensor::IsAll(double value) const {
  if (!(*this)->data.Defined()) return false;
  const void* data = facts_->data.GetNativePtr();
  for (int64_t i = Count().Value(); i-- > 0;) {
    if (LoadReal(data, Type(), i) != value) return false;
  }
  Make().NoteFolded(*this);
  return true;
}

Tensor Tensor::Positions(int64_t axis) const {
  return Make().Iota(Extent(axis)).Along(Axis(axis), Rank());
}

Tensor Tensor::Cast(DType dtype) const {
  if (dtype == Type()) return *this;
  Expr expr;
  expr.Cast(expr.Input(0, Type()), dtype);
  return Make().Emit(op::Elementwise{std::move(expr)}, {*this});
}

Tensor Tensor::Widen() const {
  if (Type() == DType::kUInt32) return Cast(DType::kInt64);
  if (SizeOf(Type()) >= 4) return *this;
  return Cast(IsFloat(Type()) ? DType::kFloat32 : DType::kInt32);
}

Tensor Tensor::Real() const {
  return Cast(Type() == DType::kFloat32 || SizeOf(Type()) < 4 ? DType::kFloat32 : DType::kFloat64);
}

Tensor Tensor::Float32() const {
  if (Type() != DType::kFloat32 && SizeOf(Type()) >= 4) {
    Fail(ErrorCode::kUnsupported, "it does not support {} tensors", NameOf(Type()));
  }
  return Cast(DType::kFloat32);
}

Tensor Tensor::Reshape(Dims shape) const {
  return shape == Shape() ? *this : Move(op::Reshape{std::move(shape)}, {*this});
}

Tensor Tensor::Flatten() const { return Reshape({Count()}); }
Tensor Tensor::Scalar() const { return Reshape({}); }

Tensor Tensor::Regroup(int begin, int end, const Dims& extents) const {
  return Reshape(Join(Join(Shape(0, begin), extents), Shape(end, Rank())));
}

Tensor Tensor::Unsqueeze(int64_t axis) const {
  const int at = NormalizeAxis(axis, Rank() + 1);
  return Regroup(at, at, {1});
}

Tensor Tensor::Squeeze(int64_t axis) const { return Regroup(Axis(axis), Axis(axis) + 1, {}); }

Tensor Tensor::WithRank(int rank) const {
  if (Rank() > rank) {
    Fail(ErrorCode::kInvalidModel, "{} has more than {} axes", ToString((*this)->type), rank);
  }
  return Regroup(0, 0, Dims(rank - Rank(), 1));
}

Tensor Tensor::Along(int axis, int rank) const {
  Dims shape(rank - NormalizeAxis(axis, rank), 1);
  shape[0] = Count();
  return Reshape(std::move(shape));
}

Tensor Tensor::Transpose(std::vector<int> perm) const {
  if (perm == AxisRange(0, Rank())) return *this;
  const Tensor result = Move(op::Transpose{perm}, {*this});
  if (perm == std::vector{0, 2, 1, 3}) result->swapped_from = *this;
  return result;
}

Tensor Tensor::MoveAxis(int64_t from, int64_t to) const {
  std::vector<int> perm = AxisRange(0, Rank());
  perm.erase(perm.begin() + Axis(from));
  perm.insert(perm.begin() + Axis(to), Axis(from));
  return Transpose(std::move(perm));
}

Tensor Tensor::Expand(const Dims& shape) const {
  Dims result = BroadcastShapes(Shape(), shape);
  const Tensor x = WithRank(static_cast<int>(result.size()));
  if (x.Shape() == result) return x;
  Dims steps;
  for (int axis = 0; axis < x.Rank(); ++axis) {
    steps.push_back(x.Extent(axis) == result[axis] ? 1 : 1 - IsEqual(x.Extent(axis), 1));
  }
  const Tensor repeated =
      Move(op::Slice{Dims(x.Rank(), 0), std::move(steps), std::move(result)}, {x});
  repeated->repeated_from = x;
  return repeated;
}

Tensor Tensor::Slice(int64_t axis, const Dim& start, const Dim& count, const Dim& step) const {
  if (start == 0 && step == 1 && count == Extent(axis)) return *this;
  op::Slice slice{Dims(Rank(), 0), Dims(Rank(), 1), Shape()};
  slice.starts[Axis(axis)] = start;
  slice.steps[Axis(axis)] = step;
  slice.shape[Axis(axis)] = count;
  return Move(std::move(slice), {*this});
}

Tensor Tensor::Reverse(int64_t axis) const {
  return Slice(axis, Extent(axis) - 1, Extent(axis), -1);
}

Tensor Tensor::Pad(int64_t axis, const Dim& before, const Dim& after, Tensor fill) const {
  if (before == 0 && after == 0) return *this;
  op::Pad pad{Dims(Rank(), 0), Dims(Rank(), 0)};
  pad.before[Axis(axis)] = before;
  pad.after[Axis(axis)] = after;
  return Move(std::move(pad), {*this, fill});
}

Tensor Tensor::At(int64_t axis, const Dim& index) const {
  return Slice(axis, index, 1).Squeeze(axis);
}

Tensor Tensor::Gather(int64_t axis, Tensor indices) const {
  // One known index is a slice, which passes can see through.
  if (IsSingleConstant(indices) && IsSigned(indices.Type()) && !(*this)->values) {
    const Dim index = indices.Value();
    const Dim& extent = Extent(axis);
    if (index.Value() >= extent.Highest() || index.Value() < -extent.Highest()) {
      Fail(ErrorCode::kInvalidModel, "index {} is out of range for an extent of {}", index.Value(),
           extent.ToString());
    }
    return Slice(axis, index.Value() < 0 ? index + extent : index, 1)
        .Regroup(Axis(axis), Axis(axis) + 1, indices.Shape());
  }
  return Move(op::Gather{Axis(axis)}, {*this, indices});
}

Tensor Tensor::Scatter(Tensor indices, Tensor updates, op::ScatterKind kind) const {
  const bool combines = kind != op::ScatterKind::kReplace;
  const Dim width = Count(1, Rank());
  const auto rows = [&](Tensor x, const Dim& count) {
    return (combines ? x.Widen() : x).Reshape({count, width});
  };
  const Tensors inputs{rows(*this, Extent(0)), indices.Flatten().Cast(DType::kInt64),
                       rows(updates, indices.Count())};
  return Make().Emit(op::Scatter{kind}, inputs).Reshape(Shape()).Cast(Type());
}

Tensor Tensor::Reduce(op::ReduceKind kind, std::vector<int> axes) const {
  if (axes.empty()) return *this;
  return Make().Emit(op::Reduce{kind, std::move(axes)}, {Widen()}).Cast(Type());
}

Tensor Tensor::Sum(int64_t axis) const { return Reduce(op::ReduceKind::kSum, {Axis(axis)}); }
Tensor Tensor::Max(int64_t axis) const { return Reduce(op::ReduceKind::kMax, {Axis(axis)}); }

Tensor Tensor::CumulativeSum(int64_t axis) const {
  return Make().Emit(op::Scan{Axis(axis)}, {Widen()}).Cast(Type());
}

Tensor Tensor::Softmax(int64_t axis, bool log) const {
  if (Type() != DType::kFloat64) {
    return Make().Emit(op::Softmax{Axis(axis), log}, {Float32()}).Cast(Type());
  }
  const Tensor shifted = *this - Max(axis);
  const Tensor powers = Exp(shifted);
  return log ? shifted - Log(powers.Sum(axis)) : powers / powers.Sum(axis);
}

Tensor Tensor::ArgSort(int64_t axis, const Dim& count, bool descending) const {
  return Make().EmitAll(op::Sort{Axis(axis), count, descending}, {Widen()})[1];
}

Tensor Apply(ScalarOp op, std::initializer_list<Arg> args) {
  // The leader stays an input; single constants of no higher rank join the expression.
  Tensor leader;
  std::optional<DType> dtype;
  for (const Arg& arg : args) {
    if (!arg.is_tensor) continue;
    const auto weight = [](Tensor x) { return 2 * x.Rank() + (IsSingleConstant(x) ? 0 : 1); };
    if (!leader || weight(arg.tensor) > weight(leader)) leader = arg.tensor;
    if (op != ScalarOp::kSelect || &arg != args.begin()) dtype = arg.tensor.Type();
  }
  if (!dtype) dtype = args.end()[-1].is_real ? DType::kFloat32 : DType::kInt64;

  Expr expr;
  Tensors inputs;
  std::array<int32_t, 3> terms{};
  auto* term = terms.begin();
  for (const Arg& arg : args) {
    const Tensor x = arg.is_tensor ? arg.tensor : leader.Make().Number(arg, *dtype);
    if (x != leader && IsSingleConstant(x)) {
      *term++ = ConstantTerm(expr, x);
    } else {
      *term++ = expr.Input(std::ssize(inputs), x.Type());
      inputs.push_back(x);
    }
  }
  expr.Apply(op, terms[0], terms[1], terms[2]);
  return leader.Make().Emit(op::Elementwise{std::move(expr)}, inputs);
}

Tensor operator+(const Arg& a, const Arg& b) { return Apply(ScalarOp::kAdd, {a, b}); }
Tensor operator-(const Arg& a, const Arg& b) { return Apply(ScalarOp::kSub, {a, b}); }
Tensor operator*(const Arg& a, const Arg& b) { return Apply(ScalarOp::kMul, {a, b}); }
Tensor operator/(const Arg& a, const Arg& b) { return Apply(ScalarOp::kDiv, {a, b}); }
Tensor operator%(const Arg& a, const Arg& b) { return Apply(ScalarOp::kRem, {a, b}); }
Tensor operator&(const Arg& a, const Arg& b) { return Apply(ScalarOp::kAnd, {a, b}); }
Tensor operator|(const Arg& a, const Arg& b) { return Apply(ScalarOp::kOr, {a, b}); }
Tensor operator<(const Arg& a, const Arg& b) { return Apply(ScalarOp::kLess, {a, b}); }
Tensor operator<=(const Arg& a, const Arg& b) { return Apply(ScalarOp::kLessOrEqual, {a, b}); }
Tensor operator>(const Arg& a, const Arg& b) { return b < a; }
Tensor operator>=(const Arg& a, const Arg& b) { return b <= a; }
Tensor operator-(Tensor x) { return Apply(ScalarOp::kNeg, {x}); }
Tensor operator~(Tensor x) { return Apply(ScalarOp::kNot, {x}); }
Tensor Equal(const Arg& a, const Arg& b) { return Apply(ScalarOp::kEqual, {a, b}); }
Tensor Minimum(const Arg& a, const Arg& b) { return Apply(ScalarOp::kMin, {a, b}); }
Tensor Maximum(const Arg& a, const Arg& b) { return Apply(ScalarOp::kMax, {a, b}); }
Tensor Pow(const Arg& a, const Arg& b) { return Apply(ScalarOp::kPow, {a, b}); }
Tensor Clamp(Tensor x, const Arg& low, const Arg& high) { return Minimum(Maximum(x, low), high); }

Tensor Where(Tensor condition, const Arg& if_true, const Arg& if_false) {
  return Apply(ScalarOp::kSelect, {condition, if_true, if_false});
}

Tensor Concat(const Tensors& parts, int64_t axis) {
  if (parts.empty()) Fail(ErrorCode::kInvalidModel, "there are no tensors to join");
  const int at = parts[0].Axis(axis);
  return parts.size() == 1 ? parts[0] : Move(op::Concat{at}, parts);
}

Tensor Stack(Tensors parts, int64_t axis) {
  for (Tensor& part : parts) part = part.Unsqueeze(axis);
  return Concat(parts, axis);
}

Tensor MatMul(Tensor a, Tensor b, bool transpose_a, bool transpose_b) {
  return a.Make().Emit(op::MatMul{transpose_a, transpose_b}, {a, b});
}

}  // namespace tensorrt::onnx
