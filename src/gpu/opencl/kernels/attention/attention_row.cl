// Attention for few queries, as in decoding. A work-group, of any power of two, takes one query of
// up to four heads that share their keys, which are the four lanes of a float4 here. In each round
// every work-item scores one key; then each of `plan.x` neighbours sums one slice of the values, for
// their share of those keys. Deeper values take more work-groups.
//
// The keys in use are dealt among up to `plan.y` work-groups, which leave their sums in `parts`. If
// `plan.z`, the last to arrive joins those; otherwise `Join` does, in a launch of its own.

#include "arrivals.cl"
#include "attention_operands.cl"
#include "team.cl"

// Loads that are in flight together. Those past the end repeat the last one, and are not used.
// Small groups mean little local memory.
#define AHEAD (MAX_GROUP_SIZE < 64 ? 4 : 16)
#define PLUS(a, b) ((a) + (b))
#define BASE_OF(highest) select(highest, (float4)(0.0f), highest == -INFINITY)

#define ROW_OPERANDS ATTENTION_OPERANDS, BUFFER(float4, parts), global int *arrivals, int4 plan

// Declares where this work-group's rows lie, and which keys it has.
#define LOCATE(part_count)                                                                     \
  const int id = get_local_id(0), size = get_local_size(0), lanes = plan.x;                    \
  const uint quads = (sizes.s1 + 3) / 4, key_heads = sizes.s0 / sizes.s1;                      \
  const uint task = (uint)get_group_id(0) / (part_count);                                      \
  const int part = (uint)get_group_id(0) % (part_count);                                       \
  const int key_head = task / quads % key_heads, heads = min(4, sizes.s1 - (int)(task % quads) * 4); \
  const int head = key_head * sizes.s1 + task % quads * 4;                                     \
  const int query = task / quads / key_heads % sizes.s2;                                       \
  const int batch = task / quads / key_heads / sizes.s2;                                       \
  const Span span = SPAN_OF(batch, query, 1);                                                  \
  const int share = max((span.end - span.begin + plan.y * size - 1) / (plan.y * size), 1) * size; \
  const int busy = max((span.end - span.begin + share - 1) / share, 1);                        \
  const int slot = task * get_num_groups(1) + get_group_id(1), stride = 4 * lanes + 2;         \
  global float4* own_parts = DATA_AS(float4, parts) + slot * plan.y * stride

// `index` is a head times the lanes, plus a lane.
#define WRITE_RESULT(index, sum, total)                                                        \
  const int column = 4 * (get_group_id(1) * lanes + (index) % lanes), count = sizes.s5 - column; \
  const int at = ((batch * sizes.s2 + query) * sizes.s0 + head + (index) / lanes) * sizes.s5 + column; \
  const float4 result = Average(sum, ReciprocalOf(total, sizes));                              \
  if (count > 0) { WRITE_SLICE(output, at, count, result); }

// A part is its sums, and then each head's highest score and total.
#define JOIN_PARTS                                                                             \
  for (int i = id; i < heads * lanes; i += size) {                                             \
    global const float* summaries = (global const float*)(own_parts + 4 * lanes) + i / lanes;  \
    float highest = -INFINITY, total = 0.0f;                                                   \
    _Pragma("unroll 16") for (int p = 0; p < busy; ++p) highest = fmax(highest, summaries[4 * p * stride]); \
    float4 sum = (float4)(0.0f);                                                               \
    _Pragma("unroll 16") for (int p = 0; p < busy; ++p) {                                      \
      const float factor = exp(summaries[4 * p * stride] - BaseOf(highest));                   \
      total += summaries[4 * p * stride + 4] * factor;                                         \
      sum += own_parts[p * stride + i] * factor;                                               \
    }                                                                                          \
    WRITE_RESULT(i, sum, total)                                                                \
  }

kernel void Join(ROW_OPERANDS) {
  LOCATE(1);
  if (busy > 1) JOIN_PARTS
}

INLINE float LaneOf(float4 all, int lane) {
  return lane == 0 ? all.x : lane == 1 ? all.y : lane == 2 ? all.z : all.w;
}

