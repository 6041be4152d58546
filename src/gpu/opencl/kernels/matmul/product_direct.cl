// A product whose work-items each keep ROWS by SLICES sums in registers and read the operands
// themselves, through the caches. It suits phones, CPUs and thin matrices. The geometry gives the
// shape of the work-group, which has at most THREADS work-items if they split their sums.

#include "product_epilogue.cl"

// A row's sums are one vector, which fills the widest registers of a CPU.
#if SLICES == 1
typedef Sum4 Wide;
#define WIDEN(slices) slices[0]
#define SLICE_OF(wide, j) wide
#elif SLICES == 2
typedef JOIN(sum_VALUE, 8) Wide;
#define WIDEN(slices) (Wide)(slices[0], slices[1])
#define SLICE_OF(wide, j) (j == 0 ? wide.lo : wide.hi)
#else
typedef JOIN(sum_VALUE, 16) Wide;
#define WIDEN(slices) (Wide)(slices[0], slices[1], slices[2], slices[3])
#define SLICE_OF(wide, j) \
  (j == 0 ? wide.lo.lo : j == 1 ? wide.lo.hi : j == 2 ? wide.hi.lo : wide.hi.hi)
#endif

kernel void Product(TENSORS, const Geometry geometry) {
  const Geometry* g = &geometry;
  const int id = get_local_id(0);
  const int row_lanes = 1 << g->row_lanes_log2;
  const int splits = SPLIT_SUMS ? 1 << g->split_log2 : 1;
  const int row_lane = id & (row_lanes - 1);
  const int split = (id >> g->row_lanes_log2) & (splits - 1);
  const int column_lane = id >> (g->row_lanes_log2 + g->split_log2);

  const TileIndex tile = TileOf(g, get_group_id(0));
  const Part part = PartOf(PASS_OPERANDS, tile.part);
  const Share share = {tile.row * row_lanes * ROWS + row_lane, row_lanes, g->rows,
                       ((tile.column << g->column_lanes_log2) + column_lane) * SLICES, 1};
#if !SPLIT_SUMS
  if (share.row >= g->rows || share.slice >= g->column_slices) return;
#endif

  Row rows[ROWS];
  Wide totals[ROWS];
#pragma unroll
  for (int i = 0; i < ROWS; ++i) {
    rows[i] = RowOf(g, &part, share.row + i * row_lanes);
    totals[i] = (Wide)(0);
  }

  for (int index = 0; index < (WINDOW_AXES ? g->taps : 1); ++index) {
    const Tap tap = TapOf(g, &part, index);
    if (!tap.exists) continue;
    bool meets[ROWS];
#pragma unroll
    for (int i = 0; i < ROWS; ++i) meets[i] = Meets(g, &rows[i], &tap);

    for (int slice = split; 4 * slice < g->channels; slice += splits) {
      Wide factors[4];
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        Sum4 slices[SLICES];
#pragma unroll
        for (int j = 0; j < SLICES; ++j) {
          slices[j] = ReadWeights(PASS_OPERANDS, &part, tap.index, 4 * slice + k, share.slice + j);
        }
        factors[k] = WIDEN(slices);
      }
#pragma unroll
      for (int i = 0; i < ROWS; ++i) {
        const Sum4 value =
            ReadData(PASS_OPERANDS, &part, rows[i].place + tap.offset, slice, meets[i]);
        totals[i] += value.x * factors[0];
        totals[i] += value.y * factors[1];
        totals[i] += value.z * factors[2];
        totals[i] += value.w * factors[3];
      }
    }
  }

  Sum4 sums[ROWS][SLICES];
#pragma unroll
  for (int i = 0; i < ROWS; ++i) {
#pragma unroll
    for (int j = 0; j < SLICES; ++j) sums[i][j] = SLICE_OF(totals[i], j);
  }
#if SPLIT_SUMS
  local Sum4 partial[THREADS * ROWS * SLICES];
  FinishSplit(PASS_OPERANDS, &part, share, sums, partial, column_lane * row_lanes + row_lane,
              row_lanes << g->column_lanes_log2, split, splits);
#else
  Finish(PASS_OPERANDS, &part, share, sums);
#endif
}
