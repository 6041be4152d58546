#pragma once

#include <cstddef>
#include <cstdint>

#include "base/dtype.h"
#include "cpu/vector/target.h"

// Matrix products of float64 and of 32-bit and 64-bit integers.

namespace tensorrt::cpu {

inline constexpr int64_t kStripBytes = 64;

/// out = data * strip. Strides are in elements.
struct StripProduct {
  int64_t rows;
  int64_t columns;  ///< At most a strip's.
  int64_t depth;
  const void* data;
  int64_t row_stride;
  int64_t depth_stride;
  const void* strip;  ///< `kStripBytes` of weights for each step.
  void* out;
  int64_t out_stride;
};

using StripFunction = void (*)(const StripProduct&);

StripFunction StripFunctionFor(Target target, DType dtype);

}  // namespace tensorrt::cpu
