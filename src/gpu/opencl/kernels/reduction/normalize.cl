// Layer norm or RMS norm of each of `count` rows.

#include "lines.cl"

kernel void normalize_rows(INPUT(src), INPUT(scale), INPUT(bias), OUTPUT(dst), int count, int length,
                           float epsilon, int subtracts_mean, int has_scale, int has_bias,
                           int2 teams) {
  local float shared[MAX_GROUP_SIZE];
  const Team team = JoinTeam(teams);
  const int end = team.index < count ? length : 0;
  const int start = min(team.index, count - 1) * length;

  float4 sums = 0;
  FOR_QUADS(i, team, end) sums += LOAD_QUAD(src, start + i, 1, end - i, 0);
  float sum = SumOfLanes(sums);
  TEAM_COMBINE(team, shared, sum, PLUS);
  const float mean = subtracts_mean ? sum / length : 0;

  // Squaring the differences keeps the variance exact when the mean is large.
  float4 squares = 0;
  FOR_QUADS(i, team, end) {
    const float4 centered = LOAD_QUAD(src, start + i, 1, end - i, mean) - mean;
    squares += centered * centered;
  }
  sum = SumOfLanes(squares);
  TEAM_COMBINE(team, shared, sum, PLUS);
  const float factor = rsqrt(sum / length + epsilon);

  FOR_QUADS(i, team, end) {
    float4 value = (LOAD_QUAD(src, start + i, 1, end - i, 0) - mean) * factor;
    if (has_scale) value *= LOAD_QUAD(scale, i, 1, end - i, 0);
    if (has_bias) value += LOAD_QUAD(bias, i, 1, end - i, 0);
    STORE_QUAD(dst, start + i, 1, end - i, value);
  }
}
