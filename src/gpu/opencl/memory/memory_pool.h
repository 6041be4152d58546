#pragma once

#include <tensorrt/device_api.h>

#include <cstdint>
#include <list>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "gpu/opencl/driver/device.h"
#include "gpu/opencl/memory/host_access.h"
#include "gpu/opencl/memory/memory_layout.h"

namespace tensorrt::opencl {

/// A buffer or image that the library created.
struct Allocation {
  Allocation(Device& device, MemHandle created, const MemoryLayout& wanted, int64_t size)
      : memory(std::move(created)),
        layout(wanted),
        capacity(size),
        counted_bytes(size),
        host(device, memory.get(), size) {}

  MemHandle memory;
  MemoryLayout layout;  ///< As its owner asked for it.
  int64_t capacity;
  int64_t counted_bytes;  ///< The capacity, and a mirror on the host.
  bool is_live = true;
  std::vector<EventHandle> fences;  ///< Once freed: it may be in use until these have ended.
  HostAccess host;
};

/// All buffers and images of one device, live or kept for reuse. Thread-safe.
///
/// What is kept stays under a cap. The pool also lets its oldest memory go rather than grow past
/// twice the most that was live at once.
class MemoryPool {
 public:
  explicit MemoryPool(Device& device);

  cl_mem Allocate(const MemoryLayout& layout);

  /// Never waits, and throws only for memory that is not live.
  void Free(cl_mem memory);

  /// Null for memory that the app created. Throws for memory that was freed.
  Allocation* Find(cl_mem memory);

  /// Counts the mirror that the allocation may have gained.
  void Recount(Allocation& allocation);

  DeviceMemoryStats Stats();
  void SetLimit(uint64_t bytes);
  void Trim();

 private:
  // Allocations move between lists by splicing, so that freeing needs no heap. Those that move to
  // a local list are destroyed with it, after the lock is released.
  using List = std::list<Allocation>;

  cl_mem Reuse(const MemoryLayout& layout);
  cl_mem Create(const MemoryLayout& layout);
  void ShrinkAndWait(uint64_t pooled_bytes);

  // These need the lock.
  void Shrink(uint64_t pooled_bytes, List& evicted);
  void Evict(List::iterator allocation, List& evicted);
  void NotePeaks();

  Device& device_;
  std::mutex mutex_;
  List live_;
  List pooled_;  ///< Oldest first.
  std::unordered_map<cl_mem, List::iterator> index_;
  DeviceMemoryStats stats_;
  uint64_t peak_live_bytes_ = 0;
  uint64_t limit_;
};

}  // namespace tensorrt::opencl
