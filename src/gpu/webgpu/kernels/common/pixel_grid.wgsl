// Gives each work-item one pixel of an image.
//
// A pixel is channels 4 * group to 4 * group + 3 of a tensor [N, C, H, W], at the position
// vec4i(x, y, group, n). Channels past C hold 0: a load may count on it, a store sees to it, and a
// kernel stores every group that the format has.

#define USES_PIXELS 1

// As gpu::ImageView.
struct View {
  strides: vec4i,
  lane: i32,
  unused: vec2i,
  channels: i32,
}

fn LanesOf(view: View, at: vec4i) -> i32 { return view.channels - 4 * at.z; }

// Neighbouring work-items take neighbouring groups or neighbouring columns, whichever lie side by
// side in memory.
struct Grid {
  extents: vec4i,
  groups_first: i32,
}

// Past the last pixel, n is the batch size or more.
fn PixelAt(index: i32, grid: Grid) -> vec4i {
  let extents = select(grid.extents, grid.extents.zxyw, grid.groups_first != 0);
  var rest = index;
  let first = TakeDigit(&rest, extents.x);
  let second = TakeDigit(&rest, extents.y);
  let third = TakeDigit(&rest, extents.z);
  let at = vec4i(first, second, third, rest);
  return select(at, at.yzxw, grid.groups_first != 0);
}

#if !HAS_OWN_MAIN
// The kernel defines `Pixel`, and has the values `dst_view` and `grid`.
fn Main(group: vec2i) {
  let at = PixelAt(item, args.grid);
  if (at.w >= args.grid.extents.w) { return; }
  var pixel: dst_Quad;
  if (LanesOf(args.dst_view, at) > 0) { pixel = Pixel(at); }
  dst_StorePixel(args.dst_view, at, pixel);
}
#end
