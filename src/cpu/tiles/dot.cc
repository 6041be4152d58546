#include "cpu/tiles/dot.h"

#include <algorithm>

#include "cpu/vector/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/tiles/dot.cc"
#include <hwy/foreach_target.h>

#include "cpu/tiles/common-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorrt::cpu::HWY_NAMESPACE {
namespace {

/// Adds `count` steps, at most a vector of them.
template <int kRows, int kColumns>
HWY_INLINE void AddProducts(const float* const (&rows)[kRows],
                            const float* const (&columns)[kColumns], int64_t word, int64_t step,
                            int64_t count, Floats (&sums)[kRows][kColumns]) {
  Floats values[kRows];
  TENSORRT_UNROLL
  for (int r = 0; r < kRows; ++r) {
    values[r] = LoadUpTo(rows[r] + word, count);
    KeepInRegister(values[r]);
  }
  TENSORRT_UNROLL
  for (int c = 0; c < kColumns; ++c) {
    Floats weights = LoadUpTo(columns[c] + step, count);
    KeepInRegister(weights);
    TENSORRT_UNROLL
    for (int r = 0; r < kRows; ++r) sums[r][c] = MulAdd(values[r], weights, sums[r][c]);
  }
}

constexpr int64_t kStreamingFloats = 1536;

/// Rows and columns past the end repeat the last one, and are not stored.
template <int kRows, int kColumns>
HWY_INLINE void DotTile(const PanelProduct& product, int64_t row, int64_t column) {
  const DataRows& data = product.data;
  const int64_t height = std::min<int64_t>(kRows, data.count - row);
  const int64_t width = std::min<int64_t>(kColumns, product.columns - column);
  const float* columns[kColumns];
  Floats sums[kRows][kColumns];
  TENSORRT_UNROLL
  for (int c = 0; c < kColumns; ++c) {
    const int64_t at = column + std::min<int64_t>(c, width - 1);
    columns[c] = reinterpret_cast<const float*>(product.weights + at * product.weight_stride);
    TENSORRT_UNROLL
    for (int r = 0; r < kRows; ++r) sums[r][c] = Splat(0);
  }

  for (int64_t segment = 0; segment < data.segments; ++segment) {
    const float* rows[kRows];
    TENSORRT_UNROLL
    for (int r = 0; r < kRows; ++r) {
      const int64_t at = row + std::min<int64_t>(r, height - 1);
      const std::byte* start = data.table != nullptr ? data.table[segment * data.count + at]
                                                     : data.first + at * data.stride;
      rows[r] = reinterpret_cast<const float*>(start + data.offset);
    }
    const int64_t first = segment * data.depth;
    int64_t k = 0;
    for (; k + kLanes <= data.depth; k += kLanes) {
      if (kRows * kColumns == 1) Prefetch(columns[0] + first + k + kStreamingFloats);
      AddProducts(rows, columns, k, first + k, kLanes, sums);
    }
    if (k < data.depth) AddProducts(rows, columns, k, first + k, data.depth - k, sums);
  }

  float totals[kRows][kColumns];
  TENSORRT_UNROLL
  for (int i = 0; i < kRows * kColumns; ++i) {
    totals[i / kColumns][i % kColumns] = SumOf(sums[i / kColumns][i % kColumns]);
  }
  for (int64_t r = row; r < row + height; ++r) {
    for (int64_t c = column; c < column + width; ++c) {
      float total = totals[r - row][c - column];
      if (product.bias != nullptr) total += product.bias[c];
      if (product.addend != nullptr) total += product.addend[r * product.addend_stride + c];
      product.out[r * product.out_stride + c] =
          std::min(std::max(total, product.clamp.low), product.clamp.high);
    }
  }
}

template <int kRows, int kColumns>
HWY_NOINLINE void DotTiles(const PanelProduct& product) {
  for (int64_t column = 0; column < product.columns; column += kColumns) {
    for (int64_t row = 0; row < product.data.count; row += kRows) {
      DotTile<kRows, kColumns>(product, row, column);
    }
  }
}

void Dots(const PanelProduct& product) {
  // A table comes from memory, fastest as one stream. Narrower vectors need more sums at a time.
  if (kLanes >= 16 && product.data.count == 1 && product.data.depth >= 256 &&
      product.columns > kDotColumns) {
    return DotTiles<1, 1>(product);
  }
  if (product.data.count < 3) return DotTiles<1, kDotColumns>(product);
  if (product.columns == 1) return DotTiles<6, 1>(product);
  if constexpr (HWY_TARGET != HWY_SSE4) {
    if (product.columns == 2) return DotTiles<4, 2>(product);
    if (product.columns == 3) return DotTiles<3, 3>(product);
  }
  DotTiles<3, kDotColumns>(product);
}

}  // namespace
}  // namespace tensorrt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorrt::cpu {

void MultiplyByDots(const PanelProduct& product, Target target) {
  TENSORRT_FOR_TARGET(target, Dots)(product);
}

}  // namespace tensorrt::cpu
#endif
