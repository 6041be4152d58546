#include "onnx/model_inputs.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "device/dltensor.h"
#include "graph/ops/operand_checks.h"
#include "onnx/element_type.h"

namespace tensorrt::onnx {
namespace {

using NamedDims = std::map<std::string_view, Dim>;

// Converters write these for extents that have nothing to do with each other.
bool IsPlaceholder(std::string_view name) {
  return name.empty() || name == "?" || name == "None" || name == "-1" || name == "*";
}

void PinNamedDims(const ValueInfoProto& input, const Extents& pinned, NamedDims& named) {
  ElementCount(pinned);
  if (!input.type.shape) return;
  const std::vector<DimensionProto>& declared = *input.type.shape;
  if (declared.size() != pinned.size()) {
    Fail(ErrorCode::kInvalidArgument, "it has {} axes, but was given the shape {}", declared.size(),
         ToString(pinned));
  }
  for (size_t axis = 0; axis < pinned.size(); ++axis) {
    const auto [value, name] = declared[axis];
    if (value < 0 && !IsPlaceholder(name)) named.emplace(name, pinned[axis]);
    if (value >= 0 && value != pinned[axis]) {
      Fail(ErrorCode::kInvalidArgument, "it was given the shape {}, but axis {} is fixed at {}",
           ToString(pinned), axis, value);
    }
  }
}

Dims DeclaredShape(const ValueInfoProto& input, const NamedDims& pinned, NamedExtents& named,
                   Emitter& make) {
  if (!input.type.shape) {
    Fail(ErrorCode::kUnsupported, "the model does not state its rank, so its shape must be given");
  }
  Dims shape;
  for (const auto& [value, name] : *input.type.shape) {
    if (value >= 0) {
      shape.emplace_back(value);
    } else if (IsPlaceholder(name)) {
      shape.push_back(make.NewExtent(fmt::format("{}[{}]", input.name, shape.size())));
    } else {
      shape.push_back(pinned.contains(name) ? pinned.at(name) : named.Next(name, make));
    }
  }
  return shape;
}

DType InputType(const TypeProto& type) {
  if (!type.is_tensor) Fail(ErrorCode::kUnsupported, "a model's inputs must be tensors");
  const ElementType element = ToElementType(type.element_type);
  if (element.narrow_bits != 0) {
    Fail(ErrorCode::kUnsupported, "inputs of {}-bit integers are not supported",
         element.narrow_bits);
  }
  return element.dtype;
}

// What the file leaves open, the weight decides.
TensorType TypeForWeight(const TypeProto& type, const NDArray& weight) {
  if (!type.shape) return {InputType(type), ToDims(weight.Shape())};
  TensorType declared{InputType(type)};
  for (const DimensionProto& dimension : *type.shape) {
    const size_t axis = declared.shape.size();
    const bool is_open = dimension.value < 0 && axis < weight.Shape().size();
    declared.shape.emplace_back(is_open ? weight.Shape()[axis] : dimension.value);
  }
  return declared;
}

void CheckWeightNames(const GraphProto& proto, const LoadOptions& options,
                      std::set<std::string_view> names) {
  for (const ValueInfoProto& input : proto.inputs) names.insert(input.name);
  for (const auto& [name, weight] : options.weights) {
    if (names.contains(name)) continue;
    Fail(ErrorCode::kInvalidArgument, "the weight {} is no initializer or input of the model",
         Quoted(name));
  }
}

}  // namespace

Tensor AttachWeight(const NDArray& weight, const TensorType& declared, Emitter& make) {
  op::CheckType({ToDType(weight.DType()), ToDims(weight.Shape())}, declared, "the given weight");
  const bool is_usable =
      IsHost(weight.Device()) &&
      reinterpret_cast<uintptr_t>(weight.GetNativePtr()) % SizeOf(declared.dtype) == 0;
  return make.Constant(is_usable ? weight : weight.CopyTo(kHost));
}

Tensors DeclareModelInputs(const GraphProto& proto, const LoadOptions& options, NamedExtents& named,
                           Emitter& make, Graph& graph) {
  std::set<std::string_view> defaults;
  for (const InitializerProto& initializer : proto.initializers) defaults.insert(initializer.name);
  if (!options.weights.empty()) CheckWeightNames(proto, options, defaults);

  NamedDims pinned_names;
  for (const auto& [name, shape] : options.shapes) {
    try {
      const auto input = std::find_if(proto.inputs.begin(), proto.inputs.end(),
                                      [&key = name](const auto& x) { return x.name == key; });
      if (input == proto.inputs.end() || defaults.contains(name)) {
        Fail(ErrorCode::kInvalidArgument, "a shape was given, but the model needs no such input");
      }
      PinNamedDims(*input, shape, pinned_names);
    } catch (...) {
      RethrowWithContext("input " + Quoted(name));
    }
  }

  Tensors inputs;
  for (const ValueInfoProto& input : proto.inputs) {
    const std::string name(input.name);
    if (defaults.contains(name)) {
      graph.defaulted_inputs.push_back(name);
      inputs.emplace_back();
      continue;
    }
    try {
      if (const auto weight = options.weights.find(name); weight != options.weights.end()) {
        const NDArray& array = weight->second;
        inputs.push_back(
            make.AsWeight(AttachWeight(array, TypeForWeight(input.type, array), make), name));
        graph.defaulted_inputs.push_back(name);
        continue;
      }
      const DType dtype = InputType(input.type);
      const auto pinned = options.shapes.find(name);
      inputs.push_back(
          make.Declare({dtype, pinned != options.shapes.end()
                                   ? ToDims(pinned->second)
                                   : DeclaredShape(input, pinned_names, named, make)}));
      StoredBytes(inputs.back()->type, {});  // Throws if the size overflows.
    } catch (...) {
      RethrowWithContext("input " + Quoted(name));
    }
    inputs.back()->name = input.name;
    graph.main.parameters.push_back(make.Define(inputs.back()));
    graph[graph.main.parameters.back()].name = name;
  }
  return inputs;
}

void NameOutputAxes(const GraphProto& proto, Graph& graph) {
  constexpr size_t kLongestFormula = 48;
  int32_t input_symbols = 0;
  for (const ValueId id : graph.main.parameters) {
    for (const Dim& extent : graph[id].type.shape) {
      extent.ForEachSymbol([&](Symbol s) { input_symbols = std::max(input_symbols, s.id + 1); });
    }
  }
  for (size_t i = 0; i < proto.outputs.size(); ++i) {
    const Dims& shape = graph[graph.main.results[i]].type.shape;
    const auto& declared = proto.outputs[i].type.shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis].IsStatic()) continue;
      const std::string key = fmt::format("{}[{}]", proto.outputs[i].name, axis);
      const std::string formula = shape[axis].ToString(graph.symbols);
      if (declared && declared->size() == shape.size() && !IsPlaceholder((*declared)[axis].name)) {
        graph.axis_names[key] = (*declared)[axis].name;
      } else if (HasSymbolFrom(shape[axis], input_symbols) || formula.size() > kLongestFormula ||
                 formula.find("broadcast(") != std::string::npos) {
        graph.axis_names[key] = key;
      }
    }
  }
}

}  // namespace tensorrt::onnx
