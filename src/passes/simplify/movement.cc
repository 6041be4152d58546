#include <algorithm>
#include <utility>

#include "device/host_array.h"
#include "passes/rules.h"

namespace tensorrt::rule {
namespace {

// Keeps a long chain of concats from being copied into each of its links.
constexpr size_t kMaxMergedInputs = 64;
constexpr size_t kMaxScannedIndexBytes = 64 << 10;

bool AllZero(const Dims& dims) {
  return std::all_of(dims.begin(), dims.end(), [](const Dim& dim) { return dim == 0; });
}

ValueId SimplifyReshape(Rewriter& rewriter, const Node& node) {
  const ValueId input = node.inputs[0];
  Dims shape = rewriter.Shape(node.outputs[0]);
  if (rewriter.Shape(input) != shape && !OpAs<op::Reshape>(rewriter.Producer(input))) {
    return kNoValue;
  }
  return rewriter.Reshape(input, std::move(shape));
}

// The same slice of one input of the concat, if it provably lies within that.
ValueId SliceOnePart(Rewriter& rewriter, const Node& concat, op::Slice slice) {
  if (concat.inputs.size() > kMaxMergedInputs) return kNoValue;
  const int axis = concat.op.As<op::Concat>()->axis;
  Dim& start = slice.starts[axis];
  if (slice.steps[axis] != 1) return kNoValue;
  for (ValueId part : concat.inputs) {
    const Dim extent = rewriter.Shape(part)[axis];
    if (start.Lowest() >= 0 && (extent - start - slice.shape[axis]).Lowest() >= 0) {
      return rewriter.Add(std::move(slice), {part});
    }
    start = start - extent;
  }
  return kNoValue;
}

ValueId SimplifySlice(Rewriter& rewriter, const Node& node, op::Slice slice) {
  const ValueId input = node.inputs[0];
  bool is_whole = slice.shape == rewriter.Shape(input) && AllZero(slice.starts);
  for (size_t axis = 0; axis < slice.shape.size(); ++axis) {
    is_whole &= slice.steps[axis] == 1 || slice.shape[axis] == 1;
  }
  if (is_whole) return input;

  const Node* before = rewriter.Producer(input);
  if (OpAs<op::Concat>(before)) return SliceOnePart(rewriter, *before, std::move(slice));
  const auto* first = OpAs<op::Slice>(before);
  if (first == nullptr || !IsStatic(first->steps) || !IsStatic(slice.steps)) return kNoValue;
  for (size_t axis = 0; axis < slice.shape.size(); ++axis) {
    // Only an axis of one element or none can have a huge step, and there it means nothing.
    const Dim step = first->shape[axis].Highest() <= 1 ? 0 : first->steps[axis];
    slice.starts[axis] = first->starts[axis] + slice.starts[axis] * step;
    slice.steps[axis] = slice.shape[axis].Highest() <= 1 ? 1 : slice.steps[axis] * step;
  }
  return rewriter.Add(std::move(slice), {before->inputs[0]});
}

ValueId SimplifyConcat(Rewriter& rewriter, const Node& node, int axis) {
  std::vector<ValueId> inputs;
  for (ValueId input : node.inputs) {
    const Node* before = rewriter.SoleProducer(input);
    const auto* inner = OpAs<op::Concat>(before);
    if (inner != nullptr && inner->axis == axis &&
        inputs.size() + node.inputs.size() + before->inputs.size() <= kMaxMergedInputs) {
      inputs.insert(inputs.end(), before->inputs.begin(), before->inputs.end());
    } else if (rewriter.GetGraph()[input].type.shape[axis] != 0) {
      inputs.push_back(input);
    }
  }
  if (inputs.size() == 1) return rewriter.Reshape(inputs[0], rewriter.Shape(node.outputs[0]));
  if (inputs.empty() || inputs == node.inputs) return kNoValue;
  return rewriter.Add(node.op, std::move(inputs));
}

}  // namespace

ValueId SimplifyMovement(Rewriter& rewriter, const Node& node) {
  if (node.op.Is<op::Reshape>()) return SimplifyReshape(rewriter, node);
  if (const auto* slice = node.op.As<op::Slice>()) return SimplifySlice(rewriter, node, *slice);
  if (const auto* concat = node.op.As<op::Concat>()) {
    return SimplifyConcat(rewriter, node, concat->axis);
  }
  if (const auto* pad = node.op.As<op::Pad>()) {
    return AllZero(pad->before) && AllZero(pad->after) ? node.inputs[0] : kNoValue;
  }
  if (const auto* pool = node.op.As<op::Pool>()) {
    const op::Window& window = pool->window;
    const bool is_copy = ElementCount(window.size) == 1 && ElementCount(window.strides) == 1 &&
                         AllZero(window.pad_before) && AllZero(window.pad_after);
    return is_copy ? node.inputs[0] : kNoValue;
  }
  if (node.op.Is<op::Reduce>()) {
    const bool is_copy = rewriter.Shape(node.inputs[0]) == rewriter.Shape(node.outputs[0]);
    return is_copy ? node.inputs[0] : kNoValue;
  }
  return kNoValue;
}

ValueId GatherAsSlice(Rewriter& rewriter, const Node& node) {
  const auto* gather = node.op.As<op::Gather>();
  if (gather == nullptr || !rewriter.IsConstant(node.inputs[1])) return kNoValue;
  const NDArray constant = rewriter.GetGraph()[node.inputs[1]].constant;
  if (constant.ByteSize() == 0 || constant.ByteSize() > kMaxScannedIndexBytes) return kNoValue;
  const std::vector<int64_t> indices = ToIntegers(constant);

  Dims shape = rewriter.Shape(node.inputs[0]);
  const Dim extent = shape[gather->axis];
  const bool from_end = indices[0] < 0;
  for (int64_t index : indices) {
    // Out of range, a Gather fails only if it runs.
    if ((index < 0) != from_end || index >= extent.Highest() || index < -extent.Highest()) {
      return kNoValue;
    }
  }
  const int64_t step = indices.size() > 1 ? indices[1] - indices[0] : 1;
  for (size_t i = 1; i < indices.size(); ++i) {
    if (indices[i] - indices[i - 1] != step) return kNoValue;
  }

  shape[gather->axis] = static_cast<int64_t>(indices.size());
  op::Slice slice{.starts = Dims(shape.size()), .steps = Dims(shape.size(), 1), .shape = shape};
  slice.starts[gather->axis] = from_end ? extent + indices[0] : indices[0];
  slice.steps[gather->axis] = step;
  return rewriter.Reshape(rewriter.Add(std::move(slice), {node.inputs[0]}),
                          rewriter.Shape(node.outputs[0]));
}

}  // namespace tensorrt::rule
