#pragma once

#include <cstdint>

#include "cpu/tiles/panel.h"

// Products with weights that are quantised in blocks along the depth.

namespace tensorrt::cpu {

/// A panel, from some step on, as one strip for each vector of columns.
struct BlockPanel {
  const uint32_t* words;  ///< [strips, words, lanes]: a lane holds 32 / bits steps, low bits first.
  int64_t word_strip;     ///< Elements from strip to strip.
  const float* scales;    ///< [strips, blocks, lanes]
  const float* zeros;     ///< Likewise, or null for 2^(bits - 1).
  int64_t scale_strip;
  int64_t block_size;
  int64_t first_step;  ///< A multiple of `kBlockUnit`.
};

/// Block sizes are multiples of this.
inline constexpr int64_t kBlockUnit = 16;
inline constexpr int64_t kMaxFusedDepth = 2048;

struct BlockPanelKernels {
  /// Writes float weights for `product`, with its `weight_stride`, for whole units of steps.
  void (*dequantize)(const BlockPanel& panel, const PanelProduct& product, float* weights);

  /// Multiplies without storing the floats: for a row or two, up to `kMaxFusedDepth` deep.
  void (*multiply)(const BlockPanel& panel, const PanelProduct& product);
};

const BlockPanelKernels& BlockPanelKernelsFor(Target target, int bits);

}  // namespace tensorrt::cpu
