#pragma once

#include "backend/backend.h"
#include "graph/graph.h"

namespace tensorrt {

/// Gives every node a device, and every value a device and a format, adding Convert nodes between
/// them. Afterwards:
/// - Inputs and outputs are on the target, in the default format; only a TVM graph may have inputs
///   in textures, or weights on the host. Each output is written by a kernel or a control node,
///   and shares memory with no input, constant or other output.
/// - A kernel's operands are on its device, constants aside, which each reader gets on its own.
///   A Convert between two devices is a plain copy in the default format.
/// - The operands of a Reshape are in the global scope and hold the same bytes.
/// - What decides control, such as a condition or the input of BindDims, is on the host. All else
///   that enters or leaves a block is in the default format, on the same device on both sides.
/// Under `strict`, a node that the target cannot run is an error instead of a fallback.
void Place(Graph& graph, const Backend& target, const Backend& host, bool strict);

}  // namespace tensorrt
