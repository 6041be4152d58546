// Attention of few queries on NVIDIA's tensor cores. A warp takes 16 queries through every
// SPLITS-th step of keys, and a work-group has QUERY_WARPS such teams. Operands go straight from
// memory into registers.
//
// If it STEPS, there is one query, and a warp's rows are up to eight heads that share their keys.
// The second axis of the grid then splits the keys further.

#include "arrivals.cl"
#include "attention_warp.cl"

#define THREADS (32 * QUERY_WARPS * SPLITS)

// Element `index` of four halves, from each of two keys.
INLINE uint Interleave(uint2 first, uint2 second, int index) {
  const uint a = index < 2 ? first.x : first.y, b = index < 2 ? second.x : second.y;
  return index % 2 ? (a >> 16) | (b & 0xffff0000) : (a & 0xffff) | (b << 16);
}

INLINE void AddValues(Progress* progress, const uint4 shares[KEY_OCTETS / 2],
                      const uint2 values[KEY_OCTETS][2][VALUE_RUNS]) {
#pragma unroll
  for (int i = 0; i < KEY_OCTETS; i += 2) {
#pragma unroll
    for (int j = 0; j < SUMS; ++j) {
      const uint2 column =
          (uint2)(Interleave(values[i][0][j / 4], values[i][1][j / 4], j % 4),
                  Interleave(values[i + 1][0][j / 4], values[i + 1][1][j / 4], j % 4));
      progress->sums[j] = MultiplyAdd(shares[i / 2], column, progress->sums[j]);
    }
  }
}

// A lane has eight columns in a row of each run: .s048c and .s159d for its first query.
INLINE float16 RunOf(const Progress* progress, int run) {
  const float4* sums = progress->sums + 4 * run;
  return (float16)(sums[0], sums[1], sums[2], sums[3]);
}

#if STEPS
// A head's results over some keys are its sums, and then its highest score and its total.
#define SLICES (8 * VALUE_RUNS)
#define JOIN_RESULTS(results, count, slice)                                            \
  float4 sum = (float4)(0.0f);                                                         \
  float highest = -INFINITY, total = 0.0f;                                             \
  _Pragma("unroll 8") for (int other = 0; other < (count); ++other) {                  \
    const float4 summary = (results)[other * 8 * (SLICES + 1) + SLICES];               \
    const float high = fmax(highest, summary.x);                                       \
    const float2 factors = Exp((float2)(highest, summary.x) - BaseOf(high));           \
    sum = sum * factors.x + (results)[other * 8 * (SLICES + 1) + (slice)] * factors.y; \
    total = total * factors.x + summary.y * factors.y;                                 \
    highest = high;                                                                    \
  }

