#pragma once

#include "backend/backend.h"
#include "graph/graph.h"

namespace tensorrt {

/// The first half of `Place`: sets the device of every node, and of every value but the constants.
/// Control nodes get the target, whichever device their operands are on.
void AssignDevices(Graph& graph, const Backend& target, const Backend& host, bool strict);

/// Whether the VM itself reads this input: a condition, a position, or the values of symbols.
bool DecidesControl(const Node& node, size_t input);

}  // namespace tensorrt
