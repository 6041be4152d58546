#pragma once

#include <tensorrt/options.h>

#include <memory>

#include "gpu/driver.h"

namespace tensorrt::gpu {

/// Chooses and sizes the kernels for whatever device `driver` reports.
std::shared_ptr<Backend> CreateBackend(std::unique_ptr<Driver> driver,
                                       const ExecutorOptions& options);

}  // namespace tensorrt::gpu
