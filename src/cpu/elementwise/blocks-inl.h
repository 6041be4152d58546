// Block functions of lambdas without captures. Compiled once per target: see cpu/vector/dispatch.h.

#if defined(TENSORRT_CPU_BLOCKS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TENSORRT_CPU_BLOCKS_INL_H_
#undef TENSORRT_CPU_BLOCKS_INL_H_
#else
#define TENSORRT_CPU_BLOCKS_INL_H_
#endif

#include <algorithm>

#include "cpu/elementwise/blocks.h"
#include "cpu/vector/scalar_math.h"
#include "cpu/vector/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorrt::cpu::HWY_NAMESPACE {

/// What the function returns is what is stored.
template <typename Function, typename T, int kArity>
void MapBlocks(const void* HWY_RESTRICT first, const void* HWY_RESTRICT second,
               const void* HWY_RESTRICT third, void* HWY_RESTRICT out, int64_t blocks) {
  const auto* a = static_cast<const std::conditional_t<kArity == 3, uint8_t, T>*>(first);
  const auto* b = static_cast<const T*>(second);
  const auto* c = static_cast<const T*>(third);
  const auto at = [=](size_t i) HWY_ATTR {
    if constexpr (kArity == 1) return Function()(a[i]);
    if constexpr (kArity == 2) return Function()(a[i], b[i]);
    if constexpr (kArity == 3) return Function()(a[i], b[i], c[i]);
  };
  auto* to = static_cast<
      std::conditional_t<std::is_same_v<decltype(at(0)), bool>, uint8_t, decltype(at(0))>*>(out);
  // GCC vectorises only a loop that it can see has no remainder.
  for (size_t i = 0; i < static_cast<size_t>(blocks) * kBlock; ++i) to[i] = at(i);
}

template <typename T, typename Function>
constexpr BlockFunction Unary(Function) {
  return MapBlocks<Function, T, 1>;
}

template <typename T, typename Function>
constexpr BlockFunction Binary(Function) {
  return MapBlocks<Function, T, 2>;
}

template <typename From, typename To>
BlockFunction Cast() {
  return Unary<From>([](From x) { return static_cast<To>(x); });
}

template <typename T>
BlockFunction OrderStep(ScalarOp op) {
  // clang-format off
  switch (op) {
    case ScalarOp::kMin:         return Binary<T>([](T a, T b) { return ScalarMin(a, b); });
    case ScalarOp::kMax:         return Binary<T>([](T a, T b) { return ScalarMax(a, b); });
    case ScalarOp::kEqual:       return Binary<T>([](T a, T b) { return a == b; });
    case ScalarOp::kLess:        return Binary<T>([](T a, T b) { return a < b; });
    case ScalarOp::kLessOrEqual: return Binary<T>([](T a, T b) { return a <= b; });
    default:                     return nullptr;
  }
  // clang-format on
}

/// The operations that do not care whether an integer has a sign. `T` has none.
template <typename T>
BlockFunction BitStep(ScalarOp op) {
  // clang-format off
  switch (op) {
    case ScalarOp::kNeg: return Unary<T>([](T x) -> T { return 0 - x; });
    case ScalarOp::kNot: return Unary<T>([](T x) -> T { return ~x; });
    case ScalarOp::kAdd: return Binary<T>([](T a, T b) -> T { return a + b; });
    case ScalarOp::kSub: return Binary<T>([](T a, T b) -> T { return a - b; });
    case ScalarOp::kMul: return Binary<T>([](T a, T b) -> T { return a * b; });
    case ScalarOp::kAnd: return Binary<T>([](T a, T b) -> T { return a & b; });
    case ScalarOp::kOr:  return Binary<T>([](T a, T b) -> T { return a | b; });
    case ScalarOp::kXor: return Binary<T>([](T a, T b) -> T { return a ^ b; });
    default:             return nullptr;
  }
  // clang-format on
}

inline BlockFunction LogicStep(ScalarOp op) {
  using T = uint8_t;
  // clang-format off
  switch (op) {
    case ScalarOp::kNot:   return Unary<T>([](T x) { return x == 0; });
    case ScalarOp::kAnd:   return Binary<T>([](T a, T b) { return std::min(a, b) != 0; });
    case ScalarOp::kOr:    return Binary<T>([](T a, T b) { return (a | b) != 0; });
    case ScalarOp::kXor:   return Binary<T>([](T a, T b) { return (a != 0) != (b != 0); });
    case ScalarOp::kEqual: return Binary<T>([](T a, T b) { return (a != 0) == (b != 0); });
    default:               return nullptr;
  }
  // clang-format on
}

}  // namespace tensorrt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
