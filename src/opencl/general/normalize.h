#pragma once

#include "base/function_ref.h"
#include "opencl/dispatch.h"

namespace tensorrt::opencl {

/// Adds the dispatch for a static Normalize. `bind` gives it its four operands: the data, the
/// scale, the bias and the result.
void AddNormalize(const Call& call, FunctionRef<void(Dispatch&)> bind, DispatchList& launch);

}  // namespace tensorrt::opencl
