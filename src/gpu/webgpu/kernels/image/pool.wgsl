// Pools over two or three axes. The vectors are in the order (x, y, depth, unused); an image's rows
// run over both y and the depth.

#include pixel_grid

#in src
#out dst
#values src_view: View, dst_view: View, grid: Grid, size: vec4i, window: vec4i, strides: vec4i
#values dilations: vec4i, pad_before: vec4i, pad_after: vec4i, dst_height: i32, kind: i32

// As op::PoolKind.
const MAXIMUM = 0;
const AVERAGE_WITH_PADDING = 2;

fn Pixel(at: vec4i) -> vec4f {
  var layer = at.y;
  let line = TakeDigit(&layer, args.dst_height);
  let corner = vec4i(at.x, line, layer, 0) * args.strides - args.pad_before;

  var value = vec4f(select(0.0, MinusInfinity(), args.kind == MAXIMUM));
  var count = 0;
  for (var k = 0; k < args.window.z; k++) {
    for (var j = 0; j < args.window.y; j++) {
      for (var i = 0; i < args.window.x; i++) {
        let tap = corner + vec4i(i, j, k, 0) * args.dilations;
        if (any(vec4u(tap) >= vec4u(args.size))) { continue; }
        let pixel = src_LoadPixel(args.src_view, vec4i(tap.x, tap.z * args.size.y + tap.y, at.zw));
        value = select(value + pixel, select(value, pixel, (pixel > value) | AreNan(pixel)), args.kind == MAXIMUM);
        count++;
      }
    }
  }
  if (args.kind == MAXIMUM) { return value; }
  if (args.kind == AVERAGE_WITH_PADDING) {
    // Only the far end of a window can overhang the padding.
    let taps = min(args.window, (args.size + args.pad_after - corner + args.dilations - 1) / args.dilations);
    count = taps.x * taps.y * taps.z;
  }
  return value / f32(count);
}
