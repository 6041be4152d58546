#include "cpu/matmul/products.h"

#include <utility>

#include "cpu/matmul/algorithms.h"

namespace tensorrt::cpu {
namespace {

constexpr Format kChannelsLast{Layout::kChannelsLast};

/// An image with so few channels is interleaved by the convolution itself, while it adds padding.
constexpr int64_t kMaxPlainChannels = 8;

class ProductKernel final : public Kernel {
 public:
  ProductKernel(ProductPlan plan, LaunchFactory* factory)
      : plan_(std::move(plan)), factory_(factory) {}

  std::unique_ptr<Launch> Specialize(const Call& call, Queue& queue) const override {
    return factory_(plan_, call, ThreadPool::Of(queue));
  }

 private:
  ProductPlan plan_;
  LaunchFactory* factory_;
};

bool ReadsPlainImage(const Call& call) {
  const auto* conv = call.op.As<op::Conv>();
  const Operand& data = call.inputs[op::kData];
  return conv != nullptr && conv->groups == 1 && data.format == Format{} &&
         data.type.shape[1].Highest() <= kMaxPlainChannels;
}

/// Weights that come with each run may have a shape that is only known now.
std::unique_ptr<Launch> LaunchConv(const ProductPlan& plan, const Call& call, ThreadPool& pool) {
  if (plan.winograd_tile != 0) return LaunchWinogradConv(plan, call, pool);
  if (SuitsDepthwiseConv(call, plan.target)) return LaunchDepthwiseConv(plan, call, pool);
  if (SuitsSpreadConvTranspose(call, plan.target))
    return LaunchSpreadConvTranspose(plan, call, pool);
  return (call.op.Is<op::Conv>() ? LaunchDirectConv : LaunchConvTranspose)(plan, call, pool);
}

void PlanConv(const Call& call, WeightPacker& packer, ProductPlan& plan) {
  if (!call.IsConstant(op::kWeights)) return;
  const bool is_transposed = call.op.Is<op::ConvTranspose>();
  plan.winograd_tile = is_transposed ? 0 : ChooseWinogradTile(call, plan.target);
  if (plan.winograd_tile != 0) {
    PackWinogradConv(call, plan.target, plan.winograd_tile, packer);
    plan.packed = true;
  } else if (SuitsDepthwiseConv(call, plan.target)) {
    plan.packed = PackDepthwiseConv(call, plan.target, packer);
  } else if (SuitsSpreadConvTranspose(call, plan.target)) {
    plan.packed = PackSpreadConvTranspose(call, plan.target, packer);
  } else {
    plan.packed = (is_transposed ? PackConvTranspose : PackDirectConv)(call, plan.target, packer);
  }
}

LaunchFactory* ChooseAlgorithm(const Call& call, WeightPacker& packer, ProductPlan& plan) {
  if (call.op.Is<op::Attention>()) return LaunchAttention;
  if (call.op.Is<op::Recurrent>()) {
    plan.packed = PackRecurrent(call, plan.target, packer);
    return LaunchRecurrent;
  }
  if (call.op.Is<op::Conv>() && SuitsQuadDepthwiseConv(call, plan.target)) {
    PackQuadDepthwiseConv(call, plan.target, packer);
    return LaunchQuadDepthwiseConv;
  }
  if (call.op.Is<op::Conv>() || call.op.Is<op::ConvTranspose>()) {
    PlanConv(call, packer, plan);
    return LaunchConv;
  }
  if (call.op.Is<op::BlockMatMul>()) {
    if (PackRoundedMatMul(call, packer, plan)) return LaunchRoundedMatMul;
    plan.packed = PackBlockMatMul(call, plan.target, packer);
    return LaunchBlockMatMul;
  }
  const DType dtype = call.inputs[op::kData].type.dtype;
  if (dtype != DType::kFloat32 && !IsByte(dtype)) return LaunchWideMatMul;
  plan.packed = PackMatMul(call, plan.target, packer);
  return LaunchMatMul;
}

}  // namespace

std::string ProductLaunch::NameWithTarget(std::string_view algorithm) const {
  return std::string(algorithm).append(".").append(NameOf(plan_.target));
}

bool IsProduct(const Op& op) {
  return op.Activation() != nullptr || op.Is<op::Attention>() || op.Is<op::Recurrent>();
}

FormatChoice ChooseProductFormats(const Call& call, std::span<const Op* const> /*readers*/) {
  FormatChoice choice{std::vector<Format>(call.inputs.size()),
                      std::vector<Format>(call.outputs.size())};
  if (call.op.Is<op::Conv>() || call.op.Is<op::ConvTranspose>()) {
    if (!ReadsPlainImage(call)) choice.inputs[op::kData] = kChannelsLast;
    if (call.Has(op::kResidual)) choice.inputs[op::kResidual] = kChannelsLast;
    choice.outputs[0] = kChannelsLast;
  }
  return choice;
}

// A residual is read at the output's stride.
bool ProductCanWriteIntoWiderPixels(const Call& call, Target target) {
  return call.op.Is<op::Conv>() && !call.Has(op::kResidual) && !SuitsDepthwiseConv(call, target);
}

std::unique_ptr<Kernel> PrepareProduct(const Call& call, WeightPacker& packer, Target target) {
  ProductPlan plan{target, Epilogue(call, target)};
  LaunchFactory* factory = ChooseAlgorithm(call, packer, plan);
  return std::make_unique<ProductKernel>(std::move(plan), factory);
}

}  // namespace tensorrt::cpu
