#include "graph/builder.h"

#include "base/error.h"
#include "base/scalar.h"
#include "graph/call.h"

namespace tensorrt {

Node MakeNode(Graph& graph, Op op, std::vector<ValueId> inputs, std::string name) {
  Node node{.op = std::move(op), .name = std::move(name), .inputs = std::move(inputs)};
  for (const ValueId id : node.inputs) {
    if (id != kNoValue && graph[id].is_sequence) {
      Fail(ErrorCode::kInvalidArgument, "{} is a sequence, not a tensor", Quoted(graph[id].name));
    }
  }
  for (TensorType& type : InferTypes(MakeCall(graph, node))) {
    const size_t index = node.outputs.size();
    node.outputs.push_back(graph.AddValue(
        index == 0 ? node.name : fmt::format("{}:{}", node.name, index), std::move(type)));
  }
  return node;
}

ValueId GraphBuilder::Parameter(std::string name, TensorType type) {
  return block_.parameters.emplace_back(graph_.AddValue(std::move(name), std::move(type)));
}

ValueId GraphBuilder::Constant(NDArray data, std::string name) {
  return graph_.AddConstant(std::move(name), std::move(data));
}

ValueId GraphBuilder::Add(Op op, std::vector<ValueId> inputs, std::string name) {
  block_.nodes.push_back(MakeNode(graph_, std::move(op), std::move(inputs), std::move(name)));
  return block_.nodes.back().outputs[0];
}

ValueId GraphBuilder::Apply(ScalarOp op, std::vector<ValueId> inputs, std::string name) {
  if (std::ssize(inputs) != ArityOf(op)) {
    Fail(ErrorCode::kInvalidArgument, "{} takes {} operands, not {}", NameOf(op), ArityOf(op),
         inputs.size());
  }
  Expr expr;
  std::array<int32_t, 3> args{};
  for (int i = 0; i < ArityOf(op); ++i) args[i] = expr.Input(i, graph_[inputs[i]].type.dtype);
  expr.Apply(op, args[0], args[1], args[2]);
  return Add(op::Elementwise{std::move(expr)}, std::move(inputs), std::move(name));
}

ValueId GraphBuilder::Cast(ValueId input, DType dtype, std::string name) {
  if (graph_[input].type.dtype == dtype) return input;
  Expr cast;
  cast.Cast(cast.Input(0, graph_[input].type.dtype), dtype);
  return Add(op::Elementwise{std::move(cast)}, {input}, std::move(name));
}

ValueId GraphBuilder::Number(int64_t value, DType dtype) {
  const NDArray number = NDArray::Empty({}, ToDLDataType(dtype));
  StoreInteger(number.GetNativePtr(), dtype, 0, value);
  return Constant(number);
}

ValueId GraphBuilder::Part(ValueId input, int axis, int64_t index) {
  Dims shape = graph_[input].type.shape;
  op::Slice slice{Dims(shape.size(), 0), Dims(shape.size(), 1), shape};
  slice.starts[axis] = index;
  slice.shape[axis] = 1;
  shape.erase(shape.begin() + axis);
  return Add(op::Reshape{std::move(shape)}, {Add(std::move(slice), {input})});
}

void GraphBuilder::Output(std::string name, ValueId value) {
  graph_.output_names.push_back(std::move(name));
  graph_.main.results.push_back(value);
}

}  // namespace tensorrt
