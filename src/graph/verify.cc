#include "graph/verify.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/error.h"
#include "device/host_array.h"
#include "graph/call.h"
#include "graph/ops/operand_checks.h"

namespace tensorrt {
namespace {

using op::Reject;

// Far above what fusion builds. Some walks over an expression recurse.
constexpr size_t kMaxTerms = 4096;

void CheckCount(size_t got, size_t wanted, std::string_view what) {
  if (got != wanted) Reject("there are {} {} where {} are needed", got, what, wanted);
}

void CheckTerms(const Expr& expr) {
  if (expr.terms.size() > kMaxTerms) {
    Fail(ErrorCode::kLimitExceeded, "an expression has over {} terms", kMaxTerms);
  }
  for (const Term& term : expr.terms) {
    for (size_t i = ArityOf(term.op); i < term.args.size(); ++i) {
      if (term.args[i] != 0) Reject("{} has too many operands", NameOf(term.op));
    }
  }
}

// Follows the VM's rules for when values and symbols exist.
class Verifier {
 public:
  Verifier(const Graph& graph, const Limits& limits)
      : graph_(graph),
        // Lowering splits axes in two, as for a tile.
        max_rank_(2 * int64_t{limits.max_rank}),
        states_(graph.values.size(), State::kUndefined),
        bindings_(graph.symbols.size()) {}

  void Run() {
    for (const Value& value : graph_.values) {
      try {
        CheckValue(value);
      } catch (const Error&) {
        RethrowWithContext("tensor " + Quoted(value.name));
      }
    }
    CheckBlock(graph_.main);
    CheckCount(graph_.output_names.size(), graph_.main.results.size(), "output names");
    if (graph_.main.results.empty()) Reject("the model has no outputs");
    for (const auto* ids : {&graph_.main.parameters, &graph_.main.results}) {
      for (const ValueId id : *ids) TensorAt(id);
    }
    for (const ValueId id : graph_.main.parameters) {
      for (const Dim& dim : graph_[id].type.shape) {
        if (dim.AsSymbol() && !dim.AsSymbol()->is_extent) Reject("an input's symbol is no extent");
      }
    }
  }

 private:
  enum class State : uint8_t { kUndefined, kVisible, kOutOfScope };

  // ---- Values and symbols ----

  void CheckValue(const Value& value) const {
    const Dims& shape = value.type.shape;
    if (std::ssize(shape) > max_rank_) {
      Fail(ErrorCode::kLimitExceeded, "it has {} axes (Limits::max_rank)", shape.size());
    }
    Extents fixed;
    for (const Dim& dim : shape) {
      dim.ForEachSymbol([this](Symbol symbol) { CheckId(symbol); });
      if (dim.IsStatic() && !value.is_sequence) fixed.push_back(dim.Value());
    }
    CheckedMul(ElementCount(fixed), op::kBytesPerElementAtWorst);
    if (!value.constant.Defined()) return;
    if (value.is_sequence) Reject("a sequence cannot be a constant");
    if (value.type.dtype != DType::kBool) return;
    for (const uint8_t byte : Elements<uint8_t>(value.constant)) {
      if (byte > 1) Reject("a bool holds {}", byte);
    }
  }

  void CheckId(Symbol symbol) const {
    if (symbol.id < 0 || symbol.id >= std::ssize(bindings_)) {
      Reject("there is no symbol {}", symbol.id);
    }
  }

  void CheckBound(const Dim& dim) const {
    dim.ForEachSymbol([this](Symbol symbol) {
      CheckId(symbol);
      if (bindings_[symbol.id] != symbol) Reject("symbol {} is not bound here", symbol.id);
    });
  }

  void Bind(Symbol symbol) {
    CheckId(symbol);
    if (bindings_[symbol.id]) Reject("symbol {} is bound twice", symbol.id);
    bindings_[symbol.id] = symbol;
    bound_.push_back(symbol.id);
  }

  const Value& At(ValueId id) const {
    if (id < 0 || id >= std::ssize(graph_.values)) Reject("there is no value {}", id);
    return graph_[id];
  }

