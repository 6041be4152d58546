#include "runtime/vm/compiler.h"

#include <numeric>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "device/dltensor.h"

namespace tensorrt::vm {
namespace {

using enum Opcode;
using Fields = std::vector<int32_t>;

int32_t LastIndex(const auto& table) { return static_cast<int32_t>(table.size()) - 1; }

// Blocks are compiled in line. A value has a register from its definition to its last use in the
// block that defines it, where a use inside a control node counts as a use by that node.
class Compiler {
 public:
  explicit Compiler(const Program& program)
      : program_(program),
        graph_(program.GetGraph()),
        values_(graph_.values.size()),
        is_bound_(graph_.symbols.size()) {}

  Executable Run() && {
    for (const std::string& name : graph_.symbols) executable_.symbols.push_back({name});
    DeviceIndex(program_.Target().Device(), MemoryScope::kGlobal);
    for (ValueId id : graph_.main.parameters) {
      values_[id].reg = NewRegister();
      ForEachNewSymbol(id, [](int32_t, int32_t) {});  // The session binds and checks these.
    }
    for (const StatePlan::Slot& slot : program_.GetStatePlan()->slots) {
      for (const Dim& dim : slot.declared)
        dim.ForEachSymbol([&](Symbol symbol) { MarkBound(symbol.id); });
    }
    main_.parameters = main_.registers;

    Fields outputs(graph_.main.results.size());
    std::iota(outputs.begin(), outputs.end(), 0);
    CompileBlock(graph_.main, outputs, {});
    Emit(kRet, {kAbsent});
    executable_.functions.push_back(std::move(main_));
    return std::move(executable_);
  }

 private:
  struct ValueState {
    int32_t reg = kAbsent;
    const Block* block = nullptr;
    const Node* producer = nullptr;
    const Node* last_user = nullptr;
    bool is_result = false;

    // The model output whose memory it should be computed in, and the result that then views it.
    int32_t output = kAbsent;
    ValueId viewed_as = kNoValue;
    bool fills_output = false;
  };

  // ---- Tables and registers ----

  int32_t DeviceIndex(DLDevice device, MemoryScope scope) {
    std::vector<VirtualDevice>& devices = executable_.devices;
    for (size_t i = 0; i < devices.size(); ++i) {
      if (SameDevice(devices[i].device, device) && devices[i].scope == scope) return i;
    }
    devices.push_back({device, scope});
    return LastIndex(devices);
  }

  int32_t TypeOf(ValueId id) {
    const Value& value = graph_[id];
    const Format& format = value.format;
    const int32_t device = DeviceIndex(value.device, format.scope);
    const auto [entry, is_new] = type_indices_.try_emplace(
        fmt::format("{} {} {} {} {}", ToString(value.type), static_cast<int>(format.layout),
                    format.block, format.half, device),
        executable_.types.size());
    if (is_new) executable_.types.push_back({value.type, format, device});
    return entry->second;
  }

  int32_t ConstantOf(const NDArray& array) {
    const auto [entry, is_new] =
        constant_indices_.try_emplace(&array.Tensor(), executable_.constants.size());
    if (is_new) {
      executable_.constants.push_back(array);
      DeviceIndex(array.Device(), ParseMemoryScope(array.Scope()));
    }
    return ConstantField(entry->second);
  }

  int32_t Read(ValueId id) {
    return graph_.IsConstant(id) ? ConstantOf(graph_[id].constant) : values_[id].reg;
  }

  int32_t Input(const Node& node, size_t index) {
    if (node.Input(index) == kNoValue) return kAbsent;
    const std::vector<Weight>& weights = program_.Prepared(node).weights;
    const bool is_weight = index < weights.size() && weights[index].array.Defined();
    return is_weight ? ConstantOf(weights[index].array) : Read(node.inputs[index]);
  }

  Fields WithInputs(int32_t first, const Node& node) {
    Fields fields{first};
    for (size_t i = 0; i < node.inputs.size(); ++i) fields.push_back(Input(node, i));
    return fields;
  }

  int32_t NewRegister() {
    if (free_registers_.empty()) return main_.registers++;
    const int32_t reg = free_registers_.back();
    free_registers_.pop_back();
    return reg;
  }

  int32_t Define(ValueId id) { return values_[id].reg = NewRegister(); }

