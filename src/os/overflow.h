#pragma once

#include <cstdint>

// Each stores the result, wrapped around, and returns whether it overflowed.

namespace tensorrt::os {

constexpr bool PortableAddOverflows(int64_t a, int64_t b, int64_t& sum) {
  sum = static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
  return ((a ^ sum) & (b ^ sum)) < 0;
}

constexpr bool PortableMulOverflows(int64_t a, int64_t b, int64_t& product) {
  product = static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
  return a == -1 ? b == INT64_MIN : a != 0 && product / a != b;
}

#ifdef __GNUC__
[[gnu::always_inline]] inline bool AddOverflows(int64_t a, int64_t b, int64_t& sum) {
  return __builtin_add_overflow(a, b, &sum);
}
[[gnu::always_inline]] inline bool MulOverflows(int64_t a, int64_t b, int64_t& product) {
  return __builtin_mul_overflow(a, b, &product);
}
#else
inline constexpr auto& AddOverflows = PortableAddOverflows;
inline constexpr auto& MulOverflows = PortableMulOverflows;
#endif

}  // namespace tensorrt::os
