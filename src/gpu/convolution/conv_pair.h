#pragma once

#include <memory>

#include "backend/backend.h"
#include "gpu/context.h"

// A ConvPair of a pointwise convolution and a depthwise one, as in MobileNet and EfficientNet.

namespace tensorrt::gpu {

/// Whether the kernel can run the pair at all.
bool CanRunPair(const DeviceInfo& info, const Call& pair);

/// Whether it can, and should be faster than two launches.
bool PairPaysOff(const DeviceInfo& info, const Call& pair);

std::unique_ptr<Kernel> CreatePairKernel(const Context& context, const Call& pair);

}  // namespace tensorrt::gpu
