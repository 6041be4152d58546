// Each pixel is a weighted sum of taps.y rows by taps.x columns, which tables name.

#include pixel_grid

#in src, rows: int32, row_weights: float32, columns: int32, column_weights: float32
#out dst
#values src_view: View, dst_view: View, grid: Grid, size: vec2i, taps: vec2i

fn Pixel(at: vec4i) -> vec4f {
  var sum = vec4f();
  for (var a = at.y * args.taps.y; a < (at.y + 1) * args.taps.y; a++) {
    let y = clamp(rows_Load(a), 0, args.size.y - 1);
    var row_sum = vec4f();
    for (var b = at.x * args.taps.x; b < (at.x + 1) * args.taps.x; b++) {
      let x = clamp(columns_Load(b), 0, args.size.x - 1);
      row_sum += column_weights_Load(b) * src_LoadPixel(args.src_view, vec4i(x, y, at.zw));
    }
    sum += row_weights_Load(a) * row_sum;
  }
  return sum;
}
