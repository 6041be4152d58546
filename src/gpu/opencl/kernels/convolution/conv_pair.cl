// A pointwise convolution and the depthwise one that reads it. A work-group, of any size, takes
// SLICES slices of channels for a tile of the output. It computes the patch of pixels that the
// tile's windows cover into local memory, so the wide tensor between the two is never stored.
//
// The host keeps within MAX_CHANNELS of the data, MAX_TAPS of the window and MAX_PIXELS of a patch.
//
// If QUANTIZED, the operands are bytes. They become floats less their zero points, and so few
// products of those add up exactly.

#include "product_compiler.cl"
#include "quad.cl"

#define COLUMNS (4 * SLICES)

// A work-item of the first convolution has ROWS pixels, and fetches AHEAD slices of each at a time.
#define AHEAD (ROWS == 1 ? 16 : 4)

// A rectangle of pixels is its corner and then its size.
INLINE int2 PixelIn(int4 rectangle, uint index) {
  const uint y = index / rectangle.z;
  return rectangle.xy + (int2)(index - y * rectangle.z, y);
}

// Neighbouring work-items read neighbouring factors, and each has a slice of columns.
INLINE int ColumnAt(uint place) { return place % SLICES * 4 + place / SLICES; }

INLINE float AddProducts(float sum, float4 a, float4 b) {
  return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}

#if QUANTIZED
// `counts` tells how many values each of these holds, in this order.
#define QUANTIZATION                                                                          \
  INPUT(data_zero), INPUT(weights_zero), INPUT(scale), INPUT(between_zero), INPUT(filter_zero), \
      INPUT(filter_scale), int8 counts,
