#pragma once

#include <cstdint>
#include <string>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace tensorrt::os {

/// Instructions that both the processor and the system support.
enum class Feature : uint8_t {
  kSse42,
  kAvx2,    ///< With FMA, F16C and BMI2.
  kAvx512,  ///< F, VL, DQ and BW.
  kAvx512Vnni,
  kAvxVnni,
  kArmDotProduct,
  kArmI8mm,
};
bool Has(Feature feature);

/// Each is empty if the system does not tell.
std::string ProcessorName();
std::string ProcessorVendor();

/// For each turn of a loop that spins.
inline void Pause() {
#ifdef __SSE2__
  _mm_pause();
#elif defined(__aarch64__)
  asm volatile("isb");  // Most cores treat "yield" as doing nothing.
#endif
}

}  // namespace tensorrt::os
