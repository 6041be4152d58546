#include "passes/match.h"
#include "passes/rules.h"

namespace tensorrt::rule {

ValueId KeepWeightsNarrow(Rewriter& rewriter, const Node& node) {
  const auto* wide = node.op.As<op::MatMul>();
  if (wide == nullptr || rewriter.DTypeOf(node.inputs[op::kData]) != DType::kFloat32 ||
      rewriter.Rank(node.inputs[op::kWeights]) != 2) {
    return kNoValue;
  }
  const std::optional<Operation> cast = Match(rewriter, node.inputs[op::kWeights], ScalarOp::kCast);
  if (!cast || cast->args[0].IsNumber()) return kNoValue;
  op::MatMul matmul = *wide;
  std::vector<ValueId> inputs = node.inputs;
  ValueId& weights = inputs[op::kWeights] = cast->args[0].value;
  if (const Node* source = rewriter.Producer(weights);
      OpAs<op::Transpose>(source) && source->op.As<op::Transpose>()->perm[0] == 1) {
    weights = source->inputs[0];
    matmul.transpose_weights = !matmul.transpose_weights;
  }
  const DType dtype = rewriter.DTypeOf(weights);
  if (!rewriter.IsConstant(weights) || !IsFloat(dtype) || SizeOf(dtype) != 2) return kNoValue;
  return rewriter.Add(std::move(matmul), std::move(inputs));
}

}  // namespace tensorrt::rule
