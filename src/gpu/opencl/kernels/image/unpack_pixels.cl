// Crops, converts and resizes camera frames, as op::PixelRecipe describes.

#include "pixel_grid.cl"

// `starts.w` is the size of a frame. Rectangles are (x, y, width, height).
kernel void unpack_pixels(BUFFER(const uchar, src), OUTPUT_IMAGE(dst), PIXEL_GRID, int4 starts,
                          int4 strides, int4 from, int4 to, float4 from_u, float4 from_v,
                          float4 mean, float4 scale, int chroma_shift, int planes, float black,
                          float gain, float padding) {
  TAKE_PIXEL(dst, at)
  global const uchar* frame = DATA_AS(uchar, src) + at.w * starts.w;
  const int2 inner = at.xy - to.xy;
  float4 sum = padding;
  if (all(inner >= 0) && all(inner < to.zw)) {
    const long2 whole = 2 * convert_long2(to.zw);
    const long2 halves = max(convert_long2(2 * inner + 1) * convert_long2(from.zw) - whole / 2, 0L);
    const int2 first = convert_int2(halves / whole);
    const float2 share = convert_float2(halves % whole) / convert_float2(whole);
    sum = 0;
    for (int tap = 0; tap < 4; ++tap) {
      const int2 p = from.xy + min(first + (int2)(tap & 1, tap >> 1), from.zw - 1);
      const int chroma = (p.x >> chroma_shift) * strides.z + (p.y >> chroma_shift) * strides.w;
      float4 pixel = (float4)(frame[starts.x + p.x * strides.x + p.y * strides.y],
                              frame[starts.y + chroma], frame[starts.z + chroma], 0);
      if (chroma_shift != 0) {
        const float luma = max(pixel.x - black, 0.0f) * gain;
        pixel = clamp(luma + (pixel.y - 128) * from_u + (pixel.z - 128) * from_v, 0.0f, 255.0f);
      }
      sum += pixel * ((tap & 1 ? share.x : 1 - share.x) * (tap >> 1 ? share.y : 1 - share.y));
    }
  }
  if (planes == 1) sum.x = sum.y + (sum.x - sum.y) * 0.299f + (sum.z - sum.y) * 0.114f;
  float4 value = (sum - mean) * scale;
  if (planes == 1) value.yz = 0;
  STORE_PIXEL(dst, at, value);
}
