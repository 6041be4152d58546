#pragma once

#include <optional>

#include "passes/match.h"

namespace tensorrt {

/// (float32(data) - zero) * scale, where `data` is 8-bit and has the shape of the result.
struct Dequantize {
  ValueId data = kNoValue;
  Argument zero{.number = 0};   ///< A number or a float32 constant that holds values of `data`.
  Argument scale{.number = 1};  ///< A number or a float32 constant.
};

/// Empty unless `id` is computed so.
std::optional<Dequantize> MatchDequantize(Rewriter& rewriter, ValueId id);

}  // namespace tensorrt
