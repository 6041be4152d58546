#include "runtime/vm/arena.h"

#include <algorithm>
#include <utility>

#include "base/arithmetic.h"

namespace tensorrt::vm {

NDArray AllocateBytes(DLDevice device, int64_t bytes, const MemoryBudget& budget) {
  budget.Require(bytes);
  return NDArray::Empty({bytes}, ToDLDataType(DType::kUInt8), device);
}

Arena::Arena(DLDevice device, int64_t alignment, int64_t max_allocation_bytes,
             const MemoryBudget& budget)
    : device_(device),
      budget_(budget),
      alignment_(alignment),
      segment_bytes_(max_allocation_bytes / alignment * alignment),
      gaps_{{0, INT64_MAX}} {}

Arena::Lease Arena::Acquire(int64_t bytes) {
  const int64_t size = RoundUp(bytes, alignment_);
  // There is at most one gap more than there are leases, so `Release` will find room.
  if (gaps_.capacity() < leases_ + 2) gaps_.reserve(2 * (leases_ + 2));

  auto gap = gaps_.begin();
  int64_t start = 0;
  for (;; ++gap) {
    if (gap->end - gap->start < size) continue;
    const bool crosses = gap->start % segment_bytes_ + size > segment_bytes_;
    start = crosses ? RoundUp(gap->start, segment_bytes_) : gap->start;
    if (start + size <= gap->end) break;
  }

  Lease lease{.range = {start, start + size}};
  const auto index = static_cast<size_t>(start / segment_bytes_);
  const int64_t offset = start % segment_bytes_;
  if (index >= segments_.size()) segments_.resize(index + 1);
  Segment& segment = segments_[index];
  if (offset + size <= segment.capacity) {
    lease.buffer = {segment.array->data, static_cast<uint64_t>(offset)};
  } else {
    lease.temporary = AllocateBytes(device_, size, budget_);
    temporary_bytes_ += size;
    lease.buffer = {lease.temporary->data};
    segment.needed = std::max(segment.needed, offset + size);
    must_grow_ = true;
  }

  const Range before{gap->start, start};
  gap->start = lease.range.end;
  if (gap->start == gap->end) gap = gaps_.erase(gap);
  if (before.start < before.end) gaps_.insert(gap, before);
  ++leases_;
  live_bytes_ += size;
  peak_bytes_ = std::max(peak_bytes_, live_bytes_);
  return lease;
}

void Arena::Release(Lease& lease) noexcept {
  if (lease.temporary.Defined()) temporary_bytes_ -= lease.range.end - lease.range.start;
  const Range range = std::exchange(lease, {}).range;
  auto gap = std::partition_point(gaps_.begin(), gaps_.end(),
                                  [&](const Range& other) { return other.start < range.start; });
  if (gap->start == range.end) {
    gap->start = range.start;
  } else {
    gap = gaps_.insert(gap, range);
  }
  if (gap != gaps_.begin() && gap[-1].end == gap->start) {
    gap[-1].end = gap->end;
    gaps_.erase(gap);
  }
  --leases_;
  live_bytes_ -= range.end - range.start;
}

void Arena::Grow() {
  if (!std::exchange(must_grow_, false)) return;
  int64_t spare_bytes = 2 * peak_bytes_;
  for (const Segment& segment : segments_)
    spare_bytes -= std::max(segment.capacity, segment.needed);
  for (Segment& segment : segments_) {
    if (segment.needed <= segment.capacity) continue;
    // What has grown once is likely to grow again, as a sequence being decoded does.
    const int64_t wanted = segment.capacity > 0 ? segment.needed / 4 : 0;
    const int64_t headroom = std::max<int64_t>(0, std::min(wanted, spare_bytes));
    const int64_t capacity = std::min(segment.needed + headroom, segment_bytes_);
    // Near the limit, later runs make do with temporary buffers, as this one did.
    if (!budget_.Allows(capacity - segment.capacity)) continue;
    spare_bytes -= headroom;
    segment = {};
    segment = {AllocateBytes(device_, capacity, budget_), capacity};
  }
}

void Arena::CancelGrowth() noexcept {
  must_grow_ = false;
  for (Segment& segment : segments_) segment.needed = 0;
}

int64_t Arena::HeldBytes() const {
  int64_t bytes = temporary_bytes_;
  for (const Segment& segment : segments_) bytes += segment.capacity;
  return bytes;
}

}  // namespace tensorrt::vm
