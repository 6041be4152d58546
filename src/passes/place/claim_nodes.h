#pragma once

#include "backend/backend.h"
#include "graph/graph.h"

namespace tensorrt {

/// Replaces nodes in a row by the one that `target` claims them as. Devices must be assigned.
void ClaimNodes(Graph& graph, const Backend& target);

}  // namespace tensorrt
