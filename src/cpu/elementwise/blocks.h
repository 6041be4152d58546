#pragma once

#include <array>
#include <cstdint>

#include "cpu/elementwise/steps.h"

// Most operations are plain loops over whole blocks of elements, which compilers vectorise in a few
// instructions. One function gives them all rows, broadcasts and ends.

namespace tensorrt::cpu {

inline constexpr int64_t kBlock = 16;

/// `bytes` has the size of an element of each operand, or 0, and then of the result.
void RunInBlocks(BlockFunction function, const StepArguments& step,
                 const std::array<int32_t, 4>& bytes);

}  // namespace tensorrt::cpu
