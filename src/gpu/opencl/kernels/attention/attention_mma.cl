// Attention on NVIDIA's tensor cores, for half operands, with the running softmax of attention.cl.
// A warp takes 16 queries through every SPLITS-th step of KEYS keys, and a work-group has
// QUERY_WARPS such teams. The depths are DEPTH_RUNS and VALUE_RUNS runs of 32.
//
// If it STEPS, there is one query, and a warp's rows are up to eight heads that share their keys.
// The second axis of the grid then splits the keys further.
//
// As in product_mma.cl, a lane takes neighbouring elements of a row whatever their place in the
// instruction, so operands go straight from memory into registers, and scores stay there.
// Only where the warps are not split do they share the keys and values, through local memory.

#include "arrivals.cl"
#include "attention_operands.cl"
#include "tensor_cores.cl"

#define THREADS (32 * QUERY_WARPS * SPLITS)
#define KEY_OCTETS (KEYS / 8)
#define SUMS (4 * VALUE_RUNS)

// A lane has two queries, eight apart, which it shares with three neighbours. They are the two
// halves of each float4.
typedef struct {
  float2 highest, totals;
  float4 sums[SUMS];
} Progress;

// Rescales the sums for a new maximum, and returns what to subtract from further scores.
INLINE float2 RaiseMaximum(Progress* progress, float2 high) {
  high = fmax(high, progress->highest);
  const float2 base = (float2)(BaseOf(high.x), BaseOf(high.y));
  const float2 shrink = native_exp(progress->highest - base);
  progress->highest = high;
  progress->totals *= shrink;
#pragma unroll
  for (int j = 0; j < SUMS; ++j) progress->sums[j] *= shrink.xxyy;
  return base;
}

// Element `index` of four halves, from each of two keys.
INLINE uint Interleave(uint2 first, uint2 second, int index) {
  const uint a = index < 2 ? first.x : first.y, b = index < 2 ? second.x : second.y;
  return index % 2 ? (a >> 16) | (b & 0xffff0000) : (a & 0xffff) | (b << 16);
}

// Turns `scores` into shares of `values`, and adds those up.
INLINE void Absorb(Progress* progress, const float4 scores[KEY_OCTETS],
                   const uint2 values[KEY_OCTETS][2][VALUE_RUNS]) {
  float2 high = (float2)(-INFINITY);
#pragma unroll
  for (int i = 0; i < KEY_OCTETS; ++i) high = fmax(high, fmax(scores[i].even, scores[i].odd));
  high = fmax(high, OfNeighbour(high, 1));
  const float2 base = RaiseMaximum(progress, fmax(high, OfNeighbour(high, 2)));

#pragma unroll
  for (int i = 0; i < KEY_OCTETS; i += 2) {
    const float4 a = native_exp(scores[i] - base.xxyy), b = native_exp(scores[i + 1] - base.xxyy);
    progress->totals += (a.even + a.odd) + (b.even + b.odd);
    const uint4 shares = (uint4)(ToHalves(a.lo), ToHalves(a.hi), ToHalves(b.lo), ToHalves(b.hi));
#pragma unroll
    for (int j = 0; j < SUMS; ++j) {
      const uint2 column =
          (uint2)(Interleave(values[i][0][j / 4], values[i][1][j / 4], j % 4),
                  Interleave(values[i + 1][0][j / 4], values[i + 1][1][j / 4], j % 4));
      progress->sums[j] = MultiplyAdd(shares, column, progress->sums[j]);
    }
  }
}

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
    const float2 factor = native_exp(summary.lo - RaiseMaximum(progress, summary.lo));
    progress->totals += summary.hi * factor;
#pragma unroll
    for (int j = 0; j < SUMS; ++j) progress->sums[j] += others[other][j][lane] * factor.xxyy;
  }
}

#define STAGED (SPLITS == 1 && !STEPS)
#define STAGES 3

// In runs of 16 bytes. These pitches spread the rows that a warp reads over the banks.
#define KEY_PITCH (4 * (DEPTH_RUNS | 1))
#define VALUE_PITCH (4 * VALUE_RUNS + 1)
#define STAGE_SIZE (KEYS * (KEY_PITCH + VALUE_PITCH))

// Starts to copy a step's rows, of `runs` each. Those from `count` on are zeros.
INLINE void CopyRows(local uint4* to, int pitch, global const half* from, int stride, int runs,
                     int count) {
#pragma unroll
  for (int first = 0; first < KEYS * runs; first += THREADS) {
    const uint index = first + get_local_id(0);
    const int row = index / runs, run = index % runs;
    if (KEYS * runs % THREADS != 0 && row >= KEYS) break;
    CopyIf((size_t)(to + row * pitch + run), from + (row * stride + 8 * run), row < count);
  }
}

