// Pools over two or three axes. The vectors are in the order (x, y, depth, unused); an image's rows
// run over both y and the depth.

#include "pixel_grid.cl"

// As op::PoolKind.
enum { kMax, kAverage, kAverageWithPadding };

kernel void pool(INPUT_IMAGE(src), OUTPUT_IMAGE(dst), PIXEL_GRID, int4 size, int4 window,
                 int4 strides, int4 dilations, int4 pad_before, int4 pad_after, int dst_height,
                 int kind) {
  TAKE_PIXEL(dst, at)
  const int layer = at.y < dst_height ? 0 : at.y / dst_height;
  const int4 corner = (int4)(at.x, at.y - layer * dst_height, layer, 0) * strides - pad_before;

  float4 value = kind == kMax ? -INFINITY : 0.0f;
  int count = 0;
  for (int k = 0, z = corner.z; k < window.z; ++k, z += dilations.z) {
    if (z < 0 || z >= size.z) continue;
    for (int j = 0, y = corner.y; j < window.y; ++j, y += dilations.y) {
      if (y < 0 || y >= size.y) continue;
      for (int i = 0, x = corner.x; i < window.x; ++i, x += dilations.x) {
        if (x < 0 || x >= size.x) continue;
        const int4 from = (int4)(x, z * size.y + y, at.zw);
        const float4 pixel = LOAD_PIXEL(src, from);
        value = kind == kMax ? select(value, pixel, pixel > value || isnan(pixel)) : value + pixel;
        ++count;
      }
    }
  }
  if (kind == kAverageWithPadding) {
    // Only the far end of a window can overhang the padding.
    const int3 room = (size + pad_after - corner).xyz;
    const int3 taps = min(window.xyz, (room + dilations.xyz - 1) / dilations.xyz);
    count = taps.x * taps.y * taps.z;
  }
  if (kind != kMax) value /= count;
  STORE_PIXEL(dst, at, value);
}
