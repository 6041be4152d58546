// Turns rows of RGB or RGBA bytes into an image of three channels.

#include "pixel_grid.cl"

kernel void unpack_pixels(BUFFER(const uchar, src), OUTPUT_IMAGE(dst), PIXEL_GRID, int row_bytes,
                          int pixel_bytes, float4 mean, float4 scale) {
  TAKE_PIXEL(dst, at)
  global const uchar* rgb =
      DATA_AS(uchar, src) + (at.w * grid.y + at.y) * row_bytes + at.x * pixel_bytes;
  const float4 value = ((float4)(rgb[0], rgb[1], rgb[2], 0) - mean) * scale;
  STORE_PIXEL(dst, at, value);
}
