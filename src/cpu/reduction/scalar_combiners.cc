#include "cpu/reduction/scalar_combiners.h"

#include <algorithm>
#include <array>
#include <limits>
#include <type_traits>

#include "cpu/vector/scalar_math.h"

namespace tensorrt::cpu {
namespace {

using op::ReduceKind;

template <typename T>
constexpr T IdentityOf(ReduceKind kind) {
  using Limits = std::numeric_limits<T>;
  if (kind == ReduceKind::kMin) return Limits::has_infinity ? Limits::infinity() : Limits::max();
  if (kind == ReduceKind::kMax) return Limits::has_infinity ? -Limits::infinity() : Limits::min();
  return kind == ReduceKind::kProduct ? 1 : 0;
}

constexpr int64_t kStrip = 16;

// Combines `count` rows of a strip's columns. The compiler turns those into vectors where it can.
template <typename T, ReduceKind kKind, T (*kJoin)(T, T)>
void CombineStrip(const T* from, int64_t count, int64_t stride, T* to) {
  std::array<T, kStrip> totals;
  totals.fill(IdentityOf<T>(kKind));
  for (int64_t i = 0; i < count; ++i, from += stride) {
#pragma GCC unroll 4
    for (int64_t c = 0; c < kStrip; ++c) totals[c] = kJoin(totals[c], from[c]);
  }
  std::copy(totals.begin(), totals.end(), to);
}

template <typename T, T (*kJoin)(T, T)>
T Fold(T total, const T* from, int64_t count, int64_t stride) {
  for (int64_t i = 0; i < count; ++i) total = kJoin(total, from[i * stride]);
  return total;
}

template <typename T>
struct Folding {
  T identity;
  T (*fold)(T total, const T* from, int64_t count, int64_t stride);
  void (*strip)(const T* from, int64_t count, int64_t stride, T* to);
};

// Follows only the last loop of `taps`.
template <typename T>
[[gnu::noinline]] void CombineWith(const void* source, const Taps& taps, int64_t columns,
                                   int64_t divisor, void* target, const Folding<T>& how) {
  const int64_t count = taps.counts[2];
  const int64_t stride = taps.strides[2];
  const int64_t rows = stride == 1 && count >= 4 * kStrip ? count / kStrip : 0;
  T* to = static_cast<T*>(target);
  for (int64_t window = 0; window < taps.windows; ++window, to += columns) {
    const T* from = static_cast<const T*>(source) + window * taps.window_stride;
    int64_t c = 0;
    for (; c + kStrip <= columns; c += kStrip) how.strip(from + c, count, stride, to + c);
    for (; c < columns; ++c) {
      T total = how.identity;
      if (rows > 0) {  // A long run is folded into a strip first.
        T strip[kStrip];
        how.strip(from + c, rows, kStrip, strip);
        total = how.fold(total, strip, kStrip, 1);
      }
      to[c] = how.fold(total, from + c + rows * kStrip, count - rows * kStrip, stride);
    }
  }
  if (divisor > 1 || (divisor == 0 && std::is_floating_point_v<T>)) {
    using Wide = std::conditional_t<std::is_same_v<T, int32_t>, int64_t, T>;
    for (T* mean = static_cast<T*>(target); mean != to; ++mean) {
      *mean = static_cast<T>(*mean / static_cast<Wide>(divisor));
    }
  }
}

template <typename T, ReduceKind kKind, T (*kJoin)(T, T)>
void CombineScalars(const void* from, const Taps& taps, int64_t columns, int64_t divisor,
                    void* to) {
  CombineWith<T>(from, taps, columns, divisor, to,
                 {IdentityOf<T>(kKind), Fold<T, kJoin>, CombineStrip<T, kKind, kJoin>});
}

}  // namespace

CombineFunction ScalarCombiner(ReduceKind kind, DType dtype) {
  using enum ReduceKind;
  return VisitArithmetic(dtype, [&]<typename T>(T) -> CombineFunction {
    if (kind == kProduct) return CombineScalars<T, kProduct, ScalarProduct<T>>;
    if (kind == kMin) return CombineScalars<T, kMin, ScalarMin<T>>;
    if (kind == kMax) return CombineScalars<T, kMax, ScalarMax<T>>;
    return CombineScalars<T, kSum, ScalarSum<T>>;
  });
}

}  // namespace tensorrt::cpu
