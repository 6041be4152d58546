#include <algorithm>

#include "onnx/ops/families.h"

namespace tensorrt::onnx {
namespace {

using enum op::ReduceKind;
using Axes = std::vector<int>;

Tensor ReduceWith(const OpContext& c, Tensor (*reduce)(Tensor, const Axes&)) {
  const Tensor x = c.Input(0);
  // PyTorch lets a number have one axis to reduce, which a squeezed batch of one relies on.
  Dims axes = c.Axes(1, std::max(x.Rank(), 1)).value_or(Dims());
  if (x.Rank() == 0) axes.clear();
  if (axes.empty() && !c.Flag("noop_with_empty_axes")) axes = ToDims(AxisRange(0, x.Rank()));
  Dims kept = x.Shape();
  Dims reduced(x.Rank(), 1);
  for (const Dim& axis : axes) {
    Put(kept, axis, 1);
    Put(reduced, axis, Pick(x.Shape(), axis));
  }

  Axes fixed_axes;
  Dims shape = x.Shape();
  if (IsStatic(axes)) {
    for (const Dim& axis : axes) fixed_axes.push_back(static_cast<int>(axis.Value()));
    std::sort(fixed_axes.begin(), fixed_axes.end());
  } else {
    // Each axis becomes a kept and a reduced one, and a run gives one of the two an extent of 1.
    shape.clear();
    for (int axis = 0; axis < x.Rank(); ++axis) {
      shape.insert(shape.end(), {kept[axis], reduced[axis]});
      fixed_axes.push_back(2 * axis + 1);
    }
  }
  const Tensor result = reduce(x.Reshape(shape).Widen(), fixed_axes);
  return result.Reshape(c.make.Settle(c.Flag("keepdims", true) ? kept : Without(kept, axes)));
}

template <Tensor (*kReduce)(Tensor, const Axes&)>
Tensor Reduce(OpContext& c) {
  return ReduceWith(c, kReduce).Cast(c.Input(0).Type());
}

template <op::ReduceKind kKind>
Tensor Plain(Tensor x, const Axes& axes) {
  return x.Reduce(kKind, axes);
}

// Over no elements the result is the narrow dtype's extreme, and not the wide one's.
template <op::ReduceKind kKind>
Tensor Extreme(OpContext& c) {
  const DType dtype = c.Input(0).Type();
  const Tensor wide = ReduceWith(c, Plain<kKind>);
  if (wide.Type() == dtype || IsFloat(dtype)) return wide.Cast(dtype);
  const auto [low, high] = ElementType{dtype}.Range();
  return Clamp(wide, low, high).Cast(dtype);
}

Tensor L1(Tensor x, const Axes& axes) { return Abs(x).Reduce(kSum, axes); }
Tensor SumSquare(Tensor x, const Axes& axes) { return (x * x).Reduce(kSum, axes); }
Tensor L2(Tensor x, const Axes& axes) { return Sqrt(SumSquare(x.Real(), axes)); }
Tensor LogSum(Tensor x, const Axes& axes) { return Log(x.Real().Reduce(kSum, axes)); }

Tensor LogSumExp(Tensor x, const Axes& axes) {
  const Tensor peak = x.Real().Reduce(kMax, axes);
  const Tensor shift = Where(Abs(peak) < kInfinity, peak, 0);
  return LogSum(Exp(x.Real() - shift), axes) + shift;
}

template <bool kLargest>
Tensor ArgExtreme(OpContext& c) {
  const Tensor x = c.Input(0);
  const int axis = x.Axis(c.Int("axis", 0));
  const Tensor index = c.Flag("select_last_index")
                           ? x.Extent(axis) - 1 - x.Reverse(axis).ArgSort(axis, 1, kLargest)
                           : x.ArgSort(axis, 1, kLargest);
  return c.Flag("keepdims", true) ? index : index.Squeeze(axis);
}

Tensor Cumulate(OpContext& c, bool product) {
  const Tensor input = c.Input(0);
  const Dims axes = c.Axes(1, input.Rank()).value_or(Dims());
  Check(axes.size() == 1, "it needs one axis");
  const Dims parts = c.make.Settle(AroundAxis(input.Shape(), axes[0]));
  Tensor x = input.Reshape(parts).Widen();
  if (c.Flag("reverse")) x = x.Reverse(1);
  if (c.Flag("exclusive")) {
    x = x.Pad(1, 1, 0, c.make.Number(product ? 1 : 0, x.Type())).Slice(1, 0, parts[1]);
  }
  x = c.make.Emit(op::Scan{1, product}, {x});
  if (c.Flag("reverse")) x = x.Reverse(1);
  return x.Reshape(input.Shape()).Cast(input.Type());
}

constexpr const char* kAttributes = "axes<18 keepdims noop_with_empty_axes>17";
constexpr const char* kArgAttributes = "axis keepdims select_last_index>11";

constexpr Operator kOperators[] = {
    {"ArgMax", 1, 1, ArgExtreme<true>, kArgAttributes},
    {"ArgMin", 1, 1, ArgExtreme<false>, kArgAttributes},
    {"CumProd", 26, 2, [](OpContext& c) { return Cumulate(c, true); }, "exclusive reverse"},
    {"CumSum", 11, 2, [](OpContext& c) { return Cumulate(c, false); }, "exclusive reverse"},
    {"ReduceL1", 1, 2, Reduce<L1>, kAttributes},
    {"ReduceL2", 1, 2, Reduce<L2>, kAttributes},
    {"ReduceLogSum", 1, 2, Reduce<LogSum>, kAttributes},
    {"ReduceLogSumExp", 1, 2, Reduce<LogSumExp>, kAttributes},
    {"ReduceMax", 1, 2, Extreme<kMax>, kAttributes},
    {"ReduceMean", 1, 2, Reduce<Plain<kMean>>, kAttributes},
    {"ReduceMin", 1, 2, Extreme<kMin>, kAttributes},
    {"ReduceProd", 1, 2, Reduce<Plain<kProduct>>, kAttributes},
    {"ReduceSum", 1, 2, Reduce<Plain<kSum>>, "axes<13 keepdims noop_with_empty_axes>12"},
    {"ReduceSumSquare", 1, 2, Reduce<SumSquare>, kAttributes},
};

}  // namespace

Family ReductionOperators() { return kOperators; }

}  // namespace tensorrt::onnx
