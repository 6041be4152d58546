#pragma once

#include <tensorrt/ndarray.h>

#include <cstdint>
#include <list>

#include "base/dtype.h"
#include "device/memory_scope.h"
#include "runtime/memory_budget.h"

namespace tensorrt::vm {

/// Recycles one device's textures and whole buffers, for work on one in-order queue. A request
/// takes the oldest idle one that covers it, so a repeated run repeats its choices. Textures never
/// grow: a wide one and a tall one stay two.
class AllocationCache {
 public:
  struct Allocation {
    NDArray array;
    TextureExtent extent{};  ///< Empty for a buffer.
    DType dtype = DType::kUInt8;
    int64_t bytes_in_use = 0;  ///< 0 while it is idle.
    bool is_recent = false;    ///< Used since the last `Trim`.
    bool is_new = true;        ///< Made since then.
  };

  AllocationCache(DLDevice device, int64_t max_bytes, const MemoryBudget& budget)
      : device_(device), max_bytes_(max_bytes), budget_(budget) {}

  /// With `is_exact`, the texture is no larger than asked.
  Allocation& AcquireTexture(TextureExtent extent, DType dtype, bool is_exact);
  Allocation& AcquireBuffer(int64_t bytes);
  void Release(Allocation& allocation) noexcept;

  /// Frees what was not used since the last call, while it holds more than twice the most that was
  /// needed at once.
  void Trim();

  /// Frees what was made since the last `Trim`, and is idle.
  void CancelGrowth() noexcept;

  int64_t HeldBytes() const { return held_bytes_; }
  int64_t PeakBytes() const { return peak_bytes_; }

 private:
  Allocation& Add(Allocation allocation);
  Allocation& Lend(Allocation& allocation, int64_t bytes);

  DLDevice device_;
  int64_t max_bytes_;
  const MemoryBudget& budget_;
  std::list<Allocation> allocations_;
  int64_t held_bytes_ = 0;
  int64_t live_bytes_ = 0;
  int64_t peak_bytes_ = 0;
};

}  // namespace tensorrt::vm
