#include "graph/ops/caches.h"

#include "graph/builder.h"
#include "graph/ops/operand_checks.h"

namespace tensorrt::op {
namespace {

ValueId NumberOf(const Dim& value, GraphBuilder& b) {
  return value.IsStatic() ? b.Number(value.Value(), DType::kInt64) : b.Add(DimValues{{value}}, {});
}

}  // namespace

TensorType Infer(const Append& append, const Call& call) {
  CheckInputCount(call, 3, 3);
  TensorType type = call.inputs[0].type;
  const TensorType& rows = call.inputs[1].type;
  CheckAxis(append.axis, type);
  CheckRank(rows, type.Rank(), "the new rows");
  CheckEnds(call.inputs[2].type, append.axis > 0 ? type.shape[0] : 1);
  CheckDType(rows, {type.dtype}, "the new rows");
  if ((append.length - type.shape[append.axis]).Highest() < 0) Reject("a cache cannot shrink");
  for (int axis = 0; axis < type.Rank(); ++axis) {
    Dim& extent = type.shape[axis];
    extent = axis == append.axis ? append.length
                                 : Unify(extent, rows.shape[axis], "the cache and its new rows");
  }
  return type;
}

ValueIds Decompose(const Append& append, const Call& call, GraphBuilder& b) {
  using enum ScalarOp;
  const Dims& shape = call.outputs[0].type.shape;
  const Dim& count = call.inputs[1].type.shape[append.axis];
  const Dim batch = append.axis > 0 ? shape[0] : 1;
  const Dim lines = Product(std::span(shape).first(append.axis));
  const Dim per_batch = append.axis > 0 ? Product(std::span(shape).subspan(1, append.axis - 1)) : 1;
  const Dim inner = Product(std::span(shape).subspan(append.axis + 1));
  const auto as = [&](Dims view, ValueId id) { return b.Add(Reshape{std::move(view)}, {id}); };
  const auto number = [&](const Dim& value) { return NumberOf(value, b); };

  const ValueId ends = as({call.inputs[2].type.shape[0], 1, 1}, call.Input(2));
  ValueId places = b.Apply(kAdd, {b.Apply(kSub, {ends, number(count)}), b.Add(Iota{count}, {})});
  // The Gather fails for a place outside the cache, once none counts from the end.
  places = b.Apply(kSelect, {b.Apply(kLess, {places, number(0)}), number(append.length), places});
  places = b.Add(Gather{}, {b.Add(Iota{append.length}, {}), places});
  const ValueId line = as({batch, per_batch, 1}, b.Add(Iota{lines}, {}));
  places = b.Apply(kAdd, {b.Apply(kMul, {line, number(append.length)}), places});

  Pad pad{Dims(shape.size(), 0), Dims(shape.size(), 0)};
  pad.after[append.axis] = append.length - call.inputs[0].type.shape[append.axis];
  const ValueId cache = as({lines * append.length, inner}, b.Add(pad, {call.Input(0)}));
  return {as(shape, b.Add(Scatter{}, {cache, as({lines * count}, places),
                                      as({lines * count, inner}, call.Input(1))}))};
}

bool HasUsualCaches(const Call& call) {
  const DType dtype = call.inputs[0].type.dtype;
  return dtype == DType::kFloat32 || dtype == DType::kFloat16;
}

Types Infer(const CacheHeads& step, const Call& call) {
  using enum CacheHeads::Input;
  CheckInputCount(call, kCosines, kInputCount);
  const TensorType& projections = call.inputs[kProjections].type;
  CheckDType(projections, {DType::kFloat32}, "the projections");
  CheckRank(projections, 3, "the projections");
  if (step.heads < 1 || step.key_heads < 1) Reject("there must be at least one head");
  const Dim& batch = projections.shape[0];
  const Dim all_heads = Dim(step.heads) + Dim(step.key_heads) * 2;
  const Dim depth = FloorDiv(projections.shape[2], all_heads);
  Unify(depth * all_heads, projections.shape[2], "the heads' elements and the projections");
  CheckEnds(call.inputs[kCacheEnds].type, batch);

  const DType dtype = call.inputs[kKeyCache].type.dtype;
  if (!IsFloat(dtype)) Reject("a cache must hold floats");
  for (const size_t input : {kKeyCache, kValueCache}) {
    const TensorType& cache = call.inputs[input].type;
    CheckRank(cache, 4, "a cache");
    CheckType(cache, {dtype, {batch, step.key_heads, cache.shape[2], depth}}, "a cache");
    if ((step.length - cache.shape[2]).Highest() < 0) Reject("a cache cannot shrink");
  }
  if (call.Has(kCosines) != call.Has(kSines) || (call.Has(kPositions) && !call.Has(kSines))) {
    Reject("a rotation needs both its tables");
  }
  if (call.Has(kCosines)) {
    const TensorType& table = call.inputs[kCosines].type;
    CheckDType(table, {DType::kFloat32}, "the cosines");
    CheckRank(table, 2, "the cosines");
    CheckOptional(call, kSines, table, "the sines");
    if ((depth - table.shape[1] * 2).Highest() < 0) Reject("more elements turn than a head has");
  }
  CheckOptional(call, kPositions, {DType::kInt64, {batch, projections.shape[1]}}, "the positions");
  const TensorType cache{dtype, {batch, step.key_heads, step.length, depth}};
  return {cache, cache, {DType::kFloat32, {batch, projections.shape[1], step.heads, depth}}};
}

ValueIds Decompose(const CacheHeads& step, const Call& call, GraphBuilder& b) {
  using enum CacheHeads::Input;
  using enum ScalarOp;
  const Dims& shape = call.outputs[2].type.shape;
  const Dim &batch = shape[0], &rows = shape[1], &depth = shape[3];
  const auto as = [&](Dims view, ValueId id) { return b.Add(Reshape{std::move(view)}, {id}); };
  const ValueId all =
      as({batch, rows, step.heads + 2 * step.key_heads, depth}, call.Input(kProjections));
  const auto part = [&](int64_t head, int64_t heads, const Dim& first, const Dim& count,
                        int64_t stride = 1) {
    return b.Add(Slice{{0, 0, head, first}, {1, 1, 1, stride}, {batch, rows, heads, count}}, {all});
  };

  ValueId cosines = kNoValue, sines = kNoValue;
  if (call.Has(kCosines)) {
    ValueId positions = call.Input(kPositions);
    if (positions == kNoValue) {
      const ValueId ends = as({call.inputs[kCacheEnds].type.shape[0], 1}, call.Input(kCacheEnds));
      positions = b.Apply(kAdd, {b.Apply(kSub, {ends, NumberOf(rows, b)}), b.Add(Iota{rows}, {})});
    }
    positions = as({call.Has(kPositions) ? batch : call.inputs[kCacheEnds].type.shape[0], rows, 1},
                   positions);
    cosines = b.Add(Gather{}, {call.Input(kCosines), positions});
    sines = b.Add(Gather{}, {call.Input(kSines), positions});
  }
  const auto rotated = [&](int64_t head, int64_t heads) {
    if (cosines == kNoValue) return part(head, heads, 0, depth);
    const Dim& pairs = call.inputs[kCosines].type.shape[1];
    const int64_t stride = step.interleaved ? 2 : 1;
    const ValueId x = part(head, heads, 0, pairs, stride);
    const ValueId y = part(head, heads, step.interleaved ? 1 : pairs, pairs, stride);
    ValueIds halves{b.Apply(kSub, {b.Apply(kMul, {x, cosines}), b.Apply(kMul, {y, sines})}),
                    b.Apply(kAdd, {b.Apply(kMul, {x, sines}), b.Apply(kMul, {y, cosines})})};
    for (ValueId& half : halves) half = as({batch, rows, heads, pairs, 1}, half);
    const ValueId turned =
        as({batch, rows, heads, pairs * 2}, b.Add(Concat{step.interleaved ? 4 : 3}, halves));
    return b.Add(Concat{3}, {turned, part(head, heads, pairs * 2, depth - pairs * 2)});
  };
  const auto append = [&](size_t cache, ValueId fresh) {
    fresh = b.Cast(b.Add(Transpose{{0, 2, 1, 3}}, {fresh}), call.outputs[0].type.dtype);
    return b.Add(Append{2, step.length}, {call.Input(cache), fresh, call.Input(kCacheEnds)});
  };
  return {append(kKeyCache, rotated(step.heads, step.key_heads)),
          append(kValueCache, part(step.heads + step.key_heads, step.key_heads, 0, depth)),
          rotated(0, step.heads)};
}

}  // namespace tensorrt::op
