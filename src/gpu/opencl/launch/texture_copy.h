#pragma once

#include "gpu/opencl/launch/command_queue.h"

namespace tensorrt::opencl {

/// See `gpu::Driver::BindTextureCopy`.
std::unique_ptr<Launch> CreateTextureCopy(const Call& call, CommandQueue& queue);

}  // namespace tensorrt::opencl
