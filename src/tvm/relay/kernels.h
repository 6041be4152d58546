#pragma once

#include <tensorrt/options.h>

#include <memory>
#include <string>
#include <vector>

#include "tvm/library.h"
#include "tvm/relay/packed_calls.h"

namespace tensorrt::tvm::relay {

/// Looks each name up in `LoadOptions::kernels` and then in `library`, which may be null. Throws,
/// naming those that are missing.
std::shared_ptr<const PackedLibrary> FindKernels(const std::vector<std::string>& names,
                                                 std::shared_ptr<const Library> library,
                                                 const LoadOptions& options);

}  // namespace tensorrt::tvm::relay
