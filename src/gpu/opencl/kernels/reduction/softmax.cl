// Softmax, or its logarithm, of each of `count` lines.

#include "lines.cl"

#define LOAD_AT(i) LOAD_QUAD(src, start + i * inner, inner, end - i, -INFINITY)

kernel void softmax(INPUT(src), OUTPUT(dst), int count, int length, int inner, int is_log,
                    int2 teams) {
  local float shared[MAX_GROUP_SIZE];
  const Team team = JoinTeam(teams);
  const int end = team.index < count ? length : 0;
  const int start = LineStart(min(team.index, count - 1), length, inner);

  float4 peaks = -INFINITY;
  FOR_QUADS(i, team, end) peaks = fmax(peaks, LOAD_AT(i));
  float peak = fmax(fmax(peaks.x, peaks.y), fmax(peaks.z, peaks.w));
  TEAM_COMBINE(team, shared, peak, fmax);

  float4 sums = 0;
  FOR_QUADS(i, team, end) sums += exp(LOAD_AT(i) - peak);
  float sum = SumOfLanes(sums);
  TEAM_COMBINE(team, shared, sum, PLUS);

  const float factor = is_log ? log(sum) : 1 / sum;
  FOR_QUADS(i, team, end) {
    const float4 shifted = LOAD_AT(i) - peak;
    STORE_QUAD(dst, start + i * inner, inner, end - i,
               is_log ? shifted - factor : exp(shifted) * factor);
  }
}
