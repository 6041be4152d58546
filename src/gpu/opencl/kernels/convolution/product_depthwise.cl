// A convolution in which each channel is its own group. A work-item takes one slice of ROWS
// neighbouring pixels of a line, whose windows overlap; with a dilation, ROWS is 1.
// TAPS, WINDOW_X and STRIDE_X are fixed, and ADJACENT_ROWS is 1 if pixels lie closer than slices.
// LINES_AT_ONCE is how many lines of the window are fetched together.
//
// If it NORMALIZES, a work-group has all the slices of its pixels, and takes their layer norm.

#include "lines.cl"
#include "product_epilogue.cl"

#define SPAN ((ROWS - 1) * STRIDE_X + WINDOW_X)

// Padding reads the first pixel and drops it. Behind a test, each load would wait for the last.
INLINE Sum4 ReadPixel(OPERANDS, const Part* part, int2 place, int slice, bool present) {
#if IS_TEXTURE(data)
  return ReadData(PASS_OPERANDS, part, place, slice, present);
#else
  const Sum4 value = ReadData(PASS_OPERANDS, part, present ? place : (int2)(0), slice, true);
  return present ? value : (Sum4)(0);
#endif
}

#if NORMALIZES
#define NORM_PARAMETERS , INPUT(gain), INPUT(shift), float epsilon, int2 has_gain_and_shift
#else
#define NORM_PARAMETERS
#endif

kernel void Product(TENSORS, const Geometry geometry NORM_PARAMETERS) {
  const Geometry* g = &geometry;
  int line = get_global_id(0);
  int slice, run;
  if (ADJACENT_ROWS) {
    run = TakeDigit(&line, g->row_tiles);
    const int line_in_image = TakeDigit(&line, g->grid_y);
    slice = TakeDigit(&line, g->column_tiles);
    line = line * g->grid_y.value + line_in_image;
  } else {
    slice = TakeDigit(&line, g->column_tiles);
    run = TakeDigit(&line, g->row_tiles);
  }
  const int line_start = line * g->grid_x.value;
#if !NORMALIZES
  if (line_start >= g->rows) return;
#endif

  const Part part = PartOf(PASS_OPERANDS, 0);
  const Share share = {line_start + run * ROWS, 1, line_start + g->grid_x.value, slice, 1};
  const Row row = RowOf(g, &part, share.row);
  const int data_slice = min(slice, g->slices.value - 1);

  Sum4 sums[ROWS][1];
#pragma unroll
  for (int i = 0; i < ROWS; ++i) sums[i][0] = (Sum4)(0);

  const bool has_data = min(g->extent.x, min(g->extent.y, g->extent.z)) > 0;
#pragma unroll 1
  for (int first = 0; has_data && first < TAPS; first += LINES_AT_ONCE * WINDOW_X) {
#pragma unroll
    for (int y = 0; y < LINES_AT_ONCE; ++y) {
      const int first_tap = first + y * WINDOW_X;
      if (TAPS % (LINES_AT_ONCE * WINDOW_X) != 0 && first_tap >= TAPS) break;
      Tap tap = TapOf(g, &part, first_tap);
      Sum4 values[SPAN];
#pragma unroll
      for (int x = 0; x < SPAN; ++x) {
        tap.shift.x = x * g->dilation.x;
        const int2 place = row.place + tap.offset + Steps(tap.shift.x, g->data.pixel);
        values[x] = ReadPixel(PASS_OPERANDS, &part, place, data_slice, Meets(g, &row, &tap));
      }
#pragma unroll
      for (int x = 0; x < WINDOW_X; ++x) {
        const Sum4 factor = ReadWeights(PASS_OPERANDS, &part, first_tap + x, 0, slice);
#pragma unroll
        for (int i = 0; i < ROWS; ++i) sums[i][0] += values[i * STRIDE_X + x] * factor;
      }
    }
  }
#if NORMALIZES
  const float4 offset = g->has_bias ? LOAD4(bias, 4 * slice) : (float4)(0.0f);
  const float4 factor = has_gain_and_shift.x ? LOAD4(gain, 4 * slice) : (float4)(1.0f);
  const float4 addend = has_gain_and_shift.y ? LOAD4(shift, 4 * slice) : (float4)(0.0f);

  // Each lane of these vectors belongs to one of up to four pixels.
  local float4 shared[256];
  const Team team = JoinTeam((int2)(g->column_slices, 1));
  float4 means = 0, spreads = 0;
#pragma unroll
  for (int i = ROWS - 1; i >= 0; --i) {
    sums[i][0] = sums[i][0] * g->sum_factor + offset;
    means = (float4)(SumOfLanes(sums[i][0]), means.xyz);
  }
  TEAM_COMBINE(team, shared, means, PLUS);
#pragma unroll
  for (int i = ROWS - 1; i >= 0; --i) {
    sums[i][0] -= (i == 0 ? means.x : i == 1 ? means.y : i == 2 ? means.z : means.w) / g->columns;
    spreads = (float4)(SumOfLanes(sums[i][0] * sums[i][0]), spreads.xyz);
  }
  TEAM_COMBINE(team, shared, spreads, PLUS);
#pragma unroll
  for (int i = 0; i < ROWS; ++i, spreads = spreads.yzwx) {
    if (share.row + i >= min(share.row_end, g->rows)) return;
    const float4 result = sums[i][0] * rsqrt(spreads.x / g->columns + epsilon) * factor + addend;
    STORE4(output, (share.row + i) * g->columns + 4 * slice, result);
  }
#else
  Finish(PASS_OPERANDS, &part, share, sums);
#endif
}
