#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace tensorrt::cpu {

/// An instruction set that the kernels are compiled for.
enum class Target : uint8_t {
  kBaseline,  ///< SSE4 on x86. Elsewhere the only target: NEON, WebAssembly SIMD or emulation.
  kAvx2,
  kAvx512,
};

/// The compiled targets that this processor can run, best first. Throws if there is none.
std::vector<Target> SupportedTargets();

/// Instructions that a processor may have beyond its target's.
enum class Extension : uint8_t {
  kDotProduct,     ///< Of four bytes: AVX-512 VNNI, or Arm's sdot.
  kAvxVnni,        ///< The same for AVX2.
  kMatrixProduct,  ///< Arm's i8mm.
};
bool Has(Extension extension);

/// "avx512", "neon" and so on.
std::string_view NameOf(Target target);

}  // namespace tensorrt::cpu
