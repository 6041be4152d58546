#include "graph/ops/attention.h"

#include <algorithm>
#include <cmath>
#include "graph/ops/operand_checks.h"

namespace tensorrt::op {

void CheckHeadView(const HeadView& view, const Dims& extents, const TensorType& input,
                   std::string_view what) {
  const Dims steps{view.batch_stride, view.head_stride, view.row_stride, 1};
  CheckNotNegative(steps, "the view");
  CheckNotNegative(extents, "the view");
  if (Product(extents).Lowest() < 1) return;
  Dim last = view.offset;
  for (size_t axis = 0; axis < steps.size(); ++axis)
    last = last + (extents[axis] - 1) * steps[axis];
  if (view.offset.Highest() < 0 || (last - Product(input.shape)).Lowest() >= 0) {
    Reject("{} {} does not hold the view {}", what, ToString(input), ToString(extents));
  }
}

void CheckEnds(const TensorType& ends, const Dim& batch) {
  CheckDType(ends, {DType::kInt64}, "the ends");
  CheckRank(ends, 1, "the ends");
  CheckBroadcastsTo(ends, {batch}, "the ends");
}

TensorType Infer(const Attention& a, const Call& call) {
  CheckInputCount(call, 3, 5);
  CheckDType(call.inputs[kQueries].type, {DType::kFloat32}, "q");
  CheckDType(call.inputs[kKeys].type, {DType::kFloat32, DType::kFloat16}, "k");
  CheckDType(call.inputs[kValues].type, {call.inputs[kKeys].type.dtype}, "v");
  CheckHeadView(a.q, {a.batch, a.heads, a.queries, a.depth}, call.inputs[0].type, "q");
  CheckHeadView(a.k, {a.batch, a.key_heads, a.keys, a.depth}, call.inputs[1].type, "k");
  CheckHeadView(a.v, {a.batch, a.key_heads, a.keys, a.value_depth}, call.inputs[2].type, "v");
  if (a.heads != a.key_heads) {
    Unify(FloorDiv(a.heads, a.key_heads) * a.key_heads, a.heads,
          "the heads and the nearest multiple of the key heads");
  }
  const bool hides_finitely = a.hidden_score != -INFINITY;
  if (a.ahead < 0 || a.behind < 0 || !(a.hidden_score <= a.kHidden) ||
      (hides_finitely && a.behind != a.kUnlimited) || a.first_position.Highest() < -a.kUnlimited ||
      a.first_position.Lowest() > a.kUnlimited) {
    Reject("the band of visible keys is malformed");
  }
  if (call.Has(kEnds)) CheckEnds(call.inputs[kEnds].type, a.batch);
  if (call.Has(kMask)) {
    const TensorType& mask = call.inputs[kMask].type;
    CheckDType(mask, {DType::kFloat32}, "the mask");
    CheckRank(mask, 4, "the mask");
    Dims scores{a.batch, a.heads, a.queries, call.Has(kEnds) ? mask.shape[3] : a.keys};
    if (hides_finitely) scores[1] = scores[2] = 1;
    CheckBroadcastsTo(mask, scores, "the mask");
  }
  return {DType::kFloat32, {a.batch, a.queries, a.heads, a.value_depth}};
}

int64_t MostKeysOf(const Call& call) {
  const int64_t keys = call.op.As<Attention>()->keys.Value();
  const int64_t masked = call.Has(kMask) ? call.inputs[kMask].Shape()[3] : 1;
  return masked == 1 ? keys : std::min(keys, masked);
}

Extents MaskStridesOf(const Call& call) {
  const Extents shape = call.Has(kMask) ? call.inputs[kMask].Shape() : Extents(4, 1);
  Extents strides = RowMajorStrides(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) strides[axis] *= shape[axis] == 1 ? 0 : 1;
  return strides;
}

}  // namespace tensorrt::op
