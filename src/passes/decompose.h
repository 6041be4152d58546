#pragma once

#include "base/function_ref.h"
#include "graph/call.h"

namespace tensorrt {

/// Replaces each node that `is_wanted` picks by its decomposition, if it has one.
void DecomposeNodes(Graph& graph, FunctionRef<bool(const Call&)> is_wanted);

}  // namespace tensorrt
