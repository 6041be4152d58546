#include "gpu/matmul/normalized_matmul.h"

#include "graph/builder.h"

namespace tensorrt::gpu {

Types NormalizedMatMul::Infer(const Call& call) const {
  return Types(2, InferTypes(WithoutNorm(call))[0]);
}

ValueIds NormalizedMatMul::Decompose(const Call& call, GraphBuilder& builder) const {
  const ValueId sums = builder.Add(product, {call.Input(op::kData), call.Input(op::kWeights),
                                             call.Input(op::kBias), call.Input(op::kResidual)});
  return {sums, builder.Add(normalize, {sums, call.Input(kGain), call.Input(kShift)})};
}

std::optional<Call> JoinNorm(const Call& product, const Call& norm) {
  if (!product.op.Is<op::MatMul>() || !norm.op.Is<op::Normalize>() ||
      product.inputs[op::kData].type.dtype != DType::kFloat32) {
    return std::nullopt;
  }
  Call both = product;
  both.op = NormalizedMatMul(*product.op.As<op::MatMul>(), *norm.op.As<op::Normalize>());
  both.inputs.resize(NormalizedMatMul::kGain);
  for (const size_t i : {1, 2}) both.inputs.push_back(norm.Has(i) ? norm.inputs[i] : Operand{});
  both.outputs.push_back(norm.outputs[0]);
  return both;
}

Call WithoutNorm(Call call) {
  if (const auto* both = call.op.As<NormalizedMatMul>()) {
    call.op = op::MatMul(both->product);
    call.inputs.resize(NormalizedMatMul::kGain);
    call.outputs.resize(1);
  }
  return call;
}

}  // namespace tensorrt::gpu
