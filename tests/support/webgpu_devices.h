#pragma once

#include <tensorrt/dlpack.h>

#include <cstdint>
#include <string>

namespace tensorrt::test {

/// How one more device on the first WebGPU adapter differs from webgpu:0.
struct WebGpuDevice {
  bool only_defaults = false;  ///< No optional feature, and no raised limit.
  std::string vendor{};        ///< That it claims, if not its own.
  int64_t binding_bytes = 0;   ///< Likewise.
};

DLDevice OpenWebGpuDevice(const WebGpuDevice& wanted);

/// As a crash of its driver would. There is no way back.
void LoseWebGpuDevice(DLDevice device);

}  // namespace tensorrt::test
