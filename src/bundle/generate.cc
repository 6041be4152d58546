#include "bundle/generate.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/error.h"
#include "bundle/embedded_files.h"
#include "bundle/kernels.h"
#include "bundle/layout.h"
#include "bundle/obstacles.h"
#include "device/host_array.h"
#include "passes/decompose.h"
#include "passes/simplify/dead_code.h"

namespace tensorrt::bundle {
namespace {

bool IsLower(char c) { return c >= 'a' && c <= 'z'; }

std::string UpperCase(std::string text) {
  for (char& c : text) c = IsLower(c) ? static_cast<char>(c - 'a' + 'A') : c;
  return text;
}

// Each page costs 8 bytes, and two blocks waste half a page each: this balances the two.
int64_t PageBytes(int64_t tensor_bytes) {
  int64_t page = 64;
  while (page < 65536 && 2 * page * page < 8 * tensor_bytes) page *= 2;
  return page;
}

// `kind` is "input" or "output". Returns their lines in the header.
std::string SetPorts(const std::string& kind, const Graph& graph, std::span<const ValueId> values,
                     std::span<const std::string> names, Slots& slots) {
  std::string lines;
  std::string sizes;
  int64_t total = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    const Value& value = graph[values[i]];
    const std::string macro = slots.Fill(fmt::format("$NAME_{}{}_BYTES", UpperCase(kind), i));
    lines += fmt::format("\n#define {} {}  ///< {}: {}", macro, BytesOf(value),
                         CommentText(names[i]), ToString(value.type));
    sizes += macro + ", ";
    total += BytesOf(value);
  }
  slots.Set(kind + "_count", std::ssize(values));
  slots.Set(kind + "_sizes", sizes + "0");
  slots.Set("all_" + kind + "_bytes", total);
  return lines;
}

void SetSignature(const Graph& graph, Slots& slots) {
  std::vector<std::string> input_names;
  for (const ValueId id : graph.main.parameters) input_names.push_back(graph[id].name);
  const std::string inputs = SetPorts("input", graph, graph.main.parameters, input_names, slots);
  slots.Set("ports",
            inputs + SetPorts("output", graph, graph.main.results, graph.output_names, slots));
}

void SetGraph(const GraphLayout& layout, Slots& slots) {
  std::string rows;
  AppendRows(layout.json, rows);
  slots.Set("graph", rows + "\n");
  slots.Set("graph_bytes", std::ssize(layout.json));
  std::string counts;
  for (const int64_t count : layout.counts)
    counts += fmt::format("{}{}", counts.empty() ? "" : ", ", count);
  slots.Set("counts", counts);
  slots.Set("live_peak_bytes", layout.live_peak_bytes);
  slots.Set("tensor_bytes", layout.tensor_bytes);
  slots.Set("page_bytes", PageBytes(layout.tensor_bytes));
}

// Returns their size.
int64_t SetWeights(const std::vector<NDArray>& constants, Slots& slots) {
  std::string bytes;
  std::string table = "\n    {NULL, 0},";
  for (const NDArray& constant : constants) {
    const std::span<const char> data = Elements<const char>(constant);
    table += fmt::format("\n    {{WEIGHTS_AT({}), {}}},", bytes.size(), data.size());
    bytes.append(data.data(), data.size());
    bytes.resize(RoundUp(std::ssize(bytes), kWeightAlignment));
  }
  // The array is unused otherwise.
  if (constants.empty()) table += "\n    {WEIGHTS_AT(0), 0},";
  std::string rows;
  AppendRows(bytes, rows);
  rows += '\n';
  slots.Set("weights", std::move(rows));
  slots.Set("weight_rows", std::max<int64_t>(CeilDiv(std::ssize(bytes), kRowBytes), 1));
  slots.Set("constants", table + "\n");
  slots.Set("row_bytes", kRowBytes);
  slots.Set("alignment", kWeightAlignment);
  return std::ssize(bytes);
}

void SetKernels(const KernelSource& source, Slots& slots) {
  std::string table;
  for (const std::string& name : source.Kernels()) {
    table += fmt::format("\n    {{\"{0}\", {0}_packed}},", name);
  }
  slots.Set("definitions", source.Text().substr(0, source.Text().size() - 1));
  slots.Set("functions", table + "\n");
  slots.Set("function_count", std::ssize(source.Kernels()));
}

std::vector<File> FillFiles(const Slots& slots) {
  constexpr std::string_view kOwn = "bundle/files/";
  std::vector<File> files;
  for (const auto& [name, text] : EmbeddedFiles()) {
    if (name.starts_with("crt/")) {
      files.push_back({std::string(name), std::string(text)});
    } else if (name.starts_with(kOwn)) {
      files.push_back({std::string(name.substr(kOwn.size())),
                       name.ends_with("Makefile") ? std::string(text) : slots.Fill(text)});
    }
  }
  return files;
}

}  // namespace

void CheckName(const std::string& name) {
  const auto fits = [](char c) { return IsLower(c) || (c >= '0' && c <= '9') || c == '_'; };
  if (name.empty() || name.size() > 32 || !IsLower(name[0]) || name.starts_with("tcrt") ||
      !std::all_of(name.begin(), name.end(), fits)) {
    Fail(
        ErrorCode::kInvalidArgument,
        "the name {} must be up to 32 of a-z, 0-9 and _, and start with a letter but not with tcrt",
        Quoted(name));
  }
}

Bundle Generate(Graph graph, const std::string& name) {
  DecomposeNodes(graph, [](const Call& call) {
    return !HasKernel(call.op) || op::HasNarrowWeights(call) || op::HasByteImage(call);
  });
  RemoveDeadCode(graph);
  RejectObstacles(FindObstacles(graph));
  Schedule schedule = MakeSchedule(std::move(graph));
  KeepActivationsQuantized(schedule);

  KernelSource source;
  std::vector<std::string> kernels;
  for (Step& step : schedule.steps) {
    KernelWriter writer(schedule.graph, step, source);
    kernels.push_back(WriteKernel(writer));
  }
  const GraphLayout layout = LayOut(schedule, kernels);

  Slots slots;
  slots.Set("name", name);
  slots.Set("NAME", UpperCase(name));
  SetSignature(schedule.graph, slots);
  SetGraph(layout, slots);
  SetKernels(source, slots);
  const int64_t weight_bytes = SetWeights(layout.constants, slots);
  return {FillFiles(slots),
          {.nodes = std::ssize(kernels),
           .kernels = std::ssize(source.Kernels()),
           .weight_bytes = weight_bytes,
           .tensor_bytes = layout.tensor_bytes,
           .live_peak_bytes = layout.live_peak_bytes}};
}

}  // namespace tensorrt::bundle
