#include "onnx/ops/indexing.h"

#include "onnx/ops/families.h"

namespace tensorrt::onnx {
namespace {

// Looking an index up in 0, 1, 2, ... counts a negative one from the end, and fails the run if it
// is out of range. After flattening it would only hit another row.
Tensor Checked(Tensor indices, const Dim& extent, DType dtype = DType::kInt64) {
  return indices.Make().Iota(extent, dtype).Gather(0, indices);
}

// Sees `data` as a list of slices, and finds those that GatherElements reads. A slice is one
// element, unless the indices only repeat along the last axes, as PyTorch makes them to pick rows.
std::pair<Tensor, Tensor> ElementsAndPositions(Tensor data, Tensor indices, int axis) {
  const DType dtype = PositionType(data.Count(0, data.Rank()));
  Check(indices.Rank() == data.Rank(), "the data and the indices differ in rank");
  const Tensor distinct = indices->repeated_from ? indices->repeated_from : indices;
  int rank = data.Rank();
  while (rank > axis + 1 && distinct.Extent(rank - 1) == 1 &&
         indices.Extent(rank - 1) == data.Extent(rank - 1)) {
    --rank;
  }
  indices = distinct.Reshape(distinct.Shape(0, rank)).Expand(indices.Shape(0, rank));

  const Dims strides = RowMajorStrides(data.Shape(0, rank));
  Tensor positions = Checked(indices, data.Extent(axis), dtype) * strides[axis];
  Tensor starts;  // Far smaller than the positions, so summed apart.
  for (int other = 0; other < rank; ++other) {
    if (other == axis) continue;
    data.Make().Require(1 - IsLess(data.Extent(other), indices.Extent(other)),
                        "the indices are larger than the data");
    if (indices.Extent(other) == 1) continue;
    const Tensor start = indices.Positions(other).Cast(dtype) * strides[other];
    starts = starts ? starts + start : start;
  }
  if (starts) positions = positions + starts;
  return {data.Regroup(0, rank, {data.Count(0, rank)}), positions};
}

// Sees `data` as a list of the slices that index tuples name, and the tuples as positions in it.
std::pair<Tensor, Tensor> SlicesAndPositions(Tensor data, Tensor indices, int64_t batch_axes) {
  Check(indices.Extent(-1).IsStatic(), "the length of an index must not depend on the run");
  const int64_t length = indices.Extent(-1).Value();
  Check(batch_axes >= 0 && batch_axes < indices.Rank() && length <= data.Rank() - batch_axes,
        "an index has more entries than the data has axes");
  const int batch = static_cast<int>(batch_axes);
  const int end = batch + static_cast<int>(length);
  const int rank = indices.Rank() - 1;
  Tensor positions;
  if (batch > 0 || length == 0) {
    positions = data.Make().Iota(data.Count(0, batch));
    positions = positions.Reshape(Join(indices.Shape(0, batch), Dims(rank - batch, 1)));
  }
  for (int axis = batch; axis < end; ++axis) {
    const Tensor index = Checked(indices.At(-1, axis - batch), data.Extent(axis));
    positions = positions ? positions * data.Extent(axis) + index : index;
  }
  return {data.Regroup(0, end, {data.Count(0, end)}), positions.Expand(indices.Shape(0, rank))};
}

Tensor ScatterInto(const OpContext& c, Tensor rows, Tensor positions) {
  constexpr int kMean = 5;
  const int kind = c.Choice("reduction", {"none", "add", "mul", "min", "max", "mean"});
  const Tensor updates = c.Input(2);
  if (kind != kMean) return rows.Scatter(positions, updates, op::ScatterKind(kind));
  if (!IsFloat(rows.Type())) Unsupported("a mean of integers");
  const Tensor sums = rows.Real().Scatter(positions, updates.Real(), op::ScatterKind::kAdd);
  const Tensor one = c.make.Number(1, sums.Type());
  const Tensor counts =
      one.Expand({rows.Extent(0)})
          .Scatter(positions, one.Expand(positions.Shape()), op::ScatterKind::kAdd);
  return (sums / counts.Along(0, sums.Rank())).Cast(rows.Type());
}

Tensor Gather(OpContext& c) { return c.Input(0).Gather(c.Int("axis", 0), c.Input(1)); }

Tensor LowerGatherElements(OpContext& c) {
  return GatherElements(c.Input(0), c.Input(1), c.Input(0).Axis(c.Int("axis", 0)));
}

Tensor GatherND(OpContext& c) {
  const auto [slices, positions] =
      SlicesAndPositions(c.Input(0), c.Input(1), c.Int("batch_dims", 0));
  return slices.Gather(0, positions);
}

Tensor ScatterElements(OpContext& c) {
  const Tensor data = c.Input(0);
  const auto [slices, positions] =
      ElementsAndPositions(data, c.Input(1), data.Axis(c.Int("axis", 0)));
  return ScatterInto(c, slices, positions).Reshape(data.Shape());
}

Tensor ScatterND(OpContext& c) {
  const auto [slices, positions] = SlicesAndPositions(c.Input(0), c.Input(1), 0);
  return ScatterInto(c, slices, positions).Reshape(c.Input(0).Shape());
}

Tensor TensorScatter(OpContext& c) {
  const Tensor cache = c.Input(0);
  const Tensor update = c.Input(1, cache.Rank());
  const int axis = cache.Axis(c.Int("axis", -2));
  Check(axis > 0, "the sequence axis cannot be the batch axis");
  const Dim& capacity = cache.Extent(axis);
  const Tensor starts = c.Optional(2) ? c.Input(2, 1) : c.make.Integers({0});
  if (c.Choice("mode", {"linear", "circular"}) == 0) {
    return c.make.Emit(op::Append{axis, capacity}, {cache, update, starts + update.Extent(axis)});
  }
  const Tensor slots = (c.make.Iota(update.Extent(axis)) + starts.Along(0, axis + 1)) % capacity;
  const Tensor rows = c.make.Iota(cache.Count(0, axis)).Reshape(Join(cache.Shape(0, axis), {1}));
  return cache.Regroup(0, axis + 1, {cache.Count(0, axis + 1)})
      .Scatter(rows * capacity + slots, update)
      .Reshape(cache.Shape());
}

Tensor ReverseSequence(OpContext& c) {
  const int64_t batch_axis = c.Int("batch_axis", 1);
  const int64_t time_axis = c.Int("time_axis", 0);
  Check((batch_axis == 0 && time_axis == 1) || (batch_axis == 1 && time_axis == 0),
        "the batch and time axes must be 0 and 1");
  const Tensor x = c.Input(0);
  const Tensor lengths = c.Input(1, 1).Along(static_cast<int>(batch_axis), 2);
  const Tensor rows = c.make.Iota(x.Count(0, 2)).Reshape(x.Shape(0, 2));
  const Tensor time = rows.Positions(time_axis);
  const Tensor sources =
      GatherElements(rows, Where(time < lengths, lengths - 1 - time, time), rows.Axis(time_axis));
  return x.Regroup(0, 2, {rows.Count()}).Gather(0, sources);
}

constexpr Operator kOperators[] = {
    {"Gather", 1, 2, Gather, "axis"},
    {"GatherElements", 11, 2, LowerGatherElements, "axis"},
    {"GatherND", 11, 2, GatherND, "batch_dims>11"},
    {"ReverseSequence", 10, 2, ReverseSequence, "batch_axis time_axis"},
    {"Scatter", 9, 3, ScatterElements, "axis"},
    {"ScatterElements", 11, 3, ScatterElements, "axis reduction>15"},
    {"ScatterND", 11, 3, ScatterND, "reduction>15"},
    {"TensorScatter", 24, 3, TensorScatter, "axis mode"},
};

}  // namespace

Tensor GatherElements(Tensor data, Tensor indices, int axis) {
  const auto [slices, positions] = ElementsAndPositions(data, indices, axis);
  return slices.Gather(0, positions);
}

Family IndexingOperators() { return kOperators; }

}  // namespace tensorrt::onnx