  void SetOrigin(std::string text) {
    executable_.origins.push_back(std::move(text));
    origin_ = LastIndex(executable_.origins);
  }

  int32_t Emit(Opcode opcode, Fields fields) {
    main_.code.push_back({opcode, std::move(fields), origin_});
    return LastIndex(main_.code);
  }

  void JumpHere(int32_t jump) { main_.code[jump].fields.back() = LastIndex(main_.code) + 1; }

  void Release(const Fields& registers) {
    if (registers.empty()) return;
    Emit(kKill, registers);
    free_registers_.insert(free_registers_.end(), registers.rbegin(), registers.rend());
  }

  // Of `ids`, releases those that still have a register and that `is_dead` accepts.
  void ReleaseValues(const std::vector<ValueId>& ids,
                     FunctionRef<bool(const ValueState&)> is_dead) {
    Fields registers;
    for (ValueId id : ids) {
      if (id == kNoValue || values_[id].reg == kAbsent || !is_dead(values_[id])) continue;
      registers.push_back(std::exchange(values_[id].reg, kAbsent));
    }
    Release(registers);
  }

  static bool EndsAt(const ValueState& value, const Node* node) {
    return value.last_user == node && !value.is_result;
  }

  // ---- Symbols ----

  void MarkBound(int32_t symbol) {
    if (is_bound_[symbol]) return;
    is_bound_[symbol] = true;
    bound_symbols_.push_back(symbol);
  }

  void ForEachNewSymbol(ValueId id, FunctionRef<void(int32_t symbol, int32_t axis)> visit) {
    const TensorType& type = graph_[id].type;
    for (int axis = 0; axis < type.Rank() && !graph_[id].is_sequence; ++axis) {
      const std::optional<Symbol> symbol = type.shape[axis].AsSymbol();
      if (!symbol || is_bound_[symbol->id]) continue;
      MarkBound(symbol->id);
      visit(symbol->id, axis);
    }
  }

  bool HasKnownShape(ValueId id) const {
    bool is_known = true;
    for (const Dim& dim : graph_[id].type.shape) {
      dim.ForEachSymbol([&](Symbol symbol) { is_known = is_known && is_bound_[symbol.id]; });
    }
    return is_known;
  }

  // For values whose types were stated rather than inferred.
  void BindAndCheck(const std::vector<ValueId>& ids) {
    for (ValueId id : ids) {
      ForEachNewSymbol(id, [&](int32_t symbol, int32_t axis) {
        Emit(kBindExtent, {symbol, values_[id].reg, axis});
      });
    }
    for (ValueId id : ids) {
      if (!graph_[id].is_sequence) Emit(kCheckShape, {values_[id].reg, TypeOf(id)});
    }
  }

  // ---- Blocks ----

  // Result i becomes model output `outputs[i]`, and moves to `registers[i]`, where those are given.
  void CompileBlock(const Block& block, const Fields& outputs, const Fields& registers) {
    const int32_t outer_origin = origin_;
    FindLifetimes(block);
    std::vector<ValueId> sources;
    for (size_t i = 0; i < outputs.size(); ++i) {
      sources.push_back(AimAtOutput(block, block.results[i], outputs[i]));
    }

    ReleaseValues(block.parameters, [](const ValueState& value) { return EndsAt(value, nullptr); });
    for (const Node& node : block.nodes) {
      SetOrigin(Mention(node));
      CompileNode(node);
      std::vector<ValueId> touched = node.outputs;
      ForEachUse(node, [&](ValueId id) { touched.push_back(id); });
      ReleaseValues(touched, [&](const ValueState& value) { return EndsAt(value, &node); });
    }

    for (size_t i = 0; i < outputs.size(); ++i) {
      const bool is_filled = sources[i] != kNoValue && values_[sources[i]].fills_output;
      if (outputs[i] != kAbsent && !is_filled) CopyToOutput(block.results[i], outputs[i]);
    }
    origin_ = outer_origin;
    for (size_t i = 0; i < registers.size(); ++i)
      Emit(kMove, {registers[i], Read(block.results[i])});
    ReleaseValues(block.results, [&](const ValueState& value) { return value.block == &block; });
  }

  // The symbols that `compile` binds are unbound again afterwards.
  void InScope(FunctionRef<void()> compile) {
    const size_t outer_count = bound_symbols_.size();
    compile();
    for (; bound_symbols_.size() > outer_count; bound_symbols_.pop_back()) {
      is_bound_[bound_symbols_.back()] = false;
    }
  }