  const TensorType& TensorAt(ValueId id) const {
    if (At(id).is_sequence) Reject("{} is a sequence, not a tensor", Quoted(At(id).name));
    return At(id).type;
  }

  const TensorType& ItemsAt(ValueId id) const {
    if (!At(id).is_sequence) Reject("{} is a tensor, not a sequence", Quoted(At(id).name));
    return At(id).type;
  }

  void Use(ValueId id) const {
    if (At(id).constant.Defined() || states_[id] == State::kVisible) return;
    Reject("{} is read where it is not defined", Quoted(At(id).name));
  }

  // Stated types, unlike inferred ones, may bind symbols.
  void Define(const std::vector<ValueId>& ids, bool are_stated) {
    for (const ValueId id : ids) {
      if (At(id).constant.Defined() || states_[id] != State::kUndefined) {
        Reject("{} is defined twice", Quoted(At(id).name));
      }
      states_[id] = State::kVisible;
      visible_.push_back(id);
      for (const Dim& dim : ExtentsOf(id)) {
        const std::optional<Symbol> symbol = dim.AsSymbol();
        if (are_stated && symbol && !bindings_[symbol->id]) Bind(*symbol);
      }
    }
    for (const ValueId id : ids) {
      for (const Dim& dim : ExtentsOf(id)) CheckBound(dim);
    }
  }

  // Those of a sequence mean nothing.
  std::span<const Dim> ExtentsOf(ValueId id) const {
    return graph_[id].is_sequence ? std::span<const Dim>() : graph_[id].type.shape;
  }

  static void CheckItem(const TensorType& type, const TensorType& items) {
    op::CheckDType(type, {items.dtype}, "a sequence's tensor");
    op::CheckRank(type, items.shape.size(), "a sequence's tensor");
  }

  void CheckPassed(std::span<const ValueId> from, std::span<const ValueId> to) const {
    CheckCount(from.size(), to.size(), "values passed");
    for (size_t i = 0; i < from.size(); ++i) {
      if (At(to[i]).is_sequence) {
        CheckItem(ItemsAt(from[i]), At(to[i]).type);
      } else {
        op::CheckType(TensorAt(from[i]), At(to[i]).type, "a value passed");
      }
    }
  }

  // Returns the state that follows the condition.
  std::span<const ValueId> CheckCondition(std::span<const ValueId> ids) const {
    if (ids.empty()) Reject("the condition is missing");
    op::CheckOneElement(TensorAt(ids[0]), DType::kBool, "the condition");
    return ids.subspan(1);
  }

  // ---- Blocks and nodes ----

  void CheckBlock(const Block& block) {
    const size_t outer_values = visible_.size();
    const size_t outer_symbols = bound_.size();
    Define(block.parameters, /*are_stated=*/true);
    for (const Node& node : block.nodes) {
      try {
        CheckNode(node);
      } catch (const Error&) {
        RethrowWithContext(fmt::format("node {} ({})", Quoted(node.name), node.op.Name()));
      }
    }
    for (const ValueId id : block.results) Use(id);
    for (; visible_.size() > outer_values; visible_.pop_back()) {
      states_[visible_.back()] = State::kOutOfScope;
    }
    for (; bound_.size() > outer_symbols; bound_.pop_back()) bindings_[bound_.back()].reset();
  }

  void CheckNode(const Node& node) {
    for (const ValueId id : node.inputs) {
      if (id != kNoValue) Use(id);
    }
    const bool is_if = node.op.Is<op::If>();
    const bool is_while = node.op.Is<op::While>();
    CheckCount(node.blocks.size(), is_if ? 2 : (is_while ? 1 : 0), "blocks");
    for (const Block& block : node.blocks) CheckBlock(block);

    const auto* sequence = node.op.As<op::Sequence>();
    if (is_if) {
      CheckCount(CheckCondition(node.inputs).size(), 0, "inputs besides the condition");
      for (const Block& branch : node.blocks) {
        CheckCount(branch.parameters.size(), 0, "parameters");
        CheckPassed(branch.results, node.outputs);
      }
    } else if (is_while) {
      const Block& body = node.blocks[0];
      CheckPassed(CheckCondition(node.inputs), body.parameters);
      CheckPassed(CheckCondition(body.results), body.parameters);
      CheckPassed(body.parameters, node.outputs);
    } else if (const auto* bind = node.op.As<op::BindDims>()) {
      CheckBindDims(node, *bind);
    } else if (sequence != nullptr) {
      CheckSequence(node, *sequence);
    } else {
      CheckComputation(node);
    }
    Define(node.outputs, node.op.IsControl());
  }

