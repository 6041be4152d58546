#pragma once

#include <cstdint>

#include "cpu/tiles/panel.h"

// What turns the sums of an 8-bit product into its result.

namespace tensorrt::cpu {

/// With `sum` as sums - data_zero * column_sum - row_sum * column_zero, in int32 that wraps around:
/// out = clamp(sum * scale + bias + residual), or without a scale just that int32.
struct Rescaling {
  int64_t rows = 0;
  int64_t columns = 0;
  const float* sums = nullptr;
  int64_t sum_stride = 0;
  bool sums_are_floats = false;  ///< Then they need no correction.

  int32_t data_zero = 0;
  const int32_t* column_sums = nullptr;   ///< Null if there is nothing to correct.
  const int32_t* column_zeros = nullptr;  ///< Null, as are `row_sums`, if all are 0.
  const int32_t* row_sums = nullptr;

  const float* scales = nullptr;
  bool has_one_scale = false;
  const float* bias = nullptr;  ///< May be null, as may the residual.
  const float* residual = nullptr;
  int64_t residual_stride = 0;
  ClampRange clamp = kNoClamp;

  /// Unless it is 0, `out` receives the bytes clamp(round(value / step)) + zero, and the residual
  /// is null.
  float step = 0;
  int32_t zero = 0;

  void* out = nullptr;
  int64_t out_stride = 0;
};

void Rescale(const Rescaling& rescaling, Target target);

}  // namespace tensorrt::cpu
