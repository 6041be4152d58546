#pragma once

#include <cstdint>
#include <vector>

#include "backend/backend.h"
#include "graph/graph.h"
#include "passes/place/memory_plan.h"

namespace tensorrt {

/// The tensors of a static graph that share memory by design: a Reshape with its operand, and the
/// parts of a Concat with its result, if their kernels can write them there.
struct AliasGroups {
  struct Member {
    ValueId root;  ///< The tensor that spans the whole group.
    int64_t offset = 0;
    Lifetime lifetime{};  ///< Of a root: that of its group.

    bool is_joined_in_place = false;  ///< The result of a Concat or Slice with nothing to do.
    int32_t pixel_channels = 0;       ///< Of a part that lies between other parts' channels.
  };

  std::vector<Member> members;    ///< By value.
  std::vector<ValueId> computed;  ///< The roots that kernels write, in running order.
};

AliasGroups FindAliasGroups(const Graph& graph, const Backend& target);

inline int64_t BytesOf(const Value& value) { return StoredBytes(value.type, value.format).Value(); }

}  // namespace tensorrt
