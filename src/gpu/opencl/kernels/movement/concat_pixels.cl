// Copies the images of FOR_INPUTS into the box of dst that starts at `corner` and spans the grid.
// An input may start in the middle of a group of channels.

#include "pixel_grid.cl"

// In the order (x, y, channel, n).
#define DECLARE(t) INPUT_IMAGE(t), int4 t##_origin, int4 t##_size,

// The four lanes that start `shift` lanes into `low`.
FUNCTION float4 Shifted(float4 low, float4 high, int shift) {
  return shift == 0   ? low
         : shift == 1 ? (float4)(low.yzw, high.x)
         : shift == 2 ? (float4)(low.zw, high.xy)
                      : (float4)(low.w, high.xyz);
}

// Lanes that are not this input's come out as 0, so the inputs' bits can simply be joined.
#define FETCH(t)                                                                        \
  {                                                                                     \
    int4 from = (int4)(at.xy, 4 * at.z, at.w) - t##_origin;                             \
    if (all(from >= (int4)(0, 0, -3, 0) && from < t##_size) && t##_size.z > 0) {        \
      const int shift = from.z & 3;                                                     \
      float4 low = 0, high = 0;                                                         \
      from.z >>= 2;                                                                     \
      if (from.z >= 0) low = LOAD_PIXEL(t, from);                                       \
      from.z += 1;                                                                      \
      if (shift != 0 && LANES(t, from) > 0) high = LOAD_PIXEL(t, from);                 \
      bits |= as_uint4(Shifted(low, high, shift));                                      \
    }                                                                                   \
  }

kernel void concat_pixels(FOR_INPUTS(DECLARE) OUTPUT_IMAGE(dst), PIXEL_GRID, int4 corner) {
  int4 at = PixelAt(get_global_id(0), grid, groups_first);
  if (at.w >= grid.w) return;
  at += corner;
  uint4 bits = 0;
  FOR_INPUTS(FETCH)
  STORE_PIXEL(dst, at, as_float4(bits));
}
