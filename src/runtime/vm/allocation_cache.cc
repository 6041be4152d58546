#include "runtime/vm/allocation_cache.h"

#include <algorithm>
#include <utility>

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
  // A small tensor must not take the buffer that a large one is about to need.
  constexpr int64_t kMaxWaste = 4;
  Allocation* tightest = nullptr;
  auto outgrown = allocations_.end();
  for (auto other = allocations_.begin(); other != allocations_.end(); ++other) {
    if (other->bytes_in_use > 0 || other->extent.width > 0) continue;
    const int64_t capacity = other->array->shape[0];
    if (capacity >= bytes && capacity / kMaxWaste <= bytes &&
        (tightest == nullptr || capacity < tightest->array->shape[0])) {
      tightest = &*other;
    }
    if (capacity < bytes && capacity >= bytes / 2 && !other->is_recent) outgrown = other;
  }
  if (tightest != nullptr) return Lend(*tightest, bytes);
  int64_t capacity = bytes;
  if (outgrown != allocations_.end()) {
    held_bytes_ -= outgrown->array->shape[0];
    allocations_.erase(outgrown);
    // What has grown once is likely to grow again, as a sequence being decoded does.
    const int64_t grown = std::min((bytes + bytes / 5) / 256 * 256, max_bytes_);
    if (grown > bytes && budget_.Allows(grown)) capacity = grown;
  }
  return Lend(Add({AllocateBytes(device_, capacity, budget_)}), bytes);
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