#define VALUE_OF(t, number, column) \
  (counts.s##number > 0 ? (float)LOAD(t, counts.s##number > 1 ? column : 0) : 0.0f)
#define SCALED(which, sum, lane) ((sum) * scales[which][lane] + offsets[which][lane])
#define START_OF(which, lane) (float4)(0.0f)
#else
#define QUANTIZATION
#define VALUE_OF(t, number, column) 0.0f
#define SCALED(which, sum, lane) (sum)
#define START_OF(which, lane) offsets[which][lane]
#endif

// Pairs are (x, y). `extents` is the data's and the output's, `window` its size and padding, and
// `steps` its stride and dilation. `tiling` is the size of a tile and how many cover an image.
kernel void ConvPair(INPUT_IMAGE(data), INPUT(weights), INPUT(bias), INPUT(filter),
                     INPUT(filter_bias), QUANTIZATION OUTPUT_IMAGE(output), int4 extents,
                     int4 window, int4 steps, int4 tiling, int2 has_bias, int output_slices) {
  local float4 factors[MAX_CHANNELS / 4][COLUMNS];
  local float4 tap_factors[MAX_TAPS][SLICES];
  local float4 offsets[2][SLICES], scales[2][SLICES];
  local float4 between[MAX_PIXELS][SLICES];

  const int id = get_local_id(0), threads = get_local_size(0);
  const int channels = CHANNELS(data), columns = CHANNELS(output);
  const int data_slices = (channels + 3) >> 2, taps = window.x * window.y;
  const uint column_tiles = (output_slices + SLICES - 1) / SLICES;
  const uint place = (uint)get_group_id(0) / column_tiles;
  const int first_slice = ((uint)get_group_id(0) - place * column_tiles) * SLICES;
  const int image = place / (tiling.z * tiling.w);

  const int2 corner =
      PixelIn((int4)(0, 0, tiling.zw), place - image * tiling.z * tiling.w) * tiling.xy;
  const int4 tile = (int4)(corner, min(tiling.xy, extents.zw - corner));
  const int2 origin = tile.xy * steps.xy - window.zw;
  const int2 end = origin + (tile.zw - 1) * steps.xy + (window.xy - 1) * steps.zw + 1;
  const int2 inside = max(origin, (int2)(0));
  const int4 patch = (int4)(inside, max(min(end, extents.xy) - inside, (int2)(0)));

  // Columns past the end repeat the last one, and are not stored.
  for (int first = id; first < 4 * COLUMNS * data_slices; first += 16 * threads) {
    float fetched[16];
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      const uint item = first + i * threads;
      const int column = min(4 * first_slice + ColumnAt(item / 4 % COLUMNS), columns - 1);
      const int channel = item / (4 * COLUMNS) * 4 + item % 4;
      const float weight = LOAD(weights, column * channels + min(channel, channels - 1));
      fetched[i] = channel < channels ? weight - VALUE_OF(weights_zero, 1, column) : 0.0f;
    }
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      const int item = first + i * threads;
      if (item < 4 * COLUMNS * data_slices) ((local float*)factors)[item] = fetched[i];
    }
  }
  for (uint item = id; item < COLUMNS * taps; item += threads) {
    const int column = min(4 * first_slice + (int)(item % COLUMNS), columns - 1);
    ((local float*)tap_factors)[item] =
        LOAD(filter, column * taps + item / COLUMNS) - VALUE_OF(filter_zero, 4, column);
  }
  for (int item = id; item < COLUMNS; item += threads) {
    const int column = min(4 * first_slice + item, columns - 1);
    ((local float*)offsets[0])[item] = has_bias.x ? LOAD(bias, column) : 0.0f;
    ((local float*)offsets[1])[item] = has_bias.y ? LOAD(filter_bias, column) : 0.0f;
#if QUANTIZED
    ((local float*)scales[0])[item] = VALUE_OF(scale, 2, column);
    ((local float*)scales[1])[item] = VALUE_OF(filter_scale, 5, column);
#endif
  }
  const float2 zeros = (float2)(VALUE_OF(data_zero, 0, 0), VALUE_OF(between_zero, 3, 0));
  barrier(CLK_LOCAL_MEM_FENCE);

  const int pixels = patch.z * patch.w;
  for (uint item = id; item / SLICES * ROWS < pixels; item += threads) {
    const int lane = item % SLICES, first_pixel = item / SLICES * ROWS;
    int2 at[ROWS];
    float4 sums[ROWS];
#pragma unroll
    for (int i = 0; i < ROWS; ++i) {
      at[i] = PixelIn(patch, min(first_pixel + i, pixels - 1));
      sums[i] = START_OF(0, lane);
    }
#pragma unroll 1
    for (int first = 0; first < data_slices; first += AHEAD) {
      VECTOR4(data_VALUE) values[AHEAD * ROWS];
#pragma unroll
      for (int slot = 0; slot < AHEAD * ROWS; ++slot) {
        const int4 from = (int4)(at[slot % ROWS], min(first + slot / ROWS, data_slices - 1), image);
        values[slot] = LOAD_PIXEL(data, from);
      }
#pragma unroll
      for (int slot = 0; slot < AHEAD * ROWS; ++slot) {
        const int slice = first + slot / ROWS;
        // Past the end the data is zero, so any factors will do.
        const float4 value = select((float4)(0.0f), convert_float4(values[slot]) - zeros.x,
                                    (int4)(slice) < data_slices);
        local const float4* factor = factors[min(slice, data_slices - 1)] + lane;
        float4* sum = &sums[slot % ROWS];
        sum->x = AddProducts(sum->x, value, factor[0]);
        sum->y = AddProducts(sum->y, value, factor[SLICES]);
        sum->z = AddProducts(sum->z, value, factor[2 * SLICES]);
        sum->w = AddProducts(sum->w, value, factor[3 * SLICES]);
      }
    }
#pragma unroll
    for (int i = 0; i < ROWS; ++i) {
      if (first_pixel + i >= pixels) continue;
      between[first_pixel + i][lane] =
          convert_float4(FirstActivation4(SCALED(0, sums[i], lane))) - zeros.y;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  for (uint item = id; item < SLICES * tile.z * tile.w; item += threads) {
    const int lane = item % SLICES;
    if (first_slice + lane >= output_slices) continue;
    const int4 to = (int4)(PixelIn(tile, item / SLICES), first_slice + lane, image);
    const int2 start = to.xy * steps.xy - window.zw - patch.xy;
    float4 sum = START_OF(1, lane);
#pragma unroll 1
    for (int row = 0; row < window.y; ++row) {
      const int y = start.y + row * steps.w;
      if ((uint)y >= (uint)patch.w) continue;
#pragma unroll 1
      for (int tap = 0; tap < window.x; ++tap) {
        const int x = start.x + tap * steps.z;
        if ((uint)x >= (uint)patch.z) continue;
        sum += between[y * patch.z + x][lane] * tap_factors[row * window.x + tap][lane];
      }
    }
    const VECTOR4(output_VALUE) result = Activation4(SCALED(1, sum, lane));
    STORE_PIXEL(output, to, result);
  }
}
