#pragma once

#include <tensorrt/ndarray.h>

#include <cstdint>
#include <vector>

#include "backend/backend.h"
#include "runtime/memory_budget.h"

namespace tensorrt::vm {

/// Hands out parts of one device's buffers, for work on one in-order queue.
///
/// Each request takes the lowest free range of an unbounded address space, which keeps memory hot
/// and makes a repeated run repeat its layout. A range that lies beyond the real buffers gets a
/// temporary one instead, and `Grow` then extends them to cover it.
class Arena {
 public:
  struct Range {
    int64_t start = 0;
    int64_t end = 0;
  };

  struct Lease {
    Range range;
    Buffer buffer;
    NDArray temporary;
  };

  /// No buffer will be larger than `max_allocation_bytes`.
  Arena(DLDevice device, int64_t alignment, int64_t max_allocation_bytes,
        const MemoryBudget& budget);

  /// `bytes` is positive, and within the allocation limit.
  Lease Acquire(int64_t bytes);
  void Release(Lease& lease) noexcept;

  bool MustGrow() const { return must_grow_; }

  /// Needs every lease released.
  void Grow();

  /// Forgets what the requests since the last `Grow` would have needed.
  void CancelGrowth() noexcept;

  int64_t MaxBytes() const { return segment_bytes_; }
  int64_t HeldBytes() const;
  int64_t PeakBytes() const { return peak_bytes_; }

 private:
  /// One buffer's share of the address space. No range crosses into the next.
  struct Segment {
    NDArray array;
    int64_t capacity = 0;
    int64_t needed = 0;
  };

  DLDevice device_;
  const MemoryBudget& budget_;
  int64_t alignment_;
  int64_t segment_bytes_;
  std::vector<Segment> segments_;
  std::vector<Range> gaps_;  ///< In rising order; the last never ends.
  size_t leases_ = 0;
  int64_t temporary_bytes_ = 0;
  int64_t live_bytes_ = 0;
  int64_t peak_bytes_ = 0;
  bool must_grow_ = false;
};

/// Throws, before allocating, if the budget does not allow them.
NDArray AllocateBytes(DLDevice device, int64_t bytes, const MemoryBudget& budget);

}  // namespace tensorrt::vm
