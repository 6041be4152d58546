#include <algorithm>
#include <cstring>
#include <utility>

#include "passes/formula.h"
#include "passes/ramp.h"
#include "passes/rules.h"

namespace tensorrt::rule {
namespace {

constexpr size_t kMaxScannedBytes = 256 << 10;

bool IsUniformConstant(const Value& value) {
  if (!value.constant.Defined()) return false;
  const size_t bytes = value.constant.ByteSize();
  if (bytes == 0 || bytes > kMaxScannedBytes) return false;
  const auto* data = static_cast<const char*>(value.constant.GetNativePtr());
  const auto element = static_cast<size_t>(SizeOf(value.type.dtype));
  return std::memcmp(data, data + element, bytes - element) == 0;
}

// What `id` broadcasts, or `id` itself.
ValueId WithoutRepeat(const Rewriter& rewriter, ValueId id) {
  const Node* node = rewriter.Producer(id);
  const auto* slice = OpAs<op::Slice>(node);
  if (slice == nullptr) return id;
  const Dims from = rewriter.Shape(node->inputs[0]);
  for (size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis] == 1) continue;
    const Dim& step = slice->steps[axis];
    const bool keeps_or_repeats = (from[axis] == slice->shape[axis] || !step.IsStatic()) &&
                                  step == RepeatStep(from[axis], slice->shape[axis]);
    if (slice->starts[axis] != 0 || !keeps_or_repeats) return id;
  }
  return node->inputs[0];
}

}  // namespace

ValueId SimplifyElementwise(Rewriter& rewriter, const Node& node) {
  const auto* elementwise = node.op.As<op::Elementwise>();
  if (elementwise == nullptr || elementwise->expr.terms.size() > kMaxFormulaTerms) return kNoValue;
  const Graph& graph = rewriter.GetGraph();
  const Dims shape = rewriter.Shape(node.outputs[0]);
  Formula formula(rewriter);

  // A mask that hides no position, such as an encoder's `query >= 0`, would only widen the others.
  if (const std::optional<Ramp> margin = MarginOf(rewriter, &node);
      margin && !margin->IsLevel() && margin->IsNeverNegative()) {
    const Term holds{.op = ScalarOp::kConstant, .dtype = DType::kBool, .integer = 1};
    return Compute(rewriter, formula.Extract(formula.Append(holds)), shape);
  }

  // With one input that has the whole shape, the others can shrink without shrinking the result.
  const bool is_anchored = std::any_of(node.inputs.begin(), node.inputs.end(), [&](ValueId id) {
    return graph[id].type.shape == shape && !IsUniformConstant(graph[id]) &&
           WithoutRepeat(rewriter, id) == id;
  });
  std::vector<int32_t> inputs;
  for (ValueId id : node.inputs) {
    if (is_anchored || rewriter.Uses(id) == 1) id = WithoutRepeat(rewriter, id);
    const bool is_inlined =
        IsUniformConstant(graph[id]) &&
        (is_anchored || Product(graph[id].type.shape) == 1 || graph[id].type.dtype == DType::kBool);
    inputs.push_back(is_inlined ? formula.Element(id) : formula.Input(id));
  }
  Formula::Result simpler = formula.Extract(formula.Inline(elementwise->expr, inputs));
  const bool is_copy = simpler.expr.terms.size() == 1;
  const bool is_same = simpler.inputs == node.inputs && SameBits(simpler.expr, elementwise->expr);
  return is_same && !is_copy ? kNoValue : Compute(rewriter, std::move(simpler), shape);
}

}  // namespace tensorrt::rule
