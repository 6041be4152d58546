#pragma once

#include <tensorrt/options.h>

#include <memory>

#include "backend/backend.h"
#include "backend/plan_cache.h"

namespace tensorrt::opencl {

/// The GPU backend, with OpenCL as its driver.
std::shared_ptr<Backend> CreateBackend(const ExecutorOptions& options, PlanCache plan = {});

}  // namespace tensorrt::opencl
