#include <algorithm>
#include <utility>

#include "passes/formula.h"
#include "passes/match.h"
#include "passes/rules.h"

namespace tensorrt::rule {
namespace {

constexpr size_t kMaxFusedInputs = 6;  // What every GPU's kernels can bind.

// Up to here a launch costs more than computing a broadcast operand again for each element.
constexpr int64_t kMaxRecomputedElements = 2048;

// Whether every reader may as well compute it: one operation on a single number costs less than a
// launch, and quantised numbers are cheaper to read than what they stand for.
bool IsCheapToRepeat(const Rewriter& rewriter, const Node& node) {
  constexpr size_t kMaxDequantizeTerms = 8;
  if (Product(rewriter.Shape(node.outputs[0])) == 1 && AsOperation(&node)) return true;
  return node.inputs.size() == 1 && IsByte(rewriter.DTypeOf(node.inputs[0])) &&
         SizeOf(rewriter.DTypeOf(node.outputs[0])) > 1 &&
         node.op.As<op::Elementwise>()->expr.terms.size() <= kMaxDequantizeTerms;
}

// A node that grows by swallowing the Elementwise nodes before it.
class Chain {
 public:
  Chain(Rewriter& rewriter, const Node& node, bool stops_at_quantized)
      : rewriter_(rewriter),
        fused_{node.op.As<op::Elementwise>()->expr, node.inputs},
        reads_(node.inputs),
        shape_(rewriter.Shape(node.outputs[0])),
        stops_at_quantized_(stops_at_quantized) {}

  bool Grow() {
    for (size_t i = 0; i < fused_.inputs.size(); ++i) {
      const Node* before = rewriter_.Producer(fused_.inputs[i]);
      if (OpAs<op::Elementwise>(before) && Swallow(*before)) return true;
    }
    return false;
  }

  const Formula::Result& Fused() const { return fused_; }

 private:
  bool Swallow(const Node& node) {
    const ValueId id = node.outputs[0];
    const Expr& expr = node.op.As<op::Elementwise>()->expr;
    const bool is_only_reader = std::count(reads_.begin(), reads_.end(), id) == rewriter_.Uses(id);
    if (!is_only_reader && (stops_at_quantized_ || !IsCheapToRepeat(rewriter_, node))) return false;
    if (stops_at_quantized_ && IsByte(rewriter_.DTypeOf(id))) return false;
    const Dim count = Product(shape_);
    if (count.Highest() > kMaxRecomputedElements && Product(rewriter_.Shape(id)) != count) {
      return false;
    }
    if (expr.terms.size() + fused_.expr.terms.size() > kMaxFusedTerms) return false;

    Formula formula(rewriter_);
    std::vector<int32_t> args;
    for (ValueId input : node.inputs) args.push_back(formula.Input(input));
    const int32_t inlined = formula.Inline(expr, args);
    args.clear();
    for (ValueId input : fused_.inputs)
      args.push_back(input == id ? inlined : formula.Input(input));
    Formula::Result grown = formula.Extract(formula.Inline(fused_.expr, args));
    if (grown.inputs.size() > kMaxFusedInputs) return false;
    fused_ = std::move(grown);
    if (is_only_reader) reads_.insert(reads_.end(), node.inputs.begin(), node.inputs.end());
    return true;
  }

  Rewriter& rewriter_;
  Formula::Result fused_;
  std::vector<ValueId> reads_;  // The inputs of the nodes that fusing removes.
  Dims shape_;
  bool stops_at_quantized_;
};

ValueId FuseChain(Rewriter& rewriter, const Node& node, bool only_unary) {
  if (!node.op.Is<op::Elementwise>() || node.inputs.size() > kMaxFusedInputs) return kNoValue;
  Chain chain(rewriter, node, /*stops_at_quantized=*/only_unary);
  std::optional<Formula::Result> best;
  // Steps that simplify away do not count towards the limit on terms, so they have their own.
  for (size_t step = 0; step < kMaxFusedTerms && chain.Grow(); ++step) {
    if (!only_unary || chain.Fused().inputs.size() == 1) best = chain.Fused();
    if (only_unary && chain.Fused().inputs.size() > 3) break;
  }
  return best ? Compute(rewriter, std::move(*best), rewriter.Shape(node.outputs[0])) : kNoValue;
}

bool Rearranges(const Node* node) { return OpAs<op::Reshape>(node) || OpAs<op::Transpose>(node); }

// Whether a function of `id` alone would become part of the node that computes its elements.
bool AbsorbsFunction(const Rewriter& rewriter, ValueId id) {
  const Node* node = rewriter.SoleProducer(id);
  if (Rearranges(node)) node = rewriter.SoleProducer(node->inputs[0]);
  return IsProduct(node) || OpAs<op::Elementwise>(node);
}

ValueId HoistAboveConcat(Rewriter& rewriter, const Node& node, const Node& concat) {
  std::vector<ValueId> parts = concat.inputs;
  const auto absorbs = [&](ValueId part) { return AbsorbsFunction(rewriter, part); };
  if (!std::all_of(parts.begin(), parts.end(), absorbs)) return kNoValue;
  for (ValueId& part : parts) part = rewriter.Add(node.op, {part});
  return rewriter.Add(concat.op, std::move(parts), concat.name);
}

}  // namespace

ValueId FuseUnaryChain(Rewriter& rewriter, const Node& node) {
  return FuseChain(rewriter, node, /*only_unary=*/true);
}

ValueId FuseElementwise(Rewriter& rewriter, const Node& node) {
  return FuseChain(rewriter, node, /*only_unary=*/false);
}

ValueId HoistElementwise(Rewriter& rewriter, const Node& node) {
  if (!node.op.Is<op::Elementwise>()) return kNoValue;
  const Node* move = rewriter.SoleProducer(node.inputs[0]);
  const bool widens =
      SizeOf(rewriter.DTypeOf(node.outputs[0])) > SizeOf(rewriter.DTypeOf(node.inputs[0]));
  if (move == nullptr || widens) return kNoValue;
  const bool is_unary = node.inputs.size() == 1;
  if (move->op.Is<op::Concat>())
    return is_unary ? HoistAboveConcat(rewriter, node, *move) : kNoValue;
  if (!Rearranges(move)) return kNoValue;
  if (is_unary && !AbsorbsFunction(rewriter, move->inputs[0])) return kNoValue;

  std::vector<ValueId> inputs;
  for (ValueId input : node.inputs) {
    const Node* other = rewriter.SoleProducer(input);
    if (other == nullptr || other->op != move->op ||
        rewriter.Shape(other->inputs[0]) != rewriter.Shape(move->inputs[0])) {
      return kNoValue;
    }
    inputs.push_back(other->inputs[0]);
  }
  return rewriter.Add(move->op, {rewriter.Add(node.op, std::move(inputs))}, move->name);
}

}  // namespace tensorrt::rule
