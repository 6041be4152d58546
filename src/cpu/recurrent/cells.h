#pragma once

#include <cstdint>

#include "cpu/vector/target.h"
#include "graph/ops/recurrent.h"

namespace tensorrt::cpu {

/// One step of one sequence, once the products are known. Gates lie `width` apart.
struct CellStep {
  op::Cell cell;
  int64_t width;
  const float* given;     ///< The input's share of the gates.
  const float* recalled;  ///< The last state's share.

  /// For a GRU, its bias or null; if it resets first, the last gate's share of the reset state.
  const float* candidate;

  float* hidden;
  float* memory;
  float* output;  ///< Receives the new hidden state too.
};

struct CellKernels {
  void (*advance)(const CellStep& step);

  /// Only writes a GRU's reset state, to the output.
  void (*reset)(const CellStep& step);
};

const CellKernels& CellKernelsFor(Target target);

}  // namespace tensorrt::cpu
