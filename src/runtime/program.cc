#include "runtime/program.h"

#include <set>
#include "backend/external_kernel.h"
#include "base/error.h"
#include "device/dltensor.h"
#include "passes/last_position.h"
#include "passes/place/placement.h"
#include "runtime/weight_store.h"

namespace tensorrt {
namespace {

class NodePacker final : public WeightPacker {
 public:
  NodePacker(const Graph& graph, const Node& node, WeightStore& store, std::vector<Weight>& weights)
      : graph_(graph), node_(node), store_(store), weights_(weights) {}

  void Pack(size_t input, const Packing& packing, FunctionRef<void(void*)> fill) override {
    const ValueId id = node_.Input(input);
    if (!graph_.IsConstant(id))
      Fail(ErrorCode::kInternal, "input {} is no constant to pack", input);
    weights_[input] = {store_.Pack(graph_[id], node_.device, packing, fill), FormOf(packing),
                       packing.note};
  }

 private:
  const Graph& graph_;
  const Node& node_;
  WeightStore& store_;
  std::vector<Weight>& weights_;
};

bool HasKernel(const Graph& graph, const Node& node) {
  if (node.op.IsControl() || node.op.Is<op::Reshape>()) return false;
  return !node.op.Is<op::Convert>() ||
         SameDevice(graph[node.inputs[0]].device, graph[node.outputs[0]].device);
}

StatePlan Adapt(Graph& graph, const ExecutorOptions& options) {
  KeepLastPosition(graph, options.last_position_outputs);
  return KeepState(graph, options);
}

// The constants in which rows are looked up, and those that `is_also_rounded_weights` marks.
struct Tables {
  std::set<const void*> gathered;
  std::set<const void*> rounded;
};

Tables FindTables(const Graph& graph) {
  Tables tables;
  ForEachNode(graph.main, [&](const Node& node) {
    const auto note = [&](std::set<const void*>& set, ValueId id) {
      if (graph.IsConstant(id)) set.insert(graph[id].constant.GetNativePtr());
    };
    if (node.op.Is<op::Gather>()) note(tables.gathered, node.inputs[0]);
    const auto* product = node.op.As<op::BlockMatMul>();
    if (product != nullptr && product->may_round_data && product->bits == 4) {
      note(tables.rounded, node.inputs[op::kWeights]);
    }
  });
  return tables;
}

PreparedNode Prepare(const Graph& graph, const Node& node, const Backend& backend,
                     const Tables& tables, WeightStore& store) {
  PreparedNode prepared{MakeCall(graph, node), nullptr, std::vector<Weight>(node.inputs.size())};
  for (Operand& input : prepared.call.inputs) {
    if (!input.constant.Defined()) continue;
    input.is_also_table = tables.gathered.contains(input.constant.GetNativePtr());
    input.is_also_rounded_weights = tables.rounded.contains(input.constant.GetNativePtr());
  }
  if (const auto* external = node.op.As<op::External>()) {
    prepared.kernel = external->kernel->Prepare(prepared.call, backend);
  } else if (HasKernel(graph, node)) {
    NodePacker packer(graph, node, store, prepared.weights);
    prepared.kernel = backend.Prepare(prepared.call, packer);
  }
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    prepared.call.inputs[i].constant = {};
    if (!graph.IsConstant(node.inputs[i]) || prepared.weights[i].array.Defined()) continue;
    const Value& constant = graph[node.inputs[i]];
    const DLDevice device = prepared.kernel != nullptr ? node.device : constant.device;
    prepared.weights[i] = {store.Place(constant, device), "", constant.note};
  }
  return prepared;
}

TensorPlacement DescribeTensor(const Value& value, const Weight& weight) {
  const bool is_constant = weight.array.Defined();
  return {
      .name = value.name,
      .dtype = is_constant ? weight.array.DType()
                           : ToDLDataType(StoredType(value.type, value.format).dtype),
      .shape = KnownExtents(value.type.shape),
      .layout = weight.packing.empty() ? LayoutName(value.format) : "packed",
      .scope = std::string(is_constant ? weight.array.Scope() : NameOf(value.format.scope)),
      .is_constant = is_constant,
      .note = is_constant ? weight.note : value.note,
  };
}

std::vector<NDArray> PlaceDefaults(Graph& graph, WeightStore& store) {
  std::vector<NDArray> placed(graph.main.parameters.size());
  for (size_t i = 0; i < graph.input_defaults.size(); ++i) {
    Value input = graph[graph.main.parameters[i]];
    input.constant = graph.input_defaults[i];
    if (input.constant.Defined()) placed[i] = store.Place(input, input.device);
  }
  graph.input_defaults.clear();
  return placed;
}

// Dropping the rest lets the model's own copy of the weights go with the model.
void KeepOnlyReturnedConstants(Graph& graph, WeightStore& store) {
  std::vector<NDArray> returned(graph.values.size());
  ForEachBlock(graph.main, [&](const Block& block) {
    for (const ValueId id : block.results) {
      if (!graph.IsConstant(id)) continue;
      returned[id] = store.Place(graph[id], graph[id].device);
      if (graph[id].weight >= 0) graph.weights[graph[id].weight].is_folded = true;
    }
  });
  for (size_t id = 0; id < returned.size(); ++id) graph.values[id].constant = returned[id];
}

std::vector<int> FindTiedInputs(const Graph& graph) {
  const std::vector<int> uses = CountUses(graph);
  std::vector<int> inputs(graph.values.size(), -1);  // By value: the input that only it has read.
  for (int i = 0; i < std::ssize(graph.main.parameters); ++i) inputs[graph.main.parameters[i]] = i;
  for (const Node& node : graph.main.nodes) {
    for (size_t i = 0; i < (node.op.Is<op::Reshape>() ? 1 : node.op.TiedInputs()); ++i) {
      if (uses[node.inputs[i]] == 1) inputs[node.outputs[i]] = inputs[node.inputs[i]];
    }
  }
  std::vector<int> tied;
  for (const ValueId id : graph.main.results) tied.push_back(inputs[id]);
  return tied;
}

}  // namespace

