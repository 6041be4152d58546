#pragma once

#include <memory>
#include <span>

#include "backend/backend.h"
#include "cpu/vector/target.h"

// Every primitive but the products and the control ones. Tensors are plain, or channels-last
// without padding channels.

namespace tensorrt::cpu {

FormatChoice ChooseKernelFormats(const Call& call, std::span<const Op* const> readers);

bool HasKernel(const Op& op);
std::unique_ptr<Kernel> PrepareKernel(const Call& call, Target target);

}  // namespace tensorrt::cpu
