#include "bundle/layout.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/arithmetic.h"
#include "base/error.h"
#include "device/host_array.h"
#include "passes/place/memory_plan.h"

namespace tensorrt::bundle {
namespace {

using Json = nlohmann::ordered_json;

constexpr int64_t kTensorAlignment = 8;
constexpr int64_t kStorageAlignment = 64;  // As TCRT_GRAPH_ARENA_BYTES asks.

class Builder {
 public:
  explicit Builder(const Graph& graph) : graph_(graph), entry_of_(graph.values.size()) {}

  void AddInput(ValueId id) {
    AddArgument(graph_[id].name);
    AddTensor(id, 0);
  }

  void AddConstant(ValueId id) {
    const Value& value = graph_[id];
    const std::span<const char> bytes = Elements<const char>(value.constant);
    const auto [known, is_new] = constants_.emplace(
        std::pair(value.type.dtype, std::string_view(bytes.data(), bytes.size())), entries_.size());
    entry_of_[id] = known->second;
    if (!is_new) return;
    AddArgument(fmt::format("p{}", layout_.constants.size()));
    layout_.constants.push_back(value.constant);
    // Kernels know the shape, and each axis would take 8 bytes of the arena.
    entries_.push_back({.node = nodes_.size() - 1,
                        .dtype = value.type.dtype,
                        .shape = {std::ssize(bytes) / SizeOf(value.type.dtype)},
                        .storage = layout_.constants.size()});
  }

  void AddStep(const Step& step, int64_t index, const std::string& kernel) {
    Json inputs = Json::array();
    for (const ValueId id : step.inputs) inputs.push_back(Read(id, index));
    operands_ += std::ssize(step.inputs);
    max_args_ = std::max<int64_t>(max_args_, std::ssize(step.inputs) + std::ssize(step.outputs));
    first_entries_.push_back(entries_.size());
    nodes_.push_back({{"op", "tvm_op"},
                      {"name", step.name},
                      {"inputs", std::move(inputs)},
                      {"attrs",
                       {{"func_name", kernel},
                        {"num_inputs", std::to_string(step.inputs.size())},
                        {"num_outputs", std::to_string(step.outputs.size())},
                        {"flatten_data", "0"}}}});
    for (const ValueId id : step.outputs) AddTensor(id, index);
  }

  GraphLayout Finish(int64_t step_count) {
    Json heads = Json::array();
    for (const ValueId id : graph_.main.results) heads.push_back(Read(id, step_count - 1));
    first_entries_.push_back(entries_.size());

    const BufferPlan plan = PlanBuffers(requests_, kTensorAlignment, INT64_MAX);
    layout_.tensor_bytes = RoundUp(plan.arena_bytes.at(0), kStorageAlignment);
    layout_.live_peak_bytes = LivePeakBytes(requests_);
    Json shapes, dtypes, storages, offsets;
    int64_t dims = 0;
    for (const Entry& entry : entries_) {
      shapes.push_back(entry.shape);
      dtypes.push_back(NameOf(entry.dtype));
      storages.push_back(entry.storage);
      offsets.push_back(entry.storage == 0 ? plan.places[entry.request].offset : 0);
      dims += std::ssize(entry.shape);
    }
    layout_.counts = {std::ssize(nodes_),
                      std::ssize(entries_),
                      dims,
                      operands_,
                      max_args_,
                      std::ssize(arguments_),
                      std::ssize(heads),
                      std::ssize(layout_.constants) + 1};
    const Json json{{"nodes", nodes_},
                    {"arg_nodes", arguments_},
                    {"heads", heads},
                    {"node_row_ptr", first_entries_},
                    {"attrs",
                     {{"shape", Json::array({"list_shape", shapes})},
                      {"dltype", Json::array({"list_str", dtypes})},
                      {"storage_id", Json::array({"list_int", storages})},
                      {"storage_offset", Json::array({"list_int", offsets})}}}};
    layout_.json = json.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
    return std::move(layout_);
  }

 private:
  struct Entry {
    size_t node = 0;
    DType dtype{};
    Extents shape;
    size_t storage = 0;
    size_t request = 0;  // In storage 0.
  };

  void AddArgument(const std::string& name) {
    arguments_.push_back(nodes_.size());
    first_entries_.push_back(entries_.size());
    nodes_.push_back({{"op", "null"}, {"name", name}, {"inputs", Json::array()}});
  }

  void AddTensor(ValueId id, int64_t step) {
    const TensorType& type = graph_[id].type;
    entry_of_[id] = entries_.size();
    entries_.push_back({nodes_.size() - 1, type.dtype, ToExtents(type.shape), 0, requests_.size()});
    requests_.push_back({BytesOf(graph_[id]), {step, step}});
  }

  // Keeps the value alive up to `step`, and returns a reference to it.
  Json Read(ValueId id, int64_t step) {
    const Entry& entry = entries_[entry_of_[id]];
    if (entry.storage == 0) requests_[entry.request].lifetime.last = step;
    return {entry.node, entry_of_[id] - first_entries_[entry.node], 0};
  }

  const Graph& graph_;
  std::vector<size_t> entry_of_;  // By value.
  std::map<std::pair<DType, std::string_view>, size_t> constants_;
  std::vector<Entry> entries_;
  std::vector<BufferRequest> requests_;
  Json nodes_ = Json::array();
  std::vector<size_t> arguments_;
  std::vector<size_t> first_entries_;  // By node.
  int64_t operands_ = 0;
  int64_t max_args_ = 0;
  GraphLayout layout_;
};

}  // namespace

GraphLayout LayOut(const Schedule& schedule, std::span<const std::string> kernels) {
  const Graph& graph = schedule.graph;
  Builder builder(graph);
  for (const ValueId id : graph.main.parameters) builder.AddInput(id);
  for (const Step& step : schedule.steps) {
    for (const ValueId id : step.inputs) {
      if (graph.IsConstant(id)) builder.AddConstant(id);
    }
  }
  for (int64_t i = 0; i < std::ssize(kernels); ++i)
    builder.AddStep(schedule.steps[i], i, kernels[i]);
  return builder.Finish(std::ssize(kernels));
}

int64_t BytesOf(const Value& value) { return StoredBytes(value.type, {}).Value(); }

}  // namespace tensorrt::bundle
