#pragma once

#include <cstdint>

#include "os/overflow.h"

namespace tensorrt {

[[noreturn]] void ThrowOverflow(int64_t a, char op, int64_t b);

/// For sizes that come from a file or a caller: these throw instead of wrapping around.
inline int64_t CheckedAdd(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (os::AddOverflows(a, b, sum)) ThrowOverflow(a, '+', b);
  return sum;
}

inline int64_t CheckedMul(int64_t a, int64_t b) {
  int64_t product = 0;
  if (os::MulOverflows(a, b, product)) ThrowOverflow(a, '*', b);
  return product;
}

/// For `a` >= 0 and `b` > 0.
constexpr int64_t CeilDiv(int64_t a, int64_t b) { return a / b + (a % b != 0 ? 1 : 0); }
constexpr int64_t RoundUp(int64_t a, int64_t b) { return CeilDiv(a, b) * b; }

}  // namespace tensorrt
