#pragma once

#include <tensorrt/ndarray.h>

#include "gpu/webgpu/device.h"

// Copies of any size at any offset. WebGPU's own take whole words only.

namespace tensorrt::webgpu {

void Upload(Device& device, const DLTensor& from, const Region& to);
void Download(Device& device, const Region& from, const DLTensor& to, bool waits);
void CopyOnDevice(Device& device, const Region& from, const Region& to);

/// Memory that lasts as long as this does.
struct Temporary {
  Temporary(Device& device, uint64_t bytes);

  NDArray array;
  Region region;
};

}  // namespace tensorrt::webgpu
