#include "cpu/matmul/byte_weights.h"

#include <fmt/core.h>

#include "cpu/matmul/operands.h"

namespace tensorrt::cpu {

ByteWeights::ByteWeights(const Call& call)
    : weights_(ConstantOf<uint8_t>(call, op::kWeights)),
      zeros_(ConstantOf<uint8_t>(call, op::kWeightZero)),
      zero_count_(CountOf(call, op::kWeightZero)),
      flip_(UnsignedFlip(call.inputs[op::kWeights].type.dtype)) {}

ByteWeights::ByteWeights(const Arguments& arguments, DType dtype, int64_t zero_count)
    : weights_(InputOf<uint8_t>(arguments, op::kWeights)),
      zeros_(InputOf<uint8_t>(arguments, op::kWeightZero)),
      zero_count_(zero_count),
      flip_(UnsignedFlip(dtype)) {}

std::string ByteWeights::DescribeZeros() const {
  std::string text;
  for (int64_t i = 0; i < zero_count_; ++i) text += fmt::format(" {}", Zero(i));
  return text;
}

}  // namespace tensorrt::cpu
