#include "bundle/obstacles.h"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "base/error.h"
#include "base/file.h"
#include "bundle/kernels.h"
#include "bundle/layout.h"
#include "onnx/proto.h"

namespace tensorrt::bundle {
namespace {

// Kernels index with an int, and add two such numbers at most.
constexpr int64_t kLargest = (int64_t{1} << 30) - 1;
constexpr size_t kMostListed = 100;

std::string DynamicInput(std::string_view name, std::string_view shape) {
  return fmt::format("input {} has the dynamic shape {}; fix it with --shape", Quoted(name), shape);
}

const op::Window* WindowOf(const Op& op) {
  if (const auto* conv = op.As<op::Conv>()) return &conv->window;
  if (const auto* conv = op.As<op::ConvTranspose>()) return &conv->window;
  return op.Is<op::Pool>() ? &op.As<op::Pool>()->window : nullptr;
}

bool ReachesTooFar(const op::Window& window, const Extents& data) {
  for (size_t axis = 0; axis < window.size.size(); ++axis) {
    const auto real = [](int64_t number) { return std::abs(static_cast<double>(number)); };
    const double reach = real(window.pad_before[axis].Value()) +
                         real(window.pad_after[axis].Value()) +
                         real(data[axis + 2]) * real(window.strides[axis]) +
                         real(window.size[axis]) * real(window.dilations[axis]);
    if (reach > kLargest) return true;
  }
  return false;
}

// Empty if it is none, or only inherits a dynamic shape.
std::string WhyObstacle(const Graph& graph, const Node& node) {
  if (node.op.Is<op::BindDims>()) return "has a shape that depends on data";
  if (node.op.Is<op::If>()) return "is an If, and a bundle has no control flow";
  if (node.op.Is<op::While>()) return "is a Loop or Scan, and a bundle has no control flow";
  if (node.op.Is<op::Sequence>()) return "works on a sequence of tensors";
  if (node.op.Is<op::Suppress>()) return "is a NonMaxSuppression, which has no C kernel";
  if (node.op.Is<op::Trees>()) return "is a tree ensemble, which has no C kernel";
  if (const auto* external = node.op.As<op::External>()) {
    return fmt::format("calls {}, whose source is not at hand", Quoted(external->function));
  }
  const Call call = MakeCall(graph, node);
  if (!call.IsStatic()) return {};
  if (!HasKernel(node.op) && !node.op.Is<op::Reshape>()) {
    return fmt::format("needs {}, which has no C kernel", node.op.Name());
  }
  for (const std::vector<ValueId>* operands : {&node.inputs, &node.outputs}) {
    for (const ValueId id : *operands) {
      if (id == kNoValue || BytesOf(graph[id]) <= kLargest) continue;
      return fmt::format("has a tensor of 1 GiB or more, {}", ToString(graph[id].type));
    }
  }
  const op::Window* window = WindowOf(node.op);
  return window != nullptr && ReachesTooFar(*window, call.inputs[0].Shape())
             ? "has a window, stride or padding that reaches 2^30 positions"
             : "";
}

#ifdef TENSORRT_USE_ONNX

std::string DynamicShape(const onnx::TypeProto& type) {
  if (!type.shape) return "of any rank";
  std::string text;
  bool is_dynamic = false;
  for (const auto& [value, name] : *type.shape) {
    is_dynamic |= value < 0;
    text += text.empty() ? "" : ", ";
    text += value >= 0 ? std::to_string(value) : name.empty() ? "?" : Quoted(name);
  }
  return is_dynamic ? "[" + text + "]" : "";
}

bool NeedsTheVm(std::string_view op) {
  static constexpr std::string_view kNames[] = {"Compress", "If",   "Loop",  "NonMaxSuppression",
                                                "NonZero",  "Scan", "Unique"};
  return std::find(std::begin(kNames), std::end(kNames), op) != std::end(kNames);
}

#endif

}  // namespace

Obstacles FindObstacles(const Graph& graph) {
  Obstacles obstacles;
  for (const ValueId id : graph.main.parameters) {
    const Value& input = graph[id];
    if (!IsStatic(input.type.shape)) {
      obstacles.push_back(DynamicInput(input.name, ToString(input.type.shape, graph.symbols)));
    } else if (BytesOf(input) > kLargest) {
      obstacles.push_back(fmt::format("input {} takes 1 GiB or more", Quoted(input.name)));
    }
  }
  for (size_t i = 0; i < graph.main.results.size(); ++i) {
    const Value& output = graph[graph.main.results[i]];
    if (!graph.IsConstant(graph.main.results[i]) || BytesOf(output) <= kLargest) continue;
    obstacles.push_back(
        fmt::format("output {} takes 1 GiB or more", Quoted(graph.output_names[i])));
  }
  // An operator lowers to several nodes of one name.
  std::set<std::string_view> reported;
  for (const Node& node : graph.main.nodes) {
    const std::string why = WhyObstacle(graph, node);
    if (why.empty() || !reported.insert(node.name).second) continue;
    obstacles.push_back(fmt::format("node {} {}", Quoted(node.name), why));
  }
  return obstacles;
}

Obstacles FindObstaclesInFile([[maybe_unused]] const std::string& path,
                              [[maybe_unused]] const LoadOptions& options) {
  Obstacles obstacles;
#ifdef TENSORRT_USE_ONNX
  const MappedFile file(path);
  const onnx::ModelProto model = onnx::ParseModel(
      {reinterpret_cast<const char*>(file.Bytes().data()), file.Bytes().size()}, options.limits);
  std::set<std::string_view> settled;
  for (const auto& initializer : model.graph.initializers) settled.insert(initializer.name);
  for (const auto& entry : options.shapes) settled.insert(entry.first);
  for (const auto& entry : options.weights) settled.insert(entry.first);
  for (const auto& [name, type] : model.graph.inputs) {
    const std::string shape = DynamicShape(type);
    if (!shape.empty() && !settled.contains(name)) obstacles.push_back(DynamicInput(name, shape));
  }
  for (const onnx::NodeProto& node : model.graph.nodes) {
    if (!node.domain.empty() || !NeedsTheVm(node.op_type)) continue;
    const std::string_view name =
        node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name;
    obstacles.push_back(fmt::format("{} node {} is supported only if it can be resolved at load",
                                    node.op_type, Quoted(name)));
  }
#endif
  return obstacles;
}

void RejectObstacles(const Obstacles& obstacles) {
  if (obstacles.empty()) return;
  std::string list;
  for (size_t i = 0; i < std::min(obstacles.size(), kMostListed); ++i)
    list += "\n  " + obstacles[i];
  if (obstacles.size() > kMostListed) {
    list += fmt::format("\n  and {} more", obstacles.size() - kMostListed);
  }
  Fail(ErrorCode::kUnsupported, "a bundle needs fixed shapes and supported operators:{}", list);
}

}  // namespace tensorrt::bundle
