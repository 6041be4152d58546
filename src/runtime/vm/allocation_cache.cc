#include "runtime/vm/allocation_cache.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/arithmetic.h"
#include "runtime/vm/arena.h"

namespace tensorrt::vm {

AllocationCache::Allocation& AllocationCache::AcquireTexture(TextureExtent extent, DType dtype,
                                                             bool is_exact) {
  const int64_t bytes = extent.height * extent.width * 4 * SizeOf(dtype);
  for (Allocation& other : allocations_) {
    const bool covers = other.extent.width >= extent.width && other.extent.height >= extent.height;
    if (other.bytes_in_use == 0 && other.dtype == dtype &&
        (is_exact ? other.extent == extent : covers)) {
      return Lend(other, bytes);
    }
  }
  budget_.Require(bytes);
  NDArray array = NDArray::Empty({extent.height, extent.width, 4}, ToDLDataType(dtype), device_,
                                 NameOf(MemoryScope::kTexture));
  return Lend(Add({std::move(array), extent, dtype}), bytes);
}

AllocationCache::Allocation& AllocationCache::AcquireBuffer(int64_t bytes) {
  // Four sizes to each doubling, so that a sequence that grows rarely needs a new buffer.
  const auto step = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes)) / 4);
  int64_t wanted = RoundUp(bytes, std::max<int64_t>(step, 1));
  for (Allocation& other : allocations_) {
    if (other.bytes_in_use > 0 || other.extent.width > 0) continue;
    // A small tensor must not take the buffer that a large one is about to need.
    const int64_t capacity = other.array->shape[0];
    if (capacity >= bytes && capacity <= wanted + wanted / 2) return Lend(other, bytes);
  }
  if (wanted > max_bytes_ || !budget_.Allows(wanted)) wanted = bytes;
  return Lend(Add({AllocateBytes(device_, wanted, budget_)}), bytes);
}

AllocationCache::Allocation& AllocationCache::Add(Allocation allocation) {
  Allocation& added = allocations_.emplace_back(std::move(allocation));
  held_bytes_ += static_cast<int64_t>(added.array.ByteSize());
  return added;
}

AllocationCache::Allocation& AllocationCache::Lend(Allocation& allocation, int64_t bytes) {
  allocation.bytes_in_use = bytes;
  allocation.is_recent = true;
  live_bytes_ += bytes;
  peak_bytes_ = std::max(peak_bytes_, live_bytes_);
  return allocation;
}

void AllocationCache::Release(Allocation& allocation) noexcept {
  live_bytes_ -= std::exchange(allocation.bytes_in_use, 0);
}

void AllocationCache::CancelGrowth() noexcept {
  allocations_.remove_if([this](const Allocation& held) {
    const bool goes = held.is_new && held.bytes_in_use == 0;
    if (goes) held_bytes_ -= static_cast<int64_t>(held.array.ByteSize());
    return goes;
  });
}

void AllocationCache::Trim() {
  for (auto held = allocations_.begin(); held != allocations_.end();) {
    held->is_new = false;
    const bool is_wanted = std::exchange(held->is_recent, false) || held->bytes_in_use > 0;
    if (is_wanted || held_bytes_ <= 2 * peak_bytes_) {
      ++held;
    } else {
      held_bytes_ -= static_cast<int64_t>(held->array.ByteSize());
      held = allocations_.erase(held);
    }
  }
}

}  // namespace tensorrt::vm
