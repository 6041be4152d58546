#include "gpu/fusions/neighbours.h"

#include <algorithm>

#include "gpu/matmul/products.h"
#include "gpu/matmul/tiles.h"

namespace tensorrt::gpu {
namespace {

// Whether the node is just `op` of its two inputs.
bool Applies(const Call& call, ScalarOp op) {
  const std::vector<Term>& terms = call.op.As<op::Elementwise>()->expr.terms;
  return call.inputs.size() == 2 && terms.size() == 3 && terms[2].op == op &&
         terms[2].args[0] != terms[2].args[1] && terms[0].op == ScalarOp::kInput &&
         terms[1].op == ScalarOp::kInput && terms[0].integer != terms[1].integer;
}

bool IsFloatOrByte(DType dtype) { return dtype == DType::kFloat32 || IsByte(dtype); }

// Moves the factors of `product` into `joined`, if one is a gate for the channels of the other.
bool TakeGate(const Context& context, const Call& product, Call& joined) {
  // Gated data is slower to fetch, so this pays only while a launch costs more.
  constexpr int64_t kMostForEachCore = 8192;
  const Operand& data = joined.inputs[op::kData];
  if (!Applies(product, ScalarOp::kMul) || data.value != product.outputs[0].value ||
      !IsFloatImage(data) || !joined.IsStatic() || GroupsOf(joined.op) != 1 ||
      WindowOf(joined.op)->size != Extents{1, 1} || data.type.shape[0] != 1 ||
      data.Shape()[1] % 4 != 0 || data.Shape()[1] == 0 ||
      ElementCount(data.Shape()) > kMostForEachCore * CoresOf(context.Info())) {
    return false;
  }
  const size_t gate = product.inputs[0].type == data.type ? 1 : 0;
  if (product.inputs[1 - gate].type != data.type ||
      product.inputs[gate].type.shape != Dims{1, data.type.shape[1], 1, 1}) {
    return false;
  }
  joined.inputs[op::kScale] = product.inputs[gate];
  joined.inputs[op::kData] = product.inputs[1 - gate];
  return true;
}

// Moves the other operand of `then` into `joined`, if it is shaped like the convolution's result.
bool TakeMerge(const Call& then, Call& joined, ConvWithNeighbours& fusion) {
  const Operand& result = joined.outputs[0];
  const Expr& expr = then.op.As<op::Elementwise>()->expr;
  if (then.inputs.size() != 2 || joined.Has(op::kResidual)) return false;
  const size_t own = then.inputs[0].value == result.value ? 0 : 1;
  const Operand& other = then.inputs[1 - own];
  if (other.type.shape != result.type.shape || other.constant.Defined() ||
      !IsFloatOrByte(other.type.dtype) || !IsFloatOrByte(result.type.dtype) ||
      !IsFloatOrByte(expr.ResultType()) ||
      std::ranges::any_of(expr.terms, [](const Term& term) { return SizeOf(term.dtype) > 4; })) {
    return false;
  }
  int32_t operands[2];
  const int32_t sum = fusion.merge.Input(0, DType::kFloat32);
  const Expr& activation = fusion.conv.activation;
  operands[own] = activation.Empty() ? sum : fusion.merge.Inline(activation, {&sum, 1});
  operands[1 - own] = fusion.merge.Input(1, other.type.dtype);
  fusion.merge.Inline(expr, operands);
  fusion.merge_adds = Applies(then, ScalarOp::kAdd);
  joined.inputs[op::kResidual] = other;
  joined.outputs = then.outputs;
  return true;
}

// Moves the other operand and the outputs of a shuffle into `joined`, if it is ShuffleNet's.
bool TakeShuffle(const Context& context, std::span<const Call> nodes, Call& joined) {
  const std::optional<Call> shuffle = JoinChannelShuffle(context, nodes);
  const Operand& result = joined.outputs[0];
  if (!shuffle || !InterleavesHalves(*shuffle) || shuffle->Input(1) != result.value ||
      shuffle->Input(0) == result.value || shuffle->IsConstant(0) || joined.Has(op::kResidual) ||
      !IsFloatImage(joined.inputs[op::kData]) || GroupsOf(joined.op) != 1 ||
      WindowOf(joined.op)->size != Extents{1, 1} || result.Shape()[1] % 2 != 0 ||
      context.Formats().Activation(result.type).format.layout != Layout::kChannelsLast) {
    return false;
  }
  joined.inputs[op::kResidual] = shuffle->inputs[0];
  joined.outputs = shuffle->outputs;
  return true;
}

}  // namespace

Types ConvWithNeighbours::Infer(const Call& call) const {
  Call bare{conv, call.inputs};
  if (!merge.Empty()) bare.inputs[op::kResidual] = {};
  if (call.inputs[op::kData].type.dtype == DType::kFloat32) bare.inputs[op::kScale] = {};
  Types types = InferTypes(bare);
  if (!merge.Empty()) types[0].dtype = merge.ResultType();
  if (shuffles) types.push_back(types[0]);
  return types;
}

op::Conv ConvWithNeighbours::Merged() const {
  op::Conv merged = conv;
  if (!merge.Empty()) merged.activation = merge;
  return merged;
}

FormatChoice ConvWithNeighbours::ChooseFormats(const Context& context, const Call& call,
                                               Readers readers) const {
  // A residual leaves the result in half, whether it is added before the activation or after it.
  FormatChoice choice = ChooseProductFormats(
      context, {merge_adds ? conv : Merged(), call.inputs, call.outputs}, readers);
  if (shuffles) {
    Format format = context.Formats().Activation(call.outputs[0].type).format;
    format.half = choice.outputs[0].half;
    choice.outputs.assign(2, format);
  }
  return choice;
}

std::unique_ptr<Kernel> ConvWithNeighbours::Prepare(const Context& context, const Call& call,
                                                    WeightPacker& packer) const {
  return PrepareProduct(context, call, packer);
}

std::optional<Call> JoinNeighbours(const Context& context, std::span<const Call> group) {
  Chain chain(group);
  const Call* before = chain.Take<op::Elementwise>();
  const Call* conv = chain.Take<op::Conv>();
  const Call* after = chain.Take<op::Elementwise>();
  if (conv == nullptr || (after != nullptr && !chain.Rest().empty())) return {};
  ConvWithNeighbours fusion;
  fusion.shuffles = !chain.Rest().empty();
  fusion.conv = *conv->op.As<op::Conv>();
  Call joined = *conv;
  joined.inputs.resize(op::kProductInputCount);
  if ((before != nullptr && !TakeGate(context, *before, joined)) ||
      (after != nullptr && !TakeMerge(*after, joined, fusion)) ||
      (fusion.shuffles && !TakeShuffle(context, chain.Rest(), joined)) ||
      (before != nullptr && joined.Input(op::kResidual) == before->outputs[0].value)) {
    return {};
  }
  joined.op = std::move(fusion);
  return joined;
}

}  // namespace tensorrt::gpu
