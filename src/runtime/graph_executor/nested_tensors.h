#pragma once

#include "runtime/graph_executor/alias_groups.h"

namespace tensorrt {

/// Joins further groups, for a device on which launches are dear and whose kernels can read and
/// write an image within the wider pixels of another. A Slice then becomes a view of its operand,
/// and the parts of a Concat are written into its result, however many others read them.
void NestTensors(const Graph& graph, const Backend& target, AliasGroups& groups);

}  // namespace tensorrt
