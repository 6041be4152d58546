// Layer norm or RMS norm of each of `count` rows. Rows that are too long for one team are split in
// `parts`: a first launch `measures` each, and leaves its mean and its spread in `moments`.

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

kernel void normalize_rows(INPUT(src), INPUT(scale), INPUT(bias), OUTPUT(dst), BUFFER(float2, moments),
                           int count, int length, float epsilon, int subtracts_mean, int has_scale,
                           int has_bias, int parts, int stretch, int measures, int2 teams) {
  local float shared[MAX_GROUP_SIZE];
  const Team team = JoinTeam(teams);
  const int row = min((uint)team.index / parts, (uint)count - 1), part = team.index - row * parts;
  const int first = min(part, parts - 1) * stretch;
  const int end = part < parts ? min(stretch, length - first) : 0;
  const int start = row * length + first;

#ifdef __NV_CL_C_VERSION
  if (length % 4 == 0 && length <= 4 * HELD * team.size && parts == 1) {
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

  const bool joins = parts > 1 && !measures;
  const int measured = joins ? 0 : end, joined = joins ? parts : 0;
  global float2* of_parts = DATA_AS(float2, moments) + row * parts;
#define FOR_PARTS(p) for (int p = team.member; p < joined; p += team.size)
#define LENGTH_OF(p) min(stretch, length - (p) * stretch)

  float4 sums = 0;
  FOR_QUADS(i, team, measured) sums += LOAD_QUAD(src, start + i, 1, end - i, 0);
  FOR_PARTS(p) sums.x += of_parts[p].x * LENGTH_OF(p);
  const float mean = subtracts_mean ? SumOverTeam(team, shared, sums) / (measures ? end : length) : 0;

  // Squaring the differences keeps the variance exact when the mean is large.
  float4 squares = 0;
  FOR_QUADS(i, team, measured) {
    const float4 centered = LOAD_QUAD(src, start + i, 1, end - i, mean) - mean;
    squares += centered * centered;
  }
  FOR_PARTS(p) {
    const float distance = of_parts[p].x - mean;
    squares.x += of_parts[p].y + distance * distance * LENGTH_OF(p);
  }
  const float spread = SumOverTeam(team, shared, squares);
  if (measures) {
    if (end > 0 && team.member == 0) of_parts[part] = (float2)(mean, spread);
    return;
  }

  const float factor = rsqrt(spread / length + epsilon);
  FOR_QUADS(i, team, end) {
    float4 value = (LOAD_QUAD(src, start + i, 1, end - i, 0) - mean) * factor;
    if (has_scale) value *= LOAD_QUAD(scale, first + i, 1, end - i, 0);
    if (has_bias) value += LOAD_QUAD(bias, first + i, 1, end - i, 0);
    STORE_QUAD(dst, start + i, 1, end - i, value);
  }
}
