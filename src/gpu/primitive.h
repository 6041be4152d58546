#pragma once

#include <vector>

#include "gpu/dispatch.h"

namespace tensorrt::gpu {

using Sources = std::vector<Program>;

/// How one primitive runs.
struct Primitive {
  /// The programs that it needs. They follow from attributes, dtypes, ranks and formats, never
  /// from extents, so a new shape compiles nothing.
  Sources (*sources)(const Call& call);

  /// Adds the dispatches for a static call.
  void (*plan)(const Call& call, const Sources& sources, DispatchList& launch);
};

extern const Primitive kConvert, kReinterpret, kTranspose, kSlice, kPad;  // copying.cc
extern const Primitive kConcat;                                           // concat.cc
extern const Primitive kGather, kScatter, kIota, kDimValues;              // indexing.cc
extern const Primitive kAppend, kCacheHeads;                              // append.cc
extern const Primitive kElementwise;                                      // elementwise.cc
extern const Primitive kUnpackPixels, kPool, kResample;                   // images.cc
extern const Primitive kReduce, kScan, kSoftmax, kNormalize;              // reductions.cc
extern const Primitive kSort, kSuppress;                                  // sorting.cc

}  // namespace tensorrt::gpu
