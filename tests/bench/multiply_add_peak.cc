#include "bench/multiply_add_peak.h"

#include "cpu/vector/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/multiply_add_peak.cc"
#include <hwy/foreach_target.h>

#include "cpu/tiles/common-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorrt::cpu::HWY_NAMESPACE {

float MultiplyAdd(int64_t operations, float factor) {
  // Enough independent chains to hide the latency of every multiplier.
  constexpr int kChains = kRegisters * 3 / 4;
  Floats chains[kChains];
  TENSORRT_UNROLL
  for (int i = 0; i < kChains; ++i) chains[i] = Splat(factor + static_cast<float>(i));
  for (; operations > 0; operations -= 2 * kLanes * kChains) {
    TENSORRT_UNROLL
    for (Floats& chain : chains) chain = MulAdd(chain, Splat(factor), Splat(factor));
  }
  float total = 0;
  TENSORRT_UNROLL
  for (const Floats& chain : chains) total += SumOf(chain);
  return total;
}

}  // namespace tensorrt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorrt::cpu {

static auto* BestMultiplyAdd() {
  return TENSORRT_FOR_TARGET(SupportedTargets().front(), MultiplyAdd);
}

}  // namespace tensorrt::cpu

void tensorrt::bench::MultiplyAddInRegisters(int64_t operations) {
  volatile float unknown = 0.3f;
  unknown = cpu::BestMultiplyAdd()(operations, unknown);
}
#endif
