#pragma once

#include <cstdint>

#include "cpu/vector/microkernels.h"

namespace tensorrt::cpu {

/// For contiguous rows that take every `step`th element, or with a step of 0 repeat one. Null if it
/// has no loop for that step. Memory bounds these, so one target serves all.
CopyFunction SpacedCopier(int64_t element_bytes, int64_t step);

}  // namespace tensorrt::cpu
