#include "gpu/matmul/fused_blocks.h"

#include "graph/builder.h"

namespace tensorrt::gpu {
namespace {

bool IsBareProduct(const Call& call) {
  return call.op.Is<op::BlockMatMul>() && !call.Has(op::kBias) && !call.Has(op::kResidual);
}

// The function of two products' sums that `gate` computes, or an empty one.
Expr GateOf(const Call& first, const Call& second, const Call& gate) {
  const auto* elementwise = gate.op.As<op::Elementwise>();
  if (!IsBareProduct(first) || !IsBareProduct(second) || elementwise == nullptr ||
      first.Input(op::kData) != second.Input(op::kData) ||
      first.Has(op::kWeightZero) != second.Has(op::kWeightZero) ||
      first.inputs[op::kWeights].type != second.inputs[op::kWeights].type ||
      first.op.As<op::BlockMatMul>()->bits != second.op.As<op::BlockMatMul>()->bits) {
    return {};
  }
  Expr expr;
  std::vector<int32_t> operands;
  for (const Operand& input : gate.inputs) {
    const bool is_second = input.value == second.outputs[0].value;
    if (!is_second && input.value != first.outputs[0].value) return {};
    const int32_t sum = expr.Input(is_second ? 1 : 0, DType::kFloat32);
    const Expr& activation = *(is_second ? second : first).op.Activation();
    operands.push_back(activation.Empty() ? sum : expr.Inline(activation, {&sum, 1}));
  }
  expr.Inline(elementwise->expr, operands);
  return expr;
}

}  // namespace

Types FusedBlocks::Infer(const Call& call) const {
  Types types = InferTypes({product, {call.inputs.begin(), call.inputs.begin() + kGain}});
  if (!gate.Empty()) types[0].dtype = gate.ResultType();
  return types;
}

ValueIds FusedBlocks::Decompose(const Call& call, GraphBuilder& builder) const {
  ValueIds inputs;
  for (size_t i = 0; i < kGain; ++i) inputs.push_back(call.Input(i));
  if (epsilon)
    inputs[op::kData] =
        builder.Add(op::Normalize{*epsilon, false}, {inputs[op::kData], call.Input(kGain)});
  const ValueId first = builder.Add(product, inputs);
  if (gate.Empty()) return {first};
  inputs[op::kWeights] = call.Input(kSecondWeights);
  inputs[op::kWeightZero] = call.Input(kSecondZero);
  inputs[op::kScale] = call.Input(kSecondScale);
  return {builder.Add(op::Elementwise{gate}, {first, builder.Add(product, inputs)})};
}

std::optional<Call> JoinBlocks(std::span<const Call> group) {
  const Call& norm = group[0];
  const auto* normalize = norm.op.As<op::Normalize>();
  const std::span<const Call> rest = group.subspan(normalize != nullptr ? 1 : 0);
  if (!rest[0].op.Is<op::BlockMatMul>() || (rest.size() != 1 && rest.size() != 3))
    return std::nullopt;

  FusedBlocks fused;
  fused.product = *rest[0].op.As<op::BlockMatMul>();
  std::vector<Operand> inputs = rest[0].inputs;
  inputs.resize(FusedBlocks::kInputCount);
  if (normalize != nullptr) {
    const ValueId normed = norm.outputs[0].value;
    if (normalize->subtract_mean || norm.Has(2) || rest[0].Input(op::kData) != normed ||
        rest[0].Input(op::kResidual) == normed) {
      return std::nullopt;
    }
    fused.epsilon = normalize->epsilon;
    inputs[op::kData] = norm.inputs[0];
    if (norm.Has(1)) inputs[FusedBlocks::kGain] = norm.inputs[1];
  }
  if (rest.size() == 3) {
    fused.gate = GateOf(rest[0], rest[1], rest[2]);
    if (fused.gate.Empty()) return std::nullopt;
    fused.product.activation = {};
    inputs[FusedBlocks::kSecondWeights] = rest[1].inputs[op::kWeights];
    inputs[FusedBlocks::kSecondZero] = rest[1].inputs[op::kWeightZero];
    inputs[FusedBlocks::kSecondScale] = rest[1].inputs[op::kScale];
  }
  return Call{std::move(fused), std::move(inputs), group.back().outputs, rest[0].node};
}

}  // namespace tensorrt::gpu
