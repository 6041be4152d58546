#include "passes/simplify/tied_tables.h"

#include <map>

namespace tensorrt {

bool ShareTiedTables(Graph& graph) {
  std::map<ValueId, ValueId> weights_of, table_of;
  bool changed = false;
  for (Node& node : graph.main.nodes) {
    if (const auto* transpose = node.op.As<op::Transpose>()) {
      if (transpose->perm == std::vector{1, 0} && graph.IsConstant(node.inputs[0]))
        weights_of[node.outputs[0]] = node.inputs[0];
    } else if (node.op.Is<op::Gather>() && weights_of.contains(node.inputs[0])) {
      table_of[weights_of[node.inputs[0]]] = node.inputs[0];
    } else if (auto* matmul = node.op.As<op::MatMul>()) {
      ValueId& weights = node.inputs[op::kWeights];
      if (!table_of.contains(weights) || !IsFloat(graph[weights].type.dtype)) continue;
      weights = table_of[weights];
      matmul->transpose_weights = !matmul->transpose_weights;
      changed = true;
    }
  }
  return changed;
}

}  // namespace tensorrt
