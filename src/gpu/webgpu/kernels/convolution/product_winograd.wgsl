// The transforms of Winograd's F(4x4, 3x3), which turn a 3x3 convolution into 36 matrix products
// with a quarter of the multiplications. The geometry is the convolution's, except that
// `column_tiles` and `row_tiles` count the 4x4 patches across and down an image.
//
// The transformed data and sums are [36][patch][slice]. A work-item takes one slice of one patch at
// a time: all of its lines, or just line `group.y` if ONE_LINE spares the registers. A patch that
// passes a limit of backend/winograd_limits.h is marked, and computed directly.

#include product_epilogue

#define transformed_IS_PACKED 1
#out transformed: float32, is_direct: uint8
#values patches: i32

alias Six = array<vec4f, 6>;

// (x, y, image) of its first output.
fn PatchOf(index: i32) -> vec3i {
  var rest = index;
  let x = 4 * TakeDigit(&rest, args.column_tiles.x);
  let y = 4 * TakeDigit(&rest, args.row_tiles.x);
  return vec3i(x, y, rest);
}

fn ReadPixel(corner: vec3i, x: i32, y: i32, slice: i32) -> vec4f {
  let at = vec3i(corner.xy + vec2i(x, y) + args.origin.xy, 0);
  return ReadData(corner.z * args.data.image.x + PlaceOf(args.data, at), slice, IsInside(at, args.extent));
}

// A team takes all the slices of a patch.
#kernel TransformData
#values team_size: i32
#define LINES 6 - 5 * ONE_LINE

var<workgroup> largest: array<atomic<u32>, GROUP_SIZE>;
var<workgroup> strong: array<atomic<u32>, GROUP_SIZE>;

// The largest magnitude under each output, as bits, among which a NaN is the largest.
var<private> windows: array<array<u32, 4>, 4>;

fn MagnitudeOf(values: vec4f) -> u32 {
  let bits = bitcast<vec4u>(values) & vec4u(~SIGN_BIT);
  return max(max(bits.x, bits.y), max(bits.z, bits.w));
}

fn Transform(d: Six, line: i32) -> vec4f {
  switch (line) {
    case 0: { return 4.0 * d[0] - 5.0 * d[2] + d[4]; }
    case 1: { return (d[4] - 4.0 * d[2]) + (d[3] - 4.0 * d[1]); }
    case 2: { return (d[4] - 4.0 * d[2]) - (d[3] - 4.0 * d[1]); }
    case 3: { return (d[4] - d[2]) + 2.0 * (d[3] - d[1]); }
    case 4: { return (d[4] - d[2]) - 2.0 * (d[3] - d[1]); }
    default: { return 4.0 * d[1] - 5.0 * d[3] + d[5]; }
  }
}

fn TransformSlice(index: i32, slice: i32, first_line: i32) {
  var lines: array<Six, LINES>;
  unroll (x < 6) {
    var column: Six;
    unroll (y < 6) { column[y] = ReadPixel(PatchOf(index), x, y, slice); }
    unroll (y < LINES) { lines[y][x] = Transform(column, first_line + y); }
    unroll (y < 4) {
      let high = max(MagnitudeOf(column[y]), max(MagnitudeOf(column[y + 1]), MagnitudeOf(column[y + 2])));
      unroll (i < 4) {
#if i <= x && x < i + 3
        windows[y][i] = max(windows[y][i], high);
#end
      }
    }
  }
  unroll (y < LINES) {
    unroll (x < 6) {
      transformed_Store4(4 * ((((first_line + y) * 6 + x) * args.patches + index) * args.slices.x + slice), Transform(lines[y], x));
    }
  }
}

