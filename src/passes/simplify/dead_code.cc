#include "passes/simplify/dead_code.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace tensorrt {
namespace {

// What needs what, among values, symbols and nodes, which are numbered in that order.
class Liveness {
 public:
  explicit Liveness(const Graph& graph)
      : graph_(graph),
        needs_(graph.values.size() + graph.symbols.size()),
        is_bound_(graph.symbols.size()) {
    AddBlock(graph.main, /*owner=*/-1);
    is_live_.resize(needs_.size());
    std::vector<int32_t> pending = graph.main.results;
    pending.insert(pending.end(), checks_.begin(), checks_.end());
    while (!pending.empty()) {
      const int32_t item = pending.back();
      pending.pop_back();
      if (is_live_[item]) continue;
      is_live_[item] = true;
      pending.insert(pending.end(), needs_[item].begin(), needs_[item].end());
    }
  }

  // Must be given the blocks in the order in which the constructor saw them.
  void Prune(Block& block) {
    size_t kept = 0;
    for (Node& node : block.nodes) {
      const bool is_live = is_live_[graph_.values.size() + graph_.symbols.size() + pruned_++];
      for (Block& inner : node.blocks) Prune(inner);
      if (!is_live) continue;
      if (!node.blocks.empty()) PruneOutputs(node);
      if (&node != &block.nodes[kept]) block.nodes[kept] = std::move(node);
      ++kept;
    }
    block.nodes.erase(block.nodes.begin() + static_cast<ptrdiff_t>(kept), block.nodes.end());
  }

 private:
  int32_t ItemOf(Symbol symbol) const {
    return static_cast<int32_t>(graph_.values.size()) + symbol.id;
  }

  void NeedSymbols(int32_t item, const Dim& dim) {
    dim.ForEachSymbol([&](Symbol symbol) { needs_[item].push_back(ItemOf(symbol)); });
  }

  void Bind(Symbol symbol, int32_t item) {
    if (is_bound_[symbol.id]) return;
    is_bound_[symbol.id] = true;
    bound_.push_back(symbol.id);
    needs_[ItemOf(symbol)].push_back(item);
  }

  void Define(ValueId id, int32_t owner, bool binds) {
    if (owner >= 0) needs_[id].push_back(owner);
    for (const Dim& dim : graph_[id].type.shape) {
      const std::optional<Symbol> symbol = dim.AsSymbol();
      if (symbol && binds && !graph_[id].is_sequence) Bind(*symbol, id);
      NeedSymbols(id, dim);
    }
  }

  void AddBlock(const Block& block, int32_t owner) {
    const size_t bound_outside = bound_.size();
    for (ValueId parameter : block.parameters) Define(parameter, owner, /*binds=*/true);
    for (const Node& node : block.nodes) AddNode(node, owner);
    for (; bound_.size() > bound_outside; bound_.pop_back()) is_bound_[bound_.back()] = false;
  }

  void AddNode(const Node& node, int32_t owner) {
    const auto item = static_cast<int32_t>(needs_.size());
    needs_.emplace_back();
    node.op.ForEachDim([&](const Dim& dim) { NeedSymbols(item, dim); });
    for (const Block& inner : node.blocks) AddBlock(inner, item);
    for (ValueId output : node.outputs) Define(output, item, node.op.IsControl());
    if (const auto* bind = node.op.As<op::BindDims>()) {
      for (Symbol symbol : bind->symbols) {
        Bind(symbol, item);
        // Binding an extent checks its range, which importers use as an assertion.
        if (symbol.is_extent) (owner < 0 ? checks_ : needs_[owner]).push_back(item);
      }
    }

    if (node.blocks.empty()) {
      for (ValueId input : node.inputs) {
        if (input != kNoValue) needs_[item].push_back(input);
      }
      return;
    }
    needs_[item].push_back(node.inputs[0]);
    if (node.op.Is<op::If>()) {
      for (size_t i = 0; i < node.outputs.size(); ++i) {
        for (const Block& inner : node.blocks) needs_[node.outputs[i]].push_back(inner.results[i]);
      }
      return;
    }
    // A piece of loop state is kept or dropped as a whole.
    const Block& body = node.blocks[0];
    needs_[item].push_back(body.results[0]);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      needs_[body.parameters[i]].push_back(node.outputs[i]);
      for (ValueId part : {body.parameters[i], node.inputs[i + 1], body.results[i + 1]}) {
        needs_[node.outputs[i]].push_back(part);
      }
    }
  }

  void PruneOutputs(Node& node) const {
    // The last entries of each list correspond to the outputs.
    const std::vector<ValueId> outputs = node.outputs;
    const auto prune = [&](std::vector<ValueId>& list) {
      const size_t first = list.size() - outputs.size();
      size_t kept = first;
      for (size_t i = 0; i < outputs.size(); ++i) {
        if (is_live_[outputs[i]]) list[kept++] = list[first + i];
      }
      list.resize(kept);
    };
    prune(node.outputs);
    for (Block& inner : node.blocks) prune(inner.results);
    if (node.op.Is<op::While>()) {
      prune(node.inputs);
      prune(node.blocks[0].parameters);
    }
  }

  const Graph& graph_;
  std::vector<std::vector<int32_t>> needs_;
  std::vector<int32_t> checks_;
  std::vector<bool> is_live_;
  std::vector<bool> is_bound_;
  std::vector<int32_t> bound_;
  size_t pruned_ = 0;
};

void RenumberValues(Graph& graph) {
  std::vector<ValueId> new_ids(graph.values.size(), kNoValue);
  std::vector<Value> values;
  const auto renumber = [&](std::vector<ValueId>& ids) {
    for (ValueId& id : ids) {
      if (id == kNoValue) continue;
      if (new_ids[id] == kNoValue) {
        new_ids[id] = static_cast<ValueId>(values.size());
        values.push_back(std::move(graph[id]));
      }
      id = new_ids[id];
    }
  };
  ForEachBlock(graph.main, [&](Block& block) {
    renumber(block.parameters);
    for (Node& node : block.nodes) {
      renumber(node.inputs);
      renumber(node.outputs);
    }
    renumber(block.results);
  });
  graph.values = std::move(values);
}

}  // namespace

void RemoveDeadCode(Graph& graph) {
  Liveness(graph).Prune(graph.main);
  RenumberValues(graph);
}

}  // namespace tensorrt
