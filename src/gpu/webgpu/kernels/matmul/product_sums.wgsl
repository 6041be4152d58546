// The ROWS by SLICES sums that a work-item holds. With SPLIT_SUMS, several work-items hold parts of
// each, and the kernel defines `memory` with room for all of a work-group's.

#include product_epilogue

// One unit of each row, and its four channels' weights for each slice of columns.
alias Values = array<Slice, ROWS>;
alias Factors = array<array<Slice, 4>, SLICES>;

var<private> sums: array<array<Sum4, SLICES>, ROWS>;

#if sum_BYTES == 8
#include float_arithmetic
#include integers64

fn Plus(a: Sum4, b: Sum4) -> Sum4 {
  return Sum4(add_u64(a[0], b[0]), add_u64(a[1], b[1]), add_u64(a[2], b[2]), add_u64(a[3], b[3]));
}

fn Times(a: vec2u, b: Sum4) -> Sum4 {
  return Sum4(mul_u64(a, b[0]), mul_u64(a, b[1]), mul_u64(a, b[2]), mul_u64(a, b[3]));
}
#else
fn Plus(a: Sum4, b: Sum4) -> Sum4 { return a + b; }
fn Times(a: sum_Value, b: Sum4) -> Sum4 { return a * b; }
#end

#if !QUANTIZED
fn AddUnit(values: Values, factors: Factors) {
  unroll (k < 4) {
    unroll (j < SLICES) {
      unroll (i < ROWS) { sums[i][j] = Plus(sums[i][j], Times(values[i][k], factors[j][k])); }
    }
  }
}
#else
// With these, the zero points come off once, at the end.
var<private> row_totals: array<i32, ROWS>;
var<private> column_totals: array<vec4i, SLICES>;

fn ByteDot(a: u32, b: u32) -> i32 {
#if HAS_PACKED_DOTS
  return dot4I8Packed(a, b);
#else
  return dot(Unpacked(a), Unpacked(b));
#end
}

fn ByteDots(a: u32, b: vec4u) -> vec4i { return vec4i(ByteDot(a, b.x), ByteDot(a, b.y), ByteDot(a, b.z), ByteDot(a, b.w)); }

// From a word for each channel to a word for each column.
fn Transposed(words: array<Slice, 4>) -> vec4u {
  let even = vec2u(words[0], words[2]);
  let odd = vec2u(words[1], words[3]);
  let low = (even & vec2u(0x00ff00ffu)) | ((odd << vec2u(8)) & vec2u(0xff00ff00u));
  let high = ((even >> vec2u(8)) & vec2u(0x00ff00ffu)) | (odd & vec2u(0xff00ff00u));
  let first = vec2u(low.x, high.x);
  let second = vec2u(low.y, high.y);
  return vec4u((first & vec2u(0xffffu)) | (second << vec2u(16)), (first >> vec2u(16)) | (second & vec2u(0xffff0000u)));
}

fn AddUnit(values: Values, factors: Factors) {
  unroll (i < ROWS) { row_totals[i] += ByteDot(values[i], 0x01010101u) - 4 * DataZero(); }
  unroll (j < SLICES) {
    let columns = Transposed(factors[j]);
    column_totals[j] += ByteDots(0x01010101u, columns);
    unroll (i < ROWS) { sums[i][j] += ByteDots(values[i], columns); }
  }
}
#end

// Which rows and slices of columns the sums belong to.
struct Share {
  row: i32,
  row_step: i32,
  slice: i32,
  slice_step: i32,
}

// The `splits` work-items that share each of the `lanes` add their sums up in a fixed order.
fn FinishSums(part: Part, share: Share, lane: i32, lanes: i32, split: i32, splits: i32) {
  unroll (j < SLICES * QUANTIZED) {
    let zeros = WeightZeros(part, min(share.slice + j * share.slice_step, (args.columns - 1) >> 2));
    unroll (i < ROWS) { sums[i][j] -= DataZero() * column_totals[j] + zeros * row_totals[i]; }
  }
#if SPLIT_SUMS
  workgroupBarrier();
  unroll (slot < ROWS * SLICES) { memory[(slot * splits + split) * lanes + lane] = sums[slot / SLICES][slot % SLICES]; }
  workgroupBarrier();
  for (var slot = split; slot < ROWS * SLICES; slot += splits) {
    var total = Sum4();
    for (var other = 0; other < splits; other++) { total = Plus(total, memory[(slot * splits + other) * lanes + lane]); }
    let row = share.row + slot / SLICES * share.row_step;
    let slice = share.slice + slot % SLICES * share.slice_step;
    Write(part, row, slice, Finish(part, row, slice, total));
  }
#else
  var finished: array<array<Finished, SLICES>, ROWS>;
  unroll (i < ROWS) {
    unroll (j < SLICES) {
      finished[i][j] = Finish(part, share.row + i * share.row_step, share.slice + j * share.slice_step, sums[i][j]);
    }
  }
  unroll (i < ROWS) {
    unroll (j < SLICES) { Write(part, share.row + i * share.row_step, share.slice + j * share.slice_step, finished[i][j]); }
  }
#end
}
