#pragma once

#include <cstdint>

#include "cpu/vector/microkernels.h"

// Copies that take only 16-byte vectors, and so are compiled once. All write whole rows: their
// `to_column_stride` is 1. Each returns null where it has no loop.

namespace tensorrt::cpu {

/// For rows that take every `step`th element, or with a step of 0 repeat one.
CopyFunction SpacedCopier(int64_t element_bytes, int64_t step);

/// For blocks whose `from_row_stride` is 1.
CopyFunction NarrowTransposer(int64_t element_bytes);

}  // namespace tensorrt::cpu
