#include "runtime/vm/workspace.h"

#include <algorithm>
#include <cstring>

#include "backend/packing.h"
#include "base/error.h"

namespace tensorrt::vm {
namespace {

constexpr int64_t kCacheLineBytes = 64;
constexpr size_t kMaxLists = size_t{1} << 20;

}  // namespace

Workspace::Workspace(const Executable& executable, const Program& program, Queues& queues,
                     const AllocationLimits& limits)
    : queue_(queues.Target()),
      budget_(queues.Budget()),
      alignment_(std::max(kCacheLineBytes, program.Target().Alignment())),
      host_{kHost, {kHost, kCacheLineBytes, AllocationLimits::kNoLimit, budget_}},
      device_{program.Target().Device(),
              {program.Target().Device(), alignment_, limits.max_bytes, budget_}},
      allocations_(device_.device, limits.max_bytes, budget_),
      needs_whole_allocations_(executable.dialect != nullptr ||
                               program.Target().PrefersSeparateBuffers()) {}

Workspace::~Workspace() = default;

void Workspace::RequireAllocatable(const Side& side, int64_t bytes) const {
  if (bytes <= side.arena.MaxBytes()) return;
  Fail(ErrorCode::kLimitExceeded, "needs {} bytes, but one allocation on {} has a limit of {}",
       bytes, DeviceName(side.device), side.arena.MaxBytes());
}

Ref<StorageObject> Workspace::NewStorage(const Footprint& footprint, DType dtype, bool on_host) {
  Side& side = SideOf(on_host);
  RequireAllocatable(side, footprint.bytes);
  Ref<StorageObject> storage = storages_.Make();
  storage->region = {{}, footprint.bytes, on_host, footprint.scope, /*is_writable=*/true};
  if (footprint.bytes == 0) return storage;
  const bool is_texture = IsTexture(footprint.scope);
  if (is_texture || (needs_whole_allocations_ && !on_host)) {
    storage->cache = &allocations_;
    storage->allocation =
        is_texture ? &allocations_.AcquireTexture(footprint.extent, dtype, needs_whole_allocations_)
                   : &allocations_.AcquireBuffer(footprint.bytes);
    storage->region.buffer = {storage->allocation->array->data};
  } else {
    storage->lease = side.arena.Acquire(footprint.bytes);
    storage->arena = &side.arena;
    storage->region.buffer = storage->lease.buffer;
  }
  return storage;
}

Ref<TensorObject> Workspace::NewTensor(const Region& region, DType dtype,
                                       std::span<const int64_t> shape) {
  Ref<TensorObject> tensor = tensors_.Make();
  tensor->region = region;
  if (region.bytes == 0) tensor->region.buffer = {};
  tensor->dtype = dtype;
  tensor->shape.assign(shape.begin(), shape.end());
  return tensor;
}

Ref<ListObject> Workspace::NewList() {
  if (lists_.HasInUse(kMaxLists)) {
    Fail(ErrorCode::kLimitExceeded, "more than {} lists are in use at once", kMaxLists);
  }
  Ref<ListObject> list = lists_.Make();
  list->tag = 0;
  list->function = kAbsent;
  return list;
}

Ref<TensorObject> Workspace::Borrow(const NDArray& array) {
  const Region region{BufferOf(array), static_cast<int64_t>(array.ByteSize()),
                      IsHost(array.Device()), ParseMemoryScope(array.Scope())};
  return NewTensor(region, ToDType(array.DType()), array.Shape());
}

Buffer Workspace::Scratch(bool on_host, int64_t bytes) {
  if (bytes == 0) return {};
  Side& side = SideOf(on_host);
  if (bytes > side.scratch_bytes) {
    RequireAllocatable(side, bytes);
    const int64_t grown =
        std::min(side.scratch_bytes + side.scratch_bytes / 4, side.arena.MaxBytes());
    side.scratch_bytes = 0;
    side.scratch = {};
    if (grown > bytes && budget_.Allows(grown)) bytes = grown;
    side.scratch = AllocateBytes(side.device, bytes, budget_);
    side.scratch_bytes = bytes;
  }
  return {side.scratch->data};
}

void Workspace::Copy(const Ref<TensorObject>& from, int64_t from_offset, const TensorObject& to,
                     int64_t to_offset, int64_t bytes) {
  const Region& source = from->region;
  const Region& target = to.region;
  if (IsTexture(source.scope) || IsTexture(target.scope) || !target.is_writable ||
      from_offset + bytes > source.bytes || to_offset + bytes > target.bytes) {
    Fail(ErrorCode::kInvalidModel, "cannot copy {} to {}", Describe(*from), Describe(to));
  }
  if (bytes == 0) return;
  if (source.on_host && target.on_host) {
    std::memmove(target.buffer.As<char>() + to_offset, source.buffer.As<char>() + from_offset,
                 bytes);
    return;
  }
  const auto part = [&](const Region& region, int64_t offset) {
    return ByteRange(region.buffer.data, SideOf(region.on_host).device,
                     region.buffer.offset + offset, bytes);
  };
  if (source.on_host) uploads_.push_back(from);
  CopyTensor(part(source, from_offset), part(target, to_offset), queue_.Stream());
}

void Workspace::CopyWhole(const Ref<TensorObject>& from, const TensorObject& to) {
  if (from->region.bytes == 0) return;
  if (from->region.on_host && !to.region.on_host) uploads_.push_back(from);
  CopyTensor(ToDLTensor(*from), ToDLTensor(to), queue_.Stream());
}

DLTensor Workspace::ToDLTensor(const TensorObject& tensor) const {
  const Region& region = tensor.region;
  return {region.on_host ? region.buffer.As<void>() : region.buffer.data,
          region.on_host ? kHost : device_.device,
          static_cast<int>(tensor.shape.size()),
          ToDLDataType(tensor.dtype),
          const_cast<int64_t*>(tensor.shape.data()),
          nullptr,
          region.on_host ? 0 : region.buffer.offset};
}

void Workspace::Drain() {
  queue_.Finish();
  uploads_.clear();
}

void Workspace::Tidy() {
  Drain();
  allocations_.Trim();
}

void Workspace::EndRun() {
  // Otherwise the memory that uploads read stays as it is until the next run.
  if (!uploads_.empty() && host_.arena.MustGrow()) Drain();
  uploads_.clear();
  host_.arena.Grow();
  device_.arena.Grow();
  allocations_.Trim();
  tensors_.Rewind();
  lists_.Rewind();
}

void Workspace::AbandonRun() noexcept {
  queue_.Abandon();
  uploads_.clear();
  // A run that asked for too much must not make the next one pay for it.
  host_.arena.CancelGrowth();
  device_.arena.CancelGrowth();
  allocations_.CancelGrowth();
}

MemoryReport Workspace::Memory() const {
  MemoryReport report;
  report.activation_bytes = allocations_.HeldBytes();
  report.live_peak_bytes = allocations_.PeakBytes();
  for (const Side* side : {&host_, &device_}) {
    report.activation_bytes += side->arena.HeldBytes();
    report.live_peak_bytes += side->arena.PeakBytes();
    report.scratch_bytes += side->scratch_bytes;
  }
  return report;
}

}  // namespace tensorrt::vm