kernel void Attention(ROW_OPERANDS) {
  local float4 shares[MAX_GROUP_SIZE], shared[MAX_GROUP_SIZE];
  local float4 queries[4 * AHEAD];
  local int is_last;

  LOCATE(plan.y);
  if (part >= busy) return;
  const Team team = JoinTeam((int2)(size, 1));
  const int depth = sizes.s4, splits = (uint)size / lanes, split = (uint)id / lanes;
  const int own_column = 4 * (get_group_id(1) * lanes + id - split * lanes), left = sizes.s5 - own_column;
  const int k_start = StartOf(k_view, batch, key_head);
  const int v_start = StartOf(v_view, batch, key_head) + own_column;
  const int4 own_heads = head + min((int4)(0, 1, 2, 3), (int4)(heads - 1));
  const int4 mask_rows = batch * mask_strides.x + own_heads * mask_strides.y + query * mask_strides.z;
  const int end = min(span.end, span.begin + (part + 1) * share);

  float4 highest = (float4)(-INFINITY), total = (float4)(0.0f);
  float4 sums[4] = {(float4)(0.0f)};
  for (int first_key = span.begin + part * share; first_key < end; first_key += size) {
    const int round_keys = min(size, end - first_key), key = first_key + min(id, round_keys - 1);
    const int4 at = mask_rows + key * mask_strides.w;
    const float4 terms = sizes.s6 ? (float4)(LOAD(mask, at.x), LOAD(mask, at.y), LOAD(mask, at.z), LOAD(mask, at.w)) : (float4)(0.0f);
    float4 products = (float4)(0.0f);
    for (int first = 0; first < depth; first += 4 * AHEAD) {
      float4 slices[AHEAD];
      UNROLL_ON_GPU for (int i = 0; i < AHEAD; ++i) {
        const int d = min(first + 4 * i, (depth - 1) & ~3);
        slices[i] = READ_SLICE(k, k_start + key * k_view.w + d, depth - d);
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      for (int i = id; i < 4 * AHEAD; i += size) {
        const int d = first + 4 * (i / 4);
        const int q_row = StartOf(q_view, batch, head + min(i % 4, heads - 1)) + query * q_view.w;
        queries[i] = d < depth ? READ_SLICE(q, q_row + d, depth - d) : (float4)(0.0f);
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      UNROLL_ON_GPU for (int i = 0; i < AHEAD; ++i) {
        const float4 x = first + 4 * i < depth ? slices[i] : (float4)(0.0f);
        products += (float4)(dot(queries[4 * i], x), dot(queries[4 * i + 1], x), dot(queries[4 * i + 2], x), dot(queries[4 * i + 3], x));
      }
    }
    const int4 lead = (int4)(key - span.position - query);
    const float4 scores = id < round_keys ? SCORE(products, terms, lead) : (float4)(-INFINITY);

    float4 high = fmax(highest, scores);
    TEAM_COMBINE(team, shared, high, fmax);
    const float4 shrink = exp(highest - BASE_OF(high)), own_share = exp(scores - BASE_OF(high));
    highest = high;
    total = total * shrink + own_share;
    UNROLL_ON_GPU for (int h = 0; h < 4; ++h) sums[h] *= LaneOf(shrink, h);
    shares[id] = own_share;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int first = split; first < round_keys && left > 0; first += AHEAD * splits) {
      float4 values[AHEAD];
      UNROLL_ON_GPU for (int i = 0; i < AHEAD; ++i) {
        values[i] = READ_SLICE(v, v_start + (first_key + min(first + i * splits, round_keys - 1)) * v_view.w, left);
      }
      UNROLL_ON_GPU for (int i = 0; i < AHEAD; ++i) {
        if (first + i * splits >= round_keys) continue;
        const float4 weights = shares[first + i * splits];
        UNROLL_ON_GPU for (int h = 0; h < 4; ++h) sums[h] += LaneOf(weights, h) * values[i];
      }
    }
  }

  TEAM_COMBINE(team, shared, total, PLUS);
  // Two heads at a time, one in each array.
  UNROLL_ON_GPU for (int pair = 0; pair < 4; pair += 2) {
    shared[id] = sums[pair];
    shares[id] = sums[pair + 1];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = pair * lanes + id; i < min(pair + 2, heads) * lanes; i += size) {
      local const float4* from = (i / lanes == pair ? shared : shares) + i % lanes;
      float4 sum = from[0];
      for (int other = 1; other < splits; ++other) sum += from[other * lanes];
      if (busy > 1) {
        own_parts[part * stride + i] = sum;
      } else {
        WRITE_RESULT(i, sum, LaneOf(total, i / lanes))
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (busy == 1) return;
  if (id == 0) {
    own_parts[part * stride + 4 * lanes] = highest;
    own_parts[part * stride + 4 * lanes + 1] = total;
  }
#ifdef __NV_CL_C_VERSION
  if (plan.z && ArrivesLast(arrivals + slot, busy, &is_last)) JOIN_PARTS
#endif
}
