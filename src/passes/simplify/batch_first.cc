#include <algorithm>
#include <optional>
#include <utility>

#include "passes/fuse/access_pattern.h"
#include "passes/match.h"
#include "passes/rules.h"

namespace tensorrt::rule {
namespace {

const Node* ProducerBehindReshape(const Rewriter& rewriter, ValueId id) {
  const Node* node = rewriter.Producer(id);
  return OpAs<op::Reshape>(node) ? rewriter.Producer(node->inputs[0]) : node;
}

// The order in which [outer, inner, length] is read as [inner, outer, length].
Runs SwappedOrder(const Dim& outer, const Dim& inner, const Dim& length) {
  return {{inner, length}, {outer, inner * length}, {length, 1}};
}

// A product that treats all rows alike, and whose rows are those of `rows` in a swapped order.
struct SwappedProduct {
  const Node* product;
  ValueId rows;
  Dim outer, inner, columns;

  // `uses` is how many inputs may read `id`.
  static std::optional<SwappedProduct> Find(const Rewriter& rewriter, ValueId id, int uses) {
    const Node* product = ProducerBehindReshape(rewriter, id);
    const auto* matmul = OpAs<op::MatMul>(product);
    const bool has_one_matrix =
        OpAs<op::BlockMatMul>(product) || (matmul != nullptr && !matmul->transpose_data &&
                                           rewriter.Rank(product->inputs[op::kWeights]) == 2);
    if (!has_one_matrix || rewriter.Uses(id) != uses ||
        (product->outputs[0] != id && rewriter.Uses(product->outputs[0]) != 1) ||
        (product->inputs.size() > op::kResidual && product->inputs[op::kResidual] != kNoValue)) {
      return std::nullopt;
    }
    const Node* swap = ProducerBehindReshape(rewriter, product->inputs[op::kData]);
    if (!OpAs<op::Transpose>(swap)) return std::nullopt;
    const Runs order = OrderOf(rewriter.Shape(swap->inputs[0]), swap->op);
    const Dim depth = rewriter.Shape(product->inputs[op::kData]).back();
    if (order.size() != 3 || order != SwappedOrder(order[1].extent, order[0].extent, depth)) {
      return std::nullopt;
    }
    return SwappedProduct{product, swap->inputs[0], order[1].extent, order[0].extent,
                          rewriter.Shape(product->outputs[0]).back()};
  }

  // [outer, inner, columns]
  ValueId Unswapped(Rewriter& rewriter) const {
    std::vector<ValueId> inputs = product->inputs;
    const Dim depth = rewriter.Shape(inputs[op::kData]).back();
    inputs[op::kData] = rewriter.Reshape(rows, {outer, inner, depth});
    return rewriter.Add(product->op, std::move(inputs), product->name);
  }

  // Whether the view takes each batch from `outer`, each row from `inner`, and all else from the
  // columns. `width` is that of a head.
  bool IsReadBy(const op::HeadView& view, const Dim& heads, const Dim& width) const {
    const Dim spare = columns - view.offset - (heads - 1) * view.head_stride - width;
    return view.batch_stride == columns && view.row_stride == outer * columns &&
           spare.Lowest() >= 0;
  }
};

ValueId BeforeTranspose(Rewriter& rewriter, const Node& node) {
  const std::optional<SwappedProduct> found = SwappedProduct::Find(rewriter, node.inputs[0], 1);
  if (!found || OrderOf(rewriter.Shape(node.inputs[0]), node.op) !=
                    SwappedOrder(found->inner, found->outer, found->columns)) {
    return kNoValue;
  }
  return rewriter.Reshape(found->Unswapped(rewriter), rewriter.Shape(node.outputs[0]));
}

ValueId BeforeAttention(Rewriter& rewriter, const Node& node, op::Attention attention) {
  op::HeadView* const views[] = {&attention.q, &attention.k, &attention.v};
  const std::span<const ValueId> operands = std::span(node.inputs).first(3);
  std::vector<ValueId> inputs = node.inputs;
  for (size_t first = 0; first < operands.size(); ++first) {
    const ValueId id = operands[first];
    const auto found = SwappedProduct::Find(
        rewriter, id, static_cast<int>(std::count(operands.begin() + first, operands.end(), id)));
    bool fits = found && found->outer == attention.batch;
    for (size_t i = first; fits && i < operands.size(); ++i) {
      fits = operands[i] != id ||
             found->IsReadBy(*views[i], i == op::kQueries ? attention.heads : attention.key_heads,
                             i == op::kValues ? attention.value_depth : attention.depth);
    }
    if (!fits) continue;
    const ValueId unswapped = found->Unswapped(rewriter);
    for (size_t i = first; i < operands.size(); ++i) {
      if (operands[i] != id) continue;
      inputs[i] = unswapped;
      views[i]->batch_stride = found->inner * found->columns;
      views[i]->row_stride = found->columns;
    }
  }
  return inputs == node.inputs ? kNoValue : rewriter.Add(std::move(attention), std::move(inputs));
}

}  // namespace

ValueId KeepBatchFirst(Rewriter& rewriter, const Node& node) {
  if (node.op.Is<op::Transpose>()) return BeforeTranspose(rewriter, node);
  const auto* attention = node.op.As<op::Attention>();
  return attention != nullptr ? BeforeAttention(rewriter, node, *attention) : kNoValue;
}

}  // namespace tensorrt::rule
