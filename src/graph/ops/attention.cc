#include "graph/ops/attention.h"

#include "graph/ops/operand_checks.h"

namespace tensorrt::op {
namespace {

void CheckHeadView(const HeadView& view, const Dims& extents, const TensorType& input,
                   std::string_view what) {
  CheckDType(input, {DType::kFloat32}, what);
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

}  // namespace

TensorType Infer(const Attention& a, const Call& call) {
  CheckInputCount(call, 3, 4);
  CheckHeadView(a.q, {a.batch, a.heads, a.queries, a.depth}, call.inputs[0].type, "q");
  CheckHeadView(a.k, {a.batch, a.key_heads, a.keys, a.depth}, call.inputs[1].type, "k");
  CheckHeadView(a.v, {a.batch, a.key_heads, a.keys, a.value_depth}, call.inputs[2].type, "v");
  if (a.heads != a.key_heads) {
    Unify(FloorDiv(a.heads, a.key_heads) * a.key_heads, a.heads,
          "the heads and the nearest multiple of the key heads");
  }
  if (call.Has(3)) {
    const TensorType& mask = call.inputs[3].type;
    CheckDType(mask, {DType::kFloat32}, "the mask");
    CheckRank(mask, 4, "the mask");
    CheckBroadcastsTo(mask, {a.batch, a.heads, a.queries, a.keys}, "the mask");
  }
  return {DType::kFloat32, {a.batch, a.queries, a.heads, a.value_depth}};
}

}  // namespace tensorrt::op
