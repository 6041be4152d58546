#include "runtime/signature.h"

#include <tensorrt/data_type.h>

#include <algorithm>

#include "base/error.h"

namespace tensorrt {
namespace {

TensorInfo Describe(const Graph& graph, const std::string& name, const TensorType& type) {
  TensorInfo info{name, ToDLDataType(type.dtype), KnownExtents(type.shape), {}};
  for (const Dim& dim : type.shape) {
    const auto named = graph.axis_names.find(fmt::format("{}[{}]", name, info.dim_names.size()));
    info.dim_names.push_back(dim.IsStatic()                    ? ""
                             : named != graph.axis_names.end() ? named->second
                                                               : dim.ToString(graph.symbols));
  }
  info.has_default = name == kRandomKeyName;
  return info;
}

std::string ShapeText(const TensorInfo& info) {
  std::string text;
  for (size_t axis = 0; axis < info.shape.size(); ++axis) {
    text += axis == 0 ? "" : ", ";
    text += info.shape[axis] < 0 ? info.dim_names[axis] : std::to_string(info.shape[axis]);
  }
  return "[" + text + "]";
}

int Find(const std::vector<TensorInfo>& infos, std::string_view name) {
  for (size_t i = 0; i < infos.size(); ++i) {
    if (infos[i].name == name) return static_cast<int>(i);
  }
  return -1;
}

int IndexOf(const std::vector<TensorInfo>& infos, std::string_view name, std::string_view role) {
  if (const int index = Find(infos, name); index >= 0) return index;
  constexpr size_t kMostListed = 20;
  std::string names = infos.empty() ? "none" : "";
  for (size_t i = 0; i < std::min(infos.size(), kMostListed); ++i) {
    names += (i == 0 ? "" : ", ") + Quoted(infos[i].name);
  }
  Fail(ErrorCode::kInvalidArgument, "the model has no {0} {1}; its {0}s are {2}{3}", role,
       Quoted(name), names, infos.size() > kMostListed ? ", ..." : "");
}

const TensorInfo& At(const std::vector<TensorInfo>& infos, int index, std::string_view role) {
  if (index >= 0 && index < std::ssize(infos)) return infos[index];
  Fail(ErrorCode::kInvalidArgument, "{} index {} is out of range: the model has {}", role, index,
       infos.size());
}

std::string_view ShapeHint(const Extents& given, const Extents& wanted) {
  if (given.size() == 4 && ShapeFits({given[0], given[3], given[1], given[2]}, wanted)) {
    return "; the data looks like NHWC, but the model takes NCHW";
  }
  if (given.size() == 4 && ShapeFits({given[0], given[2], given[3], given[1]}, wanted)) {
    return "; the data looks like NCHW, but the model takes NHWC";
  }
  Extents batched = given;
  batched.insert(batched.begin(), 1);
  return ShapeFits(batched, wanted) ? "; the leading batch axis is missing" : "";
}

void CheckArray(const TensorInfo& info, std::string_view role, const NDArray& array,
                bool any_shape) {
  if (!array.Defined()) {
    Fail(ErrorCode::kInvalidArgument, "{} {}: the NDArray is undefined", role, Quoted(info.name));
  }
  if (!info.is_typed) {
    any_shape |= info.shape.empty();
  } else if (!SameDataType(array.DType(), info.dtype)) {
    Fail(ErrorCode::kInvalidArgument, "{} {} has dtype {}, but the array has {}", role,
         Quoted(info.name), DataTypeName(info.dtype), DataTypeName(array.DType()));
  }
  if (!any_shape && !ShapeFits(array.Shape(), info.shape)) {
    Fail(ErrorCode::kInvalidArgument, "{} {} has shape {}, but the array has {}{}", role,
         Quoted(info.name), ShapeText(info), ToString(array.Shape()),
         ShapeHint(array.Shape(), info.shape));
  }
}

}  // namespace

Extents KnownExtents(const Dims& shape) {
  Extents extents;
  for (const Dim& dim : shape) extents.push_back(dim.IsStatic() ? dim.Value() : -1);
  return extents;
}

bool ShapeFits(const Extents& given, const Extents& wanted) {
  return std::equal(given.begin(), given.end(), wanted.begin(), wanted.end(),
                    [](int64_t extent, int64_t fixed) { return fixed < 0 || extent == fixed; });
}

bool IsDynamic(const TensorInfo& info) {
  return !info.is_typed || std::find(info.shape.begin(), info.shape.end(), -1) != info.shape.end();
}

Signature::Signature(const Graph& graph, size_t hidden_inputs, size_t hidden_outputs)
    : defaulted_inputs_(graph.defaulted_inputs) {
  std::vector<int> first_occurrence(graph.symbols.size(), -1);
  const std::span<const ValueId> parameters = graph.main.parameters;
  for (const ValueId id : parameters.first(parameters.size() - hidden_inputs)) {
    const TensorType& type = graph[id].type;
    for (int axis = 0; axis < type.Rank(); ++axis) {
      if (type.shape[axis].IsStatic()) continue;
      int defined_by = -1;
      if (const std::optional<Symbol> symbol = type.shape[axis].AsSymbol()) {
        int& first = first_occurrence.at(symbol->id);
        defined_by = first = first < 0 ? static_cast<int>(dynamic_axes_.size()) : first;
      }
      dynamic_axes_.push_back(
          {static_cast<int>(inputs_.size()), axis, type.shape[axis], defined_by});
    }
    inputs_.push_back(Describe(graph, graph[id].name, type));
  }
  for (size_t i = 0; i < std::min(graph.input_defaults.size(), inputs_.size()); ++i) {
    inputs_[i].has_default = graph.input_defaults[i].Defined();
  }
  listed_inputs_ = inputs_;
  while (!listed_inputs_.empty() && listed_inputs_.back().has_default) listed_inputs_.pop_back();
  const std::span<const ValueId> results = graph.main.results;
  for (const ValueId id : results.first(results.size() - hidden_outputs)) {
    outputs_.push_back(Describe(graph, graph.output_names.at(outputs_.size()), graph[id].type));
  }
}

Signature Signature::ForApp(const Graph& graph, size_t hidden_inputs, size_t hidden_outputs) {
  std::span names = std::span(graph.output_names).first(graph.output_names.size() - hidden_outputs);
  while (!names.empty() && names.back().starts_with(kRankPrefix))
    names = names.first(names.size() - 1);
  return Signature(graph, hidden_inputs, graph.output_names.size() - names.size());
}

int Signature::FindInput(std::string_view name) const { return Find(inputs_, name); }

int Signature::InputIndex(std::string_view name) const {
  if (FindInput(name) < 0 && std::count(defaulted_inputs_.begin(), defaulted_inputs_.end(), name)) {
    Fail(ErrorCode::kUnsupported,
         "input {} has a default value in the model, which was compiled in as a constant and "
         "cannot be replaced",
         Quoted(name));
  }
  return IndexOf(inputs_, name, "input");
}

int Signature::OutputIndex(std::string_view name) const {
  return IndexOf(outputs_, name, "output");
}

const TensorInfo& Signature::Input(int index) const { return At(inputs_, index, "input"); }
const TensorInfo& Signature::Output(int index) const { return At(outputs_, index, "output"); }

void Signature::CheckInput(int index, const NDArray& array) const {
  CheckArray(Input(index), "input", array, /*any_shape=*/false);
}

void Signature::CheckOutput(int index, const NDArray& array) const {
  CheckArray(Output(index), "output", array, /*any_shape=*/IsDynamic(Output(index)));
}

void Signature::BindSymbols(std::span<const NDArray> inputs, std::span<int64_t> symbols) const {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].Defined()) continue;
    Fail(ErrorCode::kInvalidArgument, "input {} has not been set", Quoted(inputs_[i].name));
  }
  const auto actual = [inputs](const DynamicAxis& at) { return inputs[at.input]->shape[at.axis]; };
  for (const DynamicAxis& at : dynamic_axes_) {
    if (actual(at) > kMaxSymbolicExtent) {
      Fail(ErrorCode::kLimitExceeded, "axis {} of input {} has {} elements; the limit is {}",
           at.axis, Quoted(inputs_[at.input].name), actual(at), kMaxSymbolicExtent);
    }
    if (at.defined_by == &at - dynamic_axes_.data()) symbols[at.extent.AsSymbol()->id] = actual(at);
  }
  for (const DynamicAxis& at : dynamic_axes_) {
    const int64_t expected = at.extent.Evaluate(symbols);
    if (actual(at) == expected) continue;
    const TensorInfo& info = inputs_[at.input];
    Fail(ErrorCode::kInvalidArgument, "input {} has {} = {} on axis {}, but {} it {}",
         Quoted(info.name), info.dim_names[at.axis], actual(at), at.axis,
         at.defined_by < 0
             ? "the other inputs make"
             : "input " + Quoted(inputs_[dynamic_axes_[at.defined_by].input].name) + " makes",
         expected);
  }
}

}  // namespace tensorrt
