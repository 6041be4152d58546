#pragma once

#include <span>
#include <string>

#include "graph/graph.h"

namespace tensorrt {

/// Cuts these outputs down to the last position of axis 1, as early in the graph as that can be.
void KeepLastPosition(Graph& graph, std::span<const std::string> outputs);

}  // namespace tensorrt
