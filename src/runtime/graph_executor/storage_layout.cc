#include "runtime/graph_executor/storage_layout.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/arithmetic.h"
#include "base/error.h"
#include "device/dltensor.h"
#include "passes/place/memory_plan.h"
#include "runtime/allocation_limits.h"
#include "runtime/graph_executor/nested_tensors.h"

namespace tensorrt {
namespace {

// A cache line on the CPU; on GPUs, the widest memory transaction.
int64_t ArenaAlignment(DLDevice device) { return IsHost(device) ? 64 : 256; }

// A buffer is planned like one row of bytes.
TextureShape TextureShapeOf(const Value& value) {
  if (!IsTexture(value.format.scope))
    return {DType::kUInt8, {.width = CeilDiv(BytesOf(value), 4), .height = 1}};
  const TensorType stored = StoredType(value.type, value.format);
  return {stored.dtype, TextureExtentOf(ToExtents(stored.shape), value.format.scope)};
}

StorageLayout::Allocation TextureAllocation(const TextureShape& shape, DLDevice device) {
  const auto [width, height] = shape.extent;
  return {{height, width, 4}, shape.dtype, device, MemoryScope::kTexture};
}

class Planner {
 public:
  Planner(const Graph& graph, const Backend& target) : graph_(graph), target_(target) {
    layout_.aliases = FindAliasGroups(graph, target);
#ifdef TENSORRT_USE_OPENCL
    if (target.NestsImages()) NestTensors(graph, target, layout_.aliases);
#endif
    layout_.locations.resize(graph.values.size());
    for (const auto* ids : {&graph.main.parameters, &graph.main.results}) {
      for (const ValueId id : *ids) layout_.locations[Member(id).root].slot = next_slot_++;
    }
  }

  void PlanDevice(DLDevice device) {
    const int64_t limit = AllocationLimits::Of(device).max_bytes;
    std::vector<ValueId> buffer_ids;
    std::vector<ValueId> texture_ids;
    std::vector<BufferRequest> all;
    by_storage_id_.clear();
    for (const ValueId id : layout_.aliases.computed) {
      const Value& value = graph_[id];
      if (!SameDevice(value.device, device)) continue;
      const int64_t bytes = BytesOf(value);
      if (bytes > limit) {
        Fail(ErrorCode::kLimitExceeded,
             "tensor {} needs {} bytes, but the allocation limit of {} is {} bytes",
             Quoted(value.name), bytes, DeviceName(device), limit);
      }
      if (bytes == 0 || layout_.locations[id].slot != StorageLayout::kNoSlot) continue;
      if (value.storage_id >= 0) {
        PlaceByStorageId(id);
      } else {
        (IsTexture(value.format.scope) ? texture_ids : buffer_ids).push_back(id);
      }
      all.push_back({bytes, Member(id).lifetime});
    }
    layout_.live_peak_bytes += LivePeakBytes(all);
    if (!IsHost(device) && target_.PrefersSeparateBuffers()) {
      PlaceWhole(buffer_ids, device, limit);
    } else {
      PlaceBuffers(buffer_ids, device, limit);
    }
    PlaceWhole(texture_ids, device, limit);
  }

  StorageLayout Finish() && {
    for (ValueId id = 0; id < std::ssize(graph_.values); ++id) {
      const StorageLayout::Location root = layout_.locations[Member(id).root];
      layout_.locations[id] = {root.slot, root.offset + Member(id).offset};
    }
    return std::move(layout_);
  }

 private:
  struct SharedStorage {
    int32_t slot = StorageLayout::kNoSlot;
    size_t allocation = 0;
    int64_t last_step = 0;
  };

  const AliasGroups::Member& Member(ValueId id) const { return layout_.aliases.members[id]; }

  // Tensors of one id share an allocation that covers the largest, as TVM planned. One that would
  // overwrite a live tensor gets another, since placement and bindings change that plan.
  void PlaceByStorageId(ValueId id) {
    const Value& value = graph_[id];
    StorageLayout::Allocation wanted{
        {BytesOf(value)}, DType::kUInt8, value.device, MemoryScope::kGlobal};
    if (IsTexture(value.format.scope))
      wanted = TextureAllocation(TextureShapeOf(value), value.device);

    const Lifetime lifetime = Member(id).lifetime;
    SharedStorage& shared = by_storage_id_[value.storage_id];
    StorageLayout::Allocation* allocation =
        shared.slot == StorageLayout::kNoSlot ? nullptr : &layout_.allocations[shared.allocation];
    if (allocation != nullptr && shared.last_step < lifetime.first &&
        allocation->scope == wanted.scope && allocation->dtype == wanted.dtype) {
      for (size_t axis = 0; axis < wanted.shape.size(); ++axis) {
        allocation->shape[axis] = std::max(allocation->shape[axis], wanted.shape[axis]);
      }
    } else {
      shared = {next_slot_, layout_.allocations.size()};
      Allocate(std::move(wanted));
    }
    shared.last_step = lifetime.last;
    layout_.locations[id].slot = shared.slot;
  }

  void PlaceBuffers(const std::vector<ValueId>& ids, DLDevice device, int64_t limit) {
    std::vector<BufferRequest> requests;
    for (const ValueId id : ids) requests.push_back({BytesOf(graph_[id]), Member(id).lifetime});
    const BufferPlan plan = PlanBuffers(requests, ArenaAlignment(device), limit);
    const int32_t first_arena = next_slot_;
    for (const int64_t bytes : plan.arena_bytes) {
      // Only the padding of a lone tensor can pass the limit.
      Allocate({{std::min(bytes, limit)}, DType::kUInt8, device, MemoryScope::kGlobal});
    }
    for (size_t i = 0; i < ids.size(); ++i) {
      layout_.locations[ids[i]] = {first_arena + static_cast<int32_t>(plan.places[i].arena),
                                   static_cast<uint64_t>(plan.places[i].offset)};
    }
  }

  // Each in an allocation of its own: all in textures, or all in buffers.
  void PlaceWhole(const std::vector<ValueId>& ids, DLDevice device, int64_t limit) {
    std::vector<TextureRequest> requests;
    for (const ValueId id : ids)
      requests.push_back({TextureShapeOf(graph_[id]), Member(id).lifetime});
    const TexturePlan plan = PlanTextures(requests, limit);
    for (size_t i = 0; i < ids.size(); ++i) {
      layout_.locations[ids[i]].slot = next_slot_ + static_cast<int32_t>(plan.places[i]);
    }
    for (const TextureShape& shape : plan.textures) {
      StorageLayout::Allocation allocation = TextureAllocation(shape, device);
      if (!IsTexture(graph_[ids[0]].format.scope)) allocation.scope = MemoryScope::kGlobal;
      Allocate(std::move(allocation));
    }
  }

  void Allocate(StorageLayout::Allocation allocation) {
    layout_.allocations.push_back(std::move(allocation));
    ++next_slot_;
  }

  const Graph& graph_;
  const Backend& target_;
  StorageLayout layout_;
  int32_t next_slot_ = 0;
  std::map<int32_t, SharedStorage> by_storage_id_;
};

}  // namespace

StorageLayout LayOutStorage(const Graph& graph, const Backend& target) {
  Planner planner(graph, target);
  planner.PlanDevice(target.Device());
  if (!IsHost(target.Device())) planner.PlanDevice(kHost);
  return std::move(planner).Finish();
}

}  // namespace tensorrt
