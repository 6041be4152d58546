#include "passes/pair_nodes.h"

#include <optional>
#include <vector>

#include "device/dltensor.h"

namespace tensorrt {
namespace {

template <typename Primitive>
bool IsFloatProduct(const Graph& graph, const Node& node) {
  return node.op.Is<Primitive>() && graph[node.inputs[op::kData]].type.dtype == DType::kFloat32;
}

bool IsBareConv(const Graph& graph, const Node& node) {
  return IsFloatProduct<op::Conv>(graph, node) && node.Input(op::kResidual) == kNoValue;
}

Node PairConvolutions(const Node& first, Node second) {
  second.op = op::ConvPair{*first.op.As<op::Conv>(), *second.op.As<op::Conv>()};
  second.inputs = {first.Input(op::kData), first.Input(op::kWeights), first.Input(op::kBias),
                   second.Input(op::kWeights), second.Input(op::kBias)};
  return second;
}

Node PairWithNormalize(Node product, const Node& norm) {
  product.op = op::NormalizedMatMul{*product.op.As<op::MatMul>(), *norm.op.As<op::Normalize>()};
  product.inputs.resize(op::NormalizedMatMul::kGain, kNoValue);
  product.inputs.insert(product.inputs.end(), {norm.Input(1), norm.Input(2)});
  product.outputs.push_back(norm.outputs[0]);
  return product;
}

std::optional<Node> Pair(const Graph& graph, const std::vector<int>& uses, const Node& first,
                         const Node& second) {
  if (first.outputs.size() != 1 || second.Input(0) != first.outputs[0]) return std::nullopt;
  if (IsBareConv(graph, first) && IsBareConv(graph, second) && uses[first.outputs[0]] == 1) {
    return PairConvolutions(first, second);
  }
  if (IsFloatProduct<op::MatMul>(graph, first) && second.op.Is<op::Normalize>()) {
    return PairWithNormalize(first, second);
  }
  return std::nullopt;
}

}  // namespace

void PairNodes(Graph& graph, const Backend& target) {
  const std::vector<int> uses = CountUses(graph);
  const auto is_on_target = [&](const Node& node) {
    return SameDevice(node.device, target.Device());
  };
  ForEachBlock(graph.main, [&](Block& block) {
    std::vector<Node> nodes;
    for (Node& node : block.nodes) {
      if (!nodes.empty() && is_on_target(nodes.back()) && is_on_target(node)) {
        std::optional<Node> pair = Pair(graph, uses, nodes.back(), node);
        if (pair && target.RunsAsOne(MakeCall(graph, *pair))) {
          nodes.back() = std::move(*pair);
          continue;
        }
      }
      nodes.push_back(std::move(node));
    }
    block.nodes = std::move(nodes);
  });
}

}  // namespace tensorrt
