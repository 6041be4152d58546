#pragma once

#include <dlpack/dlpack.h>

#include <memory>

#include "gpu/opencl/driver/stream.h"
#include "gpu/opencl/memory/memory_pool.h"

namespace tensorrt::opencl {

/// Copies between two tensors of the same nonzero size, of which at least one is on `device`. With
/// `wait`, the copy is complete on return.
void Copy(Device& device, MemoryPool& pool, const DLTensor& from, const DLTensor& to,
          const std::shared_ptr<Stream>& stream, bool wait);

}  // namespace tensorrt::opencl
