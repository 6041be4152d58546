// Slices or pads an image: along each axis, position i comes from start + i * step. The vectors
// are in the order (x, y, channel, n).

#include "border.cl"
#include "pixel_grid.cl"

kernel void remap_pixels(INPUT_IMAGE(src), INPUT(fill), OUTPUT_IMAGE(dst), PIXEL_GRID, int4 size,
                         int4 start, int4 step, int mode, int has_fill) {
  TAKE_PIXEL(dst, at)
  const int4 wanted = start + (int4)(at.xy, 4 * at.z, at.w) * step;
  int4 from = (int4)(Inside(wanted.x, size.x, mode), Inside(wanted.y, size.y, mode), wanted.z / 4,
                     Inside(wanted.w, size.w, mode));
  const int lanes = min(LANES(dst, at), 4);

  float4 value = has_fill ? LOAD(fill, 0) : 0.0f;
  if (from.x >= 0 && from.y >= 0 && from.w >= 0) {
    if (step.z == 1 && wanted.z >= 0 && wanted.z % 4 == 0 && wanted.z + lanes <= size.z) {
      value = LOAD_PIXEL(src, from);
    } else {
      for (int lane = 0; lane < lanes; ++lane) {
        const int channel = Inside(wanted.z + lane * step.z, size.z, mode);
        if (channel < 0) continue;
        from.z = channel / 4;
        const float4 pixel = LOAD_PIXEL(src, from);
        const float2 pair = channel & 2 ? pixel.zw : pixel.xy;
        value = select(value, (float4)(channel & 1 ? pair.y : pair.x), (int4)(0, 1, 2, 3) == lane);
      }
    }
  }
  STORE_PIXEL(dst, at, value);
}
