#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string_view>

#include "cpu/vector/target.h"
#include "graph/expr.h"

// The innermost matrix product: some rows of data times a panel, which is a few vectors' worth of
// columns of the weights. Data is read in place, one word at a time. A word has four bytes, and
// holds a float or up to four widened 8-bit values; a step is one word of every row.

namespace tensorrt::cpu {

inline constexpr int64_t kWordBytes = 4;

/// No target has wider vectors or panels.
inline constexpr int64_t kMaxLanes = 16;
inline constexpr int64_t kMaxPanelColumns = 64;

inline constexpr ClampRange kNoClamp{-std::numeric_limits<float>::infinity(),
                                     std::numeric_limits<float>::infinity()};

/// Rows lie `stride` bytes apart, or consist of segments that a table points to.
struct DataRows {
  int64_t count = 0;
  const std::byte* first = nullptr;
  int64_t stride = 0;
  const std::byte* const* table = nullptr;  ///< [segments, count]
  int64_t segments = 1;
  int64_t depth = 0;                 ///< Words in a segment.
  int64_t offset = 0;                ///< Bytes to skip in every segment.
  int64_t word_stride = kWordBytes;  ///< In bytes.
};

/// out = clamp(data * weights + bias + addend). Integer sums are int32 in the place of floats, and
/// take neither bias nor clamp.
struct PanelProduct {
  DataRows data;
  int64_t columns = 0;
  const std::byte* weights = nullptr;     ///< Whole vectors for each step.
  int64_t weight_stride = 0;              ///< In bytes, from step to step.
  std::span<const std::byte> upcoming{};  ///< Any memory, to bring into the cache meanwhile.
  const float* bias = nullptr;
  const float* addend = nullptr;
  int64_t addend_stride = 0;
  float* out = nullptr;
  int64_t out_stride = 0;
  ClampRange clamp = kNoClamp;
  bool out_is_cached = false;
};

struct PanelKernel {
  std::string_view name;
  int64_t lanes;
  int64_t tile_rows;
  int64_t columns;
  int64_t values_per_word;
  int64_t weight_bytes;  ///< Of one column in one step. Integer weights are signed.
  bool is_integer;
  bool signed_data;
  void (*multiply)(const PanelProduct&);
};

const PanelKernel& FloatPanelKernel(Target target);
const PanelKernel& IntegerPanelKernel(Target target);

/// For words of two int16, in the data and the weights. Null unless it is as fast as the one above.
const PanelKernel* PairPanelKernel(Target target);

}  // namespace tensorrt::cpu
