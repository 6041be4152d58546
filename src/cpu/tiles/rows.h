#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/tiles/panel.h"

// Passes that feed the panel kernels, and that attention makes between them.

namespace tensorrt::cpu {

/// A matrix of words, [depth, columns], at any address. Strides are in words.
struct WordMatrix {
  const void* data;
  int64_t depth;
  int64_t columns;
  int64_t depth_stride;
  int64_t column_stride;
};

/// A block of attention scores, padded to whole vectors, and the state of each row's softmax, in
/// arrays that are padded likewise.
struct ScoreBlock {
  int64_t rows = 0;
  int64_t columns = 0;
  float* scores = nullptr;
  int64_t stride = 0;
  float scale = 1;
  const float* mask = nullptr;
  int64_t mask_stride = 0;
  bool mask_repeats = false;  ///< Along each row.
  float replacing_mask = 0;   ///< As in `op::Attention`.

  /// Row r sees columns `first_seen` + r to `last_seen` + r. The others score `hidden_score`.
  int64_t first_seen = INT32_MIN;
  int64_t last_seen = INT32_MAX;
  float hidden_score = 0;

  float* maxima = nullptr;   ///< Of the scores so far.
  float* sums = nullptr;     ///< Of their exponentials, relative to the maxima.
  float* factors = nullptr;  ///< Receives what earlier exponentials shrink by, as the maxima rise.
};

struct RowKernels {
  /// Writes each of the matrix's rows `stride` words after the last, padded with zeros to vectors.
  void (*pack)(const WordMatrix& matrix, float* panel, int64_t stride);

  /// Flips the bits of `flip` in each byte, and widens it without sign to `size`: 1, 2 or 4 bytes.
  void (*widen)(const uint8_t* from, int64_t count, uint8_t flip, int64_t size, std::byte* to);

  /// Joins three planes, `stride` floats apart, into `count` pixels. `count` is a vector or more.
  void (*interleave3)(const float* planes, int64_t stride, int64_t count, float* pixels);

  /// Joins four lines of `count` bytes into words, flipping the bits of `flip`. A null line
  /// repeats `fill`.
  void (*weave)(const uint8_t* const (&lines)[4], int64_t count, uint8_t fill, uint8_t flip,
                void* words);

  /// (byte ^ flip) - zero, as floats.
  void (*to_floats)(const uint8_t* from, int64_t count, uint8_t flip, int32_t zero, float* to);

  /// Replaces each score by exp(score * scale + mask - maximum).
  void (*exponentiate)(const ScoreBlock& block);

  void (*scale_rows)(float* first, int64_t stride, int64_t rows, int64_t columns,
                     const float* factors);
};

const RowKernels& RowKernelsFor(Target target);

}  // namespace tensorrt::cpu
