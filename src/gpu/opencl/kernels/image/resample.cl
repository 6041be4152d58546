// Each pixel is a weighted sum of taps.y rows by taps.x columns, which tables name.

#include "pixel_grid.cl"

kernel void resample(INPUT_IMAGE(src), BUFFER(const int, rows), BUFFER(const float, row_weights),
                     BUFFER(const int, columns), BUFFER(const float, column_weights),
                     OUTPUT_IMAGE(dst), PIXEL_GRID, int2 size, int2 taps) {
  TAKE_PIXEL(dst, at)
  float4 sum = 0;
  for (int a = at.y * taps.y; a < (at.y + 1) * taps.y; ++a) {
    const int y = clamp(DATA_AS(int, rows)[a], 0, size.y - 1);
    float4 row_sum = 0;
    for (int b = at.x * taps.x; b < (at.x + 1) * taps.x; ++b) {
      const int4 from = (int4)(clamp(DATA_AS(int, columns)[b], 0, size.x - 1), y, at.zw);
      row_sum += DATA_AS(float, column_weights)[b] * LOAD_PIXEL(src, from);
    }
    sum += DATA_AS(float, row_weights)[a] * row_sum;
  }
  STORE_PIXEL(dst, at, sum);
}
