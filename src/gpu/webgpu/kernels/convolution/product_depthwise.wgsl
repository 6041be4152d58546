// A convolution in which each channel is its own group. A work-item takes one slice of ROWS
// neighbouring pixels of a line, whose windows overlap; with a dilation, ROWS is 1.
// TAPS, WINDOW_X and STRIDE_X are fixed, and ADJACENT_ROWS is 1 if pixels lie closer than slices.

#include product_epilogue

#define SPAN (ROWS - 1) * STRIDE_X + WINDOW_X

// Padding reads the first pixel and drops it. Behind a test, each load would wait for the last.
fn ReadPixel(place: i32, slice: i32, present: bool) -> Sum4 {
  let values = ReadData(select(0, place, present), slice, true);
#if QUANTIZED
  return select(Sum4(), Unpacked(values) - DataZero(), present);
#else
  return select(Sum4(), values, present);
#end
}

fn ReadFactors(part: Part, tap: i32, slice: i32) -> Sum4 {
#if QUANTIZED
  return Unpacked(ReadWeights(part, tap, 0, slice)) - WeightZeros(part, min(slice, (args.columns - 1) >> 2));
#else
  return ReadWeights(part, tap, 0, slice);
#end
}

var<private> sums: array<Sum4, ROWS>;

fn AddLine(row: Row, slice: i32, first_tap: i32) {
  var tap = TapOf(Part(), first_tap);
  var values: array<Sum4, SPAN>;
  unroll (x < SPAN) {
    tap.shift.x = x * args.dilation.x;
    values[x] = ReadPixel(row.place + tap.offset + tap.shift.x * args.data.pixel.x, min(slice, args.slices.x - 1), Meets(row, tap));
  }
  unroll (x < WINDOW_X) {
    let factors = ReadFactors(Part(), first_tap + x, slice);
    unroll (i < ROWS) { sums[i] += values[i * STRIDE_X + x] * factors; }
  }
}

fn Main(group: vec2i) {
  var line = item;
#if ADJACENT_ROWS
  let run = TakeDigit(&line, args.row_tiles.x);
  let line_in_image = TakeDigit(&line, args.grid_y.x);
  let slice = TakeDigit(&line, args.column_tiles.x);
  line = line * args.grid_y.x + line_in_image;
#else
  let slice = TakeDigit(&line, args.column_tiles.x);
  let run = TakeDigit(&line, args.row_tiles.x);
#end
  let first_row = line * args.grid_x.x + run * ROWS;
  if (first_row >= args.rows) { return; }

  let row = RowOf(Part(), first_row);
  if (all(args.extent > vec3i())) {
#if TAPS <= 9
    unroll (y < TAPS / WINDOW_X) { AddLine(row, slice, y * WINDOW_X); }
#else
    for (var first_tap = 0; first_tap < TAPS; first_tap += WINDOW_X) { AddLine(row, slice, first_tap); }
#end
  }

  var finished: array<Finished, ROWS>;
  unroll (i < ROWS) { finished[i] = Finish(Part(), first_row + i, slice, sums[i]); }
  unroll (i < ROWS) {
    if (run * ROWS + i < args.grid_x.x) { Write(Part(), first_row + i, slice, finished[i]); }
  }
}
