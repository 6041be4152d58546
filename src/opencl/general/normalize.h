#pragma once

#include "base/function_ref.h"
#include "opencl/dispatch.h"

namespace tensorrt::opencl {

/// The program for a Normalize.
ProgramSource NormalizeSource(const Call& call);

/// Adds the dispatch for a static Normalize. `bind` gives it its four operands: the data, the
/// scale, the bias and the result.
void AddNormalize(const ProgramSource& source, const Call& call, FunctionRef<void(Dispatch&)> bind,
                  DispatchList& launch);

}  // namespace tensorrt::opencl