FIXED_GROUP_KERNEL Attention(ATTENTION_OPERANDS, BUFFER(float4, parts), global int* arrivals) {
#else
// Adds what the other splits found to the first one's `progress`, in a fixed order.
INLINE void JoinSplits(Progress* progress, int split, local float4 (*others)[SUMS + 1][32]) {
  const int lane = get_local_id(0) % 32;
  if (split > 0) {
#pragma unroll
    for (int j = 0; j < SUMS; ++j) others[split - 1][j][lane] = progress->sums[j];
    others[split - 1][SUMS][lane] = (float4)(progress->highest, progress->totals);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (split > 0) return;
#pragma unroll 1
  for (int other = 0; other < SPLITS - 1; ++other) {
    const float4 summary = others[other][SUMS][lane];
    const float2 factor = Exp(summary.lo - RaiseMaximum(progress, summary.lo));
    progress->totals += summary.hi * factor;
#pragma unroll
    for (int j = 0; j < SUMS; ++j) progress->sums[j] += others[other][j][lane] * factor.xxyy;
  }
}

FIXED_GROUP_KERNEL Attention(ATTENTION_OPERANDS) {
#endif
  const int heads = sizes.s0, queries = sizes.s2;
  const uint id = get_local_id(0), group = get_group_id(0);
  const int row = id % 32 / 4, quarter = id % 4;
  const int query_warp = id / 32 % QUERY_WARPS, split = id / (32 * QUERY_WARPS);
#if STEPS
  const uint octets = (sizes.s1 + 7) / 8, key_head = group / octets;
  const int first_head = key_head * sizes.s1 + group % octets * 8;
  const int own_heads = min(8, sizes.s1 - (int)(group % octets) * 8);
  const int batch = (uint)first_head / heads;
  const int head = first_head - batch * heads + min(row, own_heads - 1);
  const int warp_query = 0;
  const int2 numbers = (int2)(0);
  const int part = get_group_id(1), part_count = get_num_groups(1);
  const Span span = SPAN_OF(batch, 0, 1);
  const int busy =
      clamp((span.end - span.begin + SPLITS * KEYS - 1) / (SPLITS * KEYS), 1, part_count);
  if (part >= busy) return;
#else
  const uint query_tiles = (queries + 16 * QUERY_WARPS - 1) / (16 * QUERY_WARPS);
  const int head = group / query_tiles % heads, batch = group / query_tiles / heads;
  const int warp_query = (group % query_tiles * QUERY_WARPS + query_warp) * 16;
  const int2 numbers = warp_query + row + (int2)(0, 8);
  const int part = 0, part_count = 1;
  const Span span = SPAN_OF(batch, warp_query, 16);
#endif

  const int2 read = min(numbers, queries - 1);
  const Queries own = {batch * mask_strides.x + head * mask_strides.y + read * mask_strides.z,
                       span.position + numbers, span.position + warp_query, span.end};
  const int2 q_rows = StartOf(q_view, batch, head) + read * q_view.w + 8 * quarter;
  global const half* k_start = DATA(k) + StartOf(k_view, batch, head / sizes.s1) + 8 * quarter;
  global const half* v_start = DATA(v) + StartOf(v_view, batch, head / sizes.s1) + 4 * row;
  uint4 upper[DEPTH_RUNS], lower[DEPTH_RUNS];
#pragma unroll
  for (int run = 0; run < DEPTH_RUNS; ++run) {
    upper[run] = LoadIf(DATA(q) + q_rows.x + 32 * run, true);
    lower[run] = LoadIf(DATA(q) + q_rows.y + 32 * run, true);
  }

  Progress progress = {(float2)(-INFINITY), (float2)(0.0f), {(float4)(0.0f)}};
#pragma unroll 1
  for (int first_key = span.begin + (part * SPLITS + split) * KEYS; first_key < span.end;
       first_key += part_count * SPLITS * KEYS) {
    uint4 keys[KEY_OCTETS][DEPTH_RUNS];
#pragma unroll
    for (int slot = 0; slot < KEY_OCTETS * DEPTH_RUNS; ++slot) {
      const int i = slot / DEPTH_RUNS, run = slot % DEPTH_RUNS, key = first_key + 8 * i + row;
      keys[i][run] = LoadIf(k_start + (key * k_view.w + 32 * run), key < span.end);
    }
    uint2 values[KEY_OCTETS][2][VALUE_RUNS];
#pragma unroll
    for (int slot = 0; slot < KEY_OCTETS * 2 * VALUE_RUNS; ++slot) {
      const int i = slot / VALUE_RUNS / 2, second = slot / VALUE_RUNS % 2, run = slot % VALUE_RUNS;
      const int key = first_key + 8 * i + 2 * quarter + second;
      values[i][second][run] = LoadPairIf(v_start + (key * v_view.w + 32 * run), key < span.end);
    }

    float4 scores[KEY_OCTETS];
#pragma unroll
    for (int slot = 0; slot < DEPTH_RUNS * KEY_OCTETS; ++slot) {
      const int run = slot / KEY_OCTETS, i = slot % KEY_OCTETS;
      scores[i] = AddRun(upper[run], lower[run], keys[i][run], run ? scores[i] : 0.0f);
    }
    Score(scores, &own, first_key, sizes.s6, SCORING);
    uint4 shares[KEY_OCTETS / 2];
    ToShares(&progress, scores, shares);
    AddValues(&progress, shares, values);
  }

#if STEPS
  local float4 results[SPLITS * 8][SLICES + 1];
  local int is_last;
#pragma unroll
  for (int run = 0; run < VALUE_RUNS; ++run) {
    results[id / 4][8 * run + 2 * quarter] = RunOf(&progress, run).s048c;
    results[id / 4][8 * run + 2 * quarter + 1] = RunOf(&progress, run).s159d;
  }
  results[id / 4][SLICES] = (float4)(progress.highest.x, progress.totals.x, 0, 0);
  barrier(CLK_LOCAL_MEM_FENCE);
  global float4* all_parts = DATA_AS(float4, parts) + group * part_count * 8 * (SLICES + 1);
  for (int i = id; i < own_heads * SLICES; i += THREADS) {
    JOIN_RESULTS((local float4*)results + i / SLICES * (SLICES + 1), SPLITS, i % SLICES)
    if (busy == 1) {
      STORE4(output, 4 * (first_head * SLICES + i), Average(sum, ReciprocalOf(total, sizes)));
    } else {
      global float4* to = all_parts + (part * 8 + i / SLICES) * (SLICES + 1);
      to[i % SLICES] = sum;
      to[SLICES] = (float4)(highest, total, 0, 0);
    }
  }
  if (busy == 1 || !ArrivesLast(arrivals + group, busy, &is_last)) return;
  for (int i = id; i < own_heads * SLICES; i += THREADS) {
    JOIN_RESULTS(all_parts + i / SLICES * (SLICES + 1), busy, i % SLICES)
    STORE4(output, 4 * (first_head * SLICES + i), Average(sum, ReciprocalOf(total, sizes)));
  }
#else
  local float4 others[QUERY_WARPS][SPLITS - 1][SUMS + 1][32];
  JoinSplits(&progress, split, others[query_warp]);
  if (split > 0) return;
  const float2 totals = progress.totals;
  const float2 factors = (float2)(ReciprocalOf(totals.x, sizes), ReciprocalOf(totals.y, sizes));
  const int2 starts = ((batch * queries + numbers) * heads + head) * 32 * VALUE_RUNS + 8 * quarter;
#pragma unroll
  for (int run = 0; run < VALUE_RUNS; ++run) {
    const float16 sums = RunOf(&progress, run);
    if (numbers.x < queries) {
      STORE4(output, starts.x + 32 * run, Average(sums.s048c, factors.x));
      STORE4(output, starts.x + 32 * run + 4, Average(sums.s159d, factors.x));
    }
    if (numbers.y < queries) {
      STORE4(output, starts.y + 32 * run, Average(sums.s26ae, factors.y));
      STORE4(output, starts.y + 32 * run + 4, Average(sums.s37bf, factors.y));
    }
  }
#endif
}
