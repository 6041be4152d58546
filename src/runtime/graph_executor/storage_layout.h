#pragma once

#include <cstdint>
#include <vector>

#include "runtime/graph_executor/alias_groups.h"

namespace tensorrt {

/// Where every tensor of a static program lives. It is the same for all of an executor's clones.
///
/// Memory comes in slots: the inputs, then the outputs, then the allocations. An alias group
/// lies in one slot, so binding an array to it moves the whole group.
struct StorageLayout {
  static constexpr int32_t kNoSlot = -1;

  struct Location {
    int32_t slot = kNoSlot;  ///< None for constants and empty tensors.
    uint64_t offset = 0;
  };

  /// An arena or a texture.
  struct Allocation {
    Extents shape;
    DType dtype;
    DLDevice device;
    MemoryScope scope;
  };

  AliasGroups aliases;
  std::vector<Location> locations;  ///< By value.
  std::vector<Allocation> allocations;
  uint64_t live_peak_bytes = 0;
};

/// Throws, naming the tensor, if one exceeds what its device can allocate.
StorageLayout LayOutStorage(const Graph& graph, const Backend& target);

}  // namespace tensorrt
