#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "graph/expr.h"

namespace tensorrt::bundle {

/// The terms that `result` depends on.
Expr Extract(const Expr& expr, int32_t result);

/// Defines the C function `$kernel`, which takes and returns elements as they are stored.
std::string ScalarFunction(const Expr& expr, std::span<const DType> inputs);

}  // namespace tensorrt::bundle
