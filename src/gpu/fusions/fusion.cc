#include "gpu/fusions/fusion.h"

#include <algorithm>

#include "gpu/dispatch.h"

namespace tensorrt::gpu {

const Call* Chain::TakeIf(bool matches) {
  if (!matches) return nullptr;
  const Call& next = rest_[0];
  if (last_ != nullptr && std::ranges::count(next.inputs, Result().value, &Operand::value) != 1) {
    return nullptr;
  }
  rest_ = rest_.subspan(1);
  return last_ = &next;
}

std::optional<Call> JoinFusion(const Context& context, std::span<const Call> group) {
  if (!context.Info().is_opencl) return std::nullopt;
  for (const auto join : {JoinBytePair, JoinChannelShuffle, JoinDepthwiseNorm, JoinExcitation,
                          JoinGroupNorm, JoinNeighbours}) {
    if (std::optional<Call> joined = join(context, group)) return joined;
  }
  return std::nullopt;
}

}  // namespace tensorrt::gpu
