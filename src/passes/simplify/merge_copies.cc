#include <numeric>
#include <utility>

#include "device/host_array.h"
#include "passes/rules.h"

namespace tensorrt::rule {
namespace {

constexpr int64_t kMinRowLength = 16;   // Shorter rows are better copied by strides.
constexpr int64_t kMaxRows = 16 << 10;  // Keeps the table of indices small.
constexpr int kMaxNodes = 24;

// Repeats a tree of copies on the numbers of the rows that it moves, if all come from one tensor.
class RowTracer {
 public:
  explicit RowTracer(Rewriter& rewriter) : rewriter_(rewriter) {}

  ValueId AsGather(const Node& root) {
    // The source first, since it tells how long a row is.
    source_ = root.inputs[0];
    for (int i = 0; i < kMaxNodes && IsCopy(rewriter_.Producer(source_)); ++i) {
      source_ = rewriter_.Producer(source_)->inputs[0];
    }
    // Images are left alone: backends store them in layouts that have no such rows.
    const Node* origin = rewriter_.Producer(source_);
    if (!OpAs<op::Normalize>(origin) && !OpAs<op::MatMul>(origin)) return kNoValue;
    const Dims shape = rewriter_.Shape(source_);
    if (!IsStatic(shape) || shape.back().Value() < kMinRowLength) return kNoValue;
    length_ = shape.back().Value();

    const ValueId indices = Trace(root.outputs[0]);
    if (indices == kNoValue || copies_ < 2) return kNoValue;
    const ValueId rows = rewriter_.Reshape(source_, {FloorDiv(Product(shape), length_), length_});
    const ValueId flat = rewriter_.Reshape(indices, {Product(rewriter_.Shape(indices))});
    return rewriter_.Reshape(rewriter_.Add(op::Gather{0}, {rows, flat}),
                             rewriter_.Shape(root.outputs[0]));
  }

  bool IsCopy(const Node* node) const {
    return OpAs<op::Reshape>(node) || OpAs<op::Transpose>(node) || OpAs<op::Slice>(node) ||
           OpAs<op::Concat>(node) ||
           (OpAs<op::Gather>(node) && rewriter_.IsConstant(node->inputs[1]));
  }

 private:
  // Whether the node keeps rows whole. `op` is its copy, changed here to work on their numbers.
  bool MovesRows(const Node& node, Op& op, const Dims& shape) const {
    const int last = rewriter_.Rank(node.inputs[0]) - 1;
    if (auto* reshape = op.As<op::Reshape>()) reshape->shape = shape;
    if (const auto* transpose = op.As<op::Transpose>()) return transpose->perm.back() == last;
    if (const auto* gather = op.As<op::Gather>()) return gather->axis != last;
    auto* slice = op.As<op::Slice>();
    if (slice == nullptr) return true;
    slice->shape = shape;
    return slice->starts[last] == 0 && slice->steps[last] == 1;
  }

  // A constant that holds, for each row of `id`, its number in the source.
  ValueId Trace(ValueId id) {
    Dims shape = rewriter_.Shape(id);
    if (++visited_ > kMaxNodes || shape.empty() || !IsStatic(shape) ||
        shape.back().Value() % length_ != 0) {
      return kNoValue;
    }
    shape.back() = shape.back().Value() / length_;
    if (Product(shape).Value() > kMaxRows) return kNoValue;
    if (id == source_) {
      const NDArray numbers = HostArray(ToExtents(shape), DType::kInt32);
      std::iota(Elements<int32_t>(numbers).begin(), Elements<int32_t>(numbers).end(), 0);
      return rewriter_.Constant(numbers);
    }

    const Node* node = rewriter_.Producer(id);
    if (!IsCopy(node) || rewriter_.Rank(node->inputs[0]) == 0) return kNoValue;
    Op op = node->op;
    if (!MovesRows(*node, op, shape)) return kNoValue;
    copies_ += op.Is<op::Reshape>() ? 0 : 1;
    std::vector<ValueId> inputs = node->inputs;
    for (ValueId& input : std::span(inputs).first(op.Is<op::Gather>() ? 1 : inputs.size())) {
      input = Trace(input);
      if (input == kNoValue) return kNoValue;
    }
    const ValueId numbers = rewriter_.Add(std::move(op), std::move(inputs));
    return rewriter_.IsConstant(numbers) ? numbers : kNoValue;
  }

  Rewriter& rewriter_;
  ValueId source_ = kNoValue;
  int64_t length_ = 0;
  int visited_ = 0;
  int copies_ = 0;
};

}  // namespace

ValueId MergeCopies(Rewriter& rewriter, const Node& node) {
  RowTracer tracer(rewriter);
  return tracer.IsCopy(&node) && !node.op.Is<op::Reshape>() ? tracer.AsGather(node) : kNoValue;
}

}  // namespace tensorrt::rule
