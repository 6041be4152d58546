#include "passes/simplify/tied_tables.h"
#include "graph/builder.h"

#include <map>

namespace tensorrt {
namespace {

bool ShareBlocks(Graph& graph) {
  std::map<const void*, ValueId> blocks_at;
  std::vector<Node>& nodes = graph.main.nodes;
  for (const Node& node : nodes) {
    const ValueId weights = node.Input(op::kWeights);
    if (node.op.Is<op::BlockMatMul>() && graph.IsConstant(weights)) {
      blocks_at[graph[weights].constant.GetNativePtr()] = weights;
    }
  }
  bool changed = false;
  for (auto node = nodes.begin(); node != nodes.end(); ++node) {
    const auto* gather = node->op.As<op::Gather>();
    if (gather == nullptr || gather->axis != 0 || !graph.IsConstant(node->inputs[0])) continue;
    const Value& table = graph[node->inputs[0]];
    const auto found = blocks_at.find(table.constant.GetNativePtr());
    if (found == blocks_at.end() || found->second == node->inputs[0]) continue;
    const TensorType& blocks = graph[found->second].type;
    if (blocks.dtype != table.type.dtype || blocks.shape[0] != table.type.shape[0] ||
        Product(blocks.shape) != Product(table.type.shape)) {
      continue;
    }
    Node rows = MakeNode(graph, *gather, {found->second, node->inputs[1]}, node->name);
    node->op = op::Reshape{graph[node->outputs[0]].type.shape};
    node->inputs = rows.outputs;
    node = nodes.insert(node, std::move(rows));
    changed = true;
  }
  return changed;
}

}  // namespace

bool ShareTiedTables(Graph& graph) {
  std::map<ValueId, ValueId> weights_of, table_of;
  bool changed = ShareBlocks(graph);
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
