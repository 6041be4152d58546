#include "passes/decompose.h"

#include <utility>

#include "graph/builder.h"

namespace tensorrt {
namespace {

void Add(Graph& graph, Block& block, Node node, FunctionRef<bool(const Call&)> is_wanted) {
  const bool is_kernel = !node.op.IsControl() && !node.op.Is<op::Reshape>();
  const Call call = is_kernel ? MakeCall(graph, node) : Call{node.op};
  Block parts;
  GraphBuilder builder(graph, parts);
  const ValueIds results = is_kernel && is_wanted(call) ? Decompose(call, builder) : ValueIds{};
  if (results.empty()) return block.nodes.push_back(std::move(node));
  for (Node& part : parts.nodes) {
    part.name = node.name;
    Add(graph, block, std::move(part), is_wanted);
  }
  // Views give the results the ids that their readers know.
  for (size_t i = 0; i < results.size(); ++i) {
    const ValueId output = node.outputs[i];
    block.nodes.push_back(
        {op::Reshape{graph[output].type.shape}, node.name, {results[i]}, {output}});
  }
}

}  // namespace

void DecomposeNodes(Graph& graph, FunctionRef<bool(const Call&)> is_wanted) {
  ForEachBlock(graph.main, [&](Block& block) {
    for (Node& node : std::exchange(block.nodes, {})) Add(graph, block, std::move(node), is_wanted);
  });
}

}  // namespace tensorrt
