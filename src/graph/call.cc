#include "graph/call.h"

#include <algorithm>
#include <bit>

#include "base/arithmetic.h"
#include "base/error.h"
#include "graph/ops/operand_checks.h"

namespace tensorrt {
namespace {

std::vector<Operand> OperandsOf(const Graph& graph, const std::vector<ValueId>& ids) {
  std::vector<Operand> operands(ids.size());
  for (size_t i = 0; i < ids.size(); ++i) {
    if (ids[i] == kNoValue) continue;
    const Value& value = graph[ids[i]];
    operands[i] = {true, value.type, value.format, value.constant, ids[i]};
  }
  return operands;
}

std::vector<Operand> ConcreteOperands(const std::vector<Operand>& operands,
                                      std::span<const int64_t> symbols) {
  std::vector<Operand> concrete;
  concrete.reserve(operands.size());
  for (const Operand& operand : operands) {
    Dims shape(operand.type.shape.size());
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      shape[axis] = operand.type.shape[axis].Evaluate(symbols);
    }
    concrete.push_back({operand.present, {operand.type.dtype, std::move(shape)}, operand.format});
  }
  return concrete;
}

// Drops unit axes, and merges neighbours that every operand walks as one.
void Coalesce(Extents& shape, std::span<Extents> strides) {
  size_t rank = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    const bool merges = rank > 0 && std::all_of(strides.begin(), strides.end(), [&](auto& steps) {
                          return steps[rank - 1] == steps[axis] * shape[axis];
                        });
    if (merges) {
      shape[rank - 1] *= shape[axis];
    } else {
      shape[rank++] = shape[axis];
    }
    for (Extents& steps : strides) steps[rank - 1] = steps[axis];
  }
  shape.resize(rank);
  for (Extents& steps : strides) steps.resize(rank);
  if (rank > 0) return;
  shape.push_back(1);
  for (Extents& steps : strides) steps.push_back(1);
}

}  // namespace

bool Call::IsStatic() const {
  bool is_static = true;
  op.ForEachDim([&is_static](const Dim& dim) { is_static &= dim.IsStatic(); });
  for (const auto* operands : {&inputs, &outputs}) {
    for (const Operand& operand : *operands) is_static &= tensorrt::IsStatic(operand.type.shape);
  }
  return is_static;
}

Call MakeCall(const Graph& graph, const Node& node) {
  return {node.op, OperandsOf(graph, node.inputs), OperandsOf(graph, node.outputs), node.name};
}

Call Concretize(const Call& call, std::span<const int64_t> symbols) {
  Call concrete{call.op, ConcreteOperands(call.inputs, symbols), {}, call.node};
  concrete.op.ForEachDim([symbols](Dim& dim) { dim = dim.Evaluate(symbols); });
  const std::vector<TensorType> types = InferTypes(concrete);
  concrete.outputs = ConcreteOperands(call.outputs, symbols);
  for (size_t i = 0; i < types.size(); ++i) {
    if (concrete.outputs.at(i).type != types[i]) {
      Fail(ErrorCode::kInvalidArgument, "the operands give {} where the model expects {}",
           ToString(types[i]), ToString(concrete.outputs[i].type));
    }
  }
  return concrete;
}

Types InferTypes(const Call& call) {
  const Types types = std::visit(
      [&call](const auto& primitive) -> Types {
        if constexpr (requires { Infer(primitive, call); }) return Types{Infer(primitive, call)};
        Fail(ErrorCode::kInternal, "the creator of a {} node states its types", primitive.kName);
      },
      call.op.Variant());
  for (const TensorType& type : types) {
    op::CheckNotNegative(type.shape, "the result's shape");
    if (IsStatic(type.shape)) {
      CheckedMul(ElementCount(ToExtents(type.shape)), op::kBytesPerElementAtWorst);
    }
  }
  return types;
}

ValueIds Decompose(const Call& call, GraphBuilder& builder) {
  return std::visit(
      [&](const auto& primitive) -> ValueIds {
        if constexpr (requires { Decompose(primitive, call, builder); }) {
          return Decompose(primitive, call, builder);
        }
        return {};
      },
      call.op.Variant());
}

StridedView AsStridedView(const Call& call) {
  const Extents dense = RowMajorStrides(call.inputs[0].Shape());
  StridedView view{call.outputs[0].Shape(), Extents(dense.size())};
  for (size_t axis = 0; axis < dense.size(); ++axis) {
    if (const auto* slice = call.op.As<op::Slice>()) {
      // Inference does not bound a step that is never taken.
      view.strides[axis] = view.shape[axis] > 1 ? dense[axis] * slice->steps[axis].Value() : 0;
      view.offset += view.shape[axis] > 0 ? dense[axis] * slice->starts[axis].Value() : 0;
    } else {
      view.strides[axis] = dense[call.op.As<op::Transpose>()->perm[axis]];
    }
  }
  Coalesce(view.shape, {&view.strides, 1});
  return view;
}

Call AsCopyOfBits(Call call) {
  constexpr DType kBySize[] = {DType::kUInt8, DType::kUInt16, DType::kUInt32, DType::kUInt64};
  DType& dtype = call.inputs[0].type.dtype;
  call.outputs[0].type.dtype = dtype =
      kBySize[std::countr_zero(static_cast<unsigned>(SizeOf(dtype)))];
  call.op = op::Convert{};
  return call;
}

BroadcastView MakeBroadcastView(const Extents& output, std::span<const Extents> inputs) {
  BroadcastView view{output, {}};
  for (const Extents& shape : inputs) {
    Extents strides = RowMajorStrides(shape);
    for (size_t axis = 0; axis < shape.size(); ++axis) strides[axis] *= shape[axis] == 1 ? 0 : 1;
    strides.insert(strides.begin(), output.size() - shape.size(), 0);
    view.strides.push_back(std::move(strides));
  }
  Coalesce(view.shape, view.strides);
  return view;
}

}  // namespace tensorrt
