#include "passes/place/assign_devices.h"

#include <algorithm>
#include <string>
#include <vector>

#include "backend/external_kernel.h"
#include "base/error.h"
#include "device/dltensor.h"

namespace tensorrt {
namespace {

// Above this, a tensor that derives from dimensions is data, such as a mask, and not a shape.
constexpr int64_t kMaxShapeElements = 64;
constexpr int kMaxListedNodes = 8;

using Edges = std::vector<std::vector<ValueId>>;

// Marks every value that `edges` reach from `pending` without entering one that `allowed` refuses.
std::vector<bool> Reach(const Edges& edges, std::vector<ValueId> pending,
                        FunctionRef<bool(ValueId)> allowed) {
  std::vector<bool> reached(edges.size());
  while (!pending.empty()) {
    const ValueId id = pending.back();
    pending.pop_back();
    if (reached[id] || !allowed(id)) continue;
    reached[id] = true;
    pending.insert(pending.end(), edges[id].begin(), edges[id].end());
  }
  return reached;
}

bool IsLength(const Node& node) {
  const auto* sequence = node.op.As<op::Sequence>();
  return sequence != nullptr && sequence->kind == op::SequenceKind::kLength;
}

// Tells tensor data, which belongs on the target, from the arithmetic of shapes and counters.
class DataFlow {
 public:
  explicit DataFlow(const Graph& graph)
      : graph_(graph),
        readers_(graph.values.size()),
        sources_(graph.values.size()),
        data_(graph.main.parameters) {
    ForEachNode(graph.main, [&](const Node& node) { Add(node); });
  }

  std::vector<bool> FindData() const {
    const auto any = [](ValueId) { return true; };
    const std::vector<bool> from_inputs = Reach(readers_, data_, any);
    const std::vector<bool> for_control =
        Reach(sources_, control_, [&](ValueId id) { return !from_inputs[id]; });
    std::vector<ValueId> data = data_;
    for (ValueId id : data_unless_control_) {
      if (!for_control[id]) data.push_back(id);
    }
    return Reach(readers_, std::move(data), any);
  }

 private:
  void Add(const Node& node) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] != kNoValue && DecidesControl(node, i)) control_.push_back(node.inputs[i]);
    }
    for (ValueId output : node.outputs) {
      if (!IsSmall(output)) data_unless_control_.push_back(output);
    }
    if (node.op.Is<op::If>()) {
      for (const Block& block : node.blocks) {
        for (size_t i = 0; i < node.outputs.size(); ++i) Link(block.results[i], node.outputs[i]);
      }
    } else if (node.op.Is<op::While>()) {
      AddLoop(node);
    } else if (node.op.Is<op::Sequence>()) {
      if (!IsLength(node)) data_.push_back(node.outputs[0]);
    } else if (!node.outputs.empty()) {
      AddKernel(node);
    }
  }

  void AddLoop(const Node& node) {
    const Block& body = node.blocks[0];
    control_.push_back(body.results[0]);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      Link(node.inputs[i + 1], body.parameters[i]);
      Link(body.results[i + 1], body.parameters[i]);
      Tie(body.parameters[i], node.outputs[i]);
    }
  }

  void AddKernel(const Node& node) {
    bool only_constants = !node.op.Is<op::DimValues>();
    for (ValueId input : node.inputs) {
      if (input == kNoValue || graph_.IsConstant(input)) continue;
      only_constants = false;
      Link(input, node.outputs[0]);
    }
    for (size_t i = 1; i < node.outputs.size(); ++i) Tie(node.outputs[0], node.outputs[i]);
    if (only_constants) data_unless_control_.push_back(node.outputs[0]);
  }

  void Link(ValueId from, ValueId to) {
    readers_[from].push_back(to);
    sources_[to].push_back(from);
  }

  void Tie(ValueId a, ValueId b) {
    Link(a, b);
    Link(b, a);
  }

  bool IsSmall(ValueId id) const {
    const Dim count = Product(graph_[id].type.shape);
    return count.IsStatic() && count.Value() <= kMaxShapeElements;
  }

  const Graph& graph_;
  Edges readers_;
  Edges sources_;
  std::vector<ValueId> data_;
  std::vector<ValueId> data_unless_control_;
  std::vector<ValueId> control_;
};