// A head's results over some keys are its sums, and then its highest score and its total.
#define SLICES (8 * VALUE_RUNS)
#define JOIN_RESULTS(results, count, slice)                                        \
  float4 sum = (float4)(0.0f);                                                     \
  float highest = -INFINITY, total = 0.0f;                                         \
  _Pragma("unroll 8") for (int other = 0; other < (count); ++other) {              \
    const float4 summary = (results)[other * 8 * (SLICES + 1) + SLICES];           \
    const float high = fmax(highest, summary.x);                                   \
    const float2 factors = native_exp((float2)(highest, summary.x) - BaseOf(high)); \
    sum = sum * factors.x + (results)[other * 8 * (SLICES + 1) + (slice)] * factors.y; \
    total = total * factors.x + summary.y * factors.y;                             \
    highest = high;                                                                \
  }

#if STEPS
FIXED_GROUP_KERNEL Attention(ATTENTION_OPERANDS, BUFFER(float4, parts), global int* arrivals) {
#else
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
  const int batch = (uint)first_head / heads, head = first_head - batch * heads + min(row, own_heads - 1);
  const int2 own = (int2)(0);
  const int part = get_group_id(1), part_count = get_num_groups(1);
  const Span span = SPAN_OF(batch, 0, 1);
  const int busy = clamp((span.end - span.begin + SPLITS * KEYS - 1) / (SPLITS * KEYS), 1, part_count);
  if (part >= busy) return;
#else
  const uint query_tiles = (queries + 16 * QUERY_WARPS - 1) / (16 * QUERY_WARPS);
  const int head = group / query_tiles % heads, batch = group / query_tiles / heads;
  const int2 own = (int)(group % query_tiles * QUERY_WARPS + query_warp) * 16 + row + (int2)(0, 8);
  const int part = 0, part_count = 1;
  const Span span = STAGED ? SPAN_OF(batch, own.x - row - 16 * query_warp, 16 * QUERY_WARPS)
                           : SPAN_OF(batch, own.x - row, 16);
#endif

  const int2 read = min(own, (int2)(queries - 1));
  const int2 q_rows = StartOf(q_view, batch, head) + read * q_view.w + 8 * quarter;
  const int2 mask_rows = batch * mask_strides.x + head * mask_strides.y + read * mask_strides.z;
  global const half* k_start = DATA(k) + StartOf(k_view, batch, head / sizes.s1);
  global const half* v_start = DATA(v) + StartOf(v_view, batch, head / sizes.s1);

  const int keys = span.end;

#if STAGED
  local uint4 stages[STAGES * STAGE_SIZE];
#define COPY_STEP(stage, key)                                                                     \
  CopyRows(stages + (stage) * STAGE_SIZE, KEY_PITCH, k_start + (key) * k_view.w, k_view.w,        \
           4 * DEPTH_RUNS, keys - (key));                                                         \
  CopyRows(stages + (stage) * STAGE_SIZE + KEYS * KEY_PITCH, VALUE_PITCH,                         \
           v_start + (key) * v_view.w, v_view.w, 4 * VALUE_RUNS, keys - (key));                   \
  COMMIT_COPIES()
#pragma unroll 1
  for (int i = 0; i < STAGES - 1; ++i) {
    COPY_STEP(i, span.begin + i * KEYS);
  }
  int stage = 0;
#endif

  uint4 upper[DEPTH_RUNS], lower[DEPTH_RUNS];
#pragma unroll
  for (int run = 0; run < DEPTH_RUNS; ++run) {
    upper[run] = LoadIf(DATA(q) + q_rows.x + 32 * run, true);
    lower[run] = LoadIf(DATA(q) + q_rows.y + 32 * run, true);
  }

  Progress progress = {(float2)(-INFINITY), (float2)(0.0f), {(float4)(0.0f)}};
#pragma unroll 1
  for (int first_key = span.begin + (part * SPLITS + split) * KEYS; first_key < keys;
       first_key += part_count * SPLITS * KEYS) {
#if STAGED
    AWAIT_COPIES(STAGES - 2);
    barrier(CLK_LOCAL_MEM_FENCE);
    COPY_STEP(stage == 0 ? STAGES - 1 : stage - 1, first_key + (STAGES - 1) * KEYS);
    local const uint4* staged = stages + stage * STAGE_SIZE;
    stage = stage == STAGES - 1 ? 0 : stage + 1;
    if (own.x - row >= queries) continue;
#define KEY_RUN(key, run) staged[(key) * KEY_PITCH + 4 * (run) + quarter]
#define VALUE_RUN(key, run) \
  ((local const uint2*)(staged + KEYS * KEY_PITCH + (key) * VALUE_PITCH))[8 * (run) + row]
#else
#define KEY_RUN(key, run) \
  LoadIf(k_start + 8 * quarter + ((first_key + (key)) * k_view.w + 32 * (run)), \
         first_key + (key) < keys)
#define VALUE_RUN(key, run) \
  LoadPairIf(v_start + 4 * row + ((first_key + (key)) * v_view.w + 32 * (run)), \
             first_key + (key) < keys)
#endif
    uint4 key_rows[KEY_OCTETS][DEPTH_RUNS];
#pragma unroll
    for (int slot = 0; slot < KEY_OCTETS * DEPTH_RUNS; ++slot) {
      const int i = slot / DEPTH_RUNS, run = slot % DEPTH_RUNS;
      key_rows[i][run] = KEY_RUN(8 * i + row, run);
    }
    uint2 values[KEY_OCTETS][2][VALUE_RUNS];
#pragma unroll
    for (int slot = 0; slot < KEY_OCTETS * 2 * VALUE_RUNS; ++slot) {
      const int i = slot / VALUE_RUNS / 2, second = slot / VALUE_RUNS % 2, run = slot % VALUE_RUNS;
      values[i][second][run] = VALUE_RUN(8 * i + 2 * quarter + second, run);
    }

    float4 scores[KEY_OCTETS];
#pragma unroll
    for (int i = 0; i < KEY_OCTETS; ++i) scores[i] = (float4)(0.0f);
    if (sizes.s6) {
#pragma unroll
      for (int i = 0; i < KEY_OCTETS; ++i) {
        const int2 pair = min(first_key + 8 * i + 2 * quarter + (int2)(0, 1), (int2)(keys - 1));
        const int4 at = mask_rows.xxyy + pair.xyxy * mask_strides.w;
        scores[i] =
            (float4)(LOAD(mask, at.x), LOAD(mask, at.y), LOAD(mask, at.z), LOAD(mask, at.w));
      }
    }
    float4 products[KEY_OCTETS];
#pragma unroll
    for (int i = 0; i < KEY_OCTETS; ++i) {
      products[i] = (float4)(0.0f);
#pragma unroll
      for (int run = 0; run < DEPTH_RUNS; ++run) {
        const uint4 a = upper[run], b = lower[run];
        products[i] = MultiplyAdd((uint4)(a.x, b.x, a.y, b.y), key_rows[i][run].xy, products[i]);
        products[i] = MultiplyAdd((uint4)(a.z, b.z, a.w, b.w), key_rows[i][run].zw, products[i]);
      }
    }
    // Most steps have no mask, and lie wholly inside the keys and the band.
    const int first_lead = first_key - span.position - (STEPS ? 0 : own.x - row);
    if (!sizes.s6 && replacing_mask < 0 && first_key + KEYS <= keys &&
        first_lead + KEYS <= band.y && first_lead - 16 >= -band.z) {
#pragma unroll
      for (int i = 0; i < KEY_OCTETS; ++i) scores[i] = products[i] * scale;
    } else {
#pragma unroll
      for (int i = 0; i < KEY_OCTETS; ++i) {
        const int4 key = first_key + 8 * i + 2 * quarter + (int4)(0, 1, 0, 1);
        const int4 lead = key - span.position - own.xxyy;
        scores[i] = select((float4)(-INFINITY), SCORE(products[i], scores[i], lead), key < keys);
      }
    }
    Absorb(&progress, scores, values);
  }

#if SPLITS > 1 && !STEPS
  local float4 others[QUERY_WARPS][SPLITS - 1][SUMS + 1][32];
  JoinSplits(&progress, split, others[query_warp]);
  if (split > 0) return;
#endif
  float2 totals = progress.totals + OfNeighbour(progress.totals, 1);
  totals += OfNeighbour(totals, 2);
  #if STEPS
  local float4 results[SPLITS * 8][SLICES + 1];
  local int is_last;
  _Pragma("unroll") for (int i = 0; i < SUMS; i += 4) {
    const float16 sums = (float16)(progress.sums[i], progress.sums[i + 1], progress.sums[i + 2], progress.sums[i + 3]);
    results[id / 4][2 * (i + quarter)] = sums.s048c;
    results[id / 4][2 * (i + quarter) + 1] = sums.s159d;
  }
  results[id / 4][SLICES] = (float4)(progress.highest.x, totals.x, 0, 0);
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
  const float2 factors = (float2)(ReciprocalOf(totals.x, sizes), ReciprocalOf(totals.y, sizes));
  const int2 starts = ((batch * queries + own) * heads + head) * 32 * VALUE_RUNS + 8 * quarter;
#pragma unroll
  for (int run = 0; run < VALUE_RUNS; ++run) {
    const float16 sums = (float16)(progress.sums[4 * run], progress.sums[4 * run + 1],
                                   progress.sums[4 * run + 2], progress.sums[4 * run + 3]);
    if (own.x < queries) {
      STORE4(output, starts.x + 32 * run, Average(sums.s048c, factors.x));
      STORE4(output, starts.x + 32 * run + 4, Average(sums.s159d, factors.x));
    }
    if (own.y < queries) {
      STORE4(output, starts.y + 32 * run, Average(sums.s26ae, factors.y));
      STORE4(output, starts.y + 32 * run + 4, Average(sums.s37bf, factors.y));
    }
  }
#endif
}
