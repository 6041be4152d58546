// The mean and the spread of each group of an image's channels. The pixels are split into parts,
// so that a few large groups still fill the device.
//
// `sizes` is (pixels, pixels of a part, parts, batch). `of_parts` is [n][channel][part], each the
// mean and the sum of squared distances from it.

#include "lines.cl"

// Pixels that are being fetched at once.
#define AHEAD 8

FUNCTION int PixelsOfPart(int4 sizes, int part) { return min(sizes.y, sizes.x - part * sizes.y); }

// A team takes one slice of one part.
kernel void measure_parts(INPUT_IMAGE(src), BUFFER(float2, of_parts), int4 sizes, int width,
                          int2 teams) {
  local float4 shared[MAX_GROUP_SIZE];
  const Team team = JoinTeam(teams);
  const uint slices = (CHANNELS(src) + 3) / 4, place = team.index / slices;
  const int slice = team.index % slices, part = place % sizes.z, n = place / sizes.z;
  const int start = part * sizes.y, length = n < sizes.w ? PixelsOfPart(sizes, part) : 0;

  // Distances from the first pixel keep the spread exact when the mean is large.
  const int4 first = PixelNumber(start, width, slice, min(n, sizes.w - 1));
  const float4 pivot = LOAD_PIXEL(src, first);
  float4 sum = 0, squares = 0;
  for (int i = team.member; i < length; i += AHEAD * team.size) {
    float4 pixels[AHEAD];
#pragma unroll
    for (int ahead = 0; ahead < AHEAD; ++ahead) {
      const int4 at = PixelNumber(start + min(i + ahead * team.size, length - 1), width, slice, n);
      pixels[ahead] = LOAD_PIXEL(src, at);
    }
#pragma unroll
    for (int ahead = 0; ahead < AHEAD; ++ahead) {
      const float4 distance = i + ahead * team.size < length ? pixels[ahead] - pivot : (float4)(0);
      sum += distance;
      squares += distance * distance;
    }
  }
  TEAM_COMBINE(team, shared, sum, PLUS);
  TEAM_COMBINE(team, shared, squares, PLUS);
  if (length == 0 || team.member != 0) return;

  float4 mean = pivot + sum / length, spread = fabs(squares - sum * (sum / length));
  for (int channel = 4 * slice; channel < min(4 * slice + 4, CHANNELS(src)); ++channel) {
    DATA_AS(float2, of_parts)[(n * CHANNELS(src) + channel) * sizes.z + part] =
        (float2)(mean.x, spread.x);
    mean = mean.yzwx;
    spread = spread.yzwx;
  }
}

// A team takes one group, and tells each of its channels what to subtract and to multiply by.
kernel void join_parts(BUFFER(const float2, of_parts), BUFFER(float, means), BUFFER(float, factors),
                       int4 sizes, int channels, int groups, float epsilon, int2 teams) {
  local float shared[MAX_GROUP_SIZE];
  const Team team = JoinTeam(teams);
  const int own_channels = team.index < sizes.w * groups ? channels / groups : 0;
  const int length = own_channels * sizes.z;
  global const float2* parts = DATA_AS(const float2, of_parts) + team.index * length;
  const float count = (float)own_channels * sizes.x;

  float mean = 0;
#pragma unroll 4
  for (int i = team.member; i < length; i += team.size) {
    mean += parts[i].x * PixelsOfPart(sizes, i % sizes.z);
  }
  TEAM_COMBINE(team, shared, mean, PLUS);
  mean /= count;

  float spread = 0;
#pragma unroll 4
  for (int i = team.member; i < length; i += team.size) {
    const float distance = parts[i].x - mean;
    spread += parts[i].y + distance * distance * PixelsOfPart(sizes, i % sizes.z);
  }
  TEAM_COMBINE(team, shared, spread, PLUS);

  const int start =
      team.index / groups * ((channels + 3) & ~3) + team.index % groups * own_channels;
  for (int i = team.member; i < own_channels; i += team.size) {
    DATA_AS(float, means)[start + i] = mean;
    DATA_AS(float, factors)[start + i] = rsqrt(spread / count + epsilon);
  }
}
