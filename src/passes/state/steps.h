#pragma once

#include "passes/state/keep_state.h"

// The steps of `KeepState`, once the slots are the graph's last parameters and results.

namespace tensorrt {

/// Gives each cache that only attention reads its whole capacity, and appends to it in place.
void AppendInPlace(Graph& graph, StatePlan& plan, const ExecutorOptions& options);

/// Takes the state's length out of the graph's shapes, as far as it can.
void FixShapes(Graph& graph, StatePlan& plan);

/// Whether a run knows the dimension before it starts.
bool IsKnownAtStart(const Dim& dim, const StatePlan& plan);

}  // namespace tensorrt
