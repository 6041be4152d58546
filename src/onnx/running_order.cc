#include "onnx/running_order.h"

#include <unordered_map>

namespace tensorrt::onnx {

void ForEachRead(const NodeProto& node, FunctionRef<void(std::string_view)> visit) {
  for (const std::string_view input : node.inputs) visit(input);
  for (const AttributeProto& attribute : node.attributes) {
    if (!attribute.graph) continue;
    // Sibling scopes may use the same names, so a subgraph's own ones say nothing about order.
    std::unordered_map<std::string_view, size_t> own;
    for (const auto& input : attribute.graph->inputs) own[input.name];
    for (const auto& initializer : attribute.graph->initializers) own[initializer.name];
    for (const NodeProto& inner : attribute.graph->nodes) {
      for (const std::string_view output : inner.outputs) own[output];
    }
    const auto visit_outer = [&](std::string_view name) {
      if (!own.contains(name)) visit(name);
    };
    for (const NodeProto& inner : attribute.graph->nodes) ForEachRead(inner, visit_outer);
    for (const auto& output : attribute.graph->outputs) visit_outer(output.name);
  }
}

std::vector<const NodeProto*> RunningOrder(const GraphProto& graph) {
  const size_t count = graph.nodes.size();
  std::unordered_map<std::string_view, size_t> producers;
  for (size_t i = 0; i < count; ++i) {
    for (const std::string_view output : graph.nodes[i].outputs) {
      if (!output.empty()) producers.emplace(output, i);
    }
  }

  // Depth first, without recursion. A cycle is cut anywhere, and shows as an undefined tensor.
  enum State : uint8_t { kNew, kOpen, kPlaced };
  std::vector<State> states(count, kNew);
  std::vector<const NodeProto*> order;
  std::vector<size_t> pending;
  for (size_t i = count; i-- > 0;) pending.push_back(i);
  while (!pending.empty()) {
    const size_t i = pending.back();
    if (states[i] == kNew) {
      states[i] = kOpen;
      ForEachRead(graph.nodes[i], [&](std::string_view name) {
        const auto found = producers.find(name);
        if (found != producers.end() && states[found->second] == kNew) {
          pending.push_back(found->second);
        }
      });
    } else {
      if (states[i] == kOpen) order.push_back(&graph.nodes[i]);
      states[i] = kPlaced;
      pending.pop_back();
    }
  }
  return order;
}

}  // namespace tensorrt::onnx