  void FindLifetimes(const Block& block) {
    for (ValueId id : block.parameters) values_[id].block = &block;
    for (const Node& node : block.nodes) {
      ForEachUse(node, [&](ValueId id) {
        if (values_[id].block == &block) values_[id].last_user = &node;
      });
      for (ValueId id : node.outputs) {
        values_[id] = {.block = &block, .producer = &node, .last_user = &node};
      }
    }
    for (ValueId id : block.results) values_[id].is_result |= values_[id].block == &block;
  }

  // Returns the value that is to be computed in the output's memory, if there is one.
  ValueId AimAtOutput(const Block& block, ValueId result, int32_t output) {
    if (output == kAbsent) return kNoValue;
    if (graph_[result].is_sequence) {
      Fail(ErrorCode::kUnsupported, "output {} is a sequence, but only tensors can leave a model",
           Quoted(graph_.output_names[output]));
    }
    for (ValueId id = result; values_[id].block == &block && values_[id].producer != nullptr;
         id = values_[id].producer->inputs[0]) {
      ValueState& value = values_[id];
      if (value.producer->op.Is<op::Reshape>()) continue;
      if (value.output != kAbsent) break;
      value.output = output;
      value.viewed_as = result;
      return id;
    }
    return kNoValue;
  }

  void CopyToOutput(ValueId result, int32_t output) {
    SetOrigin("output " + Quoted(graph_.output_names[output]));
    const int32_t reg = NewRegister();
    Emit(kAllocOutput, {reg, output, TypeOf(result), TypeOf(result)});
    Emit(kDeviceCopy, {Read(result), reg});
    Release({reg});
  }

  // ---- Nodes ----

  void CompileNode(const Node& node) {
    if (node.op.Is<op::Reshape>()) {
      Emit(kReshapeTensor, {Define(node.outputs[0]), Input(node, 0), TypeOf(node.outputs[0])});
    } else if (const auto* bind = node.op.As<op::BindDims>()) {
      CompileBindDims(node, *bind);
    } else if (node.op.Is<op::If>()) {
      CompileIf(node);
    } else if (node.op.Is<op::While>()) {
      CompileWhile(node);
    } else if (const auto* sequence = node.op.As<op::Sequence>()) {
      CompileSequence(node, *sequence);
    } else {
      CompileKernel(node);
    }
  }

  // Storage stays in a register only until its tensor exists, which then keeps it alive.
  int32_t Allocate(const Node& node, ValueId id) {
    const int32_t node_origin = origin_;
    SetOrigin(fmt::format("{}, tensor {}", Mention(node), Quoted(graph_[id].name)));
    ValueState& value = values_[id];
    value.fills_output = value.output != kAbsent && HasKnownShape(value.viewed_as);
    const int32_t reg = Define(id);
    if (value.fills_output) {
      Emit(kAllocOutput, {reg, value.output, TypeOf(value.viewed_as), TypeOf(id)});
    } else {
      Emit(kAllocStorage, {reg, TypeOf(id)});
      Emit(kAllocTensor, {reg, reg, 0, TypeOf(id)});
    }
    origin_ = node_origin;
    return reg;
  }

  void CompileKernel(const Node& node) {
    if (program_.Prepared(node).kernel == nullptr) {
      Emit(kDeviceCopy, {Input(node, 0), Allocate(node, node.outputs[0])});
      return;
    }
    executable_.kernels.push_back(&node);
    Fields fields = WithInputs(LastIndex(executable_.kernels), node);
    for (ValueId id : node.outputs) fields.push_back(Allocate(node, id));
    Emit(kInvokeKernel, std::move(fields));
  }

  void CompileBindDims(const Node& node, const op::BindDims& bind) {
    Fields fields{Input(node, 0)};
    for (Symbol symbol : bind.symbols) {
      fields.push_back(symbol.id);
      executable_.symbols[symbol.id].is_extent = symbol.is_extent;
      MarkBound(symbol.id);
    }
    Emit(kBindDims, std::move(fields));
  }

