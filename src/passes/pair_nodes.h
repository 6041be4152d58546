#pragma once

#include "graph/backend.h"
#include "graph/graph.h"

namespace tensorrt {

/// Replaces two nodes in a row by a ConvPair or a NormalizedMatMul, where `target` runs them as
/// one. Devices must be assigned.
void PairNodes(Graph& graph, const Backend& target);

}  // namespace tensorrt
