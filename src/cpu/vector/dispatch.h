#pragma once

// Configures Highway, so it comes before any Highway header. A file with vector code reads:
//
//   #include "cpu/vector/dispatch.h"
//
//   #undef HWY_TARGET_INCLUDE
//   #define HWY_TARGET_INCLUDE "cpu/this_file.cc"
//   #include <hwy/foreach_target.h>
//
//   #include "cpu/vector/vector-inl.h"
//
//   HWY_BEFORE_NAMESPACE();
//   namespace tensorrt::cpu::HWY_NAMESPACE { void Function(); }
//   HWY_AFTER_NAMESPACE();
//
//   #if HWY_ONCE
//   ... TENSORRT_FOR_TARGET(target, Function)() ...
//   #endif
//
// Only Highway's headers are used. Its own dispatch chooses one target for the whole process, and
// would make every app load a library that calibrates a timer on start-up.

#ifdef HWY_TARGETS
#error "Include cpu/vector/dispatch.h before Highway"
#endif

#include <hwy/detect_compiler_arch.h>

// Its assertions would abort, through that library.
#define HWY_IS_DEBUG_BUILD 0

// Each target adds its own copy of every kernel. Vectors have a fixed size of 16 bytes or more.
#if HWY_ARCH_X86
#define HWY_WANT_SSE4 1
#define HWY_DISABLE_PCLMUL_AES 1
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE4))
#else
#define HWY_COMPILE_ONLY_STATIC 1
#define HWY_BROKEN_EMU128 0
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#endif

#include <type_traits>

#include "cpu/vector/target.h"

namespace tensorrt::cpu {

template <typename T>
T* ChooseVariant(Target target, T* baseline, std::type_identity_t<T*> avx2,
                 std::type_identity_t<T*> avx512) {
  if (target == Target::kAvx512 && avx512 != nullptr) return avx512;
  return target != Target::kBaseline && avx2 != nullptr ? avx2 : baseline;
}

}  // namespace tensorrt::cpu

/// The address of a function or table of `HWY_NAMESPACE`, as compiled for a `Target`.
#define TENSORRT_FOR_TARGET(target, name)                                                   \
  ::tensorrt::cpu::ChooseVariant(target, &HWY_STATIC_DISPATCH(name), HWY_CHOOSE_AVX2(name), \
                                 HWY_CHOOSE_AVX3(name))
