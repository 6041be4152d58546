#include "passes/simplify/common_subexpressions.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

namespace tensorrt {
namespace {

constexpr size_t kMaxComparedBytes = 1024;

// The hash leaves out rare attributes, and a crafted graph must not make the search quadratic.
constexpr int kMaxCandidates = 16;

void Mix(uint64_t& hash, uint64_t value) {
  hash = (hash ^ (hash >> 29) ^ value) * 0x9e3779b97f4a7c15;
}

uint64_t HashOf(const Node& node) {
  uint64_t hash = node.op.Variant().index();
  for (ValueId input : node.inputs) Mix(hash, input);
  node.op.ForEachDim([&](const Dim& dim) {
    Mix(hash, dim.IsStatic() ? dim.Value() : std::hash<std::string>{}(dim.ToString()));
  });
  const auto* elementwise = node.op.As<op::Elementwise>();
  if (const Expr* expr = elementwise != nullptr ? &elementwise->expr : node.op.Activation()) {
    // By their bits, which also tells 0 from -0.
    for (const Term& term : expr->terms) {
      Mix(hash, static_cast<uint64_t>(term.op));
      Mix(hash, term.integer);
      Mix(hash, std::bit_cast<uint64_t>(term.real));
    }
  }
  return hash;
}

class Sharer {
 public:
  explicit Sharer(Graph& graph) : graph_(graph), shared_(graph.values.size()) {
    std::iota(shared_.begin(), shared_.end(), 0);
  }

  bool Run() {
    ShareConstants();
    ShareNodes(graph_.main);
    return changed_;
  }

 private:
  struct Joined {
    const Node* node = nullptr;
    std::vector<ValueId> parts;  // Before any were shared.
  };

  void ShareConstants() {
    std::unordered_map<std::string, ValueId> seen;
    for (ValueId& id : shared_) {
      const Value& value = graph_[id];
      if (!value.constant.Defined() || value.constant.ByteSize() > kMaxComparedBytes) continue;
      std::string key = ToString(value.type);
      key.append(static_cast<const char*>(value.constant.GetNativePtr()),
                 value.constant.ByteSize());
      id = seen.emplace(std::move(key), id).first->second;
    }
  }

  void ShareNodes(Block& block) {
    std::vector<uint64_t> added;
    std::unordered_map<ValueId, Joined> joined;  // The latest concat that starts with each value.
    for (Node& node : block.nodes) {
      for (ValueId& input : node.inputs) {
        if (input != kNoValue) input = shared_[input];
      }
      for (Block& inner : node.blocks) ShareNodes(inner);
      if (node.op.IsControl()) continue;
      if (node.op.Is<op::Concat>()) ShareLeadingParts(node, joined[node.inputs[0]]);

      const uint64_t hash = HashOf(node);
      std::vector<const Node*>& candidates = visible_[hash];
      if (!Share(node, candidates)) {
        candidates.push_back(&node);
        added.push_back(hash);
      }
    }
    for (ValueId& result : block.results) result = shared_[result];
    for (uint64_t hash : added) visible_[hash].pop_back();
  }

  // Each layer of a DenseNet joins all that the last one did, and one part more.
  void ShareLeadingParts(Node& concat, Joined& latest) {
    const Joined earlier = std::exchange(latest, {&concat, concat.inputs});
    const auto count = std::ssize(earlier.parts);
    if (count < 2 || count >= std::ssize(concat.inputs) || earlier.node->op != concat.op ||
        !std::equal(earlier.parts.begin(), earlier.parts.end(), concat.inputs.begin())) {
      return;
    }
    concat.inputs.erase(concat.inputs.begin() + 1, concat.inputs.begin() + count);
    concat.inputs[0] = shared_[earlier.node->outputs[0]];
    changed_ = true;
  }

  bool Share(const Node& node, const std::vector<const Node*>& candidates) {
    for (size_t i = 0; i < candidates.size() && i < kMaxCandidates; ++i) {
      const Node& earlier = *candidates[i];
      if (earlier.inputs != node.inputs || earlier.op != node.op) continue;
      for (size_t j = 0; j < node.outputs.size(); ++j)
        shared_[node.outputs[j]] = earlier.outputs[j];
      changed_ = true;
      return true;
    }
    return false;
  }

  Graph& graph_;
  std::vector<ValueId> shared_;
  std::unordered_map<uint64_t, std::vector<const Node*>> visible_;
  bool changed_ = false;
};

}  // namespace

bool ShareCommonSubexpressions(Graph& graph) { return Sharer(graph).Run(); }

}  // namespace tensorrt
