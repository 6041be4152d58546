#pragma once

#include <memory>
#include <span>
#include <string>

#include "graph/backend.h"

// The OpenCL backend's convolutions, matrix products and attention.

namespace tensorrt::opencl {

class Context;

bool IsProduct(const Op& op);

/// These three are `Backend`'s methods, for a call that `IsProduct`.
std::string WhyProductUnsupported(const Context& context, const Call& call);
FormatChoice ChooseProductFormats(const Context& context, const Call& call,
                                  std::span<const Op* const> readers);
std::unique_ptr<Kernel> PrepareProduct(const Context& context, const Call& call,
                                       WeightPacker& packer);

}  // namespace tensorrt::opencl
