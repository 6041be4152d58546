#pragma once

#include "graph/graph.h"

namespace tensorrt {

/// Where a model transposes a product's weights to look up rows in them, makes the product read
/// that table too. Once the transposition is folded, only the table is left.
bool ShareTiedTables(Graph& graph);

}  // namespace tensorrt
