#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <span>

#include "backend/backend.h"

namespace tensorrt {

/// Runs a whole graph's launches in one loop over compact data. With tiny kernels, most of a run
/// would otherwise go to fetching each launch's state.
class CallList {
 public:
  virtual ~CallList() = default;

  /// Operands count the inputs, then the outputs. They keep their place until it is set again.
  virtual void SetOperand(size_t call, size_t operand, Buffer buffer) = 0;

  /// Stops early if `cancelled` is set. If it throws, `position` is the call that failed.
  virtual void Run(const std::atomic<bool>& cancelled, size_t& position) = 0;
};

/// A launch that can be part of a `CallList`.
class ListableLaunch : public Launch {
 public:
  /// Null unless all of `launches`, which outlive the result, are of this one's kind.
  virtual std::unique_ptr<CallList> MakeList(std::span<Launch* const> launches) const = 0;
};

}  // namespace tensorrt
