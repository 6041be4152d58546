#include "passes/state/keep_state.h"

#include <algorithm>

#include "base/error.h"
#include "passes/simplify/common_subexpressions.h"
#include "passes/simplify/dead_code.h"
#include "passes/state/steps.h"

namespace tensorrt {
namespace {

void MoveToEnd(auto& list, size_t index) {
  std::rotate(list.begin() + index, list.begin() + index + 1, list.end());
}

// `taken` earlier pairs are at the end already.
void MovePorts(Graph& graph, const StatePair& pair, size_t taken) {
  const auto find = [&](size_t count, auto name_at, const std::string& name, const char* role) {
    size_t index = 0;
    while (index < count && name_at(index) != name) ++index;
    if (index + taken < count) return index;
    Fail(ErrorCode::kInvalidArgument, "the state names the {} {}{}", role, Quoted(name),
         index < count ? " twice" : ", which the model does not have");
  };
  ValueIds& inputs = graph.main.parameters;
  const size_t input = find(
      inputs.size(), [&](size_t i) { return graph[inputs[i]].name; }, pair.input, "input");
  const size_t output = find(
      graph.output_names.size(), [&](size_t i) { return graph.output_names[i]; }, pair.output,
      "output");
  MoveToEnd(inputs, input);
  if (!graph.input_defaults.empty()) MoveToEnd(graph.input_defaults, input);
  MoveToEnd(graph.main.results, output);
  MoveToEnd(graph.output_names, output);
}

bool FollowsFromInputs(const Dim& dim, const StatePlan& plan) {
  bool follows = true;
  dim.ForEachSymbol([&](Symbol symbol) { follows &= plan.is_from_inputs[symbol.id]; });
  return follows;
}

StatePlan::Slot SlotFor(const Graph& graph, const StatePlan& plan, const StatePair& pair,
                        const Value& input, const Value& output) {
  const auto reject = [&](std::string_view why) {
    Fail(ErrorCode::kInvalidArgument, "output {}, {}, cannot feed input {}, {}: {}",
         Quoted(pair.output), ToString(output.type, graph.symbols), Quoted(pair.input),
         ToString(input.type, graph.symbols), why);
  };
  const Dims& from = output.type.shape;
  const Dims& to = input.type.shape;
  if (input.type.dtype != output.type.dtype || from.size() != to.size() || output.is_sequence)
    reject("their types differ");
  if (input.format != Format{}) reject("the input is a texture");
  if (pair.capacity < 0 || pair.capacity > kMaxSymbolicExtent)
    reject("the capacity is out of range");

  StatePlan::Slot slot{pair.input, input.type.dtype, input.type.dtype, to, to, -1, pair.capacity};
  for (int axis = 0; axis < std::ssize(to); ++axis) {
    const bool is_open = to[axis].AsSymbol() && !FollowsFromInputs(to[axis], plan);
    if (pair.capacity > 0 && is_open && from[axis] != to[axis] &&
        !FollowsFromInputs(from[axis], plan)) {
      slot.axis = axis;
    } else if (NeverEqual(from[axis], to[axis]) && (pair.capacity == 0 || !is_open)) {
      reject(is_open ? "it grows, so it needs a capacity" : "their shapes differ");
    } else if (is_open && FollowsFromInputs(from[axis], plan)) {
      slot.shape[axis] = from[axis];
    }
  }
  return slot;
}

}  // namespace

bool IsKnownAtStart(const Dim& dim, const StatePlan& plan) {
  bool is_known = true;
  dim.ForEachSymbol([&](Symbol symbol) {
    const auto declares = [&](const StatePlan::Slot& slot) {
      return std::ranges::any_of(slot.declared,
                                 [&](const Dim& extent) { return extent.AsSymbol() == symbol; });
    };
    is_known &= plan.is_from_inputs[symbol.id] || std::ranges::any_of(plan.slots, declares);
  });
  return is_known;
}

StatePlan KeepState(Graph& graph, const ExecutorOptions& options) {
  StatePlan plan;
  const size_t count = options.state.size();
  if (count == 0) return plan;
  for (size_t i = 0; i < count; ++i) MovePorts(graph, options.state[i], i);

  const ValueIds& inputs = graph.main.parameters;
  const ValueIds& outputs = graph.main.results;
  plan.is_from_inputs.resize(graph.symbols.size());
  for (const ValueId id : std::span(inputs).first(inputs.size() - count)) {
    for (const Dim& dim : graph[id].type.shape) {
      if (const std::optional<Symbol> symbol = dim.AsSymbol())
        plan.is_from_inputs[symbol->id] = true;
    }
  }
  for (size_t i = 0; i < count; ++i) {
    plan.slots.push_back(SlotFor(graph, plan, options.state[i],
                                 graph[inputs[inputs.size() - count + i]],
                                 graph[outputs[outputs.size() - count + i]]));
  }

  AppendInPlace(graph, plan, options);
  for (const StatePlan::Slot& slot : plan.slots) {
    if (slot.capacity == 0 || slot.axis >= 0) continue;
    Fail(ErrorCode::kInvalidArgument, "input {}, {}, does not grow, so it takes no capacity",
         Quoted(slot.name), ToString(slot.declared, graph.symbols));
  }
  ShareCommonSubexpressions(graph);
  RemoveDeadCode(graph);
  FixShapes(graph, plan);
  return plan;
}

}  // namespace tensorrt
