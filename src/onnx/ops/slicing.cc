#include "onnx/ops/slicing.h"

#include "onnx/ops/families.h"

namespace tensorrt::onnx {
namespace {

// Further than any tensor reaches, yet safe to add to.
constexpr int64_t kFar = int64_t{1} << 48;

Dim AtLeastZero(const Emitter& make, const Dim& dim) {
  return make.IsNonNegative(dim) ? dim : Max(dim, 0);
}

// A bound of a slice, counted from the start, as a number in [low, high].
Dim ClampedBound(const Emitter& make, const Dim& bound, const Dim& extent, int64_t low,
                 const Dim& high) {
  if (!extent.IsStatic() && bound.IsStatic()) {
    if (bound.Value() >= kMaxSymbolicExtent) return high;
    if (bound.Value() <= -kMaxSymbolicExtent) return low;
    if (bound == low) return low;
  }
  if (make.IsNonNegative(bound)) return Min(bound, high);
  return Min(Max(bound + IsLess(bound, 0) * extent, low), high);
}

Tensor Slice(OpContext& c) {
  const Tensor x = c.Input(0);
  const Dims starts = c.List("starts", 1).value_or(Dims());
  const Dims ends = c.List("ends", 2).value_or(Dims());
  const size_t count = starts.size();
  Check(std::ssize(starts) <= x.Rank(), "it has more starts than the tensor has axes");
  const Dims axes = c.Axes(3, x.Rank()).value_or(ToDims(AxisRange(0, static_cast<int>(count))));
  const Dims steps = c.Optional(4) ? c.Input(4).Values() : Dims(count, 1);
  Check(ends.size() == count && axes.size() == count && steps.size() == count,
        "its starts, ends, axes and steps differ in length");

  op::Slice slice{Dims(x.Rank(), 0), Dims(x.Rank(), 1), x.Shape()};
  for (size_t i = 0; i < count; ++i) {
    const Dim extent = c.make.Settle({Pick(x.Shape(), axes[i])})[0];
    c.make.NoteExtent(extent);
    c.make.Require(1 - IsEqual(steps[i], 0), "a step is 0");
    const Dim step = Min(Max(steps[i], -kFar), kFar);
    const Dim forward = IsLess(0, step);
    const Dim last = extent - 1 + forward;
    const Dim start = ClampedBound(c.make, starts[i], extent, 0, last);
    // Exporters write the highest integer for "as far as it goes", whichever way that is.
    const Dim is_open = IsEqual(ends[i], INT32_MAX) + IsLess(kFar, ends[i]);
    const Dim end =
        Select(forward, ClampedBound(c.make, ends[i], extent, 0, extent),
               Select(is_open, -1, ClampedBound(c.make, ends[i], extent, -1, extent - 1)));
    const Dim span = AtLeastZero(c.make, Select(forward, end - start, start - end));
    const Dims settled =
        c.make.Settle({AtLeastZero(c.make, start), CeilDiv(span, Max(Max(step, -step), 1))});
    Put(slice.starts, axes[i], settled[0]);
    Put(slice.shape, axes[i], settled[1]);
    Put(slice.steps, axes[i], step);
  }
  slice.shape = c.make.Settle(slice.shape);
  if (slice.shape == x.Shape() && slice.steps == Dims(x.Rank(), 1)) return x;
  return c.make.Emit(std::move(slice), {x});
}

Tensor Split(OpContext& c) {
  const Tensor x = c.Input(0);
  const int axis = x.Axis(c.Int("axis", 0));
  const int64_t parts = std::ssize(c.outputs);
  Check(parts > 0 && c.Int("num_outputs", parts) == parts, "num_outputs differs from its outputs");
  Dims sizes = c.List("split", 1).value_or(Dims());
  if (sizes.empty()) {
    const Dim& extent = x.Extent(axis);
    sizes.assign(parts, c.opset < 18 ? FloorDiv(extent, parts) : CeilDiv(extent, parts));
    if (c.opset >= 18) sizes.back() = extent - sizes[0] * (parts - 1);
  }
  Check(std::ssize(sizes) == parts, "it needs one size for each output");
  return c.SetOutputs(SplitBySizes(x, axis, sizes));
}

// Negative amounts crop.
Tensor PadOrCrop(Tensor x, const Dims& before, const Dims& after, op::PadMode mode, Tensor fill) {
  Emitter& make = x.Make();
  op::Pad pad{before, after, mode};
  for (int axis = 0; axis < x.Rank(); ++axis) {
    if (make.IsNonNegative(before[axis]) && make.IsNonNegative(after[axis])) continue;
    // A crop may reach through the whole axis, and into the padding of its other end.
    const Dim extent = x.Extent(axis);
    const Dim total = make.Settle({extent + before[axis] + after[axis]})[0];
    const Dim start = Min(Max(-before[axis], 0), extent);
    const Dims kept = make.Settle({start, Max(extent + Min(after[axis], 0) - start, 0)});
    x = x.Slice(axis, kept[0], kept[1]);
    pad.before[axis] = Min(Max(before[axis], 0), total);
    pad.after[axis] = total - pad.before[axis] - kept[1];
  }
  pad.before = make.Settle(pad.before);
  pad.after = make.Settle(pad.after);
  if (pad.before == Dims(x.Rank(), 0) && pad.after == pad.before) return x;
  return make.Emit(std::move(pad), {x, fill});
}

Tensor Pad(OpContext& c) {
  const Tensor x = c.Input(0);
  const Dims pads = c.List("pads", 1).value_or(Dims());
  const Dims axes = c.Axes(3, x.Rank()).value_or(ToDims(AxisRange(0, x.Rank())));
  Check(pads.size() == 2 * axes.size(), "it needs two amounts for each axis");
  Dims before(x.Rank(), 0), after(x.Rank(), 0);
  for (size_t i = 0; i < axes.size(); ++i) {
    Put(before, axes[i], pads[i]);
    Put(after, axes[i], pads[axes.size() + i]);
  }
  const auto mode = op::PadMode(c.Choice("mode", {"constant", "edge", "reflect", "wrap"}));
  Tensor fill = c.Has("value") ? c.make.Number(c.Real("value"), x.Type()) : c.Optional(2);
  if (mode != op::PadMode::kConstant || (fill && fill.IsAll(0))) fill = {};
  return PadOrCrop(x, before, after, mode, fill);
}

Tensor CenterCropPad(OpContext& c) {
  Tensor x = c.Input(0);
  const Dims shape = c.Shape(1);
  const Dims axes = c.Axes(2, x.Rank()).value_or(ToDims(AxisRange(0, x.Rank())));
  Check(shape.size() == axes.size(), "it needs one extent for each axis");
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t axis = axes[i].Value();
    const Dim kept = Min(x.Extent(axis), shape[i]);
    const Dim before = FloorDiv(shape[i] - kept, 2);
    x = x.Slice(axis, FloorDiv(x.Extent(axis) - kept, 2), kept)
            .Pad(axis, before, shape[i] - kept - before);
  }
  return x;
}

constexpr Operator kOperators[] = {
    {"CenterCropPad", 18, 2, CenterCropPad, "axes"},
    {"Pad", 2, 4, Pad, "mode pads<11 value<11"},
    {"Slice", 1, 5, Slice, "starts<10 ends<10 axes<10"},
    {"Split", 2, 2, Split, "axis split<13 num_outputs>17"},
};

}  // namespace

Tensors SplitBySizes(Tensor x, int64_t axis, const Dims& sizes) {
  Tensors parts;
  Dim start = 0;
  for (const Dim& size : x.Make().Settle(sizes)) {
    parts.push_back(x.Slice(axis, start, size));
    start = start + size;
  }
  x.Make().Require(IsEqual(start, x.Extent(axis)), "the parts do not add up to the whole axis");
  return parts;
}

Tensors SplitEvenly(Tensor x, int64_t axis, int count) {
  return SplitBySizes(x, axis, Dims(count, FloorDiv(x.Extent(axis), count)));
}

Family SlicingOperators() { return kOperators; }

}  // namespace tensorrt::onnx
