#include "graph/ops/trees.h"

#include "graph/ops/operand_checks.h"

namespace tensorrt::op {

TensorType Infer(const Trees& trees, const Call& call) {
  CheckInputCount(call, 4, 4);
  for (size_t i = 0; i < 4; ++i) {
    CheckDType(call.inputs[i].type, {i % 3 == 0 ? DType::kFloat32 : DType::kInt32}, "an input");
    CheckRank(call.inputs[i].type, i == 2 ? 1 : 2, "an input");
  }
  const Dims& x = call.inputs[0].type.shape;
  const Dims& nodes = call.inputs[1].type.shape;
  const Dims& leaves = call.inputs[3].type.shape;
  if (x[1] == 0 || nodes[1] != 4 || leaves[0].Lowest() < 1 ||
      leaves[0].Highest() > nodes[0].Lowest() || leaves[1].Highest() > trees.columns ||
      trees.kind == ReduceKind::kMean || trees.kind == ReduceKind::kProduct) {
    Reject("the features, nodes and leaves do not fit each other");
  }
  return {DType::kFloat32, {x[0], trees.columns}};
}

}  // namespace tensorrt::op
