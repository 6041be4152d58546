// A few rows times block-quantised weights, where reading the weights is all the work. SPLITS
// work-items walk along a slice of columns together, each taking 16 channels at a time.

#include "product_epilogue.cl"

#define LEVELS_PER_WORD (32 / BLOCK_BITS)
#define WORDS (16 / LEVELS_PER_WORD)

// Channels 4 * slice to 4 * slice + 3 of the 16 in `words`.
INLINE float4 LevelsOf(const uint words[WORDS], int slice) {
  const uint bits =
      words[4 * slice / LEVELS_PER_WORD] >> (4 * slice % LEVELS_PER_WORD * BLOCK_BITS);
  return convert_float4((uint4)(bits) >> ((uint4)(0, 1, 2, 3) * BLOCK_BITS) &
                        ((1u << BLOCK_BITS) - 1));
}

FIXED_GROUP_KERNEL Product(TENSORS, const Geometry geometry) {
  const Geometry* g = &geometry;
  const uint id = get_local_id(0);
  const int split = id % SPLITS;
  const int column_lane = id / SPLITS;
  const TileIndex tile = TileOf(g, get_group_id(0));
  const Part part = PartOf(PASS_OPERANDS, 0);
  const Share share = {tile.row * ROWS, 1, g->rows, tile.column * COLUMN_LANES + column_lane, 1};

  Row rows[ROWS];
  float totals[ROWS][4];
#pragma unroll
  for (int i = 0; i < ROWS; ++i) {
    rows[i] = RowOf(g, &part, share.row + i);
    totals[i][0] = totals[i][1] = totals[i][2] = totals[i][3] = 0.0f;
  }

  for (int chunk = split; 16 * chunk < g->channels; chunk += SPLITS) {
    float4 values[ROWS][4];
#pragma unroll
    for (int slot = 0; slot < 4 * ROWS; ++slot) {
      const int slice = 4 * chunk + slot % 4;
      values[slot / 4][slot % 4] =
          ReadData(PASS_OPERANDS, &part, rows[slot / 4].place, slice, slice < g->units);
    }
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      const int blocks_before = min(4 * share.slice + j, g->columns - 1) * g->blocks;
      const int block = blocks_before + Quotient(16 * chunk, g->block);
      const int first_word = (blocks_before * (g->block.value / 16) + chunk) * WORDS;
      const float zero = g->weight_zeros ? LOAD(weight_zero, block) : 1 << (BLOCK_BITS - 1);
      const float factor = LOAD(scale, block);
      uint words[WORDS];
#pragma unroll
      for (int w = 0; w < WORDS; ++w)
        words[w] = ((global const uint*)DATA(weights))[first_word + w];
#pragma unroll
      for (int i = 0; i < ROWS; ++i) {
        float4 sum = (float4)(0.0f);
#pragma unroll
        for (int slice = 0; slice < 4; ++slice)
          sum += values[i][slice] * (LevelsOf(words, slice) - zero);
        totals[i][j] += (sum.x + sum.y + sum.z + sum.w) * factor;
      }
    }
  }

  float4 sums[ROWS][1];
#pragma unroll
  for (int i = 0; i < ROWS; ++i) {
    sums[i][0] = (float4)(totals[i][0], totals[i][1], totals[i][2], totals[i][3]);
  }
#if SPLIT_SUMS
  local float4 partial[THREADS * ROWS];
  FinishSplit(PASS_OPERANDS, &part, share, sums, partial, column_lane, COLUMN_LANES, split, SPLITS);
#else
  Finish(PASS_OPERANDS, &part, share, sums);
#endif
}
