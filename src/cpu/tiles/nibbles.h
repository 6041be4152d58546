#pragma once

#include <string_view>
#include <vector>

#include "cpu/tiles/panel.h"

// Products of 4-bit weights with data that is rounded to 8 bits, in integer dot products.
//
// A band is two vectors of columns. Its weights are words of eight levels, [block][word][column];
// its scales and zero points are [block][column]. A row of data has each block's bytes, with the
// even ones of every eight first, and then the block's `RoundedBlock`.

namespace tensorrt::cpu {

struct RoundedBlock {
  float scale;
  int32_t offset;  ///< -8 times the sum of the bytes.
};

struct NibbleBlocks {
  int64_t size;   ///< A multiple of 16.
  int64_t count;  ///< In a band.

  /// 1, or 2 for 8-bit weights, whose blocks have all their low nibbles and then the high ones.
  int64_t halves;
  bool is_narrow;  ///< The scales are the upper 16 bits of floats.

  // From the first column of a product on.
  const std::byte* scales = nullptr;
  const float* zeros = nullptr;  ///< Null for the middle of the range.

  int64_t ScaleBytes() const { return is_narrow ? 2 : 4; }
  int64_t WeightBytesPerColumn() const { return count * halves * size / 2; }
  int64_t DataBytes() const { return size + sizeof(RoundedBlock); }
};

struct NibbleKernel {
  std::string_view name;
  int64_t band_columns;

  /// One row, into all its blocks. A NaN or an infinity makes its block's scale NaN.
  void (*round)(const float* from, int64_t depth, const NibbleBlocks& blocks, std::byte* to);

  /// `product.weights` is the first band, and the others follow it.
  void (*multiply)(const NibbleBlocks& blocks, const PanelProduct& product);
};

/// Those that the processor can run, best first. The narrowest targets have none.
std::vector<const NibbleKernel*> NibbleKernelsFor(Target target);

}  // namespace tensorrt::cpu
