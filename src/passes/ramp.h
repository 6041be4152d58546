#pragma once

#include <algorithm>
#include <optional>

#include "passes/match.h"

// Exporters compute masks from positions. This tells what such a computation gives.

namespace tensorrt {

/// An integer tensor whose element at (i, j, ...) is offset + steps[0] * i + steps[1] * j + ...
struct Ramp {
  Dim offset;
  Dims steps;  ///< 0 along an axis of extent 1.

  bool IsLevel() const { return std::ranges::count(steps, Dim(0)) == std::ssize(steps); }
  bool IsNeverNegative() const;
};

Ramp Weighted(Ramp a, const Dim& a_factor, Ramp b, const Dim& b_factor);

std::optional<Ramp> RampOf(const Rewriter& rewriter, const Argument& argument, int depth = 0);

/// If the node compares two ramps: the ramp that is 0 or more just where the comparison holds.
std::optional<Ramp> MarginOf(const Rewriter& rewriter, const Node* comparison);

}  // namespace tensorrt
