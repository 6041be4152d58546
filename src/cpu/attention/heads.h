#pragma once

#include <cstdint>

#include "base/dtype.h"
#include "cpu/vector/target.h"

// Work on the rows of attention heads, which a cache may hold as halves.

namespace tensorrt::cpu {

struct Rotation {
  const float* cosines;
  const float* sines;
  int64_t pairs;  ///< The rest of the row is copied.
  int64_t depth;
  bool interleaved;
};

/// Cached keys or values, and a few rows of floats that meet each of them.
struct CachedRows {
  const void* first;
  bool are_halves;
  int64_t count;
  int64_t stride;
  int64_t depth;  ///< A multiple of `kMaxLanes`.
  int64_t queries;
  float* scores;  ///< [queries, count], with room for whole vectors.
  int64_t score_stride;
};

struct HeadKernels {
  void (*rotate)(const Rotation& rotation, const float* from, float* to);
  /// Returns whether every finite number stayed finite.
  bool (*floats_to_halves)(const float* from, int64_t count, uint16_t* to);
  void (*widen)(const uint16_t* from, DType dtype, int64_t count, float* to);  ///< Or bfloat16.

  // For decoding, where packing the cache would take longer than using it. They read it where it
  // lies, and are null on a target that cannot widen halves at once.
  void (*score)(const CachedRows& keys, const float* queries, int64_t query_stride);
  void (*weigh)(const CachedRows& values, bool adds, float* sums, int64_t sum_stride);
};

const HeadKernels& HeadKernelsFor(Target target);

}  // namespace tensorrt::cpu
