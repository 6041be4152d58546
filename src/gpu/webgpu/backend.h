#pragma once

#include <tensorrt/device_api.h>
#include <tensorrt/options.h>

#include <memory>
#include <string>

#include "backend/backend.h"
#include "backend/plan_cache.h"

// All that the rest of the library sees of WebGPU.

namespace tensorrt::webgpu {

/// Natively, these open wgpu-native if it is not open yet.
int DeviceCount();
std::string WhyMissing();
DeviceAPI& GetDeviceAPI(int id);

/// The GPU backend, with WebGPU as its driver.
std::shared_ptr<Backend> CreateBackend(const ExecutorOptions& options, PlanCache plan = {});

}  // namespace tensorrt::webgpu
