#include "tvm/graph_import.h"

#include <tensorrt/data_type.h>

#include "backend/custom_kernel.h"
#include "base/error.h"
#include "cpu/backend.h"
#include "device/dltensor.h"
#include "device/host_array.h"
#include "graph/builder.h"
#include "tvm/abi.h"
#include "tvm/caller.h"

namespace tensorrt::tvm {
namespace {

constexpr int kMaxListedFunctions = 20;

TensorType TypeOf(const GraphJson::Entry& entry) { return {entry.dtype, ToDims(entry.shape)}; }

NDArray AsDefault(const NDArray& weight, const GraphJson::Entry& entry) {
  if (!SameDataType(weight.DType(), ToDLDataType(entry.dtype)) || weight.Shape() != entry.shape) {
    Fail(ErrorCode::kInvalidArgument, "the graph needs {}, but its weight is {}{}",
         ToString(TypeOf(entry)), DataTypeName(weight.DType()), ToString(weight.Shape()));
  }
  const bool can_share = IsHost(weight.Device()) &&
                         reinterpret_cast<uintptr_t>(weight.GetNativePtr()) % kAlignment == 0;
  return can_share ? weight : weight.CopyTo(kHost);
}

// The weights that were compiled into a library.
class LinkedParams {
 public:
  explicit LinkedParams(const std::shared_ptr<const Library>& library)
      : library_(library),
        lookup_(library ? library->FindFunction("_lookup_linked_param") : nullptr) {}

  NDArray Find(const GraphJson::Entry& entry) const {
    if (lookup_ == nullptr) return {};
    const std::shared_ptr<Backend> backend = cpu::CreateBackend({.threads = 1});
    const std::unique_ptr<Queue> queue = backend->CreateQueue();
    Argument id{{.integer = entry.storage_id}, kIntegerCode};
    const Argument found =
        Caller::For(library_, *queue, kHost).Call(lookup_, {&id.value, &id.code, 1});
    if (found.code == kNullCode || found.value.pointer == nullptr) return {};
    NDArray copy = HostArray(entry.shape, entry.dtype);
    copy.CopyFromBytes(found.value.pointer, copy.ByteSize());
    return copy;
  }

 private:
  const std::shared_ptr<const Library>& library_;
  Function lookup_;
};

class Importer {
 public:
  Importer(const GraphJson& source, const std::shared_ptr<const Library>& library,
           const LoadOptions& options)
      : source_(source), library_(library), options_(options), values_(source.entries.size()) {
    graph_.foreign_needs = kKernelNeeds;
  }

  void AddInputs(NamedArrays params) {
    for (const auto& [name, weight] : options_.weights) params[name] = weight;
    const LinkedParams linked(library_);
    std::map<std::string_view, const GraphJson::Entry*> by_name;
    for (const size_t index : source_.inputs) {
      const GraphJson::Entry& entry = source_.entries[index];
      const std::string& name = source_.nodes[entry.node].name;
      try {
        if (!by_name.emplace(name, &entry).second) Fail(ErrorCode::kInvalidModel, "there are two");
        const auto weight = params.find(name);
        graph_.input_defaults.push_back(weight != params.end() ? AsDefault(weight->second, entry)
                                                               : linked.Find(entry));
      } catch (const Error&) {
        RethrowWithContext("input " + Quoted(name));
      }
      Assign(index, builder_.Parameter(name, TypeOf(entry)));
      graph_[values_[index]].format.scope = entry.scope;
    }

    for (const auto& [name, weight] : options_.weights) {
      if (by_name.contains(name)) continue;
      Fail(ErrorCode::kInvalidArgument,
           "the graph has no input for the weight {}; use the params of the same build",
           Quoted(name));
    }
    for (const auto& [name, shape] : options_.shapes) {
      const auto input = by_name.find(name);
      if (input != by_name.end() && input->second->shape == shape) continue;
      Fail(ErrorCode::kInvalidArgument,
           "the graph has no input {} of shape {}, and TVM fixed its shapes when it compiled it",
           Quoted(name), ToString(shape));
    }
  }

  void AddNodes() {
    for (const GraphJson::Node& node : source_.nodes) {
      try {
        if (node.function == "__nop" || node.function == "__copy") {
          AddAlias(node);
        } else if (!node.function.empty()) {
          AddCall(node);
        }
      } catch (const Error&) {
        RethrowWithContext("node " + Quoted(node.name));
      }
    }
    if (missing_count_ == 0) return;
    Fail(ErrorCode::kInvalidArgument, "{} {}{}",
         library_ ? "the library does not belong to this graph: it lacks"
                  : "a TVM graph needs its kernels (--library, or LoadOptions::library):",
         missing_, missing_count_ > kMaxListedFunctions ? ", and more" : "");
  }

