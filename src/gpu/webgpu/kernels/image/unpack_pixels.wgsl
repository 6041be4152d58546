// Turns rows of RGB or RGBA bytes into an image of three channels.

#include pixel_grid

#in src: uint8
#out dst
#values dst_view: View, grid: Grid, row_bytes: i32, pixel_bytes: i32, mean: vec4f, scale: vec4f

fn Pixel(at: vec4i) -> vec4f {
  let start = (at.w * args.grid.extents.y + at.y) * args.row_bytes + at.x * args.pixel_bytes;
  return (vec4f(src_LoadQuad(start, 1, 3, 0u)) - args.mean) * args.scale;
}
