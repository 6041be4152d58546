#pragma once

#include <cstdint>
#include <string>

#include "backend/backend.h"

namespace tensorrt::cpu {

/// 8-bit weights and their zero points, for packings that subtract one from the other. Signed ones
/// are shifted to be unsigned, which leaves the differences the same.
class ByteWeights {
 public:
  /// Of a call in which both are constant.
  explicit ByteWeights(const Call& call);
  ByteWeights(const Arguments& arguments, DType dtype, int64_t zero_count);

  int operator[](int64_t index) const { return weights_[index] ^ flip_; }
  int Zero(int64_t channel) const {
    return (zero_count_ == 0 ? 0 : zeros_[zero_count_ == 1 ? 0 : channel]) ^ flip_;
  }

  /// For the name of a packing.
  std::string DescribeZeros() const;

 private:
  const uint8_t* weights_;
  const uint8_t* zeros_;
  int64_t zero_count_;
  uint8_t flip_;
};

}  // namespace tensorrt::cpu
