#include "passes/place/claim_nodes.h"

#include <algorithm>

#include "device/dltensor.h"

namespace tensorrt {
namespace {

ValueIds ValuesOf(const std::vector<Operand>& operands) {
  ValueIds ids;
  for (const Operand& operand : operands) ids.push_back(operand.value);
  return ids;
}

}  // namespace

void ClaimNodes(Graph& graph, const Backend& target) {
  const std::vector<int> uses = CountUses(graph);
  const auto join = [&](Node& first, const Node& second) {
    if (!SameDevice(first.device, target.Device()) || !SameDevice(second.device, target.Device()) ||
        first.outputs.size() != 1 || second.Input(0) != first.outputs[0]) {
      return false;
    }
    const ValueId between = first.outputs[0];
    std::optional<Call> both = target.Claim(MakeCall(graph, first), MakeCall(graph, second));
    if (!both ||
        (uses[between] > 1 && std::ranges::count(both->outputs, between, &Operand::value) == 0)) {
      return false;
    }
    first = {.op = std::move(both->op),
             .name = both->node,
             .inputs = ValuesOf(both->inputs),
             .outputs = ValuesOf(both->outputs),
             .device = first.device};
    return true;
  };
  ForEachBlock(graph.main, [&](Block& block) {
    std::vector<Node> nodes;
    for (Node& node : block.nodes) {
      if (nodes.empty() || !join(nodes.back(), node)) nodes.push_back(std::move(node));
    }
    block.nodes = std::move(nodes);
  });
}

}  // namespace tensorrt
