#include <cmath>
#include <utility>

#include "device/host_array.h"
#include "passes/rules.h"

namespace tensorrt::rule {
namespace {

// The window of `op`, if its own padding can stand in for padding with `fill`.
op::Window* WindowThatPadsWith(Op& op, double fill) {
  if (auto* conv = op.As<op::Conv>()) return fill == 0 ? &conv->window : nullptr;
  auto* pool = op.As<op::Pool>();
  if (pool->ceil_mode) return nullptr;
  if (pool->kind == op::PoolKind::kMax) return fill == -INFINITY ? &pool->window : nullptr;
  const Dims none(pool->window.size.size());
  const bool has_padding = pool->window.pad_before != none || pool->window.pad_after != none;
  if (fill != 0 || (pool->kind == op::PoolKind::kAverage && has_padding)) return nullptr;
  pool->kind = op::PoolKind::kAverageWithPadding;
  return &pool->window;
}

}  // namespace

ValueId FusePadding(Rewriter& rewriter, const Node& node) {
  if (!node.op.Is<op::Conv>() && !node.op.Is<op::Pool>()) return kNoValue;
  if (node.Input(op::kDataZero) != kNoValue) return kNoValue;

  // A 1-D operator has a reshape between it and its padding, which adds the height.
  const Dims shape = rewriter.Shape(node.inputs[0]);
  const Node* before = rewriter.Producer(node.inputs[0]);
  const bool adds_height = OpAs<op::Reshape>(before) && shape.size() == 4 && shape[2] == 1 &&
                           rewriter.Shape(before->inputs[0]) == Dims{shape[0], shape[1], shape[3]};
  if (adds_height) before = rewriter.Producer(before->inputs[0]);
  if (!OpAs<op::Pad>(before)) return kNoValue;
  op::Pad pad = *before->op.As<op::Pad>();
  const ValueId fill = before->Input(1);
  if (pad.mode != op::PadMode::kConstant || (fill != kNoValue && !rewriter.IsConstant(fill))) {
    return kNoValue;
  }
  for (size_t axis : {0, 1}) {
    if (pad.before[axis] != 0 || pad.after[axis] != 0) return kNoValue;
  }

  Op fused = node.op;
  op::Window* window = WindowThatPadsWith(
      fused, fill == kNoValue ? 0 : ToReals(rewriter.GetGraph()[fill].constant)[0]);
  if (window == nullptr) return kNoValue;
  Dims unpadded = rewriter.Shape(before->inputs[0]);
  if (adds_height) {
    unpadded.insert(unpadded.begin() + 2, 1);
    pad.before.insert(pad.before.begin() + 2, 0);
    pad.after.insert(pad.after.begin() + 2, 0);
  }
  for (size_t axis = 0; axis < window->size.size(); ++axis) {
    window->pad_before[axis] = window->pad_before[axis] + pad.before[axis + 2];
    window->pad_after[axis] = window->pad_after[axis] + pad.after[axis + 2];
  }
  std::vector<ValueId> inputs = node.inputs;
  inputs[0] = rewriter.Reshape(before->inputs[0], std::move(unpadded));
  return rewriter.Add(std::move(fused), std::move(inputs));
}

}  // namespace tensorrt::rule
