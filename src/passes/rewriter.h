#pragma once

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "passes/simplify/constant_folder.h"

namespace tensorrt {

class Rewriter;

/// Looks back from a node with one output, and returns a value to use instead, or kNoValue. What it
/// adds goes where the node was; whatever is left unread, the node included, is removed.
using Rule = ValueId (*)(Rewriter&, const Node&);

/// Sweeps a graph once in running order, folding constants and applying rules. Rules look back a
/// bounded way, so a sweep takes time in proportion to the graph.
class Rewriter {
 public:
  Rewriter(Graph& graph, ConstantFolder& folder) : graph_(graph), folder_(folder) {}

  /// Returns whether anything changed.
  bool Sweep(std::span<const Rule> rules);

  // ---- For rules: looking. Types are copies, since adding nodes moves the values. ----

  const Graph& GetGraph() const { return graph_; }
  Dims Shape(ValueId id) const { return graph_[id].type.shape; }
  int Rank(ValueId id) const { return graph_[id].type.Rank(); }
  DType DTypeOf(ValueId id) const { return graph_[id].type.dtype; }
  bool IsConstant(ValueId id) const { return graph_.IsConstant(id); }
  int Uses(ValueId id) const { return state_[id].uses; }

  /// The node of the current block that computes `id`, or null. Work never moves between blocks.
  const Node* Producer(ValueId id) const;

  /// The same, if only one input reads `id`, so that absorbing the node removes it.
  const Node* SoleProducer(ValueId id) const {
    return id != kNoValue && Uses(id) == 1 ? Producer(id) : nullptr;
  }

  // ---- For rules: building. Nodes of constants are folded at once. ----

  /// A node without a name takes that of the node being rewritten.
  ValueId Add(Op op, std::vector<ValueId> inputs, std::string name = {});
  ValueId Apply(ScalarOp op, std::vector<ValueId> inputs);
  ValueId Constant(NDArray data);
  ValueId Real(double value);  ///< A float32 constant of rank 0.

  /// These add nothing that is not needed.
  ValueId Reshape(ValueId input, Dims shape);
  ValueId Transpose(ValueId input, std::vector<int> perm);
  ValueId Repeat(ValueId input, const Dims& shape);  ///< Broadcasts.

 private:
  struct State {
    Node* producer = nullptr;
    const Block* block = nullptr;
    int uses = 0;
    ValueId replacement = kNoValue;
  };

  void SweepBlock(Block& block);
  void Visit(Node& node);
  bool Fold(const Node& node);
  ValueId TryRules(const Node& node);
  void Record(Node& node);
  void Replace(ValueId old_value, ValueId new_value);
  void Resolve(ValueId& id) const;
  void RemoveIfUnused(ValueId id);

  Graph& graph_;
  ConstantFolder& folder_;
  std::span<const Rule> rules_;
  std::vector<State> state_;
  std::deque<Node> added_;
  const Block* block_ = nullptr;
  std::vector<Node*> order_;  ///< Of the current block, removed nodes included.
  const Node* current_ = nullptr;
  int64_t changes_ = 0;
};

/// With leading axes of extent 1, as broadcasting adds them.
Dims PadToRank(Dims shape, size_t rank);

/// The step of a Slice that broadcasts an axis from one extent to another.
Dim RepeatStep(const Dim& from, const Dim& to);

/// The node's primitive, if there is a node and it is a T.
template <typename T>
const T* OpAs(const Node* node) {
  return node == nullptr ? nullptr : node->op.As<T>();
}

}  // namespace tensorrt
