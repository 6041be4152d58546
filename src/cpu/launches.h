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

Specializer SpecializeRearrange;  // Convert, Transpose and Slice
Specializer SpecializeConcat;
Specializer SpecializePad;
Specializer SpecializeGather;
Specializer SpecializeScatter;
Specializer SpecializeAppend;
Specializer SpecializeCacheHeads;
Specializer SpecializeIota;
Specializer SpecializeDimValues;
Specializer SpecializeUnpackPixels;
Specializer SpecializeReduce;
Specializer SpecializeScan;
Specializer SpecializeSort;
Specializer SpecializeSoftmax;
Specializer SpecializeNormalize;
Specializer SpecializePool;
Specializer SpecializeResample;
Specializer SpecializeSuppress;
Specializer SpecializeTrees;

std::unique_ptr<Kernel> PrepareElementwise(const Call& call, Target target);

using LaunchBody = std::function<void(const Arguments& arguments, ThreadPool& pool)>;

/// `name` is a literal.
std::unique_ptr<Launch> MakeLaunch(std::string_view name, const Machine& machine,
                                   int64_t scratch_bytes, LaunchBody body);

}  // namespace tensorrt::cpu