Program::Program(Graph source, std::shared_ptr<const Backend> target,
                 std::shared_ptr<const Backend> host, const ExecutorOptions& options,
                 const SavedWeights* saved, PackedWeights* kept, uint64_t max_memory_bytes)
    : target_(std::move(target)),
      host_(std::move(host)),
      memory_limit_(MemoryLimitOn(target_->Device(), max_memory_bytes)),
      state_(std::make_shared<StatePlan>(Adapt(source, options))),
      signature_(source),
      app_signature_(Signature::ForApp(source, state_->HiddenInputs(), state_->slots.size())),
      random_seed_(options.random_seed) {
  const auto owned = std::make_shared<Graph>(std::move(source));
  graph_ = owned;
  Graph& graph = *owned;
  Place(graph, *target_, *host_, options.strict);
  tied_inputs_ = FindTiedInputs(graph);

  uint64_t total = 0;
  ForEachNode(graph.main, [&total](const Node&) { ++total; });
  WeightStore store(saved, kept, memory_limit_);
  const Tables tables = FindTables(graph);
  std::vector<int> uses = CountUses(graph);
  ForEachNode(graph.main, [&](const Node& node) {
    try {
      nodes_.emplace(&node,
                     Prepare(graph, node, IsHost(node.device) ? *host_ : *target_, tables, store));
      // If the model has gone too, this frees what has just been packed.
      for (const ValueId id : node.inputs) {
        if (id != kNoValue && --uses[id] == 0) graph[id].constant = {};
      }
    } catch (const std::exception&) {
      RethrowWithContext(Mention(node));
    }
    if (options.progress && !options.progress("preparing", nodes_.size(), total)) {
      Fail(ErrorCode::kCancelled, "preparing the model was cancelled");
    }
  });
  defaults_ = PlaceDefaults(graph, store);
  KeepOnlyReturnedConstants(graph, store);
  weight_bytes_ = store.Bytes();
}

Program::Program(Graph ports, Signature signature, const Backends& backends,
                 uint64_t max_memory_bytes)
    : target_(backends.target),
      host_(backends.host),
      memory_limit_(MemoryLimitOn(target_->Device(), max_memory_bytes)),
      state_(std::make_shared<StatePlan>()),
      signature_(std::move(signature)),
      app_signature_(signature_),
      graph_(std::make_shared<Graph>(std::move(ports))),
      defaults_(signature_.InputCount()) {}

int64_t Program::BindingAlignment() const {
  const ForeignNeeds& needs = graph_->foreign_needs;
  if (IsHost(target_->Device())) return std::max(target_->Alignment(), needs.host_alignment);
  return needs.takes_whole_buffers ? kNoOffset : target_->Alignment();
}

NodePlacement Program::Describe(const Node& node) const {
  NodePlacement row{.name = node.name,
                    .op = std::string(node.op.Name()),
                    .device = node.device,
                    .fallback = node.fallback};
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i] == kNoValue) continue;
    row.inputs.push_back(DescribeTensor((*graph_)[node.inputs[i]], Prepared(node).weights[i]));
  }
  for (const ValueId id : node.outputs) row.outputs.push_back(DescribeTensor((*graph_)[id], {}));
  return row;
}

std::string Mention(const Node& node) {
  return fmt::format("node {} ({})", Quoted(node.name), node.op.Name());
}

}  // namespace tensorrt
