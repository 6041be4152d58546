// Slices or pads an image: along each axis, position i comes from start + i * step. The vectors
// are in the order (x, y, channel, n).

#include border
#include pixel_grid

#in src, fill
#out dst
#values src_view: View, dst_view: View, grid: Grid
#values size: vec4i, start: vec4i, step: vec4i, mode: i32, has_fill: i32

fn Pixel(at: vec4i) -> vec4f {
  let wanted = args.start + at * vec4i(1, 1, 4, 1) * args.step;
  var source = vec4i(Inside(wanted.x, args.size.x, args.mode), Inside(wanted.y, args.size.y, args.mode),
                     wanted.z >> 2, Inside(wanted.w, args.size.w, args.mode));
  let lanes = min(LanesOf(args.dst_view, at), 4);
  var pixel = vec4f(fill_Load(0));
  if (any(source.xyw < vec3i())) { return pixel; }
  if (args.step.z == 1 && wanted.z >= 0 && (wanted.z & 3) == 0 && wanted.z + lanes <= args.size.z) {
    return src_LoadPixel(args.src_view, source);
  }
  for (var lane = 0; lane < lanes; lane++) {
    let channel = Inside(wanted.z + lane * args.step.z, args.size.z, args.mode);
    source.z = channel >> 2;
    if (channel >= 0) { pixel[lane] = src_LoadPixel(args.src_view, source)[channel & 3]; }
  }
  return pixel;
}
