// A product that passes tiles of both operands through local memory, for GPUs where that is fast.
// The work-group is ROW_LANES by COLUMN_LANES work-items, SPLITS times over. In each step every
// split takes DEPTH units, while those of the next AHEAD steps are on their way into registers.
//
// ADJACENT_ROWS is 1 if the data's pixels lie closer together than its slices.

#include "tensor.cl"

// NVIDIA moves loads from restricted pointers past a barrier, down to their first use.
#undef BUFFER
#define BUFFER(type, t) global type *t, ulong t##_offset

#include "product_normalize.cl"

#define LANES_PER_SPLIT (ROW_LANES * COLUMN_LANES)
#define TILE_ROWS (ROWS * ROW_LANES)
#define TILE_SLICES (SLICES * COLUMN_LANES)
#define STEP_UNITS (DEPTH * SPLITS)

// Odd pitches spread neighbouring rows and slices over the banks.
#define DATA_PITCH (STEP_UNITS + 1)
#define WEIGHT_PITCH (4 * STEP_UNITS + 1)
#define STAGE_SIZE (TILE_ROWS * DATA_PITCH + TILE_SLICES * WEIGHT_PITCH)
#define PARTIAL_SIZE (SPLIT_SUMS * THREADS * ROWS * SLICES)

// A work-item fetches one unit of several rows, and one channel of several slices of columns.
#define ROWS_AT_ONCE (THREADS / STEP_UNITS)
#define SLICES_AT_ONCE (THREADS / (4 * STEP_UNITS))
#define FETCHED_ROWS (TILE_ROWS / ROWS_AT_ONCE)
#define FETCHED_SLICES (TILE_SLICES / SLICES_AT_ONCE)

typedef struct {
  int row, unit;       // Of the data, within a step's tile.
  int slice, channel;  // Of the weights, likewise.
  Row rows[FETCHED_ROWS];
} Fetcher;

typedef struct {
  Sum4 values[FETCHED_ROWS];
  Sum4 factors[FETCHED_SLICES];
} Fetched;

INLINE void Fetch(OPERANDS, const Part* part, const Fetcher* fetcher, int first_unit,
                  int first_slice, Fetched* fetched) {
  int slice;
  Tap tap = TapOfUnit(g, part, first_unit + fetcher->unit, &slice);
#pragma unroll
  for (int i = 0; i < FETCHED_ROWS; ++i) {
    const Row* row = &fetcher->rows[i];
    fetched->values[i] =
        ReadData(PASS_OPERANDS, part, row->place + tap.offset, slice, Meets(g, row, &tap));
  }

  const int unit = first_unit + fetcher->channel / 4;
#if PACKED_WEIGHTS && !TRANSPOSED
  // The taps follow each other, so they can pass for further channels of the first.
  // Past the end the data is zero, so any of them will do.
  slice = min(unit, g->units - 1);
  tap.index = 0;
  tap.exists = true;
#else
  tap = TapOfUnit(g, part, unit, &slice);
#endif
#pragma unroll
  for (int j = 0; j < FETCHED_SLICES; ++j) {
    fetched->factors[j] = (Sum4)(0);
    if (!tap.exists) continue;
    fetched->factors[j] =
        ReadWeights(PASS_OPERANDS, part, tap.index, 4 * slice + fetcher->channel % 4,
                    first_slice + fetcher->slice + j * SLICES_AT_ONCE);
  }
}

INLINE void Deposit(const Fetcher* fetcher, const Fetched* fetched, local Sum4* stage) {
#pragma unroll
  for (int i = 0; i < FETCHED_ROWS; ++i) {
    stage[(fetcher->row + i * ROWS_AT_ONCE) * DATA_PITCH + fetcher->unit] = fetched->values[i];
  }
  stage += TILE_ROWS * DATA_PITCH;
#pragma unroll
  for (int j = 0; j < FETCHED_SLICES; ++j) {
    stage[(fetcher->slice + j * SLICES_AT_ONCE) * WEIGHT_PITCH + fetcher->channel] =
        fetched->factors[j];
  }
}

