#pragma once

#include "graph/call.h"

// When a Winograd convolution is as good as a direct one. It mixes all the pixels of a tile, so
// each output carries rounding errors in proportion to the largest of them, and all share a NaN.

namespace tensorrt {

/// A tile is computed directly unless each of its windows holds a magnitude within this factor of
/// the tile's largest. In the ResNets, on photographs, the factor stays under 8.
inline constexpr float kWinogradMaxSpread = 16;

/// Likewise unless its magnitudes are below this, so that the transforms cannot overflow.
inline constexpr float kWinogradMaxMagnitude = 1e27f;

/// For constant float32 weights. False if some filter has only one sign, or only multiples of
/// 1/256, since a model may count on the sign or the exact value of such sums; and for enormous
/// weights.
bool FiltersSuitWinograd(const Operand& weights);

}  // namespace tensorrt
