#include "gpu/webgpu/memory/memory_pool.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/error.h"

namespace tensorrt::webgpu {
namespace {

// Bounds the search.
constexpr size_t kMaxIdle = 256;

}  // namespace

std::vector<Range> Region::Pages() const {
  std::vector<Range> pages;
  for (uint64_t at = offset; at < offset + bytes; at += pages.back().bytes) {
    const uint64_t within = at % allocation->page_bytes;
    const uint64_t size = std::min(allocation->page_bytes - within, offset + bytes - at);
    pages.push_back(
        allocation->is_the_apps
            ? Range{allocation->buffers[0].get(), at, size}
            : Range{allocation->buffers[at / allocation->page_bytes].get(), within, size});
  }
  return pages;
}

Region Region::Covering(uint64_t unit) const {
  const uint64_t start = offset - offset % unit;
  return {allocation, start, RoundUp(offset + bytes, unit) - start};
}

bool Region::SharesBufferWith(const Region& other) const {
  return allocation != nullptr && other.allocation != nullptr &&
         allocation->buffers[0] == other.allocation->buffers[0];
}

std::shared_ptr<Allocation> MemoryPool::Create(uint64_t capacity) {
  auto allocation = std::make_shared<Allocation>(Allocation{0, capacity, page_bytes_});
  for (uint64_t start = 0; start < capacity; start += page_bytes_) {
    allocation->buffers.push_back(
        connection_.CreateBuffer(std::min(page_bytes_, capacity - start)));
  }
  ++stats_.allocations;
  return allocation;
}

void* MemoryPool::Allocate(uint64_t bytes) {
  const uint64_t capacity = RoundUp(std::max<uint64_t>(bytes, 1), kCellBytes);
  const std::lock_guard lock(mutex_);
  const auto fitting = std::ranges::find_if(idle_, [&](const auto& idle) {
    return idle->capacity >= capacity && idle->capacity - capacity <= capacity / 8;
  });
  std::shared_ptr<Allocation> allocation;
  if (fitting != idle_.end()) {
    allocation = std::move(*fitting);
    idle_.erase(fitting);
    stats_.pooled_bytes -= allocation->capacity;
  } else {
    try {
      allocation = Create(capacity);
    } catch (const Error& error) {
      if (error.Code() != ErrorCode::kOutOfMemory || idle_.empty()) throw;
      TrimTo(0);
      allocation = Create(capacity);
    }
  }
  allocation->bytes = bytes;
  stats_.live_bytes += allocation->capacity;
  stats_.peak_bytes = std::max(stats_.peak_bytes, stats_.live_bytes + stats_.pooled_bytes);
  return live_.emplace(allocation.get(), allocation).first->first;
}

void* MemoryPool::Adopt(Object buffer, uint64_t bytes) {
  const auto allocation = std::make_shared<Allocation>(
      Allocation{bytes, bytes, page_bytes_, {std::move(buffer)}, true});
  const std::lock_guard lock(mutex_);
  return live_.emplace(allocation.get(), allocation).first->first;
}

void MemoryPool::Free(void* data) {
  const std::lock_guard lock(mutex_);
  const auto found = live_.extract(data);
  if (found.empty()) return;
  Allocation& allocation = *found.mapped();
  if (!allocation.is_the_apps) stats_.live_bytes -= allocation.capacity;
  if (allocation.is_the_apps || allocation.capacity > limit_) return allocation.buffers.clear();
  stats_.pooled_bytes += allocation.capacity;
  idle_.push_front(found.mapped());
  TrimTo(limit_);
}

Region MemoryPool::Find(void* data, uint64_t offset, uint64_t bytes) const {
  const std::lock_guard lock(mutex_);
  const auto found = live_.find(data);
  if (found == live_.end())
    Fail(ErrorCode::kInvalidArgument, "the tensor is not in this WebGPU device's memory");
  if (const uint64_t size = found->second->bytes; offset > size || bytes > size - offset) {
    Fail(ErrorCode::kInvalidArgument,
         "a tensor of {} bytes at offset {} does not fit its allocation of {}", bytes, offset,
         size);
  }
  return {found->second, offset, bytes};
}

DeviceMemoryStats MemoryPool::Stats() const {
  const std::lock_guard lock(mutex_);
  return stats_;
}

void MemoryPool::SetLimit(uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  TrimTo(limit_ = bytes);
}

void MemoryPool::Trim() {
  const std::lock_guard lock(mutex_);
  TrimTo(0);
}

void MemoryPool::TrimTo(uint64_t bytes) {
  for (; stats_.pooled_bytes > bytes || idle_.size() > kMaxIdle; idle_.pop_back()) {
    stats_.pooled_bytes -= idle_.back()->capacity;
    idle_.back()->buffers.clear();
  }
}

}  // namespace tensorrt::webgpu