INLINE void Accumulate(local const Sum4* values, local const Sum4* factors,
                       Sum4 sums[ROWS][SLICES]) {
#pragma unroll
  for (int unit = 0; unit < DEPTH; ++unit) {
    Sum4 value[ROWS];
#pragma unroll
    for (int i = 0; i < ROWS; ++i) value[i] = values[i * ROW_LANES * DATA_PITCH + unit];
    // A further loop over the four channels would double the time that NVIDIA takes to compile.
#pragma unroll
    for (int j = 0; j < SLICES; ++j) {
      local const Sum4* first = factors + j * COLUMN_LANES * WEIGHT_PITCH + 4 * unit;
      const Sum4 x = first[0], y = first[1], z = first[2], w = first[3];
#pragma unroll
      for (int i = 0; i < ROWS; ++i) {
        sums[i][j] = sums[i][j] + value[i].x * x + value[i].y * y + value[i].z * z + value[i].w * w;
      }
    }
  }
}

FIXED_GROUP_KERNEL Product(TENSORS, const Geometry geometry NORM_PARAMETERS) {
  local Sum4 memory[2 * STAGE_SIZE > PARTIAL_SIZE ? 2 * STAGE_SIZE : PARTIAL_SIZE];
  const Geometry* g = &geometry;
  const uint id = get_local_id(0);
  const uint lane = id % LANES_PER_SPLIT;
  const int split = SPLIT_SUMS ? id / LANES_PER_SPLIT : 0;

  // Each four work-items form a square: NVIDIA reads local memory twice as fast if pairs agree.
  const int column_lane = lane / 4 % (COLUMN_LANES / 2) * 2 + lane % 2;
  const int row_lane = lane / (2 * COLUMN_LANES) * 2 + lane / 2 % 2;

  const TileIndex tile = TileOf(g, get_group_id(0));
  const Part part = PartOf(PASS_OPERANDS, tile.part);
  const int first_row = tile.row * TILE_ROWS;
  const int first_slice = tile.column * TILE_SLICES;

  Fetcher fetcher;
  fetcher.row = ADJACENT_ROWS ? id % ROWS_AT_ONCE : id / STEP_UNITS;
  fetcher.unit = ADJACENT_ROWS ? id / ROWS_AT_ONCE : id % STEP_UNITS;
  fetcher.slice = id / (4 * STEP_UNITS);
  fetcher.channel = id % (4 * STEP_UNITS);
#pragma unroll
  for (int i = 0; i < FETCHED_ROWS; ++i) {
    fetcher.rows[i] = RowOf(g, &part, first_row + fetcher.row + i * ROWS_AT_ONCE);
  }

  Sum4 sums[ROWS][SLICES];
#pragma unroll
  for (int slot = 0; slot < ROWS * SLICES; ++slot) sums[slot / SLICES][slot % SLICES] = (Sum4)(0);

  const int values = row_lane * DATA_PITCH + split * DEPTH;
  const int factors = TILE_ROWS * DATA_PITCH + column_lane * WEIGHT_PITCH + 4 * split * DEPTH;
  Fetched fetched[AHEAD];
#pragma unroll
  for (int i = 0; i < AHEAD; ++i) {
    Fetch(PASS_OPERANDS, &part, &fetcher, i * STEP_UNITS, first_slice, &fetched[i]);
  }
  int stage = 0;
#pragma unroll 1
  for (int unit = 0; unit < g->units;) {
#pragma unroll
    for (int i = 0; i < AHEAD; ++i, unit += STEP_UNITS) {
      Deposit(&fetcher, &fetched[i], memory + stage);
      // The barrier keeps these loads ahead of the arithmetic.
      Fetch(PASS_OPERANDS, &part, &fetcher, unit + AHEAD * STEP_UNITS, first_slice, &fetched[i]);
      barrier(CLK_LOCAL_MEM_FENCE);
      if (i == 0 || unit < g->units)
        Accumulate(memory + stage + values, memory + stage + factors, sums);
      stage = STAGE_SIZE - stage;
    }
  }

  const Share share = {first_row + row_lane, ROW_LANES, g->rows, first_slice + column_lane,
                       COLUMN_LANES};
#if SPLIT_SUMS
  barrier(CLK_LOCAL_MEM_FENCE);
  FinishSplit(PASS_OPERANDS, &part, share, sums, memory, lane, LANES_PER_SPLIT, split, SPLITS);
#else
  Finish(PASS_OPERANDS, &part, share, sums);
#endif
  NORMALIZE_ROWS(tile.row);
}
