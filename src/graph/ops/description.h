#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "graph/dim/dim.h"
#include "graph/expr.h"
#include "graph/tensor_type.h"

// How a primitive is described. It is a struct of attributes in its family's header, with:
//
//   kName        for reports and messages
//   Fields       its attributes, which is how it is compared and how plans encode it. Only append.
//                An enum among them has a `LastOf`, the last enumerator that a plan may name
//   Infer        the types of its outputs. It rejects what is wrong in every run, and is asked
//                again once the dimensions are numbers, so kernels trust their operands
//   Decompose    optionally, the same work as simpler primitives. It serves a backend that has no
//                kernel for this one, and is the reference in tests
//   kTiedInputs  optionally, how many of its first outputs may each share the memory of the input
//                in the same place
//
// Axes are never negative. "Arithmetic" dtypes are float32, float64, int32, int64 and uint64;
// importers widen the others. A primitive has one output unless it says otherwise.

namespace tensorrt {

struct Call;
class GraphBuilder;

/// Indexes `Graph::values`.
using ValueId = int32_t;
using ValueIds = std::vector<ValueId>;
using Types = std::vector<TensorType>;

/// An optional input that is left out. Trailing ones may simply be missing.
inline constexpr ValueId kNoValue = -1;

}  // namespace tensorrt
