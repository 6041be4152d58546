#pragma once

#include <dlpack/dlpack.h>

#include <cstdint>
#include <functional>

namespace tensorrt {

/// `wanted`, or what the host and `device` have between them if that is less.
uint64_t MemoryLimitOn(DLDevice device, uint64_t wanted);

/// Keeps one executor within `Limits::max_memory_bytes`. It is asked before each allocation.
struct MemoryBudget {
  uint64_t limit = UINT64_MAX;
  std::function<uint64_t()> held{};  ///< By the executor, now.

  mutable uint64_t requirements = 0;  ///< How often `Require` was called.

  bool Allows(uint64_t bytes) const;

  /// Throws unless it `Allows` them.
  void Require(uint64_t bytes) const;
};

}  // namespace tensorrt