  // A branch's result that ends up as a model output is computed there, as the main block's are.
  void CompileIf(const Node& node) {
    Fields registers;
    Fields outputs;
    for (ValueId id : node.outputs) {
      ValueState& value = values_[id];
      value.fills_output = value.viewed_as == id;
      outputs.push_back(value.fills_output ? value.output : kAbsent);
      registers.push_back(Define(id));
    }
    const int32_t to_else = Emit(kIf, {Input(node, 0), kAbsent});
    InScope([&] { CompileBlock(node.blocks[0], outputs, registers); });
    const int32_t to_end = Emit(kGoto, {kAbsent});
    JumpHere(to_else);
    InScope([&] { CompileBlock(node.blocks[1], outputs, registers); });
    JumpHere(to_end);
    BindAndCheck(node.outputs);
  }

  // The condition and the state cross from one iteration to the next in registers of their own,
  // which are empty in between: the body can then free its state early, or change it in place.
  void CompileWhile(const Node& node) {
    const Block& body = node.blocks[0];
    Fields carried;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      carried.push_back(NewRegister());
      Emit(kMove, {carried[i], Input(node, i)});
    }
    ReleaseInitialState(node);

    const int32_t head = Emit(kIf, {carried[0], kAbsent});
    InScope([&] {
      for (size_t i = 0; i < body.parameters.size(); ++i) {
        Emit(kMove, {Define(body.parameters[i]), carried[i + 1]});
      }
      Emit(kKill, carried);
      BindAndCheck(body.parameters);
      CompileBlock(body, {}, carried);
    });
    Emit(kGoto, {head});
    JumpHere(head);

    Release({carried[0]});
    for (size_t i = 0; i < node.outputs.size(); ++i) values_[node.outputs[i]].reg = carried[i + 1];
    BindAndCheck(node.outputs);
  }

  void ReleaseInitialState(const Node& loop) {
    std::unordered_map<const ValueState*, int> other_uses;
    ForEachUse(loop, [&](ValueId id) { ++other_uses[&values_[id]]; });
    for (ValueId id : loop.inputs) --other_uses[&values_[id]];
    ReleaseValues(loop.inputs, [&](const ValueState& value) {
      return EndsAt(value, &loop) && other_uses[&value] == 0;
    });
  }

  // A register for the sequence that `node` changes. A last use takes over the input's, so that the
  // list is not shared and needs no copy.
  int32_t EditedList(const Node& node) {
    ValueState& input = values_[node.inputs[0]];
    if (EndsAt(input, &node)) {
      return values_[node.outputs[0]].reg = std::exchange(input.reg, kAbsent);
    }
    const int32_t reg = Define(node.outputs[0]);
    Emit(kMove, {reg, input.reg});
    return reg;
  }

  void CompileSequence(const Node& node, const op::Sequence& sequence) {
    const ValueId output = node.outputs[0];
    switch (sequence.kind) {
      case op::SequenceKind::kMake:
        Emit(kMakeList, WithInputs(Define(output), node));
        return;
      case op::SequenceKind::kInsert:
        Emit(kSequenceInsert, {EditedList(node), Input(node, 1), Input(node, 2)});
        return;
      case op::SequenceKind::kErase:
        Emit(kSequenceErase, {EditedList(node), Input(node, 1)});
        return;
      case op::SequenceKind::kAt:
        Emit(kSequenceAt, WithInputs(Define(output), node));
        BindAndCheck(node.outputs);
        return;
      case op::SequenceKind::kLength:
        Emit(kSequenceLength, {Input(node, 0), Allocate(node, output)});
        return;
      case op::SequenceKind::kConcat:
        ForEachNewSymbol(output, [&](int32_t symbol, int32_t axis) {
          Emit(kBindJoinedExtent, {symbol, Input(node, 0), sequence.axis, axis});
        });
        Emit(kSequenceConcat, {Input(node, 0), sequence.axis, Allocate(node, output)});
        return;
    }
  }

  const Program& program_;
  const Graph& graph_;
  Executable executable_;
  Function main_{"main"};
  int32_t origin_ = kAbsent;

  std::vector<ValueState> values_;
  Fields free_registers_;
  std::vector<bool> is_bound_;
  std::vector<int32_t> bound_symbols_;  // In the order of binding.
  std::unordered_map<std::string, int32_t> type_indices_;
  std::unordered_map<const DLTensor*, int32_t> constant_indices_;
};

}  // namespace

Executable Compile(const Program& program) { return Compiler(program).Run(); }

}  // namespace tensorrt::vm
