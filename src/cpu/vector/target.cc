#include "cpu/vector/target.h"

#include "base/error.h"
#include "cpu/vector/dispatch.h"

// After the configuration in cpu/vector/dispatch.h.
#include <hwy/detect_targets.h>

#if HWY_ARCH_X86
#include <cpuid.h>
#elif HWY_ARCH_ARM_A64 && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace tensorrt::cpu {

std::vector<Target> SupportedTargets() {
  std::vector<Target> targets;
#if HWY_ARCH_X86
  __builtin_cpu_init();  // An executor may be created by a static constructor.
  if (!__builtin_cpu_supports("sse4.2")) {
    Fail(ErrorCode::kUnsupported, "the CPU kernels need SSE4.2, which this processor lacks");
  }
  // Every processor with these three has BMI and F16C too.
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi2");
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  constexpr int64_t kOptional = HWY_TARGETS & ~HWY_STATIC_TARGET;
  if (avx512 && (kOptional & HWY_AVX3) != 0) targets.push_back(Target::kAvx512);
  if (avx2 && (kOptional & HWY_AVX2) != 0) targets.push_back(Target::kAvx2);
#endif
  targets.push_back(Target::kBaseline);
  return targets;
}

bool Has([[maybe_unused]] Extension extension) {
#if HWY_ARCH_X86
  // Asked once, since a virtual machine traps the instruction.
  static const bool has_avx_vnni = [] {
    unsigned features = 0, unused = 0;
    return __get_cpuid_count(7, 1, &features, &unused, &unused, &unused) != 0 &&
           (features & (1 << 4)) != 0;
  }();
  return extension == Extension::kDotProduct ? __builtin_cpu_supports("avx512vnni") != 0
                                             : extension == Extension::kAvxVnni && has_avx_vnni;
#elif HWY_ARCH_ARM_A64 && defined(__linux__)
  constexpr unsigned long kI8mm = 1 << 13;
  return extension == Extension::kDotProduct
             ? (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0
             : extension == Extension::kMatrixProduct && (getauxval(AT_HWCAP2) & kI8mm) != 0;
#else
  return false;
#endif
}

std::string_view NameOf(Target target) {
  if (target == Target::kAvx512 || HWY_STATIC_TARGET == HWY_AVX3) return "avx512";
  if (target == Target::kAvx2 || HWY_STATIC_TARGET == HWY_AVX2) return "avx2";
  if (HWY_STATIC_TARGET == HWY_EMU128) return "scalar";
  return HWY_ARCH_X86 ? "sse4" : HWY_ARCH_ARM ? "neon" : "simd128";
}

}  // namespace tensorrt::cpu
