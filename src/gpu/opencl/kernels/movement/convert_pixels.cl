// Moves an image from any layout, scope and precision to any other.

#include "pixel_grid.cl"

kernel void convert_pixels(INPUT_IMAGE(src), OUTPUT_IMAGE(dst), PIXEL_GRID) {
  TAKE_PIXEL(dst, at)
  const VECTOR4(dst_VALUE) value = LOAD_PIXEL(src, at);
  STORE_PIXEL(dst, at, value);
}
