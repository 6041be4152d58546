#include <algorithm>

#include "base/error.h"
#include "device/host_array.h"
#include "support/reference.h"

namespace tensorrt::test {
namespace {

/// A sequence's tensors, or just one.
using Object = std::vector<NDArray>;

/// By symbol: whether it is bound. Each block works on its own copy.
using Bound = std::vector<bool>;

int64_t OnlyInteger(const Object& object) { return ToIntegers(object.at(0)).at(0); }

NDArray Concatenate(const Object& parts, int axis) {
  Call call{op::Concat{axis}};
  for (const NDArray& part : parts) {
    call.inputs.push_back({true, {ToDType(part.DType()), ToDims(part.Shape())}});
  }
  call.outputs.push_back({true, InferTypes(call)[0]});
  return RunReference(call, parts)[0];
}

class Interpreter {
 public:
  explicit Interpreter(const Graph& graph)
      : graph_(graph), objects_(graph.values.size()), symbols_(graph.symbols.size()) {}

  std::vector<Object> Run(const Block& block, const std::vector<Object>& arguments, Bound bound) {
    Define(block.parameters, arguments, bound);
    for (const Node& node : block.nodes) {
      try {
        Define(node.outputs, Run(node, bound), bound);
      } catch (...) {
        RethrowWithContext(fmt::format("reference, node {}", Quoted(node.name)));
      }
    }
    return Read(block.results);
  }

 private:
  std::vector<Object> Read(const std::vector<ValueId>& ids) const {
    std::vector<Object> objects;
    for (ValueId id : ids) {
      objects.push_back(id == kNoValue          ? Object{NDArray()}
                        : graph_.IsConstant(id) ? Object{graph_[id].constant}
                                                : objects_[id]);
    }
    return objects;
  }

  /// Binds the symbols that are still free, and checks every tensor against its stated type.
  void Define(const std::vector<ValueId>& ids, const std::vector<Object>& objects, Bound& bound) {
    for (size_t i = 0; i < ids.size(); ++i) {
      const Value& value = graph_[ids[i]];
      objects_[ids[i]] = objects.at(i);
      if (value.is_sequence) continue;
      const Extents& shape = objects[i].at(0).Shape();
      for (size_t axis = 0; axis < std::min(shape.size(), value.type.shape.size()); ++axis) {
        const auto symbol = value.type.shape[axis].AsSymbol();
        if (!symbol || bound[symbol->id]) continue;
        symbols_[symbol->id] = shape[axis];
        bound[symbol->id] = true;
      }
    }
    for (ValueId id : ids) {
      if (graph_[id].is_sequence) continue;
      const NDArray& array = objects_[id][0];
      const TensorType actual{ToDType(array.DType()), ToDims(array.Shape())};
      TensorType stated = graph_[id].type;
      for (Dim& dim : stated.shape) dim = dim.Evaluate(symbols_);
      if (actual == stated) continue;
      Fail(ErrorCode::kInvalidArgument, "{} is {} instead of {}", Quoted(graph_[id].name),
           ToString(actual), ToString(stated));
    }
  }

  std::vector<Object> Run(const Node& node, Bound& bound) {
    std::vector<Object> inputs = Read(node.inputs);
    if (const auto* bind = node.op.As<op::BindDims>()) {
      const std::vector<int64_t> values = ToIntegers(inputs[0][0]);
      for (size_t i = 0; i < bind->symbols.size(); ++i) {
        if (bind->symbols[i].is_extent && (values.at(i) < 0 || values[i] > kMaxSymbolicExtent)) {
          Fail(ErrorCode::kInvalidArgument, "{} is not an extent: {}", values[i],
               graph_.symbols[bind->symbols[i].id]);
        }
        symbols_[bind->symbols[i].id] = values.at(i);
        bound[bind->symbols[i].id] = true;
      }
      return {};
    }
    if (node.op.Is<op::If>()) return Run(node.blocks[OnlyInteger(inputs[0]) ? 0 : 1], {}, bound);
    if (node.op.Is<op::While>()) {
      while (OnlyInteger(inputs[0]) != 0) {
        inputs = Run(node.blocks[0], {inputs.begin() + 1, inputs.end()}, bound);
      }
      return {inputs.begin() + 1, inputs.end()};
    }
    if (node.op.Is<op::Sequence>()) return {RunSequence(node, inputs, bound)};

    std::vector<NDArray> tensors;
    for (const Object& input : inputs) tensors.push_back(input.at(0));
    std::vector<Object> outputs;
    for (NDArray& output : RunReference(Concretize(MakeCall(graph_, node), symbols_), tensors)) {
      outputs.push_back({std::move(output)});
    }
    return outputs;
  }

  Object RunSequence(const Node& node, const std::vector<Object>& inputs, const Bound& bound) {
    const op::Sequence& op = *node.op.As<op::Sequence>();
    Object sequence = op.kind == op::SequenceKind::kMake ? Object{} : inputs[0];
    const int64_t size = std::ssize(sequence);
    const auto position = [&](size_t input, int64_t last) {
      const int64_t given = node.Input(input) == kNoValue ? last : OnlyInteger(inputs[input]);
      const int64_t index = given < 0 ? given + size : given;
      if (index < 0 || index > last) {
        Fail(ErrorCode::kInvalidArgument, "position {} is out of range for {}", given, size);
      }
      return sequence.begin() + index;
    };
    switch (op.kind) {
      case op::SequenceKind::kMake:
        for (const Object& input : inputs) sequence.push_back(input[0]);
        return sequence;
      case op::SequenceKind::kInsert:
        sequence.insert(position(2, size), inputs[1][0]);
        return sequence;
      case op::SequenceKind::kErase:
        sequence.erase(position(1, size - 1));
        return sequence;
      case op::SequenceKind::kAt:
        return {*position(1, size - 1)};
      case op::SequenceKind::kLength:
        return {HostArrayOfIntegers({}, DType::kInt64, {&size, 1})};
      case op::SequenceKind::kConcat:
        break;
    }
    if (size > 0) return {Concatenate(sequence, op.axis)};
    const TensorType& type = graph_[node.outputs[0]].type;
    Extents shape;
    for (const Dim& dim : type.shape) {
      const auto symbol = dim.AsSymbol();
      shape.push_back(symbol && !bound[symbol->id] ? 0 : dim.Evaluate(symbols_));
    }
    return {HostArray(shape, type.dtype)};
  }

  const Graph& graph_;
  std::vector<Object> objects_;
  std::vector<int64_t> symbols_;
};

}  // namespace

std::vector<NDArray> Interpret(const Graph& graph, const std::vector<NDArray>& inputs) {
  std::vector<Object> arguments;
  for (const NDArray& input : inputs) arguments.push_back({input});
  if (arguments.size() < graph.main.parameters.size() &&
      graph[graph.main.parameters.back()].name == kRandomKeyName) {
    arguments.push_back({HostArrayOfIntegers({3}, DType::kUInt32, Extents{1, 0, 1})});
  }
  std::vector<NDArray> outputs;
  Interpreter interpreter(graph);
  for (const Object& result : interpreter.Run(graph.main, arguments, Bound(graph.symbols.size()))) {
    outputs.push_back(result.at(0));
  }
  return outputs;
}

}  // namespace tensorrt::test
