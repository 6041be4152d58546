// Reduces an image over its columns, its rows or both: a team makes one pixel from a `window`.

#include "combine.cl"
#include "pixel_grid.cl"
#include "team.cl"

// Pixels that are being fetched at once.
#define AHEAD 8

kernel void reduce_pixels(INPUT_IMAGE(src), OUTPUT_IMAGE(dst), PIXEL_GRID, int2 window,
                          int2 teams) {
  const int kind = KIND;  // As an argument it would double the code.
  local float4 shared[MAX_GROUP_SIZE];
  const Team team = JoinTeam(teams);
  const int4 at = PixelAt(team.index, grid, groups_first);
  const int length = at.w < grid.w && LANES(src, at) > 0 ? window.x * window.y : 0;

  float4 value = Identity(kind);
  for (int first = team.member; first < length; first += AHEAD * team.size) {
    float4 pixels[AHEAD];
#pragma unroll
    for (int ahead = 0; ahead < AHEAD; ++ahead) {
      const int i = min(first + ahead * team.size, length - 1);
      const int y = (uint)i / (uint)window.x;
      const int4 from = at + (int4)(i - y * window.x, y, 0, 0);
      pixels[ahead] = LOAD_PIXEL(src, from);
    }
#pragma unroll
    for (int ahead = 0; ahead < AHEAD; ++ahead) {
      if (first + ahead * team.size < length) value = Combine4(kind, value, pixels[ahead]);
    }
  }
  TEAM_COMBINE(team, shared, value, BY_KIND4);

  if (at.w >= grid.w || team.member != 0) return;
  if (kind == kMean) value /= length;
  STORE_PIXEL(dst, at, value);
}
