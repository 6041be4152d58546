// Softmax and Normalize.

#include <algorithm>

#include "base/arithmetic.h"
#include "cpu/launches.h"
#include "cpu/loops.h"
#include "cpu/vector/microkernels.h"

namespace tensorrt::cpu {

std::unique_ptr<Launch> SpecializeSoftmax(const Call& call, const Machine& machine) {
  const op::Softmax softmax = *call.op.As<op::Softmax>();
  const AxisSplit split = SplitAt(call.inputs[0], softmax.axis);
  const Microkernels* micro = &MicrokernelsFor(machine.target);
  const int64_t width = std::min<int64_t>(split.inner, 64);
  const int64_t strips = CeilDiv(split.inner, width);
  return MakeLaunch("softmax", machine, 0, [=](const Arguments& arguments, ThreadPool& pool) {
    const float* from = arguments.inputs[0].As<float>();
    float* to = arguments.outputs[0].As<float>();
    const auto run_range = [&](int64_t begin, int64_t end, int) {
      for (int64_t i = begin; i < end; ++i) {
        if (split.inner == 1) {
          const int64_t first = i * split.extent;
          micro->softmax_row(from + first, split.extent, softmax.log, to + first);
        } else {
          const int64_t column = i % strips * width;
          const int64_t first = i / strips * split.extent * split.inner + column;
          micro->softmax_columns(from + first, split.extent, split.inner,
                                 std::min(width, split.inner - column), softmax.log, to + first);
        }
      }
    };
    pool.ParallelRanges(split.outer * strips, 4 * split.extent * width + 64, run_range);
  });
}

std::unique_ptr<Launch> SpecializeNormalize(const Call& call, const Machine& machine) {
  const op::Normalize norm = *call.op.As<op::Normalize>();
  const AxisSplit split = SplitAt(call.inputs[0], call.inputs[0].type.Rank() - 1);
  const bool has_scale = call.Has(1);
  const bool has_bias = call.Has(2);
  const auto normalize = MicrokernelsFor(machine.target).normalize;
  return MakeLaunch("normalize", machine, 0, [=](const Arguments& arguments, ThreadPool& pool) {
    pool.ParallelRanges(split.outer, 2 * split.extent + 64, [&](int64_t begin, int64_t end, int) {
      normalize({.from = arguments.inputs[0].As<float>() + begin * split.extent,
                 .scale = has_scale ? arguments.inputs[1].As<float>() : nullptr,
                 .bias = has_bias ? arguments.inputs[2].As<float>() : nullptr,
                 .to = arguments.outputs[0].As<float>() + begin * split.extent,
                 .rows = end - begin,
                 .columns = split.extent,
                 .epsilon = norm.epsilon,
                 .subtract_mean = norm.subtract_mean});
    });
  });
}

}  // namespace tensorrt::cpu
