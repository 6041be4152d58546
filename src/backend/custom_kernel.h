#pragma once

#include <tensorrt/custom_kernel.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "backend/external_kernel.h"

namespace tensorrt {

/// An app's functions as the code of an `op::External`. If `kernel` states its outputs, they are
/// compared with the node's at every new shape.
std::shared_ptr<const ExternalKernel> MakeCustomKernel(std::string name, CustomKernel kernel,
                                                       std::vector<PackedValue> attributes = {});

/// Asks `kernel.outputs`. What the app throws becomes an `Error`.
std::vector<TensorInfo> AskForOutputs(const CustomKernel& kernel,
                                      const std::vector<TensorInfo>& inputs,
                                      std::span<const PackedValue> attributes);

}  // namespace tensorrt
