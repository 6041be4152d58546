#include <algorithm>
#include <utility>

#include "passes/fuse/access_pattern.h"
#include "passes/match.h"
#include "passes/rules.h"

namespace tensorrt::rule {
namespace {

constexpr size_t kOperands = 3;

// A product with a constant matrix of its own. Merging a shared one would copy it for each layer.
bool IsProjection(const Rewriter& rewriter, const Node* node) {
  if (!OpAs<op::MatMul>(node) && !OpAs<op::BlockMatMul>(node)) return false;
  const auto is_fixed = [&](size_t input) {
    return node->Input(input) == kNoValue || rewriter.IsConstant(node->inputs[input]);
  };
  return is_fixed(op::kWeights) && rewriter.Uses(node->inputs[op::kWeights]) == 1 &&
         is_fixed(op::kBias) && is_fixed(op::kWeightZero) &&
         node->Input(op::kResidual) == kNoValue &&
         (node->op.Is<op::BlockMatMul>() || rewriter.Rank(node->inputs[op::kWeights]) == 2);
}

// Dynamic quantisation scales by the product of a number from this run and a constant.
struct SplitScale {
  ValueId dynamic = kNoValue;
  Argument fixed{};
};

std::optional<SplitScale> ScaleOf(const Rewriter& rewriter, const Node& product) {
  ValueId scale = product.Input(op::kScale);
  if (scale == kNoValue || rewriter.IsConstant(scale)) return SplitScale{.fixed = {scale, 1}};
  if (const Node* node = rewriter.Producer(scale); OpAs<op::Reshape>(node)) scale = node->inputs[0];
  const auto operation = Match(rewriter, scale, ScalarOp::kMul);
  if (!operation || !product.op.Is<op::MatMul>()) return std::nullopt;
  const auto& [dynamic, fixed, unused] = operation->args;
  const bool splits = !dynamic.IsNumber() && Product(rewriter.Shape(dynamic.value)) == 1 &&
                      (fixed.IsNumber() || rewriter.IsConstant(fixed.value));
  return splits ? std::optional(SplitScale{dynamic.value, fixed}) : std::nullopt;
}

bool AreSiblings(const Rewriter& rewriter, const Node& a, const Node& b) {
  const std::optional<SplitScale> scale_a = ScaleOf(rewriter, a);
  const std::optional<SplitScale> scale_b = ScaleOf(rewriter, b);
  const auto both_or_neither = [&](size_t input) {
    return (a.Input(input) == kNoValue) == (b.Input(input) == kNoValue);
  };
  return a.op == b.op && a.inputs[op::kData] == b.inputs[op::kData] &&
         a.Input(op::kDataZero) == b.Input(op::kDataZero) && both_or_neither(op::kWeightZero) &&
         both_or_neither(op::kScale) && scale_a && scale_b &&
         scale_a->dynamic == scale_b->dynamic &&
         rewriter.DTypeOf(a.inputs[op::kWeights]) == rewriter.DTypeOf(b.inputs[op::kWeights]);
}

// Makes a view of rows of `width` elements one of the same columns, from `first`, of longer rows.
bool Widen(op::HeadView& view, const Dims& extents, const Dim& depth, const Dim& width,
           const Dim& first, const Dim& total) {
  Dim reach = view.offset + depth;
  view.offset = view.offset + first;
  size_t axis = 0;
  for (Dim* stride : {&view.batch_stride, &view.head_stride, &view.row_stride}) {
    if (const std::optional<Dim> rows = ExactQuotient(*stride, width)) {
      *stride = *rows * total;
    } else {
      reach = reach + *stride * (extents[axis] - 1);
    }
    ++axis;
  }
  return reach.IsStatic() && reach.Value() <= width.Value();
}

Dim WidthOf(const Rewriter& rewriter, const Node& product) {
  return rewriter.Shape(product.outputs[0]).back();
}

ValueId Merge(Rewriter& rewriter, const std::vector<const Node*>& products) {
  const Node& model = *products[0];
  const auto* matmul = model.op.As<op::MatMul>();
  const auto join = [&](int axis, FunctionRef<ValueId(const Node&)> part_of) {
    std::vector<ValueId> parts;
    for (const Node* product : products) parts.push_back(part_of(*product));
    return rewriter.Add(op::Concat{axis}, std::move(parts));
  };
  const auto join_channels = [&](FunctionRef<ValueId(const Node&)> part_of) {
    return join(0, [&](const Node& product) {
      const ValueId part = part_of(product);
      if (matmul == nullptr && rewriter.Rank(part) == 2) return part;
      const ValueId flat = rewriter.Reshape(part, {Product(rewriter.Shape(part))});
      return rewriter.Repeat(flat, {WidthOf(rewriter, product)});
    });
  };

  std::vector<ValueId> inputs = model.inputs;
  inputs.resize(op::kProductInputCount, kNoValue);
  inputs[op::kWeights] = join(matmul == nullptr || matmul->transpose_weights ? 0 : 1,
                              [](const Node& product) { return product.inputs[op::kWeights]; });
  const auto has_bias = [](const Node* product) { return product->Input(op::kBias) != kNoValue; };
  if (std::any_of(products.begin(), products.end(), has_bias)) {
    inputs[op::kBias] = join_channels([&](const Node& product) {
      return has_bias(&product) ? product.inputs[op::kBias] : rewriter.Real(0);
    });
  }
  if (inputs[op::kWeightZero] != kNoValue) {
    inputs[op::kWeightZero] =
        join_channels([](const Node& product) { return product.inputs[op::kWeightZero]; });
  }
  if (ValueId& scale = inputs[op::kScale]; scale != kNoValue) {
    scale = join_channels(
        [&](const Node& product) { return ScaleOf(rewriter, product)->fixed.ToValue(rewriter); });
    if (const ValueId dynamic = ScaleOf(rewriter, model)->dynamic; dynamic != kNoValue) {
      scale = rewriter.Apply(ScalarOp::kMul, {rewriter.Reshape(dynamic, {1}), scale});
    }
  }
  if (!rewriter.IsConstant(inputs[op::kWeights])) return kNoValue;
  return rewriter.Add(model.op, std::move(inputs), model.name);
}

// Products of one input that are only laid side by side.
ValueId MergeConcatenated(Rewriter& rewriter, const Node& node) {
  if (node.op.As<op::Concat>()->axis + 1 != rewriter.Rank(node.outputs[0])) return kNoValue;
  std::vector<const Node*> products;
  for (const ValueId input : node.inputs) {
    products.push_back(rewriter.SoleProducer(input));
    if (!IsProjection(rewriter, products.back()) ||
        !AreSiblings(rewriter, *products.back(), *products[0]))
      return kNoValue;
  }
  return Merge(rewriter, products);
}

}  // namespace

ValueId MergeProjections(Rewriter& rewriter, const Node& node) {
  if (node.op.Is<op::Concat>()) return MergeConcatenated(rewriter, node);
  if (!node.op.Is<op::Attention>()) return kNoValue;
  op::Attention attention = *node.op.As<op::Attention>();

  // Keys and values always share their source, and in cross-attention the queries do not.
  std::vector<size_t> operands;
  std::vector<const Node*> products;
  const Node* values = rewriter.SoleProducer(node.inputs[2]);
  if (!IsProjection(rewriter, values)) return kNoValue;
  Dim total = 0;
  for (size_t i = 0; i < kOperands; ++i) {
    const Node* product = rewriter.SoleProducer(node.inputs[i]);
    if (!IsProjection(rewriter, product) || !AreSiblings(rewriter, *product, *values)) continue;
    operands.push_back(i);
    products.push_back(product);
    total = total + WidthOf(rewriter, *product);
  }
  if (operands.size() < 2) return kNoValue;

  op::HeadView* views[kOperands] = {&attention.q, &attention.k, &attention.v};
  Dim first = 0;
  for (size_t j = 0; j < operands.size(); ++j) {
    const size_t i = operands[j];
    const Dims extents = i == 0 ? Dims{attention.batch, attention.heads, attention.queries}
                                : Dims{attention.batch, attention.key_heads, attention.keys};
    const Dim width = WidthOf(rewriter, *products[j]);
    const Dim& depth = i == 2 ? attention.value_depth : attention.depth;
    if (!Widen(*views[i], extents, depth, width, first, total)) return kNoValue;
    first = first + width;
  }

  const ValueId merged = Merge(rewriter, products);
  if (merged == kNoValue) return kNoValue;
  std::vector<ValueId> inputs = node.inputs;
  for (size_t i : operands) inputs[i] = merged;
  return rewriter.Add(std::move(attention), std::move(inputs));
}

}  // namespace tensorrt::rule