  void CheckBindDims(const Node& node, const op::BindDims& bind) {
    CheckCount(node.inputs.size(), 1, "inputs");
    CheckCount(node.outputs.size(), 0, "outputs");
    op::CheckType(TensorAt(node.inputs[0]), {DType::kInt64, {std::ssize(bind.symbols)}},
                  "the dimensions");
    for (const Symbol symbol : bind.symbols) Bind(symbol);
  }

  void CheckSequence(const Node& node, const op::Sequence& sequence) const {
    CheckCount(node.outputs.size(), 1, "outputs");
    const ValueId output = node.outputs[0];
    const auto check_position = [&](size_t index, bool is_required) {
      CheckCount(std::max(node.inputs.size(), index + 1), index + 1, "inputs");
      if (!is_required && node.Input(index) == kNoValue) return;
      op::CheckOneElement(TensorAt(node.Input(index)), DType::kInt64, "the position");
    };
    switch (sequence.kind) {
      case op::SequenceKind::kMake:
        ItemsAt(output);
        for (const ValueId id : node.inputs) CheckItem(TensorAt(id), ItemsAt(output));
        return;
      case op::SequenceKind::kInsert:
        CheckItem(ItemsAt(node.Input(0)), ItemsAt(output));
        CheckItem(TensorAt(node.Input(1)), ItemsAt(output));
        return check_position(2, false);
      case op::SequenceKind::kErase:
        CheckItem(ItemsAt(node.Input(0)), ItemsAt(output));
        return check_position(1, false);
      case op::SequenceKind::kAt:
        CheckItem(TensorAt(output), ItemsAt(node.Input(0)));
        return check_position(1, true);
      case op::SequenceKind::kLength:
        CheckCount(node.inputs.size(), 1, "inputs");
        ItemsAt(node.inputs[0]);
        return op::CheckType(TensorAt(output), {DType::kInt64}, "the length");
      case op::SequenceKind::kConcat:
        CheckCount(node.inputs.size(), 1, "inputs");
        CheckItem(TensorAt(output), ItemsAt(node.inputs[0]));
        return op::CheckAxis(sequence.axis, TensorAt(output));
    }
  }

  // Where extents are symbolic, the VM infers the types again at each new size.
  void CheckComputation(const Node& node) const {
    for (const ValueId id : node.inputs) {
      if (id != kNoValue) TensorAt(id);
    }
    for (const ValueId id : node.outputs) TensorAt(id);
    node.op.ForEachDim([this](const Dim& dim) { CheckBound(dim); });
    if (const auto* elementwise = node.op.As<op::Elementwise>()) CheckTerms(elementwise->expr);
    if (const Expr* activation = node.op.Activation()) CheckTerms(*activation);

    const std::vector<TensorType> types = InferTypes(MakeCall(graph_, node));
    CheckCount(node.outputs.size(), types.size(), "outputs");
    for (size_t i = 0; i < types.size(); ++i) {
      op::CheckType(graph_[node.outputs[i]].type, types[i], "the output");
    }
  }

  const Graph& graph_;
  int64_t max_rank_;
  std::vector<State> states_;                    // By value.
  std::vector<std::optional<Symbol>> bindings_;  // By symbol.
  std::vector<ValueId> visible_;                 // In the order of definition.
  std::vector<int32_t> bound_;
};

}  // namespace

void Verify(const Graph& graph, const Limits& limits) { Verifier(graph, limits).Run(); }

}  // namespace tensorrt
