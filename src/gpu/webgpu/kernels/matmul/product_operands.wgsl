// Finds and reads the operands of a product. product_geometry.h explains the terms and the values.
// Besides the tensors, the host defines:
//
//   sum             the type in which products add up
//   WINDOW_AXES     2 or 3; or 0 if there is one tap and no padding
//   TRANSPOSED      1 for a transposed convolution
//   QUANTIZED       1 for 8-bit data and weights
//   PACKED_WEIGHTS  1 if the weights are [column slice][tap][channel][4], with whole slices

#in data, weights, bias, residual
#if QUANTIZED
#in data_zero, weight_zero, scale
#end
#out output

// Of a Step or a Divisor, only `x` is used here.
alias Step = vec2i;
alias Divisor = vec3i;

struct View {
  @align(16) pixel: Step, line: Step, plane: Step, image: Step, slice: Step, part: Step, channel: i32,
}

struct WeightView {
  @align(16) column_slice: Step, tap: Step, channel: Step, part: Step, column: i32,
}

#values rows: i32, columns: i32, channels: i32, column_slices: i32, taps: i32, units: i32
#values slices: Divisor, column_tiles: Divisor, row_tiles: Divisor
#values row_lanes_log2: u32, split_log2: u32, column_lanes_log2: u32
#values grid_x: Divisor, grid_y: Divisor, grid_z: Divisor, window_x: Divisor, window_y: Divisor
#values extent: vec3i, stride: vec3i, origin: vec3i, dilation: vec3i
#values data: View, output: View, residual: View, weights: WeightView
#values low: f32, high: f32, sum_factor: f32, has_bias: i32, has_residual: i32, part_columns: i32
#values parts: i32, part_x: Divisor, part_y: Divisor, part_z: Divisor
#values data_parts: vec3i, weight_parts: vec3i, has_data_zero: i32, weight_zeros: i32, scales: i32
#values full_window: vec3i, full_dilation: vec3i, tap_step: vec3i, output_origin: vec3i, output_extent: vec3i
#values numbers: array<vec4f, 4>

alias Sum4 = sum_Quad;

fn IsInside(at: vec3i, extent: vec3i) -> bool {
  let inside = vec3u(at) < vec3u(extent);
  return inside.x & inside.y & (inside.z | (WINDOW_AXES < 3));
}

fn PlaceOf(view: View, at: vec3i) -> i32 {
  return at.x * view.pixel.x + at.y * view.line.x + select(0, at.z * view.plane.x, WINDOW_AXES == 3);
}

// ---- Parts ----

struct Part {
  data: i32,
  weights: i32,
  output: i32,  // How many of the output's `part` steps.
  first_column: i32,
  phase: vec3i,  // These three are of a transposed convolution.
  first_tap: vec3i,
  first_shift: vec3i,
}

fn Phases() -> vec3i { return vec3i(args.part_x.x, args.part_y.x, args.part_z.x); }

fn PartOf(index: i32) -> Part {
  var part: Part;
  if (args.parts > 1) {
    var outer = index;
    unroll (axis < 3) { part.phase[axis] = TakeDigit(&outer, Phases()[axis]); }
    part.data = outer * args.data.part.x + dot(part.phase, args.data_parts);
    part.weights = outer * args.weights.part.x + dot(part.phase, args.weight_parts);
    part.output = select(index, outer, TRANSPOSED != 0);
    part.first_column = outer * args.part_columns;
  }
  // The first tap that reaches outputs of this phase, or the window's size if none does.
  unroll (axis < 3 * TRANSPOSED) {
    var first = args.full_window[axis];
    for (var tap = min(args.tap_step[axis], first) - 1; tap >= 0; tap--) {
      if (tap * args.full_dilation[axis] % Phases()[axis] == part.phase[axis]) { first = tap; }
    }
    part.first_tap[axis] = first;
    part.first_shift[axis] = (part.phase[axis] - first * args.full_dilation[axis]) / Phases()[axis];
  }
  return part;
}

struct Tile {
  row: i32,
  column: i32,
  part: i32,
}

fn TileOf(group: vec2i) -> Tile {
  var rest = group.x;
  let column = TakeDigit(&rest, args.column_tiles.x);
  let row = TakeDigit(&rest, args.row_tiles.x);
  return Tile(row, column, rest);
}

// ---- Rows and taps ----

// (x, y, z, image)
fn PixelOf(row: i32) -> vec4i {
  var rest = row;
  var at = vec4i(TakeDigit(&rest, args.grid_x.x), 0, 0, 0);
  at.y = TakeDigit(&rest, args.grid_y.x);
  if (WINDOW_AXES == 3) { at.z = TakeDigit(&rest, args.grid_z.x); }
  return vec4i(at.xyz, rest);
}

