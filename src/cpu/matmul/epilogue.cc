#include "cpu/matmul/epilogue.h"

#include "cpu/elementwise/patterns.h"
#include "cpu/matmul/operands.h"

namespace tensorrt::cpu {

[[gnu::cold]] Epilogue::Epilogue(const Call& call, Target target)
    : target_(target), result_(call.outputs[0].type.dtype), result_bytes_(SizeOf(result_)) {
  const Expr* expr = call.op.Activation();
  if (expr == nullptr || expr->Empty()) return;
  if (const std::optional<ClampRange> range = AsClamp(*expr)) {
    clamp_ = *range;
    return;
  }
  const bool is_integer = IsByte(call.inputs[op::kData].type.dtype);
  if (is_integer && IsByte(result_) && !call.Has(op::kResidual)) {
    if (const std::optional<Quantization> first = FindLeadingQuantization(*expr)) {
      step_ = first->step;
      zero_ = first->zero;
      clamp_ = first->steps;
      if (!first->rest.Empty()) activation_.emplace(first->rest, target);
      return;
    }
  }
  activation_.emplace(*expr, target);
}

void Epilogue::Activate(const void* sums, int64_t stride, const OutputBlock& block,
                        const Arguments& arguments) const {
  if (!activation_) return;
  activation_->Apply(sums, stride, Start(block, arguments), block.stride, block.rows,
                     block.columns);
}

void Epilogue::Finish(float* sums, int64_t stride, Rescaling corrections, int64_t scale_count,
                      const OutputBlock& block, const Arguments& arguments) const {
  Rescaling& job = corrections;
  job.rows = block.rows;
  job.columns = block.columns;
  job.sums = sums;
  job.sum_stride = stride;
  static constexpr float kUnscaled = 1;
  job.has_one_scale = scale_count <= 1;
  job.scales = Advance(InputOf<float>(arguments, op::kScale), scale_count > 1 ? block.channel : 0);
  if (job.scales == nullptr && (result_ != DType::kInt32 || activation_)) job.scales = &kUnscaled;
  job.bias = Advance(InputOf<float>(arguments, op::kBias), block.channel);
  job.residual = Advance(InputOf<float>(arguments, op::kResidual), block.offset);
  job.residual_stride = block.stride;
  job.clamp = clamp_;
  job.step = step_;
  job.zero = zero_;
  const bool writes_output = !activation_ || step_ != 0;
  job.out = writes_output ? Start(block, arguments) : sums;
  job.out_stride = writes_output ? block.stride : stride;
  Rescale(job, target_);
  Activate(job.out, job.out_stride, block, arguments);
}

}  // namespace tensorrt::cpu
