#pragma once

#include "cpu/vector/microkernels.h"
#include "graph/ops/arithmetic.h"

namespace tensorrt::cpu {

/// For any arithmetic dtype, and the same on every target.
CombineFunction ScalarCombiner(op::ReduceKind kind, DType dtype);

}  // namespace tensorrt::cpu
