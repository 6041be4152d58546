#pragma once

#include <cstdint>

#include "base/dtype.h"

// One element at a time, for load-time work. Kernels have their own vector conversions.

namespace tensorrt {

/// Narrowing rounds to nearest even, and keeps infinities and NaNs.
float HalfToFloat(uint16_t bits);
uint16_t FloatToHalf(float value);
float BFloat16ToFloat(uint16_t bits);
uint16_t FloatToBFloat16(float value);

/// Element `index` of `data`, which need not be aligned. Reals become integers by truncation,
/// clamped to the range of int64, or above it to that of a uint64 target, with NaN as 0. Integers
/// narrow by wrapping around.
double LoadReal(const void* data, DType dtype, int64_t index);
int64_t LoadInteger(const void* data, DType dtype, int64_t index);
void StoreReal(void* data, DType dtype, int64_t index, double value);
void StoreInteger(void* data, DType dtype, int64_t index, int64_t value);

}  // namespace tensorrt
