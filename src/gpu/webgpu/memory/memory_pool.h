#pragma once

#include <tensorrt/device_api.h>

#include <list>
#include <mutex>
#include <unordered_map>

#include "gpu/webgpu/connection.h"

namespace tensorrt::webgpu {

/// Kernels may touch this many bytes at once, so every buffer and binding is a multiple of it.
inline constexpr uint64_t kCellBytes = 16;

/// What a `DLTensor::data` points to. One that is larger than a binding has several pages.
struct Allocation {
  uint64_t bytes = 0;  ///< As asked for.
  uint64_t capacity = 0;
  uint64_t page_bytes = 0;
  /// One for each page, or one of the app's for all. None once the memory has been given back.
  std::vector<Object> buffers{};
  bool is_the_apps = false;
};

/// Part of an allocation. Holding it keeps the address from naming other memory.
struct Region {
  std::shared_ptr<const Allocation> allocation;  ///< Null for an absent or empty operand.
  uint64_t offset = 0;
  uint64_t bytes = 0;

  /// Its part of each page.
  std::vector<Range> Pages() const;
  /// Widened to multiples of `unit`.
  Region Covering(uint64_t unit) const;
  bool SharesBufferWith(const Region& other) const;
};

/// One device's allocations. Freed ones are kept for reuse, within a limit. Thread-safe.
class MemoryPool {
 public:
  MemoryPool(Connection& connection, uint64_t page_bytes)
      : connection_(connection), page_bytes_(page_bytes) {}

  void* Allocate(uint64_t bytes);
  /// The app's buffer is never destroyed or reused.
  void* Adopt(Object buffer, uint64_t bytes);
  void Free(void* data);

  /// Throws unless `data` is live and holds the bytes.
  Region Find(void* data, uint64_t offset, uint64_t bytes) const;

  DeviceMemoryStats Stats() const;
  void SetLimit(uint64_t bytes);
  void Trim();

 private:
  std::shared_ptr<Allocation> Create(uint64_t capacity);
  void TrimTo(uint64_t bytes);

  Connection& connection_;
  const uint64_t page_bytes_;
  mutable std::mutex mutex_;
  std::unordered_map<void*, std::shared_ptr<Allocation>> live_;
  std::list<std::shared_ptr<Allocation>> idle_;  ///< The latest first.
  uint64_t limit_ = 256 << 20;
  DeviceMemoryStats stats_;
};

}  // namespace tensorrt::webgpu
