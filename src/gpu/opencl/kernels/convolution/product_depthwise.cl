// A convolution in which each channel is its own group. A work-item takes one slice of ROWS
// neighbouring pixels of a line, whose windows overlap; with a dilation, ROWS is 1.
// TAPS, WINDOW_X and STRIDE_X are fixed, and ADJACENT_ROWS is 1 if pixels lie closer than slices.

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

kernel void Product(TENSORS, const Geometry geometry) {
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
  if (line_start >= g->rows) return;

  const Part part = PartOf(PASS_OPERANDS, 0);
  const Share share = {line_start + run * ROWS, 1, line_start + g->grid_x.value, slice, 1};
  const Row row = RowOf(g, &part, share.row);
  const int data_slice = min(slice, g->slices.value - 1);

  Sum4 sums[ROWS][1];
#pragma unroll
  for (int i = 0; i < ROWS; ++i) sums[i][0] = (Sum4)(0);

  const bool has_data = min(g->extent.x, min(g->extent.y, g->extent.z)) > 0;
#if TAPS <= 9
#pragma unroll
#else
#pragma unroll 1
#endif
  for (int first_tap = 0; has_data && first_tap < TAPS; first_tap += WINDOW_X) {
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
  Finish(PASS_OPERANDS, &part, share, sums);
}
