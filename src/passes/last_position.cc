#include "passes/last_position.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "graph/builder.h"

namespace tensorrt {
namespace {

// The inputs that have the output's positions, if each position depends on its own alone.
std::vector<size_t> PositionalInputs(const Graph& graph, const Node& node) {
  if (node.outputs.size() != 1 || graph[node.outputs[0]].type.Rank() != 3) return {};
  const auto* matmul = node.op.As<op::MatMul>();
  if (node.op.Is<op::BlockMatMul>() || (matmul != nullptr && !matmul->transpose_data &&
                                        graph[node.inputs[op::kWeights]].type.Rank() == 2)) {
    return node.Input(op::kResidual) == kNoValue ? std::vector<size_t>{op::kData}
                                                 : std::vector<size_t>{op::kData, op::kResidual};
  }
  if (node.op.Is<op::Normalize>()) return {0};
  std::vector<size_t> inputs;
  for (size_t i = 0; i < node.inputs.size() && node.op.Is<op::Elementwise>(); ++i) {
    const Dims& shape = graph[node.inputs[i]].type.shape;
    if (shape.size() < 2 || shape.end()[-2] == 1) continue;
    if (shape.size() == 2) return {};
    inputs.push_back(i);
  }
  return inputs;
}

}  // namespace

void KeepLastPosition(Graph& graph, std::span<const std::string> outputs) {
  if (outputs.empty()) return;
  std::vector<int> whole_uses = CountUses(graph);
  std::vector<ValueId*> results;
  for (const std::string& name : outputs) {
    const auto index = static_cast<size_t>(std::ranges::find(graph.output_names, name) -
                                           graph.output_names.begin());
    if (index == graph.output_names.size() || graph[graph.main.results[index]].type.Rank() < 2) {
      Fail(ErrorCode::kInvalidArgument, "the model has no output {} with positions on axis 1",
           Quoted(name));
    }
    if (std::ranges::count(results, &graph.main.results[index]) > 0) continue;
    --whole_uses[*results.emplace_back(&graph.main.results[index])];
  }

  // Backwards, a node shrinks once none of its readers needs all its positions.
  std::vector<std::vector<size_t>> shrunk(graph.main.nodes.size());
  for (size_t i = shrunk.size(); i-- > 0;) {
    const Node& node = graph.main.nodes[i];
    if (node.outputs.empty() || whole_uses[node.outputs[0]] > 0) continue;
    shrunk[i] = PositionalInputs(graph, node);
    for (const size_t input : shrunk[i]) --whole_uses[node.inputs[input]];
  }

  Block block;
  GraphBuilder builder(graph, block);
  std::map<ValueId, ValueId> lasts;
  const auto last_of = [&](ValueId id) {
    if (lasts.contains(id) || graph[id].type.shape[1] == 1)
      return lasts.try_emplace(id, id).first->second;
    op::Slice slice{Dims(graph[id].type.Rank(), 0), Dims(graph[id].type.Rank(), 1),
                    graph[id].type.shape};
    slice.starts[1] = std::exchange(slice.shape[1], 1) - 1;
    return lasts[id] = builder.Add(std::move(slice), {id}, graph[id].name);
  };
  for (size_t i = 0; i < shrunk.size(); ++i) {
    Node& node = graph.main.nodes[i];
    for (const size_t input : shrunk[i]) node.inputs[input] = last_of(node.inputs[input]);
    if (!shrunk[i].empty()) graph[node.outputs[0]].type.shape[1] = 1;
    block.nodes.push_back(std::move(node));
  }
  for (ValueId* result : results) *result = last_of(*result);
  graph.main.nodes = std::move(block.nodes);
}

}  // namespace tensorrt
