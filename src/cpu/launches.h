#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "backend/backend.h"
#include "cpu/threads/thread_pool.h"
#include "cpu/vector/target.h"

// Most primitives have nothing to prepare, so each is one function from a static call to a launch.

namespace tensorrt::cpu {

struct Machine {
  ThreadPool& pool;
  Target target;
};

using Specializer = std::unique_ptr<Launch>(const Call& call, const Machine& machine);

// They run once for each shape, so they are built for size. Their launches are not.
[[gnu::cold]] Specializer SpecializeRearrange;  // Convert, Transpose and Slice
[[gnu::cold]] Specializer SpecializeConcat;
[[gnu::cold]] Specializer SpecializePad;
[[gnu::cold]] Specializer SpecializeGather;
[[gnu::cold]] Specializer SpecializeScatter;
[[gnu::cold]] Specializer SpecializeAppend;
[[gnu::cold]] Specializer SpecializeCacheHeads;
[[gnu::cold]] Specializer SpecializeIota;
[[gnu::cold]] Specializer SpecializeDimValues;
[[gnu::cold]] Specializer SpecializeUnpackPixels;
[[gnu::cold]] Specializer SpecializeReduce;
[[gnu::cold]] Specializer SpecializeScan;
[[gnu::cold]] Specializer SpecializeSort;
[[gnu::cold]] Specializer SpecializeSoftmax;
[[gnu::cold]] Specializer SpecializeNormalize;
[[gnu::cold]] Specializer SpecializePool;
[[gnu::cold]] Specializer SpecializeResample;
[[gnu::cold]] Specializer SpecializeSuppress;
[[gnu::cold]] Specializer SpecializeTrees;

/// A Gather along the first axis of bytes that lie as words, [bands, words of a row, `band` rows].
[[gnu::cold]] std::unique_ptr<Launch> SpecializeGatherFromBands(const Call& call,
                                                                const Machine& machine,
                                                                int64_t band);

std::unique_ptr<Kernel> PrepareElementwise(const Call& call, Target target);

using LaunchBody = std::function<void(const Arguments& arguments, ThreadPool& pool)>;

/// `name` is a literal.
std::unique_ptr<Launch> MakeLaunch(std::string_view name, const Machine& machine,
                                   int64_t scratch_bytes, LaunchBody body);

}  // namespace tensorrt::cpu
