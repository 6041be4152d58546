#include "cpu/matmul/epilogue.h"

#include <algorithm>

#include "cpu/matmul/operands.h"

namespace tensorrt::cpu {

Epilogue::Epilogue(const Call& call, Target target)
    : rows_(&RowKernelsFor(target)), result_(call.outputs[0].type.dtype) {
  const Expr* expr = call.op.Activation();
  if (expr == nullptr || expr->Empty()) return;
  if (const std::optional<ClampRange> range = AsClamp(*expr)) {
    clamp_ = *range;
  } else {
    activation_.emplace(*expr, target);
  }
}

void Epilogue::Activate(const float* sums, int64_t stride, const OutputBlock& block,
                        const Arguments& arguments) const {
  if (!activation_) return;
  std::byte* out = arguments.outputs[0].As<std::byte>() + block.offset * SizeOf(result_);
  activation_->Apply(sums, stride, out, block.stride, block.rows, block.columns);
}

void Epilogue::Finish(float* sums, int64_t stride, Rescaling corrections, int64_t scale_count,
                      const OutputBlock& block, const Arguments& arguments) const {
  float scales[kMaxColumns];
  float biases[kMaxColumns];
  const auto spread = [&](float* to, const float* by_channel, float otherwise) {
    std::fill_n(to, RoundUp(block.columns, kMaxLanes), otherwise);
    if (by_channel != nullptr) std::copy_n(by_channel + block.channel, block.columns, to);
    return to;
  };

  Rescaling& job = corrections;
  if (result_ != DType::kInt32 || activation_) {
    const float* scale = InputOf<float>(arguments, op::kScale);
    job.scales = spread(scales, scale_count > 1 ? scale : nullptr, scale_count == 1 ? *scale : 1);
    job.bias = spread(biases, InputOf<float>(arguments, op::kBias), 0);
  }
  job.rows = block.rows;
  job.columns = block.columns;
  job.sums = sums;
  job.sum_stride = stride;
  job.residual = Advance(InputOf<float>(arguments, op::kResidual), block.offset);
  job.residual_stride = block.stride;
  job.out = activation_ ? sums : arguments.outputs[0].As<float>() + block.offset;
  job.out_stride = activation_ ? stride : block.stride;
  job.clamp = clamp_;
  rows_->rescale(job);
  Activate(sums, stride, block, arguments);
}

}  // namespace tensorrt::cpu