// Where a row's window starts in the data.
struct Row {
  place: i32,
  at: vec3i,
}

// Rows past the end repeat the last one, so that reading them needs no test.
fn RowOf(part: Part, index: i32) -> Row {
  let pixel = PixelOf(min(index, args.rows - 1));
  let at = pixel.xyz * args.stride + args.origin;
  return Row(part.data + pixel.w * args.data.image.x + PlaceOf(args.data, at), at);
}

struct Tap {
  offset: i32,  // From the start of the window.
  shift: vec3i,
  index: i32,  // Among the weights' taps.
  exists: bool,
}

fn TapOf(part: Part, index: i32) -> Tap {
#if !WINDOW_AXES
  return Tap(0, vec3i(), 0, true);
#else
  var rest = index;
  var at = vec3i(TakeDigit(&rest, args.window_x.x), 0, 0);
  if (WINDOW_AXES == 3) { at.y = TakeDigit(&rest, args.window_y.x); }
  at[WINDOW_AXES - 1] = rest;
  let shift = part.first_shift + at * args.dilation;
#if TRANSPOSED
  at = part.first_tap + at * args.tap_step;
  let number = (at.z * args.full_window.y + at.y) * args.full_window.x + at.x;
  return Tap(PlaceOf(args.data, shift), shift, number, IsInside(at, args.full_window));
#else
  return Tap(PlaceOf(args.data, shift), shift, index, true);
#end
#end
}

// Whether the tap meets data, not padding.
fn Meets(row: Row, tap: Tap) -> bool {
  return tap.exists & ((WINDOW_AXES == 0) | IsInside(row.at + tap.shift, args.extent));
}

// ---- Reading ----

#if QUANTIZED
// A slice is four signed bytes in a word. Unsigned ones are lowered by 128, like their zero points.
alias Slice = u32;

fn DataZero() -> i32 { return i32(data_zero_Load(0)) - ${128 * !data_IS_SIGNED}; }

fn WeightZeros(part: Part, column_slice: i32) -> vec4i {
  let each = i32(args.weight_zeros > 1);
  let zeros = weight_zero_LoadQuad(each * (part.first_column + 4 * column_slice), each, args.columns - 4 * column_slice, weight_zero_Value());
  return vec4i(zeros) - ${128 * !weights_IS_SIGNED};
}

fn Packed(bytes: vec4i) -> u32 { return dot(vec4u(bytes & vec4i(0xff)), vec4u(1u, 0x100u, 0x10000u, 0x1000000u)); }

fn Unpacked(word: u32) -> vec4i { return (vec4i(bitcast<i32>(word)) << vec4u(24, 16, 8, 0)) >> vec4u(24); }
#else
alias Slice = Sum4;

fn ToSlice(quad: data_Quad) -> Slice {
#if sum_BYTES == 8
  return quad;
#else
  return Slice(quad);
#end
}
#end

// A slice of the data from the pixel at `place`. It stands for zeros unless `present`.
fn ReadData(place: i32, slice: i32, present: bool) -> Slice {
  let start = place + slice * args.data.slice.x;
  let count = args.channels - 4 * slice;
#if !QUANTIZED
  if (!present) { return Slice(); }
  return ToSlice(data_LoadQuad(start, args.data.channel, count, data_Value()));
#else
  if (!present) { return Packed(vec4i(DataZero())); }
#if data_IS_PACKED
  return data_ReadCell(start >> 2) ^ (0x80808080u * ${!data_IS_SIGNED}u);
#else
  return Packed(vec4i(data_LoadQuad(start, args.data.channel, count, data_zero_Load(0))) - ${128 * !data_IS_SIGNED});
#end
#end
}

// The weights that join one channel at one tap to a slice of columns. Slices past the end repeat
// the last one.
fn ReadWeights(part: Part, tap: i32, channel: i32, wanted_slice: i32) -> Slice {
  let column_slice = min(wanted_slice, (args.columns - 1) >> 2);
  let start = part.weights + column_slice * args.weights.column_slice.x + tap * args.weights.tap.x +
              channel * select(args.weights.channel.x, 4, PACKED_WEIGHTS != 0);
  let count = select(0, args.columns - 4 * column_slice, channel < args.channels);
#if !QUANTIZED
  return ToSlice(weights_LoadQuad(start, args.weights.column, count, weights_Value()));
#elif weights_IS_PACKED
  return weights_ReadCell(start >> 2) ^ (0x80808080u * ${!weights_IS_SIGNED}u);
#else
  return Packed(vec4i(weights_LoadQuad(start, args.weights.column, count, weights_Value())) - ${128 * !weights_IS_SIGNED});
#end
}
