#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "base/dtype.h"

// Arithmetic as the primitives define it, for the dtypes that have no vector loops.

namespace tensorrt::cpu {

/// Integers wrap around.
template <typename T>
T ScalarSum(T a, T b) {
  using Wide = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  return static_cast<T>(static_cast<Wide>(a) + static_cast<Wide>(b));
}

template <typename T>
T ScalarProduct(T a, T b) {
  using Wide = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  return static_cast<T>(static_cast<Wide>(a) * static_cast<Wide>(b));
}

/// A NaN in either operand gives NaN.
template <typename T>
T ScalarMin(T a, T b) {
  const T lower = a < b ? a : b;  // Apart, this needs no branch.
  return a != a ? a : lower;      // NOLINT(misc-redundant-expression)
}

template <typename T>
T ScalarMax(T a, T b) {
  const T higher = a > b ? a : b;
  return a != a ? a : higher;  // NOLINT(misc-redundant-expression)
}

/// The sine of `x` plus 0 or 1 right angles. For a huge `x`, MinGW has only the tangent right.
[[gnu::noinline]] inline float ScalarSineAfter(int right_angles, float x) {
  if (std::fabs(x) < 0x1p20f) return right_angles == 0 ? std::sin(x) : std::cos(x);
  const double t = std::tan(x / 2.0);
  return static_cast<float>((right_angles == 0 ? 2 * t : (1 - t) * (1 + t)) / (1 + t * t));
}

/// Returns `visit(T())` for the C++ type of an arithmetic dtype.
template <typename Visitor>
auto VisitArithmetic(DType dtype, const Visitor& visit) {
  if (dtype == DType::kFloat32) return visit(float{});
  if (dtype == DType::kFloat64) return visit(double{});
  if (dtype == DType::kInt32) return visit(int32_t{});
  if (dtype == DType::kInt64) return visit(int64_t{});
  return visit(uint64_t{});
}

/// Returns `visit(T())` for the unsigned type of 1, 2, 4 or 8 bytes.
template <typename Visitor>
auto VisitWidth(int64_t bytes, const Visitor& visit) {
  if (bytes == 1) return visit(uint8_t{});
  if (bytes == 2) return visit(uint16_t{});
  if (bytes == 4) return visit(uint32_t{});
  return visit(uint64_t{});
}

}  // namespace tensorrt::cpu
