#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <type_traits>

namespace tensorrt::cpu {

/// Every dtype and direction sorts as these.
struct Entry {
  uint64_t key;
  int64_t index;
};

/// An unsigned number that orders as `value` does, with NaN last and both zeros alike.
template <typename T>
uint64_t KeyOf(T value) {
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  constexpr Bits kSign = Bits{1} << (8 * sizeof(T) - 1);
  if constexpr (std::is_floating_point_v<T>) {
    const auto bits = std::bit_cast<Bits>(value + 0);
    const Bits negative = 0 - (bits >> (8 * sizeof(T) - 1));
    return std::isnan(value) ? ~Bits{0} : bits ^ (negative | kSign);
  } else {
    return static_cast<Bits>(value) ^ (std::is_signed_v<T> ? kSign : 0);
  }
}

/// Entries with equal keys keep their order. `spare` has room for `count` more.
void SortByKey(Entry* entries, int64_t count, Entry* spare);

}  // namespace tensorrt::cpu
