#include "cpu/movement/spaced_copy.h"

#include <cstring>

#include "cpu/vector/scalar_math.h"
#include "cpu/vector/vector-inl.h"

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

}  // namespace
}  // namespace tensorrt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

namespace tensorrt::cpu {

CopyFunction SpacedCopier(int64_t element_bytes, int64_t step) {
  return VisitWidth(element_bytes,
                    [&]<typename T>(T) { return HWY_NAMESPACE::SpacedFor<T>(step); });
}

}  // namespace tensorrt::cpu
