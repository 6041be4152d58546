#include "cpu/tiles/wide_strip.h"

#include <algorithm>

#include "cpu/vector/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/tiles/wide_strip.cc"
#include <hwy/foreach_target.h>

#include "cpu/tiles/common-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorrt::cpu::HWY_NAMESPACE {
namespace {

template <typename T>
void MultiplyStrip(const StripProduct& product) {
  using Tag = hn::ScalableTag<T>;
  constexpr int kColumns = kStripBytes / sizeof(T);
  constexpr int kWidth = hn::MaxLanes(Tag());
  constexpr int kVectors = kColumns / kWidth;
  constexpr int kRows = std::max(1, 8 / kVectors);
  const Tag d;
  for (int64_t row = 0; row < product.rows; row += kRows) {
    // Rows past the end repeat the last one, and are not stored.
    const int64_t count = std::min<int64_t>(kRows, product.rows - row);
    const T* data[kRows];
    hn::Vec<Tag> sums[kRows][kVectors];
    TENSORRT_UNROLL
    for (int r = 0; r < kRows; ++r) {
      data[r] = static_cast<const T*>(product.data) +
                (row + std::min<int64_t>(r, count - 1)) * product.row_stride;
      TENSORRT_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[r][v] = Zero(d);
    }
    const T* strip = static_cast<const T*>(product.strip);
    for (int64_t k = 0; k < product.depth; ++k, strip += kColumns) {
      TENSORRT_UNROLL
      for (int r = 0; r < kRows; ++r) {
        const auto value = Set(d, data[r][k * product.depth_stride]);
        TENSORRT_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          const auto weights = LoadU(d, strip + v * kWidth);
          if constexpr (std::is_floating_point_v<T>) {
            sums[r][v] = MulAdd(value, weights, sums[r][v]);
          } else {
            sums[r][v] = Add(Mul(value, weights), sums[r][v]);
          }
        }
      }
    }
    T tile[kRows][kColumns];
    TENSORRT_UNROLL
    for (int r = 0; r < kRows; ++r) {
      TENSORRT_UNROLL
      for (int v = 0; v < kVectors; ++v) StoreU(sums[r][v], d, &tile[r][v * kWidth]);
    }
    for (int64_t r = 0; r < count; ++r) {
      std::copy_n(tile[r], product.columns,
                  static_cast<T*>(product.out) + (row + r) * product.out_stride);
    }
  }
}

#if !HWY_HAVE_FLOAT64
// Highway has no vectors of doubles for WebAssembly and 32-bit Arm.
template <>
void MultiplyStrip<double>(const StripProduct& product) {
  constexpr int kColumns = kStripBytes / sizeof(double);
  for (int64_t row = 0; row < product.rows; ++row) {
    const double* data = static_cast<const double*>(product.data) + row * product.row_stride;
    const auto* strip = static_cast<const double*>(product.strip);
    double sums[kColumns] = {};
    for (int64_t k = 0; k < product.depth; ++k, strip += kColumns) {
      for (int c = 0; c < kColumns; ++c) sums[c] += data[k * product.depth_stride] * strip[c];
    }
    std::copy_n(sums, product.columns,
                static_cast<double*>(product.out) + row * product.out_stride);
  }
}
#endif

// Integers wrap around, so their sign makes no difference.
StripFunction ChooseStripFunction(DType dtype) {
  if (dtype == DType::kFloat64) return MultiplyStrip<double>;
  return dtype == DType::kInt32 ? MultiplyStrip<uint32_t> : MultiplyStrip<uint64_t>;
}

}  // namespace
}  // namespace tensorrt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorrt::cpu {

StripFunction StripFunctionFor(Target target, DType dtype) {
  return TENSORRT_FOR_TARGET(target, ChooseStripFunction)(dtype);
}

}  // namespace tensorrt::cpu
#endif
