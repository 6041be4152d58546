#include <algorithm>

#include "passes/state/steps.h"

namespace tensorrt {
namespace {

void ForEachDim(const Graph& graph, const Node& node, FunctionRef<void(const Dim&)> visit) {
  node.op.ForEachDim(visit);
  for (const ValueId id : node.outputs) std::ranges::for_each(graph[id].type.shape, visit);
}

bool Mentions(const Dim& dim, Symbol wanted) {
  bool mentions = false;
  dim.ForEachSymbol([&](Symbol symbol) { mentions |= symbol.id == wanted.id; });
  return mentions;
}

void TurnDimensionsIntoInputs(Graph& graph, StatePlan& plan) {
  std::erase_if(graph.main.nodes, [&](const Node& node) {
    const auto* dims = node.op.As<op::DimValues>();
    const auto is_known = [&](const Dim& dim) { return IsKnownAtStart(dim, plan); };
    if (dims == nullptr || !std::ranges::all_of(dims->values, is_known)) return false;
    graph.main.parameters.push_back(node.outputs[0]);
    plan.numbers.push_back(dims->values);
    return true;
  });
  if (!graph.input_defaults.empty()) graph.input_defaults.resize(graph.main.parameters.size());
}

// What lies in the padding of a tensor's last axis.
enum class Tail { kNone, kZeros, kAnything };

// Empty if the padding would change what the node gives.
std::optional<Tail> TailAfter(const Graph& graph, const Node& node, const std::vector<Tail>& tails,
                              const Dim& extent) {
  const auto has_tail = [&](ValueId id) { return id != kNoValue && tails[id] != Tail::kNone; };
  if (std::ranges::none_of(node.inputs, has_tail)) return Tail::kNone;
  if (node.op.Is<op::Attention>()) {
    const bool only_masks = node.Input(op::kEnds) != kNoValue && has_tail(node.inputs[op::kMask]) &&
                            std::ranges::count_if(node.inputs, has_tail) == 1;
    return only_masks ? std::optional(Tail::kNone) : std::nullopt;
  }
  const Tail tail = tails[node.inputs[0]];
  const Dims& shape = graph[node.outputs[0]].type.shape;
  if (const auto* reduce = node.op.As<op::Reduce>()) {
    const bool ignores =
        reduce->kind == op::ReduceKind::kSum && tail == Tail::kZeros && shape.back() == 1;
    return ignores ? std::optional(Tail::kNone) : std::nullopt;
  }
  if (shape.empty() || shape.back() != extent) return std::nullopt;
  if (node.op.Is<op::Reshape>()) return tail;
  const auto* elementwise = node.op.As<op::Elementwise>();
  if (elementwise == nullptr) return std::nullopt;
  const auto keeps_zero = [](const Term& term) {
    return term.op == ScalarOp::kInput || term.op == ScalarOp::kCast;
  };
  return node.inputs.size() == 1 && std::ranges::all_of(elementwise->expr.terms, keeps_zero)
             ? tail
             : Tail::kAnything;
}

bool CanPad(const Graph& graph, const StatePlan& plan, ValueId input) {
  const Dims& shape = graph[input].type.shape;
  const std::optional<Symbol> symbol = shape.empty() ? std::nullopt : shape.back().AsSymbol();
  const auto grows = [&](const StatePlan::Agreement& agreement) {
    return Mentions(agreement.extent, *symbol) && !Mentions(agreement.length, *symbol);
  };
  if (!symbol || std::ranges::none_of(plan.agreements, grows)) return false;

  // The extent may show in no shape but as the last of a padded tensor.
  std::vector<Tail> tails(graph.values.size(), Tail::kNone);
  tails[input] = Tail::kZeros;
  const auto is_sound = [&](ValueId id) {
    const Dims& dims = graph[id].type.shape;
    return std::none_of(dims.begin(), dims.end() - (tails[id] != Tail::kNone ? 1 : 0),
                        [&](const Dim& dim) { return Mentions(dim, *symbol); });
  };
  if (!std::ranges::all_of(graph.main.parameters, is_sound)) return false;
  for (const Node& node : graph.main.nodes) {
    const std::optional<Tail> tail = TailAfter(graph, node, tails, shape.back());
    if (!tail) return false;
    tails[node.outputs[0]] = *tail;
    bool is_mentioned = false;
    node.op.ForEachDim([&](const Dim& dim) { is_mentioned |= Mentions(dim, *symbol); });
    if ((is_mentioned && *tail == Tail::kNone) || !std::ranges::all_of(node.outputs, is_sound))
      return false;
  }
  return std::ranges::all_of(graph.main.results,
                             [&](ValueId id) { return tails[id] == Tail::kNone; });
}

}  // namespace

void FixShapes(Graph& graph, StatePlan& plan) {
  // A run with control flow is never replayed, and its conditions are best left on the host.
  if (std::ranges::none_of(graph.main.nodes,
                           [](const Node& node) { return node.op.IsControl(); })) {
    TurnDimensionsIntoInputs(graph, plan);
    for (size_t i = 0; i + plan.HiddenInputs() < graph.main.parameters.size(); ++i) {
      const ValueId id = graph.main.parameters[i];
      if (CanPad(graph, plan, id))
        plan.paddable_inputs.emplace_back(i, *graph[id].type.shape.back().AsSymbol());
    }
  }
  plan.is_in_graph.resize(graph.symbols.size());
  const auto note = [&](const Dim& dim) {
    dim.ForEachSymbol([&](Symbol symbol) { plan.is_in_graph[symbol.id] = true; });
  };
  for (const ValueId id : graph.main.parameters) std::ranges::for_each(graph[id].type.shape, note);
  ForEachNode(graph.main, [&](const Node& node) { ForEachDim(graph, node, note); });
}

}  // namespace tensorrt
