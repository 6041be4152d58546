// A product on NVIDIA's tensor cores, with half operands and float sums, or with bytes and
// integer sums. A step is 32 channels.
//
// The weights are the instruction's 16 by 16 operand, packed in the order in which lanes hold it.
// The data is its 16 by 8 operand. The order of a sum is vacant, so a lane simply takes eight
// neighbouring channels of one row. Both thus move in fragments of 16 bytes a lane, with no
// shuffling, and a lane ends up with whole slices of the output.
//
// A warp is 4 row lanes by 8 column lanes, and fetches AHEAD steps at a time into its own
// registers. Sharing them through local memory pays only on products large enough for
// product_wgmma.cl. WIDE_DATA is 1 if the data already consists of aligned runs of eight channels.

#define TENSOR_CORES
#include "product_normalize.cl"
#include "tensor_cores.cl"

#define ROW_WARPS (ROW_LANES / 4)
#define COLUMN_WARPS (COLUMN_LANES / 8)
#define WARPS (ROW_WARPS * COLUMN_WARPS)

// For one warp and one step. A fragment is 8 rows of data, or a quarter of 32 columns of weights.
#define DATA_FRAGMENTS (ROWS / 2)
#define PANEL_FRAGMENTS (QUANTIZED ? 2 : 4)
#define WEIGHT_FRAGMENTS (SLICES * PANEL_FRAGMENTS)
#define PANEL_SIZE (PANEL_FRAGMENTS * 32)

#if QUANTIZED
typedef uint2 Run;

#if SIGNED_DATA
#define DATA_KIND ".s8"
#else
#define DATA_KIND ".u8"
#endif
#if SIGNED_WEIGHTS
#define WEIGHT_KIND ".s8"
#else
#define WEIGHT_KIND ".u8"
#endif

INLINE int4 MultiplyAddBytes(uint4 left, uint2 right, int4 sums) {
  int a = sums.x, b = sums.y, c = sums.z, d = sums.w;
  __asm__ volatile("mma.sync.aligned.m16n8k32.row.col.s32" WEIGHT_KIND DATA_KIND
                   ".s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                   : "+r"(a), "+r"(b), "+r"(c), "+r"(d)
                   : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "r"(right.x),
                     "r"(right.y));
  return (int4)(a, b, c, d);
}

INLINE uint ZeroPoints(const Part* part) { return (part->data_zero & 0xff) * 0x01010101u; }

INLINE Run RunOf(const Part* part, int4 low, int4 high) {
  return as_uint2(convert_uchar8((int8)(low, high) + part->data_zero));
}

// The data keeps its zero point. One more fragment, of zero points alone, sums what that adds.
INLINE void Accumulate(const Part* part, const Run values[DATA_FRAGMENTS],
                       const uint4 factors[WEIGHT_FRAGMENTS],
                       Sum4 totals[DATA_FRAGMENTS + 1][2 * SLICES]) {
#pragma unroll
  for (int j = 0; j < 2 * SLICES; ++j) {
#pragma unroll
    for (int i = 0; i < DATA_FRAGMENTS; ++i) {
      totals[i][j] = MultiplyAddBytes(factors[j], values[i], totals[i][j]);
    }
    totals[DATA_FRAGMENTS][j] =
        MultiplyAddBytes(factors[j], (uint2)(ZeroPoints(part)), totals[DATA_FRAGMENTS][j]);
  }
}
#else
typedef uint4 Run;

INLINE Run RunOf(const Part* part, float4 low, float4 high) {
  return (uint4)(ToHalves(low.lo), ToHalves(low.hi), ToHalves(high.lo), ToHalves(high.hi));
}

// A panel's fragments are its two halves of the channels, each for two pairs of columns.
INLINE void Accumulate(const Part* part, const Run values[DATA_FRAGMENTS],
                       const uint4 factors[WEIGHT_FRAGMENTS],
                       Sum4 totals[DATA_FRAGMENTS][2 * SLICES]) {
#pragma unroll
  for (int second = 0; second < 2; ++second) {
#pragma unroll
    for (int j = 0; j < 2 * SLICES; ++j) {
#pragma unroll
      for (int i = 0; i < DATA_FRAGMENTS; ++i) {
        totals[i][j] = MultiplyAdd(factors[j / 2 * 4 + 2 * second + j % 2],
                                   second ? values[i].zw : values[i].xy, totals[i][j]);
      }
    }
  }
}
#endif

typedef struct {
  int unit;  // Within a step.
  int steps;
  Row rows[DATA_FRAGMENTS];
  global const uint4* panels[SLICES];
} Fetcher;

