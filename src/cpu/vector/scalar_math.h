#pragma once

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
