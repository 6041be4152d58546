#pragma once

#include <tensorrt/report.h>
#include <tensorrt/tensor_info.h>

#include <cstdint>
#include <vector>

#include "tvm/relay/code.h"

// An executable states no types, but its allocations give many away.

namespace tensorrt::tvm::relay {

/// One tensor of a function's result.
struct ResultTensor {
  std::vector<int32_t> path;  ///< The fields that lead to it through nested tuples.
  TensorInfo info;            ///< Without a name.
};

struct Inference {
  std::vector<ResultTensor> results;
  std::vector<NodePlacement> calls;  ///< Of kernels, with those operands whose types are known.
};

/// Follows `function`, with arguments of unknown types, in bounded time. Throws if the number of
/// tensors that it returns is not fixed.
Inference InferTypes(const Code& code, int32_t function);

}  // namespace tensorrt::tvm::relay
