#pragma once

#include <tensorrt/options.h>

#include <memory>
#include <string>
#include <vector>

#include "runtime/vm/packed_calls.h"
#include "tvm/library.h"

namespace tensorrt::tvm::relay {

/// Looks each name up in `LoadOptions::kernels` and then in `library`, which may be null. Throws,
/// naming those that are missing.
std::shared_ptr<const vm::PackedLibrary> FindKernels(const std::vector<std::string>& names,
                                                     std::shared_ptr<const Library> library,
                                                     const LoadOptions& options);

}  // namespace tensorrt::tvm::relay
