// What the register tiles share. Compiled once per target: see cpu/vector/dispatch.h.

#if defined(TENSORRT_CPU_PRODUCTS_COMMON_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TENSORRT_CPU_PRODUCTS_COMMON_INL_H_
#undef TENSORRT_CPU_PRODUCTS_COMMON_INL_H_
#else
#define TENSORRT_CPU_PRODUCTS_COMMON_INL_H_
#endif

#include "cpu/vector/vector-inl.h"

/// An array of vectors lives in registers only if every loop over it is unrolled.
#define TENSORRT_UNROLL _Pragma("GCC unroll 32")

HWY_BEFORE_NAMESPACE();
namespace tensorrt::cpu::HWY_NAMESPACE {

inline constexpr int kRegisters = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 32 : 16;
inline constexpr int64_t kCacheLine = 64;

/// Only a hint: any address will do. WebAssembly has none.
HWY_INLINE void Prefetch(const void* address) {
  if constexpr (!HWY_ARCH_WASM) __builtin_prefetch(address, 0, 2);
}

/// GCC would rather load a vector again for each instruction that reads it.
HWY_INLINE void KeepInRegister([[maybe_unused]] Floats& values) {
#if HWY_ARCH_X86
  asm("" : "+v"(values.raw));
#endif
}

/// Of a row with `left` more elements, at least one: a vector, or as much of one as there is.
HWY_INLINE Floats LoadUpTo(const float* from, int64_t left) {
  return left >= kLanes ? LoadAll(from) : LoadFirst(from, left);
}

HWY_INLINE void StoreUpTo(Floats values, float* to, int64_t left) {
  if (left >= kLanes) {
    StoreAll(values, to);
  } else {
    StoreFirst(values, to, left);
  }
}

}  // namespace tensorrt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
