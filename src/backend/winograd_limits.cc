#include "backend/winograd_limits.h"

#include <algorithm>
#include <cmath>

#include "device/host_array.h"

namespace tensorrt {
namespace {

bool IsOrdinary(std::span<const float> filter) {
  const auto any = [&](auto test) { return std::any_of(filter.begin(), filter.end(), test); };
  if (!any([](float tap) { return tap != 0; })) return true;
  return any([](float tap) { return tap > 0; }) && any([](float tap) { return tap < 0; }) &&
         any([](float tap) { return tap * 256 != std::trunc(tap * 256); });
}

}  // namespace

bool FiltersSuitWinograd(const Operand& weights) {
  constexpr float kMaxWeight = 1e6f;
  const std::span<const float> all = Elements<const float>(weights.constant);
  const size_t size = all.size() / std::max<size_t>(weights.Shape()[0], 1);
  for (size_t start = 0; start < all.size(); start += size) {
    if (!IsOrdinary(all.subspan(start, size))) return false;
  }
  return std::all_of(all.begin(), all.end(), [](float tap) { return std::abs(tap) < kMaxWeight; });
}

}  // namespace tensorrt
