#pragma once

#include <tensorrt/options.h>

#include <string>
#include <vector>

#include "graph/graph.h"

namespace tensorrt {

/// What an executor must do around each run of a graph that keeps state. The graph's parameters are
/// the app's inputs, then the slots, then the numbers; its results are the app's, then the slots.
struct StatePlan {
  struct Slot {
    std::string name;  ///< Of the input.
    DType declared_dtype;
    DType dtype;
    Dims declared;  ///< The input's shape in the model.
    Dims shape;     ///< The same, with what the output tells of extents that no other input has.
    int axis = -1;  ///< That grows, if any.
    int64_t capacity = 0;

    /// The graph takes the whole capacity, and writes `added` more rows into that very array.
    bool is_in_place = false;
    Dim added{};
    bool may_leave_gaps = false;  ///< Even in a batch of one, since an input says where rows go.
  };

  /// Two extents that the rewritten graph no longer compares.
  struct Agreement {
    Dim extent;
    Dim length;  ///< Of the state after the run.
  };

  std::vector<Slot> slots;
  std::vector<Agreement> agreements;

  /// Dimensions that the graph reads as int64 tensors, so that a new length is no new shape.
  std::vector<Dims> numbers;

  /// Inputs, such as an attention mask, whose last axis grows with the state and may be padded with
  /// zeros; each with the symbol of that axis.
  std::vector<std::pair<size_t, Symbol>> paddable_inputs;

  std::vector<bool> is_from_inputs;  ///< By symbol: the app's inputs bind it.
  std::vector<bool> is_in_graph;     ///< By symbol: the rewritten graph still mentions it.

  size_t HiddenInputs() const { return slots.size() + numbers.size(); }
};

/// Rewrites `graph` for `ExecutorOptions::state`. Throws for pairs that do not fit it.
StatePlan KeepState(Graph& graph, const ExecutorOptions& options);

}  // namespace tensorrt
