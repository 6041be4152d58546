#pragma once

#include <tensorrt/options.h>

#include "backend/backend.h"
#include "graph/graph.h"

namespace tensorrt {

/// Every rewrite that holds for all devices: folding, fusion and clean-up. `folder` runs on the
/// CPU. Values are numbered anew.
void Optimize(Graph& graph, const Backend& folder, const Limits& limits = {});

/// The same without fusion.
void Simplify(Graph& graph, const Backend& folder, const Limits& limits = {});

}  // namespace tensorrt
