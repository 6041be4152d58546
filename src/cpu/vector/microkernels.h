#pragma once

#include <array>
#include <cstdint>

#include "cpu/vector/target.h"
#include "graph/ops/images.h"

// The inner loops that are compiled for each target. Sizes and strides count elements.

namespace tensorrt::cpu {

struct CopyBlock {
  const void* from;
  int64_t from_row_stride;
  int64_t from_column_stride;
  void* to;
  int64_t to_row_stride;
  int64_t to_column_stride;
  int64_t rows;
  int64_t columns;
};

using CopyFunction = void (*)(const CopyBlock& block);

/// Up to three nested loops over the positions whose elements are combined.
struct Taps {
  std::array<int64_t, 3> counts{1, 1, 1};
  std::array<int64_t, 3> strides{};

  /// Windows of the same shape, side by side. Their results follow each other.
  int64_t windows = 1;
  int64_t window_stride = 0;
};

/// Combines the taps that start at each of `columns` neighbouring elements, and divides by
/// `divisor`.
using CombineFunction = void (*)(const void* from, const Taps& taps, int64_t columns,
                                 int64_t divisor, void* to);

struct NormalizeRows {
  const float* from;
  const float* scale;  ///< May be null, as may the bias.
  const float* bias;
  float* to;
  int64_t rows;
  int64_t columns;
  float epsilon;
  bool subtract_mean;
};

/// Output i is the sum over t < taps of weights[k] times the run at offsets[k], where k is
/// i * taps + t.
struct BlendTable {
  const int32_t* offsets;  ///< In runs.
  const float* weights;
  int64_t outputs;
  int64_t taps;
};

/// One row of UnpackPixels. Every list has `room` elements, a multiple of 16.
struct PixelRow {
  const op::UnpackPixels* unpack;
  const op::PixelRecipe* recipe;
  const int32_t* words;  ///< Of three components each: a list for each neighbour, in reading order.
  int sides;             ///< Neighbours along each axis: 1 or 2.
  int64_t room;
  const float* right_shares;
  float lower_share;
  float* planes;
};

/// Top, left, bottom, right and area.
using Box = std::array<float, 5>;

struct Microkernels {
  /// Of any 4-byte elements. Both column strides are 1.
  CopyFunction copy_rows;
  /// Of any 4-byte elements. `from_row_stride` and `to_column_stride` are 1.
  CopyFunction transpose;
  CopyFunction transpose_halves, transpose_bytes;

  CombineFunction sum, min, max;
  CombineFunction max_of_uint8, max_of_int8;

  /// In which of `extent` rows, `stride` apart, each column first has its wanted value; or -1.
  /// `found` has room for whole vectors.
  void (*locate)(const float* from, int64_t extent, int64_t stride, int64_t columns,
                 const float* wanted, int32_t* found);

  void (*softmax_row)(const float* from, int64_t extent, bool log, float* to);
  /// Over `extent` rows that are `stride` apart, for each of `columns` columns.
  void (*softmax_columns)(const float* from, int64_t extent, int64_t stride, int64_t columns,
                          bool log, float* to);
  void (*normalize)(const NormalizeRows& rows);

  /// Weighted sums of runs of `length` floats. For several outputs, `from` has 64 bytes to spare.
  void (*blend)(const float* from, const BlendTable& table, int64_t length, float* to);
  /// The same for a length of 1, but with k as t * outputs + i.
  void (*blend_points)(const float* from, const BlendTable& table, float* to);

  void (*blend_pixels)(const PixelRow& row);

  /// Whether its intersection over union with one of `count` boxes exceeds the limit. Those have a
  /// list for each field, `stride` apart.
  bool (*overlaps_any)(const Box& box, const float* others, int64_t stride, int64_t count,
                       float limit);
};

const Microkernels& MicrokernelsFor(Target target);

}  // namespace tensorrt::cpu
