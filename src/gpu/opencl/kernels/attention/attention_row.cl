// Attention for few queries, as in decoding. A work-group, of any power of two, takes one query of
// one head. In each round every work-item scores one key; then each of `lanes` neighbours sums one
// slice of the values, for their share of those keys. Deeper values take more work-groups.

#include "attention_operands.cl"
#include "team.cl"

// Loads that are in flight together. Those past the end repeat the last one, and are not used.
#define AHEAD 8

#define PLUS(a, b) ((a) + (b))

kernel void Attention(ATTENTION_OPERANDS, int lanes) {
  local float4 partial[MAX_GROUP_SIZE];
  local float shares[MAX_GROUP_SIZE];
  local float shared[MAX_GROUP_SIZE];

  const int heads = sizes.s0, queries = sizes.s2;
  const int depth = sizes.s4, value_depth = sizes.s5;
  const Team team = JoinTeam((int2)(get_local_size(0), 1));
  const int head = (uint)team.index % heads;
  const int query = (uint)team.index / heads % queries;
  const int batch = (uint)team.index / heads / queries;

  const int splits = (uint)team.size / lanes;
  const int split = (uint)team.member / lanes;
  const int column = 4 * (get_group_id(1) * lanes + team.member - split * lanes);
  const int count = value_depth - column;

  const int q_start = StartOf(q_view, batch, head) + query * q_view.w;
  const int k_start = StartOf(k_view, batch, head / sizes.s1);
  const int v_start = StartOf(v_view, batch, head / sizes.s1) + column;
  const int mask_start = batch * mask_strides.x + head * mask_strides.y + query * mask_strides.z;

  const Span span = SPAN_OF(batch, query, 1);
  const int keys = span.end;

  float highest = -INFINITY, total = 0.0f;
  float4 sum = (float4)(0.0f);
  for (int first_key = span.begin; first_key < keys; first_key += team.size) {
    const int round_keys = min(team.size, keys - first_key);
    float score = -INFINITY;
    if (team.member < round_keys) {
      const int key = first_key + team.member;
      score = sizes.s6 ? LOAD(mask, mask_start + key * mask_strides.w) : 0.0f;
      float4 products = (float4)(0.0f);
#pragma unroll 1
      for (int first = 0; first < depth; first += 4 * AHEAD) {
#pragma unroll
        for (int i = 0; i < AHEAD; ++i) {
          const int at = min(first + 4 * i, (depth - 1) & ~3);
          const float4 product = READ_SLICE(q, q_start + at, depth - at) *
                                 READ_SLICE(k, k_start + key * k_view.w + at, depth - at);
          products += first + 4 * i < depth ? product : (float4)(0.0f);
        }
      }
      const int lead = key - span.position - query;
      score = SCORE(products.x + products.y + products.z + products.w, score, lead);
    }

    float high = fmax(highest, score);
    TEAM_COMBINE(team, shared, high, fmax);
    const float shrink = exp(highest - BaseOf(high));
    const float share = exp(score - BaseOf(high));
    highest = high;
    total = total * shrink + share;
    sum *= shrink;
    shares[team.member] = share;
    barrier(CLK_LOCAL_MEM_FENCE);

#pragma unroll 1
    for (int first = split; first < round_keys && count > 0; first += AHEAD * splits) {
#pragma unroll
      for (int i = 0; i < AHEAD; ++i) {
        const int key = min(first + i * splits, round_keys - 1);
        const float4 value = READ_SLICE(v, v_start + (first_key + key) * v_view.w, count);
        sum += first + i * splits < round_keys ? shares[key] * value : (float4)(0.0f);
      }
    }
  }

  partial[team.member] = sum;
  TEAM_COMBINE(team, shared, total, PLUS);
  if (split > 0 || count <= 0) return;
  for (int other = 1; other < splits; ++other) sum += partial[other * lanes + team.member];
  sum = Average(sum, ReciprocalOf(total, sizes));
  WRITE_SLICE(output, team.index * value_depth + column, count, sum);
}
