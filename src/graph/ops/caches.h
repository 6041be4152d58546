#pragma once

#include "graph/ops/attention.h"

// Writing the keys and values that attention will read.

namespace tensorrt::op {

/// (cache, rows, int64 ends [batch] or [1]): the cache, padded with zeros to `length` along `axis`,
/// with each batch's rows written just before its end. The batch is axis 0. Rows that would lie
/// outside fail the run. In the cache's own memory, it writes nothing but the rows.
struct Append {
  static constexpr std::string_view kName = "append";
  static constexpr size_t kTiedInputs = 1;
  int axis = 0;
  Dim length;
  static auto Fields(auto& self) { return std::tie(self.axis, self.length); }
};
TensorType Infer(const Append&, const Call& call);
ValueIds Decompose(const Append&, const Call& call, GraphBuilder& builder);

/// All that a decoder does between its projections and its attention. It rotates the queries and
/// the keys by their positions, if it has the tables, and appends the keys and values as `Append`
/// does. Gives both caches, and the queries as [batch, rows, heads, depth].
struct CacheHeads {
  enum Input : size_t {
    kKeyCache,  ///< [batch, key_heads, any, depth], of any float dtype
    kValueCache,
    kCacheEnds,
    kProjections,  ///< float32 [batch, rows, (heads + 2 * key_heads) * depth]: q, k and v
    kCosines,      ///< float32 [positions, pairs], optional. The first pairs of each head turn
    kSines,
    kPositions,  ///< int64 [batch, rows], optional: by default the rows' places in the cache
    kInputCount,
  };
  static constexpr std::string_view kName = "cache_heads";
  static constexpr size_t kTiedInputs = 2;
  int64_t heads = 1;
  int64_t key_heads = 1;
  Dim length;
  bool interleaved = false;  ///< A pair is neighbours, not one element of each half.
  static auto Fields(auto& self) {
    return std::tie(self.heads, self.key_heads, self.length, self.interleaved);
  }
};
Types Infer(const CacheHeads&, const Call& call);
ValueIds Decompose(const CacheHeads&, const Call& call, GraphBuilder& builder);

/// Whether the caches of a CacheHeads are float32 or float16, as kernels take them.
bool HasUsualCaches(const Call& call);

}  // namespace tensorrt::op
