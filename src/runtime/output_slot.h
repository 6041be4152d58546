#pragma once

#include <tensorrt/device_api.h>
#include <tensorrt/model.h>
#include <tensorrt/ndarray.h>

#include <cstdint>
#include <span>

#include "base/extents.h"
#include "runtime/memory_budget.h"

namespace tensorrt {

/// The memory behind one output: the caller's array if one is bound, otherwise the executor's own.
class OutputSlot {
 public:
  /// It counts the arrays that it allocates in `io_bytes`.
  OutputSlot(const TensorInfo& info, DLDevice device, const MemoryBudget& budget,
             uint64_t& io_bytes);

  void Bind(NDArray array) { bound_ = std::move(array); }
  const NDArray& Bound() const { return bound_; }

  /// Forgets the last result, at the start of a run.
  void Reset();

  /// Of the results from now on, where the model does not state it.
  void SetDType(DLDataType dtype) { dtype_ = dtype; }

  /// Of this run's result, which drops leading axes of extent 1 to get there.
  void SetRank(size_t rank) { rank_ = rank; }

  /// Lets go of its own arrays. The last result stays.
  void ReleaseMemory();

  /// The array whose first bytes this run writes. With `staged`, that is the executor's own even if
  /// one is bound, and `Deliver` must follow.
  const NDArray& Reserve(std::span<const int64_t> shape, bool staged);

  /// The size of what was reserved.
  const int64_t& Bytes() const { return bytes_; }

  /// Queues the copy of a staged result into the bound array.
  void Deliver(StreamHandle stream);

  /// Throws if there is none.
  NDArray Result() const;

 private:
  const NDArray& UnsharedArray();

  const TensorInfo* info_;
  DLDevice device_;
  const MemoryBudget* budget_;
  uint64_t* io_bytes_;
  DLDataType dtype_;
  NDArray bound_;
  NDArray own_;
  NDArray spare_;  ///< With it, a caller who holds each result through the next run costs nothing.
  NDArray result_;
  Extents shape_;
  size_t rank_ = SIZE_MAX;
  int64_t bytes_ = 0;
  bool staged_ = false;
};

}  // namespace tensorrt
