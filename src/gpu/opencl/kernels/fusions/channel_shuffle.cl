// The channels of x0 and then x1 form `groups` runs, which take turns in the result. Each output
// is a range of that from its start on. The grid has the groups of four channels of both outputs.

#include "pixel_grid.cl"

kernel void channel_shuffle(INPUT_IMAGE(x0), INPUT_IMAGE(x1), OUTPUT_IMAGE(first),
                            OUTPUT_IMAGE(second), PIXEL_GRID, int first_groups, int2 starts,
                            int groups, int group_channels) {
  int4 at = PixelAt(get_global_id(0), grid, groups_first);
  if (at.w >= grid.w) return;
  const bool is_second = at.z >= first_groups;
  if (is_second) at.z -= first_groups;

  float4 value = 0;
#pragma unroll
  for (int lane = 0; lane < 4; ++lane) {
    // Lanes that are only padding repeat the last channel, and are not stored.
    const uint wanted =
        min((is_second ? starts.y : starts.x) + 4 * at.z + lane, groups * group_channels - 1);
    int channel = wanted % groups * group_channels + wanted / groups;
    const bool is_in_x1 = channel >= CHANNELS(x0);
    if (is_in_x1) channel -= CHANNELS(x0);
    const int4 from = (int4)(at.xy, channel / 4, at.w);
    const float4 pixel = is_in_x1 ? LOAD_PIXEL(x1, from) : LOAD_PIXEL(x0, from);
    const float2 pair = channel & 2 ? pixel.zw : pixel.xy;
    value = (float4)(value.yzw, channel & 1 ? pair.y : pair.x);
  }
  if (is_second) {
    STORE_PIXEL(second, at, value);
  } else {
    STORE_PIXEL(first, at, value);
  }
}
