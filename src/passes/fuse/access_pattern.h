#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/graph.h"

namespace tensorrt {

/// `extent` elements, `stride` apart.
struct Run {
  Dim extent;
  Dim stride;

  bool operator==(const Run&) const = default;
};

/// Runs nested inside each other, the outermost first.
using Runs = std::vector<Run>;

/// Where the elements of a reshaped, transposed and sliced tensor lie in the original one. An axis
/// that a reshape has merged may need several runs, and one of extent 1 has none.
struct AccessPattern {
  Dim offset;
  std::vector<Runs> axes;

  static AccessPattern RowMajor(const Dims& shape);

  /// These return false, and spoil the pattern, if strides cannot provably express the result.
  bool Follow(const Op& op);
  bool Reshape(const Dims& shape);

  /// The runs of all axes in order, with contiguous ones joined.
  Runs Flatten() const;
};

/// The order in which a transpose visits a row-major tensor.
Runs OrderOf(const Dims& shape, const Op& transpose);

/// Joins neighbours that are contiguous.
Runs Coalesce(const Runs& runs);

/// `a` / `b`, if that provably leaves no remainder.
std::optional<Dim> ExactQuotient(const Dim& a, const Dim& b);

}  // namespace tensorrt
