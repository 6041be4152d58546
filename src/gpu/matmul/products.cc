#include "gpu/matmul/products.h"

#include <fmt/core.h>

#include "gpu/context.h"
#include "gpu/convolution/conv_pair.h"
#include "gpu/layouts/half_range.h"
#include "gpu/layouts/image_view.h"
#include "gpu/matmul/fused_blocks.h"
#include "gpu/matmul/normalized_matmul.h"
#include "gpu/matmul/problem.h"
#include "gpu/tuning/varied_kernel.h"

namespace tensorrt::gpu {
namespace {

Format AsPlain(const Format& format) { return {.half = format.half}; }

// Packed pixels serve a grouped convolution only if no slice, and no padding, belongs to two groups
// or to none.
bool GroupsAllow(const Call& call, const Operand& operand, const Format& format) {
  const int64_t groups = GroupsOf(call.op);
  if (groups == 1 || IsDepthwise(call)) return true;
  const Dim& channels = operand.type.shape[1];
  return channels.IsStatic() && channels.Value() / groups % 4 == 0 &&
         channels.Value() % format.block == 0;
}

Format UsableFormat(const Call& call, const Operand& operand, const Format& format) {
  const bool is_usable = HasPackedPixels(format) && GroupsAllow(call, operand, format);
  return is_usable ? format : AsPlain(format);
}

// A network's input, with its three or four channels, is read as it is. Other plain data is worth
// converting if each element will be read many times.
Format DataFormat(const FormatPolicy& policy, const Call& call, const op::Window& window) {
  const Operand& data = call.inputs[op::kData];
  const Dim& channels = data.type.shape[1];
  // A thin pointwise convolution reads each element once.
  const bool is_thin = call.inputs[op::kWeights].type.shape[0].Highest() <= 8;
  const bool converts =
      data.format.layout == Layout::kPlain && data.type.dtype == DType::kFloat32 &&
      !(channels.IsStatic() && channels.Value() <= 4) &&
      (policy.WantsTextures() || (policy.WantsHalf() && !is_thin) || ElementCount(window.size) > 1);
  if (converts) {
    const Format packed = policy.Activation(data.type).format;
    if (GroupsAllow(call, data, packed)) return packed;
  }
  return UsableFormat(call, data, data.format);
}

FormatChoice ChooseLayouts(const FormatPolicy& policy, const Call& call, Readers readers) {
  const Operand& output = call.outputs[0];
  if (call.op.Is<op::ConvPair>()) {
    NotedFormat wanted = policy.ActivationFor(output.type, readers);
    FormatChoice choice{
        std::vector<Format>(call.inputs.size()), {wanted.format}, std::move(wanted.note)};
    choice.inputs[op::kData] = call.inputs[op::kData].format;
    return choice;
  }
  // Rounding would build up from step to step, so the weights and the states stay float32.
  if (call.op.Is<op::Recurrent>()) {
    FormatChoice choice{std::vector<Format>(call.inputs.size()),
                        std::vector<Format>(call.outputs.size())};
    choice.inputs[op::kGates] = AsPlain(call.inputs[op::kGates].format);
    return choice;
  }
  const bool is_float = output.type.dtype == DType::kFloat32;
  FormatChoice choice{
      .outputs = std::vector(call.outputs.size(), is_float ? policy.Plain(readers) : Format{})};
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    const bool may_be_half = call.op.Is<op::Attention>() || i <= op::kWeights || i == op::kResidual;
    choice.inputs.push_back(may_be_half ? AsPlain(call.inputs[i].format) : Format{});
  }
  const op::Window* window = WindowOf(call.op);
  if (window == nullptr) return choice;

  choice.inputs[op::kData] = DataFormat(policy, call, *window);
  if (call.Has(op::kResidual)) {
    const Operand& residual = call.inputs[op::kResidual];
    choice.inputs[op::kResidual] = UsableFormat(call, residual, residual.format);
  }
  if (is_float) {
    NotedFormat wanted = policy.ActivationFor(output.type, readers);
    choice.outputs[0] = UsableFormat(call, output, wanted.format);
    choice.note = IsTexture(wanted.format.scope) && choice.outputs[0] != wanted.format
                      ? "its groups do not hold whole texels"
                      : std::move(wanted.note);
  } else {
    choice.outputs[0] = UsableFormat(call, output, policy.BytesFor(output.type, readers));
  }
  return choice;
}

// Sums that pass the range of half fail the run. What is fused into them, and the scale that has
// gone into their weights, must not be the cause.
bool SuitsHalf(const Call& call) {
  if (call.op.Is<op::Attention>()) return true;
  if (const auto* fused = call.op.As<FusedBlocks>()) {
    return fused->gate.Empty() && EpilogueFitsHalf({fused->product, call.inputs});
  }
  const Call product = call.op.Is<op::ConvPair>() ? op::SplitPair(call)[1] : WithoutNorm(call);
  // Tiny weights give tiny sums, which keep their digits only beside a residual.
  const float scale = ScaleForHalf(product.inputs[op::kWeights]);
  return EpilogueFitsHalf(product) && (scale == 1 || (scale > 1 && product.Has(op::kResidual)));
}

}  // namespace

bool IsProduct(const Op& op) {
  return op.Activation() != nullptr || op.Is<op::ConvPair>() || op.Is<NormalizedMatMul>() ||
         op.Is<op::Attention>() || op.Is<op::Recurrent>() || op.Is<FusedBlocks>();
}

std::string WhyProductUnsupported(const Context& context, const Call& call) {
  if (call.inputs[0].type.dtype == DType::kFloat64 && !context.Info().has_float64) {
    return "the device has no float64";
  }
  if (call.op.Is<op::Recurrent>() &&
      4 * call.outputs[0].type.shape[3].Lowest() + 64 > context.Info().local_memory_bytes) {
    return "its hidden state does not fit a work-group's memory";
  }
  if (op::HasNarrowWeights(call) &&
      !(context.Formats().WantsHalf() && call.inputs[op::kWeights].type.dtype == DType::kFloat16 &&
        call.IsConstant(op::kWeights))) {
    return "its weights are narrower than the precision in use";
  }
  if (call.op.Is<op::ConvPair>() && !CanRunPair(context.Info(), call)) {
    return "no kernel joins these two convolutions";
  }
  if (call.op.Is<op::MatMul>() && call.outputs[0].type.shape.size() > kMaxBatchAxes + 2 &&
      call.IsStatic() && BatchOf(call).shape.size() > kMaxBatchAxes) {
    return fmt::format("its matrices broadcast over more than {} axes", kMaxBatchAxes);
  }
  return {};
}

FormatChoice ChooseProductFormats(const Context& context, const Call& call, Readers readers) {
  FormatChoice choice = ChooseLayouts(context.Formats(), call, readers);
  choice.outputs[0].half = choice.outputs[0].half && SuitsHalf(call);
  return choice;
}

std::unique_ptr<Kernel> PrepareProduct(const Context& context, const Call& call,
                                       WeightPacker& packer) {
  if (call.op.Is<op::ConvPair>()) return CreatePairKernel(context, call);
  std::unique_ptr<VariedKernel> kernel =
      call.op.Is<op::Attention>()   ? CreateAttentionKernel(context)
      : call.op.Is<op::Recurrent>() ? CreateRecurrentKernel(context)
      : call.op.Is<op::BlockMatMul>() || call.op.Is<FusedBlocks>()
          ? CreateBlocksKernel(context, call)
          : CreateProductKernel(context, call, packer);
  kernel->RequestLikeliest(call);
  return kernel;
}

}  // namespace tensorrt::gpu
