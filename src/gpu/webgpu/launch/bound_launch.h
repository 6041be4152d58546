#pragma once

#include "gpu/dispatch.h"
#include "gpu/webgpu/launch/command_queue.h"

namespace tensorrt::webgpu {

/// `built` counts the new pipelines.
std::unique_ptr<Launch> BindDispatches(gpu::DispatchList list, CommandQueue& queue,
                                       std::atomic<int>& built);

}  // namespace tensorrt::webgpu
