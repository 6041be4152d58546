#include "onnx/emitter.h"

#include <algorithm>

#include "backend/evaluate.h"
#include "base/arithmetic.h"
#include "base/error.h"
#include "device/host_array.h"
#include "graph/dim/polynomial.h"
#include "onnx/sequence.h"

namespace tensorrt::onnx {
namespace {

// Small results are computed at once if that takes no more than this many bytes of work.
constexpr int64_t kEagerWork = 1 << 16;
constexpr int64_t kMaxBound = 1 << 16;
constexpr int64_t kLongFormula = 100;
constexpr size_t kMaxNotedExtents = 256;
constexpr size_t kMaxNameLength = 256;

int64_t BytesOf(const TensorType& type) {
  return CheckedMul(Product(type.shape).Value(), SizeOf(type.dtype));
}

Call Describe(Op op, const Tensors& inputs) {
  Call call{std::move(op)};
  for (const Tensor input : inputs) {
    call.inputs.push_back(input ? Operand{true, input->type, {}, input->data} : Operand{});
  }
  for (TensorType& type : InferTypes(call)) call.outputs.push_back({true, std::move(type)});
  return call;
}

// The work to compute the outputs from constants, up to just past kEagerWork; -1 if it cannot be.
int64_t WorkToFold(const Call& call, const Tensors& inputs) {
  if (!call.IsStatic()) return -1;
  int64_t work = 0;
  const auto add = [&](int64_t bytes) { work += std::min(bytes, kEagerWork + 1); };
  for (const Tensor input : inputs) {
    if (!input) continue;
    if (!input->IsConstant()) return -1;
    add(BytesOf(input->type));
    if (!input->data.Defined()) add(input->recipe->work);
  }
  add(BytesOf(call.outputs[0].type));
  return work;
}

}  // namespace

bool DependsOnData(const Dim& dim) {
  bool depends = false;
  dim.ForEachSymbol([&](Symbol symbol) { depends |= !symbol.is_extent; });
  return depends;
}

bool HasSymbolFrom(const Dim& dim, int32_t first) {
  bool has = false;
  dim.ForEachSymbol([&](Symbol symbol) { has |= symbol.id >= first; });
  return has;
}

void Emitter::CountStep() {
  if (++steps_ > limits_.max_nodes) {
    Fail(ErrorCode::kLimitExceeded, "the model lowers to over {} nodes (Limits::max_nodes)",
         limits_.max_nodes);
  }
}

void Emitter::CheckRank(size_t rank) const {
  if (static_cast<int64_t>(rank) <= limits_.max_rank) return;
  Fail(ErrorCode::kLimitExceeded, "a tensor has {} axes, over the {} allowed (Limits::max_rank)",
       rank, limits_.max_rank);
}

Tensor Emitter::Declare(TensorType type) {
  return Tensor(&facts_.emplace_back(Facts{this, std::move(type)}));
}

Tensor Emitter::Constant(NDArray data) {
  const Tensor tensor = Declare({ToDType(data.DType()), ToDims(data.Shape())});
  tensor->data = std::move(data);
  return tensor;
}

Tensor Emitter::Number(const Arg& value, DType dtype) {
  if (value.is_tensor) return value.tensor.Cast(dtype);
  if (value.dim != nullptr) return Integers({*value.dim}, {DType::kInt64}).Cast(dtype);
  return Constant(value.is_real ? HostArrayOfReals({}, dtype, {&value.real, 1})
                                : HostArrayOfIntegers({}, dtype, {&value.integer, 1}));
}

Tensor Emitter::Full(const Dims& shape, const Arg& value, DType dtype) {
  return Number(value, dtype).Expand(shape);
}

Tensor Emitter::Reals(std::span<const float> values) {
  NDArray data = HostArray({std::ssize(values)}, DType::kFloat32);
  std::copy(values.begin(), values.end(), Elements<float>(data).begin());
  return Constant(std::move(data));
}

Tensor Emitter::Integers(const Dims& values) {
  return Integers(values, {DType::kInt64, {std::ssize(values)}});
}

Tensor Emitter::Integers(Dims values, TensorType type) {
  if (IsStatic(values)) {
    return Constant(HostArrayOfIntegers(ToExtents(type.shape), type.dtype, ToExtents(values)));
  }
  const Tensor tensor = Declare(std::move(type));
  tensor->values = std::move(values);
  return tensor;
}

Tensor Emitter::Iota(const Dim& count, DType dtype) {
  return Emit(op::Iota{count}, {}).Cast(dtype);
}

Tensor Emitter::Emit(Op op, const Tensors& inputs) { return EmitAll(std::move(op), inputs)[0]; }

Tensors Emitter::EmitAll(Op op, const Tensors& inputs) {
  Call call = Describe(std::move(op), inputs);
  watch_(call);
  const TensorType& type = call.outputs[0].type;
  const int64_t work = WorkToFold(call, inputs);
  if (work >= 0 && call.op.Is<op::Reshape>() && inputs[0]->data.Defined()) {
    const NDArray& data = inputs[0]->data;
    const Tensor view = Constant(data.CreateView(ToExtents(type.shape), data.DType()));
    view->weight = inputs[0]->weight;
    return {view};
  }
  if (work < 0) {
    if (std::optional<Dims> values = TrackValues(*this, call, inputs)) {
      CountStep();
      return {Integers(std::move(*values), type)};
    }
  }

  Tensors outputs;
  for (const Operand& output : call.outputs) outputs.push_back(Declare(output.type));
  if (work >= 0) {
    const Recipe& recipe = recipes_.emplace_back(Recipe{call.op, inputs, outputs, work});
    for (const Tensor output : outputs) output->recipe = &recipe;
    if (work <= kEagerWork && (IsTrackable(type) || outputs[0].Count() == 1)) {
      CountStep();
      Fold(outputs[0]);
      return outputs;
    }
  }
  EmitStated(std::move(call.op), inputs, outputs);
  return outputs;
}

void Emitter::EmitStated(Op op, const Tensors& inputs, const Tensors& outputs,
                         std::vector<Block> blocks) {
  CountStep();
  Node node{std::move(op), std::string(node_name_.substr(0, kMaxNameLength))};
  for (const Tensor input : inputs) node.inputs.push_back(input ? Use(input) : kNoValue);
  while (!node.inputs.empty() && node.inputs.back() == kNoValue) node.inputs.pop_back();
  for (const Tensor output : outputs) node.outputs.push_back(Define(output));
  node.blocks = std::move(blocks);
  block_->nodes.push_back(std::move(node));
}

ValueId Emitter::Define(Tensor tensor) {
  std::string name(tensor->name.substr(0, kMaxNameLength));
  if (name.empty()) {
    name = fmt::format("{}#{}", node_name_.substr(0, kMaxNameLength), graph_.values.size());
  }
  tensor->id = graph_.AddValue(std::move(name), tensor->type);
  Value& value = graph_[tensor->id];
  value.is_sequence = tensor->is_sequence;
  if (value.is_sequence) value.type.shape.assign(value.type.shape.size(), 0);
  return tensor->id;
}

void Emitter::SetName(Tensor tensor, std::string_view name) {
  if (!tensor->name.empty()) return;
  tensor->name = name;
  if (tensor->id != kNoValue) graph_[tensor->id].name = name.substr(0, kMaxNameLength);
}

Tensor Emitter::AsWeight(Tensor constant, std::string_view name) {
  // Single numbers and integers are read all over, as attributes, shapes and zero points.
  const bool is_folded = !IsFloat(constant.Type()) || constant.Count() == 1;
  constant->weight = static_cast<int32_t>(graph_.weights.size());
  graph_.weights.push_back({std::string(name), constant->type, is_folded});
  return constant;
}

void Emitter::NoteFolded(Tensor constant) {
  if (constant->weight >= 0) graph_.weights[constant->weight].is_folded = true;
}

ValueId Emitter::Use(Tensor tensor) {
  if (tensor->data.Defined() && !graph_.IsConstant(tensor->id)) {
    Value& value = graph_[Define(tensor)];
    value.constant = tensor->data;
    value.weight = tensor->weight;
  }
  if (tensor->id != kNoValue) return tensor->id;
  // Made afresh for each reader, since a copy made inside a block is not visible after it.
  return (tensor->items ? MaterializeSequence(tensor) : Materialize(tensor))->id;
}

Tensor Emitter::Materialize(Tensor symbolic) {
  Tensor result = Declare({DType::kInt64, {symbolic.Count()}});
  EmitStated(op::DimValues{symbolic->values.value()}, {}, {result});
  // With no `values` of its own, the result is not tracked again.
  return result.Reshape(symbolic.Shape()).Cast(symbolic.Type());
}

void Emitter::Cook(const Recipe& recipe) {
  const Call call = Describe(recipe.op, recipe.inputs);
  for (const Tensor input : recipe.inputs) {
    if (input) NoteFolded(input);
  }
  for (const Operand& output : call.outputs) folded_bytes_ += BytesOf(output.type);
  if (folded_bytes_ > limits_.max_folded_bytes) {
    Fail(ErrorCode::kLimitExceeded,
         "its shapes take over {} bytes of constants to compute (Limits::max_folded_bytes)",
         limits_.max_folded_bytes);
  }
  const std::vector<NDArray> results = Evaluate(call, folder_);
  for (size_t i = 0; i < results.size(); ++i) recipe.outputs[i]->data = results[i];
}

const NDArray& Emitter::Fold(Tensor tensor) {
  NoteFolded(tensor);
  // A chain of constants may be as long as the model, so this does not recurse.
  for (Tensors pending{tensor}; !pending.empty();) {
    const Tensor next = pending.back();
    if (next->data.Defined()) {
      pending.pop_back();
      continue;
    }
    for (const Tensor input : next->recipe->inputs) {
      if (input && !input->data.Defined()) pending.push_back(input);
    }
    if (pending.back() == next) Cook(*next->recipe);
  }
  return tensor->data;
}

std::optional<Dims> Emitter::Known(Tensor tensor) {
  if (tensor->data.Defined() && IsTrackable(tensor->type)) return ToDims(ToIntegers(tensor->data));
  return tensor->values;
}

void Emitter::BindSymbols(std::vector<Symbol> symbols, Tensor values) {
  EmitStated(op::BindDims{std::move(symbols)}, {values}, {});
}

// Exporters cut single numbers out of lists by means whose result has an unknown extent.
Dim Emitter::AssumeLength(Tensor list) {
  const Dim count = list.Count();
  if (count.IsStatic()) return count;
  bool is_from_inputs = false;
  count.ForEachSymbol([&](Symbol symbol) {
    for (const ValueId id : graph_.main.parameters) {
      is_from_inputs |= std::ranges::count(graph_[id].type.shape, Dim(symbol)) > 0;
    }
  });
  if (is_from_inputs) return count;
  const int64_t assumed = std::max<int64_t>(count.Evaluate(Extents(SymbolCount(), 1)), 1);
  Require(IsEqual(count, assumed),
          fmt::format("a list of sizes or axes needs the fixed length {}", assumed));
  return assumed;
}

Dims Emitter::Bind(Tensor tensor) {
  if (tensor->values) return *tensor->values;
  if (IsFloat(tensor.Type())) {
    Fail(ErrorCode::kInvalidModel, "integers are needed, but it got {}", ToString(tensor->type));
  }
  const Dim count = AssumeLength(tensor);
  if (!count.IsStatic() || count.Value() > kMaxBound) {
    Fail(ErrorCode::kUnsupported, "a list of sizes or axes needs a short fixed length, but is {}",
         ToString(tensor->type, graph_.symbols));
  }
  if (count == 0) return {};
  if (tensor->IsConstant()) return ToDims(ToIntegers(Fold(tensor)));

  std::vector<Symbol> symbols;
  Dims values;
  for (int64_t i = 0; i < count.Value(); ++i) {
    CountStep();
    symbols.push_back(graph_.AddSymbol(fmt::format("s{}", SymbolCount()), false));
    values.emplace_back(symbols.back());
  }
  BindSymbols(std::move(symbols), tensor.Reshape({count}).Cast(DType::kInt64));
  if (tensor.Type() == DType::kBool) values[0] = IsLess(0, values[0]);
  tensor->values = values;
  bound_.push_back(tensor);
  return values;
}

Dim Emitter::NewExtent(std::string name) {
  if (name.empty()) name = fmt::format("s{}", SymbolCount());
  return Dim(graph_.AddSymbol(std::move(name)));
}

Dims Emitter::Settle(Dims extents) {
  std::vector<Symbol> symbols;
  Dims values;
  for (Dim& extent : extents) {
    if (!DependsOnData(extent)) continue;
    values.push_back(std::exchange(extent, NewExtent()));
    symbols.push_back(*extent.AsSymbol());
  }
  if (!symbols.empty()) BindSymbols(std::move(symbols), Integers(values));
  return extents;
}

Tensor Emitter::Shortened(Tensor tensor) {
  const auto shortened = [this](Dims dims, bool are_extents) {
    for (Dim& dim : dims) {
      if (dim.IsStatic() || DimAccess::PolynomialOf(dim)->size <= kLongFormula) continue;
      const Symbol symbol =
          graph_.AddSymbol(fmt::format("s{}", SymbolCount()), are_extents || IsNonNegative(dim));
      BindSymbols({symbol}, Integers({dim}));
      dim = Dim(symbol);
    }
    return dims;
  };
  if (tensor->is_sequence) return tensor;
  if (!tensor->values) return tensor.Reshape(shortened(tensor.Shape(), true));
  const Dims values = shortened(*tensor->values, false);
  return values == tensor->values ? tensor : Integers(values, tensor->type);
}

void Emitter::Require(const Dim& condition, std::string_view complaint) {
  if (condition.Highest() <= 0) Fail(ErrorCode::kInvalidModel, "{}", complaint);
  if (condition.Lowest() > 0) return;
  // Binding an extent to -1 fails the run, with the symbol's name in the message.
  BindSymbols({graph_.AddSymbol(std::string(complaint))}, Integers({condition - 1}));
}

std::optional<bool> Emitter::Decided(const Dim& condition) const {
  if (condition.Lowest() > 0 || std::ranges::count(truths_, condition) > 0) return true;
  if (condition.Highest() < 1 || std::ranges::count(truths_, 1 - condition) > 0) return false;
  return std::nullopt;
}

bool Emitter::Decide(const Dim& condition) {
  if (const std::optional<bool> answer = Decided(condition)) return *answer;
  throw Undecided{condition};  // NOLINT(hicpp-exception-baseclass): no error, so no context.
}

std::pair<Tensor, int64_t> Emitter::NewRandomStream() {
  if (!random_key_) {
    random_key_ = Declare({DType::kUInt32, {3}});
    random_key_->name = kRandomKeyName;
    graph_.main.parameters.push_back(Define(random_key_));
  }
  return {random_key_, random_streams_++};
}

void Emitter::NoteExtent(const Dim& extent) {
  if (IsNonNegative(extent)) return;
  if (extents_.size() == kMaxNotedExtents) extents_.erase(extents_.begin());
  extents_.push_back(extent);
}

bool Emitter::IsNonNegative(const Dim& dim) const {
  return dim.Lowest() >= 0 || std::find(extents_.begin(), extents_.end(), dim) != extents_.end();
}

void Emitter::Inside(Block& block, FunctionRef<void()> fill) {
  Knowledge none;
  Resume(block, none, [&] {
    block_start_ = SymbolCount();
    fill();
  });
}

void Emitter::Resume(Block& block, Knowledge& knowledge, FunctionRef<void()> fill) {
  struct Restore {
    Emitter& emitter;
    Block* block = emitter.block_;
    int32_t block_start = emitter.block_start_;
    size_t bound = emitter.bound_.size();
    size_t truths = emitter.truths_.size();
    size_t counters = emitter.loop_counters.size();
    Dims extents = emitter.extents_;
    ~Restore() {
      emitter.block_ = block;
      emitter.block_start_ = block_start;
      emitter.truths_.resize(truths);
      emitter.loop_counters.resize(counters);
      emitter.extents_ = std::move(extents);
      for (; emitter.bound_.size() > bound; emitter.bound_.pop_back()) {
        emitter.bound_.back()->values.reset();
      }
    }
  } outer{*this};
  block_ = &block;
  Learn(knowledge);
  fill();
  knowledge = {
      {truths_.begin() + static_cast<ptrdiff_t>(outer.truths), truths_.end()}, {}, extents_};
  for (const Tensor tensor : std::span(bound_).subspan(outer.bound)) {
    knowledge.bound.emplace_back(tensor, tensor->values.value());
  }
}

void Emitter::Adopt(Block block, const Knowledge& knowledge) {
  std::ranges::move(block.nodes, std::back_inserter(block_->nodes));
  Learn(knowledge);
}

void Emitter::Learn(const Knowledge& knowledge) {
  truths_.insert(truths_.end(), knowledge.truths.begin(), knowledge.truths.end());
  for (const Dim& extent : knowledge.extents) NoteExtent(extent);
  for (const auto& [tensor, values] : knowledge.bound) {
    if (tensor->values) continue;
    tensor->values = values;
    bound_.push_back(tensor);
  }
}

}  // namespace tensorrt::onnx
