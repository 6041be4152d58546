#include <algorithm>

#include "onnx/ops/families.h"

namespace tensorrt::onnx {
namespace {

Tensor Identity(OpContext& c) {
  Check(!c.inputs.empty() && c.inputs[0], "input 0 is missing");
  return c.inputs[0];
}

Tensor Shape(OpContext& c) {
  const Tensor x = c.Input(0);
  const auto clamped = [rank = x.Rank()](int64_t axis) {
    return static_cast<int>(std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank));
  };
  const int start = clamped(c.Int("start", 0));
  const Dims shape = x.Shape(start, std::max(start, clamped(c.Int("end", x.Rank()))));
  for (const Dim& extent : shape) c.make.NoteExtent(extent);
  return c.make.Integers(shape);
}

Tensor Size(OpContext& c) { return c.make.Number(c.Input(0).Count(), DType::kInt64); }

Tensor Reshape(OpContext& c) {
  const Tensor x = c.Input(0);
  Dims shape = c.Input(1).Values();
  c.make.CheckRank(shape.size());

  // An extent that comes from other tensors' shapes is taken literally. If a run makes it 0 the
  // tensor is empty, and if that was meant to copy an extent the element counts differ.
  Dims is_inferred;
  Dim stated = 1;
  Dim inferred_axes = 0;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    Dim& extent = shape[axis];
    const bool may_be_special = extent.IsStatic() || DependsOnData(extent);
    if (may_be_special && !c.Flag("allowzero")) {
      Check(extent != 0 || axis < x.Rank(), "a 0 in the shape has no extent to copy");
      if (axis < x.Rank()) extent = Select(IsEqual(extent, 0), x.Extent(axis), extent);
    }
    is_inferred.push_back(may_be_special ? IsEqual(c.Input(1).Values()[axis], -1) : 0);
    inferred_axes = inferred_axes + is_inferred.back();
    extent = c.make.Settle({Select(is_inferred.back(), 1, extent)})[0];
    stated = stated * extent;
  }
  c.make.Require(IsLess(inferred_axes, 2), "the shape has more than one -1");
  if (inferred_axes == 0) return x.Reshape(shape);
  Check(stated != 0, "a -1 in the shape cannot be worked out beside an extent of 0");
  const Dim rest = FloorDiv(x.Count(), inferred_axes == 1 ? stated : Max(stated, 1));
  for (size_t i = 0; i < shape.size(); ++i) shape[i] = Select(is_inferred[i], rest, shape[i]);
  return x.Reshape(c.make.Settle(shape));
}

Tensor Flatten(OpContext& c) {
  const Tensor x = c.Input(0);
  const int64_t given = c.Int("axis", 1);
  const int axis = given == x.Rank() ? x.Rank() : x.Axis(given);
  return x.Reshape({x.Count(0, axis), x.Count(axis, x.Rank())});
}

Tensor Squeeze(OpContext& c) {
  const Tensor x = c.Input(0);
  const std::optional<Dims> axes = c.Axes(1, x.Rank());
  if (axes && !axes->empty()) {
    for (const Dim& axis : *axes) {
      c.make.Require(IsEqual(Pick(x.Shape(), axis), 1),
                     "an axis to squeeze has an extent other than 1");
    }
    return x.Reshape(c.make.Settle(Without(x.Shape(), *axes)));
  }
  Dims shape;
  for (const Dim& extent : x.Shape()) {
    if (c.make.Decide(1 - IsEqual(extent, 1))) shape.push_back(extent);
  }
  return x.Reshape(shape);
}

Tensor Unsqueeze(OpContext& c) {
  const Tensor x = c.Input(0);
  const std::optional<Dims> listed = c.List("axes", 1);
  Check(listed.has_value(), "the axes are missing");
  c.make.CheckRank(x.Rank() + listed->size());
  const int rank = x.Rank() + static_cast<int>(listed->size());
  const Dims axes = *c.Axes(1, rank);
  const Dims targets = Without(ToDims(AxisRange(0, rank)), axes);
  Dims shape(rank, 1);
  for (int axis = 0; axis < x.Rank(); ++axis) Put(shape, targets[axis], x.Extent(axis));
  return x.Reshape(c.make.Settle(shape));
}

Tensor Transpose(OpContext& c) {
  const Tensor x = c.Input(0);
  std::vector<int> perm;
  for (const int64_t axis : c.Ints("perm")) perm.push_back(x.Axis(axis));
  if (perm.empty()) {
    for (int axis = x.Rank(); axis-- > 0;) perm.push_back(axis);
  }
  return x.Transpose(perm);
}

Tensor Expand(OpContext& c) { return c.Input(0).Expand(c.Shape(1)); }

