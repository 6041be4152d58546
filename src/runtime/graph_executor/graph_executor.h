#pragma once

#include <memory>

#include "runtime/engine.h"

namespace tensorrt {

/// The engine for programs of fixed shapes without control flow: a list of launches over planned
/// memory. A run allocates nothing.
std::unique_ptr<Engine> CreateGraphExecutor(const Program& program, Queues& queues);

}  // namespace tensorrt
