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

// Four 8-bit products in each lane, in one instruction. It is optional, so only assembly can use it
// without a further copy of every kernel.
inline constexpr bool kMayHaveQuadProducts =
    HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2 || HWY_ARCH_ARM_A64;
inline constexpr std::string_view kQuadProductName = HWY_ARCH_X86 ? "i8-vnni" : "i8-sdot";

HWY_INLINE bool HasQuadProducts() {
  return kMayHaveQuadProducts &&
         Has(HWY_TARGET == HWY_AVX2 ? Extension::kAvxVnni : Extension::kDotProduct);
}

/// The bytes of `b` are signed, and those of `a` are too on Arm, but not on x86.
HWY_INLINE Ints AddQuadProducts([[maybe_unused]] Ints a, [[maybe_unused]] Ints b, Ints sum) {
#if HWY_TARGET == HWY_AVX3
  asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
#elif HWY_TARGET == HWY_AVX2
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(a.raw), "x"(b.raw));
#elif HWY_ARCH_ARM_A64
  asm(".arch armv8.2-a+crypto+dotprod\n\tsdot %0.4s, %1.16b, %2.16b"
      : "+w"(sum.raw)
      : "w"(a.raw), "w"(b.raw));
#endif
  return sum;
}

}  // namespace tensorrt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
