// A pointwise convolution and the depthwise one that reads it. A work-group, of any size, takes
// SLICES slices of channels for a tile of the output. It computes the patch of pixels that the
// tile's windows cover into local memory, so the wide tensor between the two is never stored.
//
// The host keeps within MAX_CHANNELS of the data, MAX_TAPS of the window and MAX_PIXELS of a patch.

#include "product_compiler.cl"
#include "quad.cl"

#define COLUMNS (4 * SLICES)

// A work-item of the first convolution has ROWS pixels, and fetches AHEAD slices of each at a time.
#define ROWS 2
#define AHEAD 4

// A rectangle of pixels is its corner and then its size.
INLINE int2 PixelIn(int4 rectangle, uint index) {
  const uint y = index / rectangle.z;
  return rectangle.xy + (int2)(index - y * rectangle.z, y);
}

INLINE float AddProducts(float sum, float4 a, float4 b) {
  return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}

// Pairs are (x, y). `extents` is the data's and the output's, `window` its size and padding, and
// `steps` its stride and dilation. `tiling` is the size of a tile and how many cover an image.
kernel void ConvPair(INPUT_IMAGE(data), INPUT(weights), INPUT(bias), INPUT(filter),
                     INPUT(filter_bias), OUTPUT_IMAGE(output), int4 extents, int4 window,
                     int4 steps, int4 tiling, int2 has_bias, int output_slices) {
  local float4 factors[MAX_CHANNELS / 4][4][SLICES];
  local float4 tap_factors[MAX_TAPS][SLICES];
  local float4 offsets[2][SLICES];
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
  for (uint item = id; item < COLUMNS * data_slices; item += threads) {
    const int column = item % COLUMNS, slice = item / COLUMNS;
    const int start = min(4 * first_slice + column, columns - 1) * channels;
    factors[slice][column % 4][column / 4] =
        LOAD_QUAD(weights, start + 4 * slice, 1, channels - 4 * slice, 0);
  }
  for (uint item = id; item < COLUMNS * taps; item += threads) {
    const int column = min(4 * first_slice + (int)(item % COLUMNS), columns - 1);
    ((local float*)tap_factors)[item] = LOAD(filter, column * taps + item / COLUMNS);
  }
  for (int item = id; item < COLUMNS; item += threads) {
    const int column = min(4 * first_slice + item, columns - 1);
    ((local float*)offsets[0])[item] = has_bias.x ? LOAD(bias, column) : 0.0f;
    ((local float*)offsets[1])[item] = has_bias.y ? LOAD(filter_bias, column) : 0.0f;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  const int pixels = patch.z * patch.w;
  for (uint item = id; item / SLICES * ROWS < pixels; item += threads) {
    const int lane = item % SLICES, first_pixel = item / SLICES * ROWS;
    int2 at[ROWS];
    float4 sums[ROWS];
#pragma unroll
    for (int i = 0; i < ROWS; ++i) {
      at[i] = PixelIn(patch, min(first_pixel + i, pixels - 1));
      sums[i] = offsets[0][lane];
    }
#pragma unroll 1
    for (int first = 0; first < data_slices; first += AHEAD) {
      float4 values[AHEAD][ROWS];
#pragma unroll
      for (int slot = 0; slot < AHEAD * ROWS; ++slot) {
        const int slice = first + slot / ROWS;
        const int4 from = (int4)(at[slot % ROWS], slice, image);
        values[slot / ROWS][slot % ROWS] =
            slice < data_slices ? LOAD_PIXEL(data, from) : (float4)(0.0f);
      }
#pragma unroll
      for (int slot = 0; slot < AHEAD * ROWS; ++slot) {
        // Past the end the data is zero, so any factors will do.
        const int slice = min(first + slot / ROWS, data_slices - 1);
        const float4 value = values[slot / ROWS][slot % ROWS];
        float4* sum = &sums[slot % ROWS];
        sum->x = AddProducts(sum->x, value, factors[slice][0][lane]);
        sum->y = AddProducts(sum->y, value, factors[slice][1][lane]);
        sum->z = AddProducts(sum->z, value, factors[slice][2][lane]);
        sum->w = AddProducts(sum->w, value, factors[slice][3][lane]);
      }
    }
#pragma unroll
    for (int i = 0; i < ROWS; ++i) {
      if (first_pixel + i < pixels) between[first_pixel + i][lane] = FirstActivation4(sums[i]);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  for (uint item = id; item < SLICES * tile.z * tile.w; item += threads) {
    const int lane = item % SLICES;
    if (first_slice + lane >= output_slices) continue;
    const int4 to = (int4)(PixelIn(tile, item / SLICES), first_slice + lane, image);
    const int2 start = to.xy * steps.xy - window.zw - patch.xy;
    float4 sum = offsets[1][lane];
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
    const float4 result = Activation4(sum);
    STORE_PIXEL(output, to, result);
  }
}
