#pragma once

#include "gpu/dispatch.h"
#include "gpu/opencl/launch/command_queue.h"

namespace tensorrt::opencl {

/// Gives each dispatch a kernel object, and sets all arguments but the operands once.
std::unique_ptr<Launch> BindDispatches(gpu::DispatchList list, CommandQueue& queue);

}  // namespace tensorrt::opencl