fn Main(group: vec2i) {
  var index = item;
  let member = TakeDigit(&index, args.team_size);
  let slices = select(0, args.slices.x, index < args.patches);
  atomicStore(&largest[id], 0u);
  atomicStore(&strong[id], 0u);
  workgroupBarrier();

  for (var slice = member; slice < slices; slice += args.team_size) { TransformSlice(index, slice, ONE_LINE * group.y); }
  atomicMax(&largest[id - member], max(max(windows[0][0], windows[0][3]), max(windows[3][0], windows[3][3])));
  workgroupBarrier();

  let peak = atomicLoad(&largest[id - member]);
  let left = vec2i(args.grid_x.x, args.grid_y.x) - PatchOf(index).xy;
  var bits = 0u;
  unroll (i < 16) {
    if (any(vec2i(i % 4, i / 4) >= left) || FromBits(windows[i / 4][i % 4]) * MAX_SPREAD >= FromBits(peak)) { bits |= 1u << i; }
  }
  atomicOr(&strong[id - member], bits);
  workgroupBarrier();
  if (member == 0 && slices > 0 && group.y == 0) {
    is_direct_Store(index, u32(atomicLoad(&strong[id]) != 0xffffu || peak >= MAX_MAGNITUDE_BITS));
  }
}
#end

#kernel TransformSums
#values output_slices: Divisor
#define LINES 4 - 3 * ONE_LINE

fn Transform(m: Six, line: i32) -> vec4f {
  switch (line) {
    case 0: { return m[0] + (m[1] + m[2]) + (m[3] + m[4]); }
    case 1: { return (m[1] - m[2]) + 2.0 * (m[3] - m[4]); }
    case 2: { return (m[1] + m[2]) + 4.0 * (m[3] + m[4]); }
    default: { return (m[1] - m[2]) + 8.0 * (m[3] - m[4]) + m[5]; }
  }
}

// One output. The taps lie behind the 36 matrices of the weights, in the same form.
fn Convolve(corner: vec3i, x: i32, y: i32, column_slice: i32) -> vec4f {
  let column_slices = (args.columns + 3) >> 2;
  var sum = vec4f();
  for (var tap = 0; tap < 9; tap++) {
    let start = ((36 + tap) * column_slices + min(column_slice, column_slices - 1)) * args.slices.x;
    for (var slice = 0; slice < args.slices.x; slice++) {
      let values = ReadPixel(corner, x + tap % 3, y + tap / 3, slice);
      unroll (k < 4) { sum += values[k] * weights_Load4(16 * (start + slice) + 4 * k); }
    }
  }
  return sum;
}

fn RowAt(corner: vec3i, x: i32, y: i32) -> i32 {
  let is_inside = corner.x + x < args.grid_x.x && corner.y + y < args.grid_y.x;
  return select(args.rows, (corner.z * args.grid_y.x + corner.y + y) * args.grid_x.x + corner.x + x, is_inside);
}

fn Main(group: vec2i) {
  var index = item;
  let slice = TakeDigit(&index, args.output_slices.x);
  if (index >= args.patches) { return; }
  let corner = PatchOf(index);
  let first_line = ONE_LINE * group.y;

  if (is_direct_Load(index) != 0u) {
    for (var i = 4 * first_line; i < 4 * (first_line + LINES); i++) {
      let row = RowAt(corner, i & 3, i >> 2);
      Write(Part(), row, slice, Finish(Part(), row, slice, Convolve(corner, i & 3, i >> 2, slice)));
    }
    return;
  }

  var lines: array<Six, LINES>;
  unroll (x < 6) {
    var column: Six;
    unroll (y < 6) { column[y] = transformed_Load4(4 * (item + (y * 6 + x) * args.patches * args.output_slices.x)); }
    unroll (y < LINES) { lines[y][x] = Transform(column, first_line + y); }
  }
  unroll (y < LINES) {
    var finished: array<vec4f, 4>;
    unroll (x < 4) { finished[x] = Finish(Part(), RowAt(corner, x, first_line + y), slice, Transform(lines[y], x)); }
    unroll (x < 4) { Write(Part(), RowAt(corner, x, first_line + y), slice, finished[x]); }
  }
}
#end
