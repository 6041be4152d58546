#pragma once

#include "base/function_ref.h"
#include "gpu/dispatch.h"

namespace tensorrt::gpu {

/// The program for a Normalize.
Program NormalizeSource(const Call& call);

/// Adds the dispatch for a static Normalize. `bind` gives it its four operands: the data, the
/// scale, the bias and the result.
void AddNormalize(const Program& source, const Call& call, FunctionRef<void(Dispatch&)> bind,
                  DispatchList& launch);

}  // namespace tensorrt::gpu
