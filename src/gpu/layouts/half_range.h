#pragma once

#include "graph/call.h"

// Where a float32 tensor can be stored as float16 with no risk of overflow.

namespace tensorrt::gpu {

/// Whether the operand is stored as half already, or is a small constant that could be.
bool FitsHalf(const Operand& operand);

/// Whether an Elementwise call reads a half tensor, and its result provably stays in range.
bool ResultFitsHalf(const Call& call);
/// The same where the magnitude of the first input is known to stay within a bound.
bool ResultFitsHalf(const Call& call, double first_bound);

/// Whether a product's result stays in range for as long as its sums do.
bool EpilogueFitsHalf(const Call& call);

}  // namespace tensorrt::gpu