// Collects the nodes that cannot run, so that one error names them.
class Refusals {
 public:
  void Add(const Node& node, const std::string& reason) {
    if (++count_ > kMaxListedNodes) return;
    text_ += fmt::format("\n  node {} ({}): {}", Quoted(node.name), node.op.Name(), reason);
  }

  void ThrowIfAny(std::string_view problem) const {
    if (count_ == 0) return;
    const int more = count_ - kMaxListedNodes;
    Fail(ErrorCode::kUnsupported, "{}:{}{}", problem, text_,
         more > 0 ? fmt::format("\n  and {} more", more) : "");
  }

 private:
  int count_ = 0;
  std::string text_;
};

std::string WhyUnsupported(const Backend& backend, const Call& call) {
  const auto* external = call.op.As<op::External>();
  if (external == nullptr) return backend.WhyUnsupported(call);
  if (external->kernel->RunsOn(backend.Device().device_type)) return {};
  return IsHost(backend.Device()) ? "its kernel is for OpenCL; choose an OpenCL device"
                                  : "its kernel is for the CPU";
}

bool NeedsDevice(const Node& node) {
  const auto* external = node.op.As<op::External>();
  return external != nullptr && !external->kernel->RunsOn(kDLCPU);
}

// A weight that only the host reads stays there, though it counts as an input.
void SettleInputs(Graph& graph) {
  std::vector<bool> is_read_on_device(graph.values.size());
  for (const Node& node : graph.main.nodes) {
    if (!IsHost(node.device)) ForEachUse(node, [&](ValueId id) { is_read_on_device[id] = true; });
  }
  for (size_t i = 0; i < graph.main.parameters.size(); ++i) {
    const ValueId id = graph.main.parameters[i];
    if (is_read_on_device[id]) continue;
    graph[id].format = {};
    if (graph.input_defaults[i].Defined()) graph[id].device = kHost;
  }
}

}  // namespace

bool DecidesControl(const Node& node, size_t input) {
  if (const auto* sequence = node.op.As<op::Sequence>()) {
    using enum op::SequenceKind;
    if (sequence->kind == kInsert) return input == 2;
    return input == 1 && (sequence->kind == kErase || sequence->kind == kAt);
  }
  return node.op.IsControl() && input == 0;
}

void AssignDevices(Graph& graph, const Backend& target, const Backend& host, bool strict) {
  const DLDevice device = target.Device();
  const bool has_two_devices = !IsHost(device);
  const std::vector<bool> is_data =
      has_two_devices ? DataFlow(graph).FindData() : std::vector<bool>(graph.values.size(), true);
  for (size_t id = 0; id < graph.values.size(); ++id) {
    if (!graph.values[id].constant.Defined())
      graph.values[id].device = is_data[id] ? device : kHost;
  }

  Refusals by_target;
  Refusals by_host;
  ForEachBlock(graph.main, [&](Block& block) {
    for (Node& node : block.nodes) {
      node.device = node.op.IsControl() ? device : graph[node.outputs[0]].device;
      if (node.op.IsControl() || node.op.Is<op::Reshape>()) continue;

      const Call call = MakeCall(graph, node);
      if (NeedsDevice(node)) node.device = device;
      if (!IsHost(node.device)) node.fallback = WhyUnsupported(target, call);
      if (!node.fallback.empty()) {
        if (strict) by_target.Add(node, node.fallback);
        node.device = kHost;
      }
      for (ValueId output : node.outputs) graph[output].device = node.device;
      if (IsHost(node.device)) {
        const std::string reason = WhyUnsupported(has_two_devices ? host : target, call);
        if (!reason.empty()) by_host.Add(node, reason);
      }
    }
  });
  by_host.ThrowIfAny("The CPU cannot run");
  by_target.ThrowIfAny("The strict option forbids falling back to the CPU for");
  if (!graph.input_defaults.empty()) SettleInputs(graph);
}

}  // namespace tensorrt
