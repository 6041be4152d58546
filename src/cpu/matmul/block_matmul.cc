#include <fmt/core.h>

#include <optional>

#include "cpu/matmul/algorithms.h"
#include "cpu/matmul/gemm.h"
#include "cpu/tiles/block_panel.h"

namespace tensorrt::cpu {
namespace {

/// Up to so many rows, weights are decoded in registers for each row instead of once into a buffer.
constexpr int64_t kMaxFusedRows = 2;

/// The weights, scales and zero points are each a matrix of words with one row per column of the
/// product, and are packed alike: in strips one vector wide.
PanelLayout StripsOf(const Call& call, size_t input, Target target) {
  const Extents shape = call.inputs[input].Shape();
  const int64_t words = input == op::kWeights ? shape[1] * shape[2] / kWordBytes : shape[1];
  PanelKernel strip = FloatPanelKernel(target);
  strip.columns = strip.lanes;
  return {{DType::kFloat32, {}, {}, {words, 1}, {shape[0], words}, {}, /*allows_dots=*/false},
          strip,
          target};
}

GemmShape ShapeOf(const Call& call) {
  const Extents output = call.outputs[0].Shape();
  const int64_t rows = ElementCount(output) / output.back();
  return {.rows = rows,
          .columns = output.back(),
          .depth = call.inputs[op::kData].Shape().back(),
          .makes_panels = true,
          .max_steps = rows <= kMaxFusedRows ? kMaxFusedDepth : 0};
}

class BlockMatMulLaunch final : public ProductLaunch {
 public:
  BlockMatMulLaunch(const ProductPlan& plan, const Call& call, ThreadPool& pool)
      : ProductLaunch(plan, pool),
        bits_(call.op.As<op::BlockMatMul>()->bits),
        block_size_(call.op.As<op::BlockMatMul>()->block_size),
        shape_(ShapeOf(call)),
        gemm_(shape_, plan, call, pool, scratch_),
        weights_(InputFor(call, op::kWeights)),
        scales_(InputFor(call, op::kScale)) {
    if (call.Has(op::kWeightZero)) zeros_.emplace(InputFor(call, op::kWeightZero));
  }

  std::string Name() const override {
    return NameWithTarget(fmt::format("{}.q{}", IsFused() ? "gemv" : "gemm", bits_));
  }

  void Run(const Arguments& arguments) override {
    const PanelKernel& kernel = FloatPanelKernel(plan_.target);
    const BlockPanelKernels& blocks = BlockPanelKernelsFor(plan_.target, bits_);
    const auto* words = reinterpret_cast<const uint32_t*>(weights_.Get(arguments, pool_));
    const auto* scales = reinterpret_cast<const float*>(scales_.Get(arguments, pool_));
    const auto* zeros =
        zeros_ ? reinterpret_cast<const float*>(zeros_->Get(arguments, pool_)) : nullptr;
    const int64_t word_count = weights_.Layout().WordsPerTap();
    const int64_t block_count = scales_.Layout().WordsPerTap();

    const auto locate = [&](int64_t, int64_t first, int64_t count, const std::byte**) {
      const int64_t stride = shape_.depth * kWordBytes;
      return RowBlock{{count, InputOf(arguments, op::kData) + first * stride, stride}, first};
    };
    const auto multiply = [&](PanelProduct& product, const PanelPosition& at, const PanelPosition&,
                              float* buffer) {
      const BlockPanel panel{.words = words + at.column * word_count,
                             .word_strip = kernel.lanes * word_count,
                             .scales = scales + at.column * block_count,
                             .zeros = Advance(zeros, at.column * block_count),
                             .scale_strip = kernel.lanes * block_count,
                             .block_size = block_size_,
                             .first_step = at.step};
      if (IsFused()) return blocks.multiply(panel, product);
      product.weights = reinterpret_cast<const std::byte*>(buffer);
      product.weight_stride = RoundUp(product.columns, kernel.lanes) * kWordBytes;
      blocks.dequantize(panel, product, buffer);
      kernel.multiply(product);
    };
    gemm_.Run(arguments, locate, multiply);
  }

 private:
  bool IsFused() const { return shape_.rows <= kMaxFusedRows; }

  PanelInput InputFor(const Call& call, size_t input) {
    return {StripsOf(call, input, plan_.target), input, plan_.packed, scratch_};
  }

  int bits_;
  int64_t block_size_;
  GemmShape shape_;
  Gemm gemm_;
  PanelInput weights_;
  PanelInput scales_;
  std::optional<PanelInput> zeros_;
};

}  // namespace

bool PackBlockMatMul(const Call& call, Target target, WeightPacker& packer) {
  constexpr size_t kInputs[] = {op::kWeights, op::kScale, op::kWeightZero};
  for (const size_t input : kInputs) {
    if (call.Has(input) && !call.IsConstant(input)) return false;
  }
  for (const size_t input : kInputs) {
    if (call.Has(input)) StripsOf(call, input, target).PackConstant(call, input, packer);
  }
  return true;
}

std::unique_ptr<Launch> LaunchBlockMatMul(const ProductPlan& plan, const Call& call,
                                          ThreadPool& pool) {
  return std::make_unique<BlockMatMulLaunch>(plan, call, pool);
}

}  // namespace tensorrt::cpu
