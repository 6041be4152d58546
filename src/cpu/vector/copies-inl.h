// The microkernels that copy. Compiled once per target: see cpu/vector/dispatch.h.

#if defined(TENSORRT_CPU_COPIES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TENSORRT_CPU_COPIES_INL_H_
#undef TENSORRT_CPU_COPIES_INL_H_
#else
#define TENSORRT_CPU_COPIES_INL_H_
#endif

#include <algorithm>

#include "cpu/vector/microkernels.h"
#include "cpu/vector/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorrt::cpu::HWY_NAMESPACE {

inline void CopyRows(const CopyBlock& arguments) {
  const CopyBlock block = arguments;
  for (int64_t row = 0; row < block.rows; ++row) {
    const float* from = static_cast<const float*>(block.from) + row * block.from_row_stride;
    float* to = static_cast<float*>(block.to) + row * block.to_row_stride;
    if (block.columns < kLanes) {
      StoreFirst(LoadFirst(from, block.columns), to, block.columns);
      continue;
    }
    const int64_t last = block.columns - kLanes;  // It may overlap the vector before.
    for (int64_t i = 0; i < last; i += kLanes) StoreAll(LoadAll(from + i), to + i);
    StoreAll(LoadAll(from + last), to + last);
  }
}

// Each round separates even and odd elements, which rotates the bits of their positions by one.
HWY_INLINE void TransposeSquare(Floats (&square)[kLanes]) {
  HWY_UNROLL(4)
  for (int round = 0; round < static_cast<int>(hwy::CeilLog2(kLanes)); ++round) {
    Floats next[kLanes];
    HWY_UNROLL(8)
    for (int i = 0; i < kLanes / 2; ++i) {
      next[i] = ConcatEven(FloatTag(), square[2 * i + 1], square[2 * i]);
      next[i + kLanes / 2] = ConcatOdd(FloatTag(), square[2 * i + 1], square[2 * i]);
    }
    HWY_UNROLL(16)
    for (int i = 0; i < kLanes; ++i) square[i] = next[i];
  }
}

// Weaves `kWays` runs of `from` into one, as far as whole vectors go. Returns how far that is.
template <int kWays>
HWY_INLINE int64_t Interleave(const float* from, int64_t stride, int64_t length, float* to) {
  int64_t i = 0;
  for (; i + kLanes <= length; i += kLanes) {
    const Floats a = LoadAll(from + i);
    const Floats b = LoadAll(from + stride + i);
    if constexpr (kWays == 2) {
      StoreInterleaved2(a, b, FloatTag(), to + 2 * i);
    } else {
      StoreInterleaved3(a, b, LoadAll(from + 2 * stride + i), FloatTag(), to + 3 * i);
    }
  }
  return i;
}

inline void Transpose(const CopyBlock& arguments) {
  const CopyBlock block = arguments;
  // Colour images and channel shuffles would use only a few rows of each square.
  int64_t first_row = 0;
  if (block.to_row_stride == block.columns && (block.columns == 2 || block.columns == 3)) {
    const float* from = static_cast<const float*>(block.from);
    float* to = static_cast<float*>(block.to);
    first_row = block.columns == 2 ? Interleave<2>(from, block.from_column_stride, block.rows, to)
                                   : Interleave<3>(from, block.from_column_stride, block.rows, to);
  }
  for (int64_t row = first_row; row < block.rows; row += kLanes) {
    for (int64_t column = 0; column < block.columns; column += kLanes) {
      const float* from =
          static_cast<const float*>(block.from) + column * block.from_column_stride + row;
      float* to = static_cast<float*>(block.to) + row * block.to_row_stride + column;
      const int64_t rows = block.rows - row;
      const int64_t columns = block.columns - column;
      Floats square[kLanes];
      HWY_UNROLL(16)
      for (int i = 0; i < kLanes; ++i) {
        square[i] = i < columns ? LoadUpTo(from + i * block.from_column_stride, rows) : Splat(0);
      }
      TransposeSquare(square);
      HWY_UNROLL(16)
      for (int i = 0; i < kLanes; ++i) {
        if (i < rows) StoreUpTo(square[i], to + i * block.to_row_stride, columns);
      }
    }
  }
}

// Turns one or two squares at a time, whose sides have 16 bytes. Each round of interleaving rotates
// the bits of an element's position within its square by one.
template <typename Tag>
HWY_INLINE bool TransposeSquaresWith(Tag d, const CopyBlock block) {
  using T = hn::TFromD<Tag>;
  constexpr int kSide = 16 / sizeof(T);
  constexpr int kHalf = kSide / 2;
  constexpr int kRounds = hwy::CeilLog2(kSide);
  constexpr int64_t kWidth = hn::MaxLanes(Tag());
  if (block.rows < kSide || block.columns < kWidth) return false;
  const hn::Full128<T> side;
  for (int64_t down = 0; down < block.rows; down += kSide) {
    for (int64_t across = 0; across < block.columns; across += kWidth) {
      const int64_t row = std::min(down, block.rows - kSide);  // It may overlap the squares before.
      const int64_t column = std::min(across, block.columns - kWidth);
      const T* from = static_cast<const T*>(block.from) + column * block.from_column_stride + row;
      T* to = static_cast<T*>(block.to) + row * block.to_row_stride + column;
      hn::Vec<Tag> squares[2][kSide];
      HWY_UNROLL(16)
      for (int i = 0; i < kSide; ++i, from += block.from_column_stride) {
        if constexpr (kWidth == kSide) {
          squares[0][i] = LoadU(side, from);
        } else {
          squares[0][i] = hn::Combine(d, LoadU(side, from + kSide * block.from_column_stride),
                                      LoadU(side, from));
        }
      }
      HWY_UNROLL(32)
      for (int step = 0; step < kRounds * kHalf; ++step) {
        const int now = step / kHalf % 2;
        const int i = step % kHalf;
        squares[1 - now][2 * i] = InterleaveLower(d, squares[now][i], squares[now][i + kHalf]);
        squares[1 - now][2 * i + 1] = InterleaveUpper(d, squares[now][i], squares[now][i + kHalf]);
      }
      HWY_UNROLL(16)
      for (int i = 0; i < kSide; ++i, to += block.to_row_stride) {
        StoreU(squares[kRounds % 2][i], d, to);
      }
    }
  }
  return true;
}

template <typename T>
void TransposeNarrow(const CopyBlock& block) {
  if constexpr (HWY_TARGET == HWY_AVX3 && sizeof(T) == 1) {
    if (TransposeSquaresWith(hn::CappedTag<T, 32>(), block)) return;
  }
  if (TransposeSquaresWith(hn::Full128<T>(), block)) return;
  for (int64_t row = 0; row < block.rows; ++row) {
    for (int64_t column = 0; column < block.columns; ++column) {
      static_cast<T*>(block.to)[row * block.to_row_stride + column] =
          static_cast<const T*>(block.from)[column * block.from_column_stride + row];
    }
  }
}

}  // namespace tensorrt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
