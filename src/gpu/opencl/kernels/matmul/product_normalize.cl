// Normalises the rows of a matrix product in the same launch. The work-groups that share some rows
// count themselves in as they finish, and the last to arrive does the work. None waits for another.
// The host defines NORM_QUADS: the slices of a row that each work-item takes, if any.

#include "arrivals.cl"
#include "product_epilogue.cl"

#ifdef NORM_QUADS
#define NORM_ROWS (ROWS * ROW_LANES)
#define NORM_LANES (THREADS / NORM_ROWS)

typedef struct {
  float epsilon;
  int subtracts_mean, has_gain, has_shift;
} Norm;

#define NORM_TENSORS INPUT(gain), INPUT(shift), OUTPUT(normalized)

// The kernel's further parameters, and its last statement. `arrivals` starts and ends as zeros.
#define NORM_PARAMETERS , NORM_TENSORS, global int *arrivals, const Norm norm
#define NORMALIZE_ROWS(row_tile)                                                               \
  local float row_sums[2 * THREADS];                                                           \
  local int is_last;                                                                           \
  if (!ArrivesLast(arrivals + row_tile, g->column_tiles.value, &is_last)) return;              \
  NormalizeRows(PASS_OPERANDS, PASS_PACKED(gain), PASS_PACKED(shift), PASS_TARGET(normalized), \
                &norm, row_tile, row_sums)

INLINE float SumOverRow(float4 part, local float* sums) {
  const uint id = get_local_id(0);
  sums[id] = (part.x + part.y) + (part.z + part.w);
  barrier(CLK_LOCAL_MEM_FENCE);
  float sum = 0.0f;
#pragma unroll
  for (int lane = 0; lane < NORM_LANES; ++lane) sum += sums[id - id % NORM_LANES + lane];
  return sum;
}

INLINE int NormColumn(int quad) { return 4 * (get_local_id(0) % NORM_LANES + quad * NORM_LANES); }

INLINE void NormalizeRows(OPERANDS, NORM_TENSORS, const Norm* norm, int row_tile,
                          local float* sums) {
  const int row = row_tile * NORM_ROWS + get_local_id(0) / NORM_LANES;
  const int start = min(row, g->rows - 1) * g->columns;

  // Reads past the end repeat the last slice, so that they need no test and all overlap.
  float4 values[NORM_QUADS], total = (float4)(0.0f);
#pragma unroll
  for (int i = 0; i < NORM_QUADS; ++i) {
    values[i] = LOAD4(output, start + min(NormColumn(i), g->columns - 4));
    total += NormColumn(i) < g->columns ? values[i] : (float4)(0.0f);
  }
  const float sum = SumOverRow(total, sums);
  const float mean = norm->subtracts_mean ? sum / g->columns : 0.0f;

  total = (float4)(0.0f);
#pragma unroll
  for (int i = 0; i < NORM_QUADS; ++i) {
    values[i] -= mean;
    total += NormColumn(i) < g->columns ? values[i] * values[i] : (float4)(0.0f);
  }
  const float factor = rsqrt(SumOverRow(total, sums + THREADS) / g->columns + norm->epsilon);

#pragma unroll
  for (int i = 0; i < NORM_QUADS; ++i) {
    const int column = min(NormColumn(i), g->columns - 4);
    values[i] *= factor;
    if (norm->has_gain) values[i] *= LOAD4(gain, column);
    if (norm->has_shift) values[i] += LOAD4(shift, column);
  }
#pragma unroll
  for (int i = 0; i < NORM_QUADS; ++i) {
    if (row >= g->rows || NormColumn(i) >= g->columns) continue;
    STORE4(normalized, start + NormColumn(i), values[i]);
  }
}
#else
#define NORM_PARAMETERS
#define NORMALIZE_ROWS(row_tile)
#endif