Tensor Tile(OpContext& c) {
  const Tensor x = c.Input(0);
  const Dims repeats = c.Shape(1);
  Check(std::ssize(repeats) == x.Rank(), "it needs one repeat count for each axis");
  Dims spaced, tiled, result;
  for (int axis = 0; axis < x.Rank(); ++axis) {
    if (repeats[axis] != 1 || x.Extent(axis) == 1) {
      spaced.emplace_back(1);
      tiled.push_back(repeats[axis]);
    }
    if (x.Extent(axis) != 1) {
      spaced.push_back(x.Extent(axis));
      tiled.push_back(x.Extent(axis));
    }
    result.push_back(repeats[axis] * x.Extent(axis));
  }
  return x.Reshape(spaced).Expand(tiled).Reshape(result);
}

// An input that may be empty need not have the other extents of `model` while it is.
Tensor FitIfEmpty(Tensor part, Tensor model, int axis) {
  if (part.Rank() != model.Rank() || part.Extent(axis).Lowest() > 0) return part;
  Dims shape = part.Shape();
  Dims agree;
  for (int other = 0; other < part.Rank(); ++other) {
    if (other == axis || !shape[other].AsSymbol() || !model.Extent(other).IsStatic()) continue;
    agree.push_back(IsEqual(std::exchange(shape[other], model.Extent(other)), model.Extent(other)));
  }
  // Of one such extent, the count of elements is check enough.
  if (agree.size() > 1) {
    part.Make().Require(Max(IsEqual(shape[axis], 0), Product(agree)),
                        "the parts' other extents differ");
  }
  return part.Reshape(shape);
}

Tensor LowerConcat(OpContext& c) {
  // An empty vector joins tensors of any rank in PyTorch, and its exporter keeps it.
  Tensors parts = c.Inputs();
  const Tensor first = parts[0];
  std::erase_if(parts, [](Tensor part) { return part.Shape() == Dims{0}; });
  if (parts.empty()) return first;
  const int axis = parts[0].Axis(c.Int("axis"));
  const auto full = std::ranges::find_if(
      parts, [&](Tensor part) { return part.Extent(axis).Lowest() > 0 && part.Count() != 0; });
  if (full != parts.end()) {
    const Tensor model = *full;
    std::erase_if(parts, [&](Tensor part) { return part.Extent(axis) == 0; });
    for (Tensor& part : parts) part = FitIfEmpty(part, model, axis);
  }
  return Concat(parts, axis);
}

Tensor DepthToSpace(OpContext& c) {
  const Tensor x = c.Input(0, 4);
  const Dim block = c.Positive("blocksize");
  const Dim depth = FloorDiv(x.Extent(1), block * block);
  const Tensor moved = c.Choice("mode", {"DCR", "CRD"}) == 0
                           ? x.Regroup(1, 2, {block, block, depth}).Transpose({0, 3, 4, 1, 5, 2})
                           : x.Regroup(1, 2, {depth, block, block}).Transpose({0, 1, 4, 2, 5, 3});
  return moved.Regroup(2, 6, {x.Extent(2) * block, x.Extent(3) * block});
}

Tensor SpaceToDepth(OpContext& c) {
  const Tensor x = c.Input(0, 4);
  const Dim block = c.Positive("blocksize");
  return x.Regroup(2, 4, {FloorDiv(x.Extent(2), block), block, FloorDiv(x.Extent(3), block), block})
      .Transpose(c.Choice("mode", {"DCR", "CRD"}) == 0 ? std::vector{0, 3, 5, 1, 2, 4}
                                                       : std::vector{0, 1, 3, 5, 2, 4})
      .Regroup(1, 4, {x.Extent(1) * block * block});
}

constexpr Operator kOperators[] = {
    {"Concat", 4, kVariadic, LowerConcat, "axis"},
    {"DepthToSpace", 1, 1, DepthToSpace, "blocksize mode>10"},
    {"Expand", 8, 2, Expand},
    {"Flatten", 1, 1, Flatten, "axis"},
    {"Identity", 1, 1, Identity},
    {"Reshape", 5, 2, Reshape, "allowzero>13"},
    {"Shape", 1, 1, Shape, "start>14 end>14"},
    {"Size", 1, 1, Size},
    {"SpaceToDepth", 1, 1, SpaceToDepth, "blocksize mode>27"},
    {"Squeeze", 1, 2, Squeeze, "axes<13"},
    {"Tile", 6, 2, Tile},
    {"Transpose", 1, 1, Transpose, "perm"},
    {"Unsqueeze", 1, 2, Unsqueeze, "axes<13"},
};

}  // namespace

Family ShapeOperators() { return kOperators; }

}  // namespace tensorrt::onnx
