#include "gpu/opencl/memory/memory_pool.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/error.h"

namespace tensorrt::opencl {
namespace {

constexpr int64_t kBufferGranule = 64;
constexpr int64_t kDefaultLimit = int64_t{256} << 20;
constexpr size_t kMaxPooledAllocations = 512;  // Bounds the search for a fit.

void CheckLimits(const Device& device, const MemoryLayout& layout) {
  const DeviceInfo& info = device.Info();
  const int id = device.Name().device_id;
  if (layout.IsImage() && info.max_image_width == 0) {
    Fail(ErrorCode::kUnsupported, "opencl:{} ({}) has no textures", id, info.name);
  }
  if (layout.bytes != 0 && (layout.extent.width > info.max_image_width ||
                            layout.extent.height > info.max_image_height)) {
    Fail(ErrorCode::kLimitExceeded,
         "a texture of {}x{} texels exceeds the limit of {}x{} on opencl:{}", layout.extent.width,
         layout.extent.height, info.max_image_width, info.max_image_height, id);
  }
  if (layout.bytes > info.max_allocation_bytes) {
    Fail(ErrorCode::kLimitExceeded,
         "{} bytes exceed the limit of {} bytes for one allocation on opencl:{}", layout.bytes,
         info.max_allocation_bytes, id);
  }
}

// OpenCL has no empty objects, so an empty tensor gets the smallest one.
int64_t CapacityFor(const Device& device, const MemoryLayout& layout) {
  if (layout.IsImage()) return std::max(layout.bytes, layout.texel_bytes);
  return std::min(RoundUp(std::max<int64_t>(layout.bytes, 1), kBufferGranule),
                  device.Info().max_allocation_bytes);
}

MemHandle CreateImage(const Device& device, const MemoryLayout& layout) {
  const TextureExtent extent = layout.bytes != 0 ? layout.extent : TextureExtent{1, 1};
  const cl_image_format format{CL_RGBA, layout.channel_type};
  cl_image_desc description{};
  description.image_type = CL_MEM_OBJECT_IMAGE2D;
  description.image_width = static_cast<size_t>(extent.width);
  description.image_height = static_cast<size_t>(extent.height);
  return MemHandle(TENSORRT_CL_CREATE(clCreateImage, device.Context(), CL_MEM_READ_WRITE, &format,
                                      &description, nullptr));
}

// An image must match exactly, since its width gives byte offsets their meaning. A buffer may be
// up to a quarter larger.
bool Fits(const Allocation& allocation, const MemoryLayout& layout, int64_t capacity) {
  if (layout.IsImage() || allocation.layout.IsImage()) return allocation.layout == layout;
  return allocation.capacity >= capacity && allocation.capacity - capacity <= capacity / 4;
}

bool IsIdle(Allocation& allocation) {
  std::erase_if(allocation.fences, [](const EventHandle& fence) { return HasEnded(fence.get()); });
  return allocation.fences.empty();
}

uint64_t BytesOf(const Allocation& allocation) {
  return static_cast<uint64_t>(allocation.counted_bytes);
}

}  // namespace

MemoryPool::MemoryPool(Device& device)
    : device_(device),
      limit_(static_cast<uint64_t>(std::min(kDefaultLimit, device.Info().memory_bytes / 8))) {}

cl_mem MemoryPool::Allocate(const MemoryLayout& layout) {
  RequireDriver();
  CheckLimits(device_, layout);
  if (cl_mem reused = Reuse(layout)) return reused;
  try {
    return Create(layout);
  } catch (const Error& error) {
    if (error.Code() != ErrorCode::kOutOfMemory || Stats().pooled_bytes == 0) throw;
  }
  ShrinkAndWait(0);
  return Create(layout);
}

cl_mem MemoryPool::Reuse(const MemoryLayout& layout) {
  const int64_t capacity = CapacityFor(device_, layout);
  List evicted;
  std::unique_lock lock(mutex_);
  auto best = pooled_.end();
  for (auto it = pooled_.begin(); it != pooled_.end(); ++it) {
    const bool tighter = best == pooled_.end() || it->counted_bytes <= best->counted_bytes;
    if (tighter && Fits(*it, layout, capacity) && IsIdle(*it)) best = it;
  }
  if (best == pooled_.end()) {
    const uint64_t live = stats_.live_bytes + static_cast<uint64_t>(capacity);
    Shrink(std::min(limit_, 2 * std::max(peak_live_bytes_, live) - live), evicted);
    return nullptr;
  }

  live_.splice(live_.end(), pooled_, best);
  best->is_live = true;
  best->layout = layout;
  stats_.pooled_bytes -= BytesOf(*best);
  stats_.live_bytes += BytesOf(*best);
  NotePeaks();
  lock.unlock();
  try {
    best->host.Hide();
  } catch (...) {
    Free(best->memory.get());
    throw;
  }
  return best->memory.get();
}

cl_mem MemoryPool::Create(const MemoryLayout& layout) {
  const int64_t capacity = CapacityFor(device_, layout);
  List created;
  created.emplace_back(
      device_, layout.IsImage() ? CreateImage(device_, layout) : CreateBuffer(device_, capacity),
      layout, capacity);
  cl_mem memory = created.front().memory.get();

  std::lock_guard lock(mutex_);
  index_.emplace(memory, created.begin());
  live_.splice(live_.end(), created);
  stats_.live_bytes += static_cast<uint64_t>(capacity);
  ++stats_.allocations;
  NotePeaks();
  return memory;
}

void MemoryPool::Free(cl_mem memory) {
  if (memory == nullptr || DriverIsShutOff()) return;
  std::vector<EventHandle> fences;
  bool fenced = true;
  try {
    fences = device_.MarkBusyStreams();
  } catch (const std::exception&) {
    fenced = false;
  }

  List evicted;
  std::lock_guard lock(mutex_);
  const auto found = index_.find(memory);
  if (found == index_.end() || !found->second->is_live) {
    Fail(ErrorCode::kInvalidArgument,
         "FreeDataSpace: the memory was not allocated on opencl:{}, or has been freed already",
         device_.Name().device_id);
  }
  const List::iterator allocation = found->second;
  pooled_.splice(pooled_.end(), live_, allocation);
  allocation->is_live = false;
  allocation->fences = std::move(fences);
  stats_.live_bytes -= BytesOf(*allocation);
  stats_.pooled_bytes += BytesOf(*allocation);
  // Without fences only the driver knows when the memory is idle.
  if (!fenced) Evict(allocation, evicted);
  Shrink(limit_, evicted);
}

Allocation* MemoryPool::Find(cl_mem memory) {
  RequireDriver();
  std::lock_guard lock(mutex_);
  const auto found = index_.find(memory);
  if (found == index_.end()) return nullptr;
  if (!found->second->is_live) {
    Fail(ErrorCode::kInvalidArgument, "the tensor's memory on opencl:{} has been freed",
         device_.Name().device_id);
  }
  return &*found->second;
}

void MemoryPool::Recount(Allocation& allocation) {
  const int64_t bytes = allocation.capacity + allocation.host.MirrorBytes();
  std::lock_guard lock(mutex_);
  if (bytes <= allocation.counted_bytes) return;
  stats_.live_bytes += static_cast<uint64_t>(bytes - allocation.counted_bytes);
  ++stats_.allocations;
  allocation.counted_bytes = bytes;
  NotePeaks();
}

DeviceMemoryStats MemoryPool::Stats() {
  RequireDriver();
  std::lock_guard lock(mutex_);
  return stats_;
}

void MemoryPool::SetLimit(uint64_t bytes) {
  RequireDriver();
  {
    std::lock_guard lock(mutex_);
    limit_ = bytes;
  }
  ShrinkAndWait(bytes);
}

void MemoryPool::Trim() {
  RequireDriver();
  ShrinkAndWait(0);
  device_.ReleaseDroppedStreams();
  std::lock_guard lock(mutex_);
  peak_live_bytes_ = stats_.live_bytes;
}

void MemoryPool::ShrinkAndWait(uint64_t pooled_bytes) {
  List evicted;
  std::lock_guard lock(mutex_);
  Shrink(pooled_bytes, evicted);
  while (stats_.pooled_bytes > pooled_bytes) Evict(pooled_.begin(), evicted);
}

void MemoryPool::Shrink(uint64_t pooled_bytes, List& evicted) {
  for (auto next = pooled_.begin(); next != pooled_.end();) {
    if (stats_.pooled_bytes <= pooled_bytes && pooled_.size() <= kMaxPooledAllocations) return;
    const auto allocation = next++;
    // The driver defers releasing a plain object that is in use. Others would have to wait.
    if (allocation->host.IsPlain() || IsIdle(*allocation)) Evict(allocation, evicted);
  }
}

void MemoryPool::Evict(List::iterator allocation, List& evicted) {
  stats_.pooled_bytes -= BytesOf(*allocation);
  index_.erase(allocation->memory.get());
  evicted.splice(evicted.end(), pooled_, allocation);
}

void MemoryPool::NotePeaks() {
  peak_live_bytes_ = std::max(peak_live_bytes_, stats_.live_bytes);
  stats_.peak_bytes = std::max(stats_.peak_bytes, stats_.live_bytes + stats_.pooled_bytes);
}

}  // namespace tensorrt::opencl