// Steps past the end give zeros.
INLINE void Fetch(OPERANDS, const Part* part, const Fetcher* fetcher, int step,
                  Run values[DATA_FRAGMENTS], uint4 factors[WEIGHT_FRAGMENTS]) {
#pragma unroll
  for (int j = 0; j < WEIGHT_FRAGMENTS; ++j) {
    global const uint4* panel = fetcher->panels[j / PANEL_FRAGMENTS] + step * PANEL_SIZE;
    factors[j] = LoadIf(panel + j % PANEL_FRAGMENTS * 32, step < fetcher->steps);
  }

  int slice;
  const Tap tap = TapOfUnit(g, part, 8 * step + fetcher->unit, &slice);
#if !WIDE_DATA
  int next_slice;
  Tap next = TapOfUnit(g, part, 8 * step + fetcher->unit + 1, &next_slice);
  next.exists &= 4 * next_slice < g->channels;
#endif
#pragma unroll
  for (int i = 0; i < DATA_FRAGMENTS; ++i) {
    const Row* row = &fetcher->rows[i];
#if WIDE_DATA && QUANTIZED
    values[i] = LoadPairOr(DATA(data) + (row->place.x + tap.offset.x + 4 * slice),
                           Meets(g, row, &tap), ZeroPoints(part));
#elif WIDE_DATA
    values[i] = LoadIf(DATA(data) + (row->place.x + tap.offset.x + 4 * slice), Meets(g, row, &tap));
#else
    const Sum4 low =
        ReadData(PASS_OPERANDS, part, row->place + tap.offset, slice, Meets(g, row, &tap));
    const Sum4 high =
        ReadData(PASS_OPERANDS, part, row->place + next.offset, next_slice, Meets(g, row, &next));
    values[i] = RunOf(part, low, high);
#endif
  }
}

FIXED_GROUP_KERNEL Product(TENSORS, const Geometry geometry NORM_PARAMETERS) {
  const Geometry* g = &geometry;
  const uint id = get_local_id(0);
  const int lane = id % 32;
  const int row_warp = id / 32 % ROW_WARPS;
  const int column_warp = id / (32 * ROW_WARPS) % COLUMN_WARPS;
  const int split = SPLIT_SUMS ? id / (32 * WARPS) : 0;

  const TileIndex tile = TileOf(g, get_group_id(0));
  const Part part = PartOf(PASS_OPERANDS, tile.part);
  const int first_row = (tile.row * ROW_WARPS + row_warp) * 4 * ROWS;
  const int first_panel = (tile.column * COLUMN_WARPS + column_warp) * SLICES;

  Fetcher fetcher;
  fetcher.unit = lane % 4 * 2;
  fetcher.steps = (g->units + 7) >> 3;
#pragma unroll
  for (int i = 0; i < DATA_FRAGMENTS; ++i) {
    // The instruction gives a lane two neighbouring rows; this order makes them four apart.
    fetcher.rows[i] = RowOf(g, &part, first_row + 8 * i + lane / 8 + (lane & 4));
  }
#pragma unroll
  for (int j = 0; j < SLICES; ++j) {
    const int panel = min(first_panel + j, (g->columns - 1) >> 5);
    fetcher.panels[j] = (global const uint4*)(DATA(weights) + part.weights.x) +
                        (panel * fetcher.steps * PANEL_SIZE + lane);
  }

  Sum4 totals[DATA_FRAGMENTS + QUANTIZED][2 * SLICES];
#pragma unroll
  for (int i = 0; i < DATA_FRAGMENTS + QUANTIZED; ++i) {
#pragma unroll
    for (int j = 0; j < 2 * SLICES; ++j) totals[i][j] = (Sum4)(0);
  }

  Run values[AHEAD][DATA_FRAGMENTS];
  uint4 factors[AHEAD][WEIGHT_FRAGMENTS];
#pragma unroll
  for (int stage = 0; stage < AHEAD; ++stage) {
    Fetch(PASS_OPERANDS, &part, &fetcher, split + stage * SPLITS, values[stage], factors[stage]);
  }
#pragma unroll 1
  for (int step = split; step < fetcher.steps; step += AHEAD * SPLITS) {
#pragma unroll
    for (int stage = 0; stage < AHEAD; ++stage) {
      Accumulate(&part, values[stage], factors[stage], totals);
      Fetch(PASS_OPERANDS, &part, &fetcher, step + (AHEAD + stage) * SPLITS, values[stage],
            factors[stage]);
    }
  }

  Sum4 sums[ROWS][SLICES];
#pragma unroll
  for (int i = 0; i < DATA_FRAGMENTS; ++i) {
#pragma unroll
    for (int j = 0; j < SLICES; ++j) {
#if QUANTIZED
      totals[i][2 * j] -= totals[DATA_FRAGMENTS][2 * j];
      totals[i][2 * j + 1] -= totals[DATA_FRAGMENTS][2 * j + 1];
#endif
      sums[2 * i][j] = (Sum4)(totals[i][2 * j].even, totals[i][2 * j + 1].even);
      sums[2 * i + 1][j] = (Sum4)(totals[i][2 * j].odd, totals[i][2 * j + 1].odd);
    }
  }
  const Share share = {first_row + lane % 4, 4, g->rows, 8 * first_panel + lane / 4, 8};
#if SPLIT_SUMS
  local Sum4 partial[THREADS * ROWS * SLICES];
  FinishSplit(PASS_OPERANDS, &part, share, sums, partial, id % (32 * WARPS), 32 * WARPS, split,
              SPLITS);
#else
  Finish(PASS_OPERANDS, &part, share, sums);
#endif
  NORMALIZE_ROWS(tile.row);
}
