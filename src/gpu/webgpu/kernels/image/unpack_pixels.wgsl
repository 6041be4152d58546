// Crops, converts and resizes camera frames, as op::PixelRecipe describes. `starts.w` is the size
// of a frame. Rectangles are (x, y, width, height).

#include pixel_grid

#in src: uint8
#out dst
#values dst_view: View, grid: Grid, starts: vec4i, strides: vec4i, crop: vec4i, place: vec4i, from_u: vec4f, from_v: vec4f, mean: vec4f, scale: vec4f, chroma_shift: i32, planes: i32, black: f32, gain: f32, padding: f32

fn Byte(index: i32) -> f32 { return f32(src_LoadQuad(index, 1, 1, 0u).x); }

fn Colour(frame: i32, at: vec2i) -> vec4f {
  let starts = frame + args.starts;
  let chroma = dot(at >> vec2u(u32(args.chroma_shift)), args.strides.zw);
  let pixel = vec4f(Byte(starts.x + dot(at, args.strides.xy)), Byte(starts.y + chroma),
                    Byte(starts.z + chroma), 0);
  if (args.chroma_shift == 0) { return pixel; }
  let luma = max(pixel.x - args.black, 0.0) * args.gain;
  let levels = luma + (pixel.y - 128) * args.from_u + (pixel.z - 128) * args.from_v;
  return clamp(levels, vec4f(0), vec4f(255));
}

fn Pixel(at: vec4i) -> vec4f {
  let inner = at.xy - args.place.xy;
  var sum = vec4f(args.padding);
  if (all(inner >= vec2i(0)) && all(inner < args.place.zw)) {
    // The product may wrap around, so floats guess the quotient, and integers give what is left.
    let whole = 2 * args.place.zw;
    let guess = vec2i((vec2f(inner) + 0.5) * vec2f(args.crop.zw) / vec2f(args.place.zw)) - 2;
    let rest = (2 * inner + 1) * args.crop.zw - args.place.zw - guess * whole;
    let first = guess + rest / whole;
    let share = vec2f(rest % whole) / vec2f(whole);
    sum = vec4f(0);
    for (var tap = 0; tap < 4; tap++) {
      let side = vec2i(tap & 1, tap >> 1);
      let weights = select(1 - share, share, side == vec2i(1));
      let neighbour = args.crop.xy + clamp(first + side, vec2i(0), args.crop.zw - 1);
      sum += Colour(at.w * args.starts.w, neighbour) * (weights.x * weights.y);
    }
  }
  if (args.planes == 3) { return (sum - args.mean) * args.scale; }
  let brightness = sum.y + (sum.x - sum.y) * 0.299 + (sum.z - sum.y) * 0.114;
  return vec4f((brightness - args.mean.x) * args.scale.x, 0, 0, 0);
}
