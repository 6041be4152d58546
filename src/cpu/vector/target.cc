#include "cpu/vector/target.h"

#include "base/error.h"
#include "cpu/vector/dispatch.h"
#include "os/processor.h"

// After the configuration in cpu/vector/dispatch.h.
#include <hwy/detect_targets.h>

namespace tensorrt::cpu {

std::vector<Target> SupportedTargets() {
  std::vector<Target> targets;
#if HWY_ARCH_X86
  if (!os::Has(os::Feature::kSse42)) {
    Fail(ErrorCode::kUnsupported, "the CPU kernels need SSE4.2, which this processor lacks");
  }
  const bool avx2 = os::Has(os::Feature::kAvx2);
  const bool avx512 = os::Has(os::Feature::kAvx512);
  constexpr int64_t kOptional = HWY_TARGETS & ~HWY_STATIC_TARGET;
  if (avx512 && (kOptional & HWY_AVX3) != 0) targets.push_back(Target::kAvx512);
  if (avx2 && (kOptional & HWY_AVX2) != 0) targets.push_back(Target::kAvx2);
#endif
  targets.push_back(Target::kBaseline);
  return targets;
}

bool Has(Extension extension) {
  using enum os::Feature;
  switch (extension) {
    case Extension::kDotProduct:
      return os::Has(HWY_ARCH_X86 ? kAvx512Vnni : kArmDotProduct);
    case Extension::kAvxVnni:
      return os::Has(kAvxVnni);
    case Extension::kMatrixProduct:
      return os::Has(kArmI8mm);
  }
  return false;
}

std::string_view NameOf(Target target) {
  if (target == Target::kAvx512 || HWY_STATIC_TARGET == HWY_AVX3) return "avx512";
  if (target == Target::kAvx2 || HWY_STATIC_TARGET == HWY_AVX2) return "avx2";
  if (HWY_STATIC_TARGET == HWY_EMU128) return "scalar";
  return HWY_ARCH_X86 ? "sse4" : HWY_ARCH_ARM ? "neon" : "simd128";
}

}  // namespace tensorrt::cpu
