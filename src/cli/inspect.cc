#include <fmt/core.h>
#include <tensorrt/tensorrt.h>

#include "cli/commands.h"
#include "cli/dot.h"
#include "cli/job.h"
#include "cli/json.h"
#include "cli/text.h"

namespace tensorrt::cli {
namespace {

Json ToJson(const TensorInfo& info) {
  return {{"name", info.name},
          {"dtype", info.is_typed ? Json(DataTypeName(info.dtype)) : Json()},
          {"shape", info.is_typed || !info.shape.empty() ? Json(info.shape) : Json()},
          {"dim_names", info.dim_names}};
}

Json ToJson(const TensorPlacement& tensor) {
  return {{"name", tensor.name},   {"dtype", DataTypeName(tensor.dtype)},
          {"shape", tensor.shape}, {"layout", tensor.layout},
          {"scope", tensor.scope}, {"constant", tensor.is_constant},
          {"note", tensor.note}};
}

template <typename Tensor>
Json ToJson(const std::vector<Tensor>& tensors) {
  Json list = Json::array();
  for (const Tensor& tensor : tensors) list.push_back(ToJson(tensor));
  return list;
}

using Metadata = std::map<std::string, std::string>;

std::string JsonReport(const Executor& executor, const Metadata& metadata) {
  Json nodes = Json::array();
  for (const NodePlacement& node : executor.Placement()) {
    nodes.push_back({{"name", node.name},
                     {"op", node.op},
                     {"kernel", node.kernel},
                     {"device", DeviceName(node.device)},
                     {"fallback", node.fallback},
                     {"inputs", ToJson(node.inputs)},
                     {"outputs", ToJson(node.outputs)}});
  }
  return JsonText({{"device", DeviceText(executor.Device())},
                   {"executor", KindName(executor.Kind())},
                   {"inputs", ToJson(executor.Inputs())},
                   {"outputs", ToJson(executor.Outputs())},
                   {"metadata", metadata},
                   {"memory", cli::ToJson(executor.Memory())},
                   {"nodes", std::move(nodes)},
                   {"notes", executor.Notes()},
                   {"bytecode", executor.Disassemble()}});
}

std::string SignatureText(const std::vector<TensorInfo>& infos) {
  Table rows;
  for (const TensorInfo& info : infos) {
    rows.push_back({info.name, info.is_typed ? TypeText(info.dtype, info.shape, info.dim_names)
                                             : "the file does not state its type"});
  }
  return TableText(rows);
}

std::string MemoryText(const Executor& executor) {
  const MemoryReport memory = executor.Memory();
  Table rows{{"weights", BytesText(memory.weight_bytes)}};
  // The VM allocates once it knows the shapes.
  if (executor.Kind() == ExecutorKind::kGraph) {
    rows.push_back({"activations", BytesText(memory.activation_bytes),
                    fmt::format("(at most {} live)", BytesText(memory.live_peak_bytes))});
    rows.push_back({"scratch", BytesText(memory.scratch_bytes)});
  }
  return TableText(rows);
}

// Nothing if there is no body.
std::string Section(std::string_view title, const std::string& body) {
  return body.empty() ? "" : fmt::format("\n{}\n{}", title, body);
}

std::string NodeSections(const std::vector<NodePlacement>& nodes) {
  Table rows{{"node", "kernel", "device", "output", "layout", "scope", "constants"}};
  Table notes;
  for (const NodePlacement& node : nodes) {
    if (!node.fallback.empty()) notes.push_back({node.name, "runs on the CPU: " + node.fallback});
    std::string constants;
    for (const TensorPlacement& input : node.inputs) {
      if (!input.is_constant) continue;
      constants += (constants.empty() ? "" : ", ") + input.scope;
      if (!input.note.empty()) notes.push_back({input.name, input.note});
    }
    if (node.outputs.empty()) rows.push_back({node.name, node.kernel, DeviceName(node.device)});
    for (const TensorPlacement& output : node.outputs) {
      rows.push_back({node.name, node.kernel, DeviceName(node.device),
                      TypeText(output.dtype, output.shape), output.layout, output.scope,
                      constants});
      if (!output.note.empty()) notes.push_back({output.name, output.note});
    }
  }
  return Section("Nodes", TableText(rows)) + Section("Fallbacks", TableText(notes));
}

// --json has the values whole.
std::string MetadataText(const Metadata& metadata) {
  constexpr size_t kLongest = 160;
  Table rows;
  for (const auto& [key, value] : metadata) {
    size_t end = std::min(value.size(), kLongest);
    while (end < value.size() && (value[end] & 0xC0) == 0x80) ++end;
    rows.push_back({key, value.substr(0, end) + (end < value.size() ? "..." : "")});
  }
  return TableText(rows);
}

std::string TextReport(const Executor& executor, const Metadata& metadata) {
  Table notes;
  for (const std::string& note : executor.Notes()) notes.push_back({note});
  return fmt::format("Device: {}\nExecutor: {}\n", DeviceText(executor.Device()),
                     KindName(executor.Kind())) +
         Section("Notes", TableText(notes)) + Section("Inputs", SignatureText(executor.Inputs())) +
         Section("Outputs", SignatureText(executor.Outputs())) +
         Section("Metadata", MetadataText(metadata)) + Section("Memory", MemoryText(executor)) +
         NodeSections(executor.Placement()) + Section("Bytecode", executor.Disassemble());
}

}  // namespace

std::string LocalJob::Inspect() {
  const Metadata metadata = model_ ? model_->Metadata() : Metadata();
  const Executor executor = Prepare();
  if (arguments_.dot) return DotText(executor);
  return arguments_.json ? JsonReport(executor, metadata) : TextReport(executor, metadata);
}

void Inspect(const Arguments& arguments) { fmt::print("{}", StartJob(arguments)->Inspect()); }

}  // namespace tensorrt::cli
