// A pointwise convolution and the depthwise one that reads it. A work-group takes SLICES slices of
// channels for a tile of the output. It computes the pixels that the tile's windows cover into
// local memory, so the wide tensor between the two is never stored.
//
// The host keeps within MAX_CHANNELS of the data, MAX_TAPS of the window and MAX_PIXELS of an area.

#define HAS_OWN_MAIN 1
#include pixel_grid

#in data, weights, bias, filter, filter_bias
#out output
// Pairs are (x, y).
#values data_view: View, output_view: View, data_extent: vec2i, output_extent: vec2i
#values window: vec2i, padding: vec2i, stride: vec2i, dilation: vec2i, tile_size: vec2i, tiles: vec2i
#values has_bias: vec2i, output_slices: i32

// A work-item of the first convolution has ROWS pixels, and fetches AHEAD slices of each at a time.
#define ROWS 2
#define AHEAD 4

var<workgroup> factors: array<array<array<vec4f, SLICES>, 4>, MAX_CHANNELS / 4>;
var<workgroup> tap_factors: array<array<vec4f, SLICES>, MAX_TAPS>;
var<workgroup> between: array<array<vec4f, SLICES>, MAX_PIXELS>;

// A rectangle of pixels is its corner and then its size.
fn PixelIn(rectangle: vec4i, index: i32) -> vec2i {
  var y = index;
  let x = TakeDigit(&y, rectangle.z);
  return rectangle.xy + vec2i(x, y);
}

fn ExpandArea(area: vec4i, image: i32, column: i32) {
  let data_slices = (args.data_view.channels + 3) >> 2;
  let lane = id % SLICES;
  let offsets = bias_LoadQuad(column, 1, args.output_view.channels - column, 0.0);
  let pixels = area.z * area.w;
  for (var first_pixel = id / SLICES * ROWS; first_pixel < pixels; first_pixel += GROUP_SIZE / SLICES * ROWS) {
    var at: array<vec2i, ROWS>;
    var sums: array<vec4f, ROWS>;
    unroll (i < ROWS) {
      at[i] = PixelIn(area, min(first_pixel + i, pixels - 1));
      sums[i] = offsets;
    }
    for (var first = 0; first < data_slices; first += AHEAD) {
      unroll (ahead < AHEAD) {
        let slice = min(first + ahead, data_slices - 1);
        unroll (i < ROWS) {
          let values = select(vec4f(), data_LoadPixel(args.data_view, vec4i(at[i], slice, image)), first + ahead < data_slices);
          unroll (c < 4) { sums[i][c] += dot(values, factors[slice][c][lane]); }
        }
      }
    }
    unroll (i < ROWS) {
      if (first_pixel + i < pixels) { between[first_pixel + i][lane] = FirstActivation4(sums[i]); }
    }
  }
}

fn Main(group: vec2i) {
  let channels = args.data_view.channels;
  let columns = args.output_view.channels;
  let taps = args.window.x * args.window.y;
  var image = group.x;
  let first_slice = TakeDigit(&image, (args.output_slices + SLICES - 1) / SLICES) * SLICES;
  let corner = PixelIn(vec4i(0, 0, args.tiles), TakeDigit(&image, args.tiles.x * args.tiles.y)) * args.tile_size;
  let tile = vec4i(corner, min(args.tile_size, args.output_extent - corner));
  let origin = corner * args.stride - args.padding;
  let end = origin + (tile.zw - 1) * args.stride + (args.window - 1) * args.dilation + 1;
  let inside = max(origin, vec2i());
  let area = vec4i(inside, max(min(end, args.data_extent) - inside, vec2i()));

  // A work-item keeps to one slice of columns throughout.
  let lane = id % SLICES;
  let column = 4 * (first_slice + lane);
  for (var i = id / SLICES; i < ((channels + 3) & ~3); i += GROUP_SIZE / SLICES) {
    let start = min(column + (i & 3), columns - 1) * channels + (i & ~3);
    factors[i >> 2][i & 3][lane] = weights_LoadQuad(start, 1, channels - (i & ~3), 0.0);
  }
  for (var tap = id / SLICES; tap < taps; tap += GROUP_SIZE / SLICES) {
    tap_factors[tap][lane] = filter_LoadQuad(column * taps + tap, taps, columns - column, 0.0);
  }
  let offsets = filter_bias_LoadQuad(column, 1, columns - column, 0.0);
  workgroupBarrier();
  ExpandArea(area, image, column);
  workgroupBarrier();

  if (first_slice + lane >= args.output_slices) { return; }
  for (var pixel = id / SLICES; pixel < tile.z * tile.w; pixel += GROUP_SIZE / SLICES) {
    let at = PixelIn(tile, pixel);
    let start = at * args.stride - args.padding - area.xy;
    var sum = offsets;
    for (var y = 0; y < args.window.y; y++) {
      for (var x = 0; x < args.window.x; x++) {
        let tap = start + vec2i(x, y) * args.dilation;
        if (all(vec2u(tap) < vec2u(area.zw))) { sum += between[tap.y * area.z + tap.x][lane] * tap_factors[y * args.window.x + x][lane]; }
      }
    }
    output_StorePixel(args.output_view, vec4i(at, first_slice + lane, image), Activation4(sum));
  }
}
