#pragma once

#include "graph/graph.h"

namespace tensorrt {

/// Where two kernels compute the same thing, or two small constants are equal, readers of the later
/// take the earlier; a concat also takes an earlier one of its leading parts. What becomes unread
/// is left for `RemoveDeadCode`. Returns whether a node changed.
bool ShareCommonSubexpressions(Graph& graph);

}  // namespace tensorrt
