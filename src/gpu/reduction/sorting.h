#pragma once

#include "base/function_ref.h"
#include "gpu/dispatch.h"
#include "gpu/layouts/geometry.h"

namespace tensorrt::gpu {

/// The program that sorts elements of this type and format.
Program SortSource(DType dtype, const Format& format = {});

/// Adds the dispatches that sort `lines` and keep the first `kept` of each. `bind` gives each its
/// three operands: the input, the sorted values, and their int64 positions.
void AddSort(const Program& source, const Lines& lines, int64_t kept, bool descending,
             FunctionRef<void(Dispatch&)> bind, DispatchList& launch);

}  // namespace tensorrt::gpu
