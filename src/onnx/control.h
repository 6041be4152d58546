#pragma once

#include <tensorrt/error.h>
#include "base/function_ref.h"
#include "graph/graph.h"
#include "onnx/tensor.h"

// Branches and loops. What is decided before a run is written out in line; the rest becomes
// blocks. The callbacks may be called several times.

namespace tensorrt::onnx {

Tensors Branch(Tensor condition, FunctionRef<Tensors()> if_true, FunctionRef<Tensors()> if_false);

/// Emits the If of two blocks that have been filled, but for their results. Symbols from
/// `first_inner` on are the blocks' own.
Tensors JoinBranches(Tensor condition, std::vector<Block> blocks, const Tensors (&results)[2],
                     int32_t first_inner);

/// Whether an If can give either as one output, as far as ranks go.
bool HaveOneRank(Tensor a, Tensor b);

/// Whether both hold the same known numbers, which need no symbol from `first_inner` on.
bool AreSameNumbers(Tensor a, Tensor b, int32_t first_inner);

/// Whether other shapes might have avoided it.
bool IsFaultOfShapes(const Error& error);

/// What one pass through a loop's body gives.
struct Iteration {
  Tensors state;
  Tensors collected{};  ///< Stacked along a new first axis.
  Tensor proceed{};     ///< A bool; absent to go on.
};

using LoopBody = FunctionRef<Iteration(Tensor index, const Tensors& state)>;

/// Runs `body` at most `trips` times, if `proceed` holds and until an iteration ends the loop.
/// Either limit may be absent. Returns the last state, and then the `stacks` stacks.
Tensors Loop(Emitter& make, Tensor trips, Tensor proceed, Tensors state, size_t stacks,
             LoopBody body);

/// A loop of exactly `trips` iterations.
Tensors Repeat(Emitter& make, const Dim& trips, Tensors state, size_t stacks, LoopBody body);

}  // namespace tensorrt::onnx
