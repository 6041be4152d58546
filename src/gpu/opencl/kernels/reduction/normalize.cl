// Layer norm or RMS norm of each of `count` rows.

#include "lines.cl"
#include "product_compiler.cl"

// Quads of a row that a work-item can keep in registers.
#define HELD 8

// Unless this is inlined, PoCL gives all work-groups the same `shared`.
INLINE float SumOverTeam(Team team, local float* shared, float4 part) {
  float sum = SumOfLanes(part);
#ifdef __NV_CL_C_VERSION
  if (team.size == 32) {
#pragma unroll
    for (int distance = 16; distance > 0; distance /= 2) {
      float other;
      __asm__ volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;"
                       : "=f"(other)
                       : "f"(sum), "r"(distance));
      sum += other;
    }
    return sum;
  }
#endif
  TEAM_COMBINE(team, shared, sum, PLUS);
  return sum;
}

kernel void normalize_rows(INPUT(src), INPUT(scale), INPUT(bias), OUTPUT(dst), int count, int length,
                           float epsilon, int subtracts_mean, int has_scale, int has_bias,
                           int2 teams) {
  local float shared[MAX_GROUP_SIZE];
  const Team team = JoinTeam(teams);
  const int end = team.index < count ? length : 0;
  const int start = min(team.index, count - 1) * length;

#ifdef __NV_CL_C_VERSION
  if (length % 4 == 0 && length <= 4 * HELD * team.size) {
    // Quads past the end repeat the last one, so that all the loads overlap.
    float4 values[HELD], total = 0;
#define COLUMN(i) (4 * (team.member + (i) * team.size))
#define READ_COLUMN(i) min(COLUMN(i), length - 4)
#pragma unroll
    for (int i = 0; i < HELD; ++i) values[i] = LOAD4(src, start + READ_COLUMN(i));
#pragma unroll
    for (int i = 0; i < HELD; ++i) total += COLUMN(i) < end ? values[i] : (float4)(0.0f);
    const float mean = subtracts_mean ? SumOverTeam(team, shared, total) / length : 0;
    total = 0;
#pragma unroll
    for (int i = 0; i < HELD; ++i) {
      values[i] -= mean;
      total += COLUMN(i) < end ? values[i] * values[i] : (float4)(0.0f);
    }
    const float factor = rsqrt(SumOverTeam(team, shared, total) / length + epsilon);
#pragma unroll
    for (int i = 0; i < HELD; ++i) {
      values[i] *= factor;
      if (has_scale) values[i] *= LOAD4(scale, READ_COLUMN(i));
      if (has_bias) values[i] += LOAD4(bias, READ_COLUMN(i));
    }
#pragma unroll
    for (int i = 0; i < HELD; ++i) {
      if (COLUMN(i) < end) STORE4(dst, start + COLUMN(i), values[i]);
    }
    return;
  }
#endif

  float4 sums = 0;
  FOR_QUADS(i, team, end) sums += LOAD_QUAD(src, start + i, 1, end - i, 0);
  const float mean = subtracts_mean ? SumOverTeam(team, shared, sums) / length : 0;

  // Squaring the differences keeps the variance exact when the mean is large.
  float4 squares = 0;
  FOR_QUADS(i, team, end) {
    const float4 centered = LOAD_QUAD(src, start + i, 1, end - i, mean) - mean;
    squares += centered * centered;
  }
  const float factor = rsqrt(SumOverTeam(team, shared, squares) / length + epsilon);

  FOR_QUADS(i, team, end) {
    float4 value = (LOAD_QUAD(src, start + i, 1, end - i, 0) - mean) * factor;
    if (has_scale) value *= LOAD_QUAD(scale, i, 1, end - i, 0);
    if (has_bias) value += LOAD_QUAD(bias, i, 1, end - i, 0);
    STORE_QUAD(dst, start + i, 1, end - i, value);
  }
}
