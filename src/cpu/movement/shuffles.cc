#include "cpu/movement/shuffles.h"

#include <algorithm>
#include <cstring>

#include "cpu/tiles/common-inl.h"
#include "cpu/vector/scalar_math.h"

HWY_BEFORE_NAMESPACE();
namespace tensorrt::cpu::HWY_NAMESPACE {
namespace {

template <typename T, int kStep>
void CopySpaced(const CopyBlock& arguments) {
  const CopyBlock block = arguments;  // A copy, which the stores cannot alias.
  const hn::Full128<T> d;
  constexpr int64_t kCount = 16 / sizeof(T);
  for (int64_t row = 0; row < block.rows; ++row) {
    const T* from = static_cast<const T*>(block.from) + row * block.from_row_stride;
    T* to = static_cast<T*>(block.to) + row * block.to_row_stride;
    T first;
    std::memcpy(&first, from, sizeof first);
    int64_t i = 0;
    // The last vector would read past the last element.
#pragma GCC unroll 2
    for (; i + kCount < block.columns; i += kCount) {
      auto wanted = Set(d, first), b = wanted, c = wanted, e = wanted;
      if constexpr (kStep == 2) LoadInterleaved2(d, from + i * kStep, wanted, b);
      if constexpr (kStep == 3) LoadInterleaved3(d, from + i * kStep, wanted, b, c);
      if constexpr (kStep == 4) LoadInterleaved4(d, from + i * kStep, wanted, b, c, e);
      StoreU(wanted, d, to + i);
      static_cast<void>(b), static_cast<void>(c), static_cast<void>(e);
    }
    for (; i < block.columns; ++i) std::memcpy(to + i, from + i * kStep, sizeof(T));
  }
}

template <typename T>
CopyFunction SpacedFor(int64_t step) {
  if (step == 0) return CopySpaced<T, 0>;
  if constexpr (sizeof(T) == 1 || sizeof(T) == 4) {
    if (step == 2) return CopySpaced<T, 2>;
    if (step == 3) return CopySpaced<T, 3>;
    if (step == 4) return CopySpaced<T, 4>;
  }
  return nullptr;
}

/// Each round of interleaving rotates the bits of an element's position by one.
template <typename T>
HWY_INLINE void TransposeSquare(const T* from, int64_t from_stride, T* to, int64_t to_stride) {
  const hn::Full128<T> d;
  constexpr int kSide = 16 / sizeof(T);
  hn::Vec<hn::Full128<T>> square[2][kSide];
  TENSORRT_UNROLL
  for (int i = 0; i < kSide; ++i, from += from_stride) square[0][i] = LoadU(d, from);
  int now = 0;
  TENSORRT_UNROLL
  for (int round = 0; round < (kSide == 16 ? 4 : 3); ++round, now ^= 1) {
    TENSORRT_UNROLL
    for (int i = 0; i < kSide / 2; ++i) {
      square[now ^ 1][2 * i] = InterleaveLower(d, square[now][i], square[now][i + kSide / 2]);
      square[now ^ 1][2 * i + 1] = InterleaveUpper(d, square[now][i], square[now][i + kSide / 2]);
    }
  }
  TENSORRT_UNROLL
  for (int i = 0; i < kSide; ++i, to += to_stride) StoreU(square[now][i], d, to);
}

template <typename T>
void Transpose(const CopyBlock& arguments) {
  const CopyBlock block = arguments;
  constexpr int64_t kSide = 16 / sizeof(T);
  const int64_t side = std::min(block.rows, block.columns) < kSide ? 1 : kSide;
  for (int64_t down = 0; down < block.rows; down += side) {
    for (int64_t across = 0; across < block.columns; across += side) {
      const int64_t row = std::min(down, block.rows - side);  // It may overlap the square before.
      const int64_t column = std::min(across, block.columns - side);
      const T* from = static_cast<const T*>(block.from) + column * block.from_column_stride + row;
      T* to = static_cast<T*>(block.to) + row * block.to_row_stride + column;
      if (side == 1) {
        std::memcpy(to, from, sizeof(T));
      } else {
        TransposeSquare(from, block.from_column_stride, to, block.to_row_stride);
      }
    }
  }
}

}  // namespace
}  // namespace tensorrt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

namespace tensorrt::cpu {

CopyFunction SpacedCopier(int64_t element_bytes, int64_t step) {
  return VisitWidth(element_bytes,
                    [&]<typename T>(T) { return HWY_NAMESPACE::SpacedFor<T>(step); });
}

CopyFunction NarrowTransposer(int64_t element_bytes) {
  if (element_bytes == 1) return HWY_NAMESPACE::Transpose<uint8_t>;
  return element_bytes == 2 ? HWY_NAMESPACE::Transpose<uint16_t> : nullptr;
}

}  // namespace tensorrt::cpu
