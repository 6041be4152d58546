#pragma once

#include <memory>

#include "backend/backend.h"
#include "cpu/vector/target.h"

// A ConvPair of a pointwise convolution and a depthwise one. Each thread keeps only a few channels
// of the lines under the depthwise window, so the tensor between the two, the largest in a mobile
// network, never leaves the first-level cache.

namespace tensorrt::cpu {

bool SuitsExpandedDepthwise(const Call& pair, Target target);
FormatChoice ChooseExpandedDepthwiseFormats(const Call& pair);
std::unique_ptr<Kernel> PrepareExpandedDepthwise(const Call& pair, WeightPacker& packer,
                                                 Target target);

}  // namespace tensorrt::cpu
