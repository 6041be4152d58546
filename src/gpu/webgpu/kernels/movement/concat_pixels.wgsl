// Copies images into the box of dst that starts at `corner` and spans the grid. An input may start
// in the middle of a group of channels. Origins and sizes are in the order (x, y, channel, n).

#define HAS_OWN_MAIN 1
#include pixel_grid

#for i < INPUT_COUNT
#in x${i}
#values x${i}_view: View, x${i}_origin: vec4i, x${i}_size: vec4i
#end
#out dst
#values dst_view: View, grid: Grid, corner: vec4i

// The four lanes that start `shift` lanes into `low`.
fn Shifted(low: vec4f, high: vec4f, shift: i32) -> vec4f {
  let by_one = select(low, vec4f(low.yzw, high.x), shift == 1);
  let by_three = select(vec4f(low.zw, high.xy), vec4f(low.w, high.xyz), shift == 3);
  return select(by_one, by_three, shift >= 2);
}

fn Main(group: vec2i) {
  let own = PixelAt(item, args.grid);
  if (own.w >= args.grid.extents.w) { return; }
  let at = own + args.corner;

  // Lanes that are not an input's own come out as 0, so the inputs' bits can simply be joined.
  var bits = vec4u();
  unroll (i < INPUT_COUNT) {
    let wanted = at * vec4i(1, 1, 4, 1) - args.x${i}_origin;
    if (all(wanted >= vec4i(0, 0, -3, 0)) && all(wanted < args.x${i}_size) && args.x${i}_size.z > 0) {
      let first = vec4i(wanted.xy, wanted.z >> 2, wanted.w);
      let second = first + vec4i(0, 0, 1, 0);
      var low = vec4f();
      var high = vec4f();
      if (first.z >= 0) { low = x${i}_LoadPixel(args.x${i}_view, first); }
      if ((wanted.z & 3) != 0 && LanesOf(args.x${i}_view, second) > 0) { high = x${i}_LoadPixel(args.x${i}_view, second); }
      bits |= bitcast<vec4u>(Shifted(low, high, wanted.z & 3));
    }
  }
  dst_StorePixel(args.dst_view, at, bitcast<vec4f>(bits));
}
