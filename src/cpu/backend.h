#pragma once

#include <tensorrt/options.h>

#include <memory>

#include "backend/backend.h"
#include "cpu/vector/target.h"

namespace tensorrt::cpu {

/// Cheap, as is creating a queue: threads start when a kernel first needs them.
std::shared_ptr<Backend> CreateBackend(const ExecutorOptions& options);

/// With one of `SupportedTargets()` in place of the best, so that tests reach them all.
std::shared_ptr<Backend> CreateBackend(const ExecutorOptions& options, Target target);

}  // namespace tensorrt::cpu
