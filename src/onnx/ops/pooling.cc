#include "onnx/ops/pooling.h"

#include <algorithm>

#include "onnx/ops/families.h"
#include "onnx/ops/window.h"

namespace tensorrt::onnx {
namespace {

op::Pool ReadPool(const OpContext& c, Tensor x, op::PoolKind kind) {
  const std::span<const int64_t> size = c.Ints("kernel_shape");
  return {kind, ReadWindow(c, ImageOf(x), {size.begin(), size.end()}), c.Flag("ceil_mode")};
}

// ONNX Runtime lets one window overhang an image that is smaller by less than a stride.
op::Pool CoveringSmallImages(op::Pool pool, Tensor x) {
  op::Window& window = pool.window;
  const Dims none(window.size.size(), 0);
  if (pool.kind == op::PoolKind::kAverageWithPadding) {
    if (window.pad_before != none || window.pad_after != none) return pool;
    pool.kind = op::PoolKind::kAverage;
  }
  for (size_t axis = 0; axis < none.size() && !pool.ceil_mode; ++axis) {
    const Dim needed = Reach(window, axis) - window.pad_before[axis] - window.pad_after[axis];
    const Dim& extent = x.Extent(static_cast<int>(axis) + 2);
    // Halving a dynamic extent is common, and must stay simple to reason about.
    if (!needed.IsStatic() || needed.Value() < (extent.IsStatic() ? 2 : 3)) continue;
    window.pad_after[axis] =
        window.pad_after[axis] + Min(Max(needed - extent, 0), window.strides[axis] - 1);
  }
  return pool;
}

// Where in the flattened input each maximum comes from: the first position that holds it.
Tensor MaxPositions(const OpContext& c, const op::Window& window, Tensor x, Tensor maxima) {
  const Dims image = ImageOf(x);
  const Dim planes = x.Count(0, 2);
  const Dim pixels = Product(image);
  const auto [position, inside] =
      LocateWindows(c.make, window, ToDims(window.size), image, ImageOf(maxima));
  const Tensor values = x.Reshape({planes, pixels}).Gather(1, position);
  const Tensor is_lower = values < maxima.Reshape({planes, 1, position.Extent(1)});
  Tensor first = Where(inside & ~is_lower, position, pixels - 1).Reduce(op::ReduceKind::kMin, {1});
  if (c.Flag("storage_order")) {
    std::vector<int> reversed = AxisRange(0, x.Rank() - 2);
    std::reverse(reversed.begin(), reversed.end());
    const Tensor column_major = c.make.Iota(pixels).Reshape({image.rbegin(), image.rend()});
    first = column_major.Transpose(reversed).Flatten().Gather(0, first);
  }
  return (first + first.Positions(0) * pixels).Reshape(maxima.Shape());
}

Tensor MaxPool(OpContext& c) {
  const Tensor x = c.Input(0).Float32();
  const op::Pool pool = CoveringSmallImages(ReadPool(c, x, op::PoolKind::kMax), x);
  const Tensor maxima = EmitWindowed(pool, {x});
  if (c.Wants(1)) c.SetOutput(1, MaxPositions(c, pool.window, x, maxima));
  return maxima.Cast(c.Input(0).Type());
}

Tensor LowerAveragePool(OpContext& c) {
  return AveragePool(c, c.Input(0).Float32()).Cast(c.Input(0).Type());
}

Tensor LpPool(OpContext& c) {
  const double p = static_cast<double>(c.Positive("p", 2));
  const Tensor powers = Pow(Abs(c.Input(0).Float32()), p);
  op::Pool pool = ReadPool(c, powers, op::PoolKind::kAverageWithPadding);
  op::Window& window = pool.window;
  if (pool.ceil_mode) {
    // With its overhang made padding, the last window divides by the same count as the others.
    const Dims windows = ImageOf(EmitWindowed(pool, {powers}));
    for (size_t axis = 0; axis < windows.size(); ++axis) {
      const Dim end = (windows[axis] - 1) * window.strides[axis] + Reach(window, axis);
      window.pad_after[axis] = Max(end - window.pad_before[axis] - ImageOf(powers)[axis], 0);
    }
    pool.ceil_mode = false;
  }
  return Pow(EmitWindowed(pool, {powers}) * ElementCount(window.size), 1 / p)
      .Cast(c.Input(0).Type());
}

Tensor GlobalAveragePool(OpContext& c) { return GlobalPool(c.Input(0), op::ReduceKind::kMean); }
Tensor GlobalMaxPool(OpContext& c) { return GlobalPool(c.Input(0), op::ReduceKind::kMax); }

Tensor GlobalLpPool(OpContext& c) {
  const double p = static_cast<double>(c.Positive("p", 2));
  const Tensor sum = GlobalPool(Pow(Abs(c.Input(0).Real()), p), op::ReduceKind::kSum);
  return Pow(sum, 1 / p).Cast(c.Input(0).Type());
}

Tensor MaxUnpool(OpContext& c) {
  const Tensor x = c.Input(0);
  const op::Window window = ReadPool(c, x, op::PoolKind::kMax).window;
  Dims shape = x.Shape();
  for (size_t axis = 0; axis < window.size.size(); ++axis) {
    shape[2 + axis] = (shape[2 + axis] - 1) * window.strides[axis] + window.size[axis] -
                      window.pad_before[axis] - window.pad_after[axis];
  }
  if (c.Optional(2)) shape = c.Shape(2);
  Check(std::ssize(shape) == x.Rank(), "output_shape has the wrong length");
  return c.make.Full({Product(shape)}, 0, x.Type()).Scatter(c.Input(1), x).Reshape(shape);
}

constexpr Operator kOperators[] = {
    {"AveragePool", 1, 1, LowerAveragePool,
     "auto_pad ceil_mode>9 count_include_pad>6 dilations>18 kernel_shape pads strides"},
    {"GlobalAveragePool", 1, 1, GlobalAveragePool},
    {"GlobalLpPool", 2, 1, GlobalLpPool, "p"},
    {"GlobalMaxPool", 1, 1, GlobalMaxPool},
    {"LpPool", 2, 1, LpPool, "auto_pad ceil_mode>17 dilations>17 kernel_shape p pads strides"},
    {"MaxPool", 1, 1, MaxPool,
     "auto_pad ceil_mode>9 dilations>9 kernel_shape pads storage_order>7 strides"},
    {"MaxUnpool", 9, 3, MaxUnpool, "kernel_shape pads strides"},
};

}  // namespace

Tensor AveragePool(const OpContext& c, Tensor x) {
  using enum op::PoolKind;
  const op::PoolKind kind = c.Flag("count_include_pad") ? kAverageWithPadding : kAverage;
  return EmitWindowed(CoveringSmallImages(ReadPool(c, x, kind), x), {x});
}

Tensor GlobalPool(Tensor x, op::ReduceKind kind) { return x.Reduce(kind, AxisRange(2, x.Rank())); }

Family PoolingOperators() { return kOperators; }

}  // namespace tensorrt::onnx
