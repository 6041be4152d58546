// dst = Apply(inputs...), for images. FOR_INPUTS lists the inputs, and OPERANDS their values.

#include "pixel_grid.cl"

#define DECLARE(t) INPUT_IMAGE(t),

// The view repeats an input along n, y and x. A lone channel is repeated here.
#define FETCH(t)                                                              \
  const int4 t##_at = (int4)(at.xy, CHANNELS(t) == 1 ? 0 : at.z, at.w);       \
  VECTOR4(t##_VALUE) t##_value = LOAD_PIXEL(t, t##_at);                       \
  if (CHANNELS(t) == 1) t##_value = t##_value.xxxx;

kernel void elementwise_pixels(FOR_INPUTS(DECLARE) OUTPUT_IMAGE(dst), PIXEL_GRID) {
  TAKE_PIXEL(dst, at)
  FOR_INPUTS(FETCH)
  const VECTOR4(dst_VALUE) result = Apply4(OPERANDS);
  STORE_PIXEL(dst, at, result);
}
