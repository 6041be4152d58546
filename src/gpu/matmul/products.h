#pragma once

#include <memory>
#include <span>
#include <string>

#include "backend/backend.h"

// Convolutions, matrix products and attention.

namespace tensorrt::gpu {

class Context;

bool IsProduct(const Op& op);

/// These three are `Backend`'s methods, for a call that `IsProduct`.
std::string WhyProductUnsupported(const Context& context, const Call& call);
FormatChoice ChooseProductFormats(const Context& context, const Call& call,
                                  std::span<const Op* const> readers);
std::unique_ptr<Kernel> PrepareProduct(const Context& context, const Call& call,
                                       WeightPacker& packer);

}  // namespace tensorrt::gpu
