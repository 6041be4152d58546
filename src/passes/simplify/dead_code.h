#pragma once

#include "graph/graph.h"

namespace tensorrt {

/// Removes the nodes, branch results, loop state and values that no output depends on, through its
/// data or through its extents, and numbers the remaining values anew.
void RemoveDeadCode(Graph& graph);

}  // namespace tensorrt
