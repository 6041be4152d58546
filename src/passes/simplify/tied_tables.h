#pragma once

#include "graph/graph.h"

namespace tensorrt {

/// Where a model transposes a product's weights to look up rows in them, makes the product read
/// that table too. Once the transposition is folded, only the table is left. Rows of quantised
/// weights are looked up under the product's shape, so that a backend can pack them once for both.
bool ShareTiedTables(Graph& graph);

}  // namespace tensorrt