  // TVM names an output after its node. Only where that is ambiguous does it need the position.
  Graph Finish() && {
    std::map<std::string_view, int> uses;
    const auto name_of = [&](size_t index) -> const std::string& {
      return source_.nodes[source_.entries[index].node].name;
    };
    for (const size_t index : source_.outputs) ++uses[name_of(index)];
    for (const size_t index : source_.outputs) {
      const std::string& name = name_of(index);
      builder_.Output(
          uses[name] == 1 ? name : fmt::format("{}:{}", name, graph_.output_names.size()),
          values_[index]);
    }
    return std::move(graph_);
  }

 private:
  void Assign(size_t entry, ValueId value) {
    values_[entry] = value;
    graph_[value].storage_id = source_.entries[entry].storage_id;
  }

  ValueId Reshaped(ValueId value, Dims shape, const std::string& name) {
    if (graph_[value].type.shape == shape) return value;
    const ValueId view = builder_.Add(op::Reshape{std::move(shape)}, {value}, name);
    graph_[view].storage_id = graph_[value].storage_id;
    return view;
  }

  // Both give their input's elements. Placement copies those wherever a reader needs them on
  // another device or in another scope.
  void AddAlias(const GraphJson::Node& node) {
    if (node.inputs.empty() || node.outputs != 1) {
      Fail(ErrorCode::kInvalidModel, "{} needs an input and one output", node.function);
    }
    const GraphJson::Entry& from = source_.entries[node.inputs[0]];
    const GraphJson::Entry& to = source_.entries[node.first_output];
    if (from.dtype != to.dtype || ElementCount(from.shape) != ElementCount(to.shape)) {
      Fail(ErrorCode::kInvalidModel, "{} cannot turn {} into {}", node.function,
           ToString(TypeOf(from)), ToString(TypeOf(to)));
    }
    values_[node.first_output] = Reshaped(values_[node.inputs[0]], ToDims(to.shape), node.name);
  }

  void AddCall(const GraphJson::Node& node) {
    op::External call{node.function, KernelOf(node)};
    const auto shape_of = [&](size_t entry) {
      const Extents& shape = source_.entries[entry].shape;
      call.scopes.push_back(node.flattens ? MemoryScope::kGlobal : source_.entries[entry].scope);
      return node.flattens ? Dims{ElementCount(shape)} : ToDims(shape);
    };
    std::vector<ValueId> inputs;
    for (const size_t entry : node.inputs) {
      inputs.push_back(Reshaped(values_[entry], shape_of(entry), node.name));
    }
    for (size_t entry = node.first_output; entry < node.first_output + node.outputs; ++entry) {
      call.outputs.push_back({source_.entries[entry].dtype, shape_of(entry)});
    }
    ValueId output = builder_.Add(std::move(call), std::move(inputs), node.name);
    for (size_t entry = node.first_output; entry < node.first_output + node.outputs; ++entry) {
      Assign(entry, output++);
      values_[entry] = Reshaped(values_[entry], ToDims(source_.entries[entry].shape), node.name);
    }
  }

  // Null for a missing function, so that one error can name them all.
  std::shared_ptr<const ExternalKernel> KernelOf(const GraphJson::Node& node) {
    if (const auto custom = options_.kernels.find(node.function);
        custom != options_.kernels.end()) {
      return MakeCustomKernel(node.function, {custom->second.cpu, custom->second.opencl});
    }
    const Function function = library_ ? library_->FindFunction(node.function) : nullptr;
    if (function == nullptr) {
      if (++missing_count_ <= kMaxListedFunctions) {
        missing_ += (missing_.empty() ? "" : ", ") + Quoted(node.function);
      }
      return nullptr;
    }
    // Older versions leave the devices out if there is only one.
    const int stated = source_.entries[node.first_output].device_type;
    const bool on_opencl =
        stated != 0 ? stated == kDLOpenCL : !library_->GetModules().opencl_kernels.empty();
    return MakeLibraryKernel(library_, node.function, function, on_opencl ? kDLOpenCL : kDLCPU);
  }

  const GraphJson& source_;
  const std::shared_ptr<const Library>& library_;
  const LoadOptions& options_;
  Graph graph_;
  GraphBuilder builder_{graph_};
  std::vector<ValueId> values_;  ///< By entry.
  std::string missing_;
  int missing_count_ = 0;
};

}  // namespace

Graph ImportGraph(const GraphJson& source, const std::shared_ptr<const Library>& library,
                  NamedArrays params, const LoadOptions& options) {
  Importer importer(source, library, options);
  importer.AddInputs(std::move(params));
  importer.AddNodes();
  return std::move(importer).Finish();
}

}  // namespace tensorrt::tvm
