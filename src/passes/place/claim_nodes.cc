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
  const auto keeps_what_is_read = [&](const Call& joined, std::span<const Call> group) {
    const auto is_lost = [&](const Operand& output) {
      int64_t readers = 0;
      for (const Call& call : group)
        readers += std::ranges::count(call.inputs, output.value, &Operand::value);
      return uses[output.value] > readers &&
             std::ranges::count(joined.outputs, output.value, &Operand::value) == 0;
    };
    return std::ranges::none_of(
        group, [&](const Call& call) { return std::ranges::any_of(call.outputs, is_lost); });
  };
  ForEachBlock(graph.main, [&](Block& block) {
    std::vector<Node> nodes;
    std::vector<Call> upcoming;  // From `next` on, while they are the target's kernels.
    for (size_t next = 0; next < block.nodes.size();) {
      while (upcoming.size() < kLongestClaim && next + upcoming.size() < block.nodes.size()) {
        const Node& node = block.nodes[next + upcoming.size()];
        if (node.op.IsControl() || !SameDevice(node.device, target.Device())) break;
        upcoming.push_back(MakeCall(graph, node));
      }
      nodes.push_back(std::move(block.nodes[next]));
      size_t count = upcoming.size();
      for (; count > 1; --count) {
        const std::span<const Call> group = std::span(upcoming).first(count);
        std::optional<Call> joined = target.Claim(group);
        if (!joined || !keeps_what_is_read(*joined, group)) continue;
        nodes.back() = {.op = std::move(joined->op),
                        .name = joined->node,
                        .inputs = ValuesOf(joined->inputs),
                        .outputs = ValuesOf(joined->outputs),
                        .device = target.Device()};
        break;
      }
      upcoming.erase(upcoming.begin(), upcoming.begin() + static_cast<ptrdiff_t>(count));
      next += std::max<size_t>(count, 1);
    }
    block.nodes = std::move(nodes);
  });
}

}  // namespace tensorrt
