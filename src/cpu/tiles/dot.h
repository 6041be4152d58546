#pragma once

#include <cstdint>

#include "cpu/tiles/panel.h"

namespace tensorrt::cpu {

inline constexpr int64_t kDotColumns = 4;

/// A float panel product with vectors along the depth, for very few columns or very few rows. The
/// words of a segment are contiguous, and so is each column of the weights, `weight_stride` bytes
/// after the last. It takes any number of columns.
void MultiplyByDots(const PanelProduct& product, Target target);

}  // namespace tensorrt::cpu
