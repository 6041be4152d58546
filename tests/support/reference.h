#pragma once

#include <tensorrt/ndarray.h>

#include <memory>
#include <span>
#include <vector>

#include "backend/backend.h"

// What the primitives mean, as plain loops that accumulate in double. All arrays are on the CPU.

namespace tensorrt::test {

/// Any primitive but the control ones. `call` is static and its formats are ignored; an absent
/// input is an undefined array.
std::vector<NDArray> RunReference(const Call& call, std::span<const NDArray> inputs);

/// Runs a whole graph, with symbolic dimensions, control flow and sequences.
std::vector<NDArray> Interpret(const Graph& graph, const std::vector<NDArray>& inputs);

/// The reference as a CPU backend that knows the default format only.
std::shared_ptr<Backend> CreateReferenceBackend();

}  // namespace tensorrt::test
