// What the attention kernels for NVIDIA's tensor cores share: how a warp takes 16 queries through a
// step of KEYS keys, with the running softmax of attention.cl. Operands are halves, and the depths
// are DEPTH_RUNS and VALUE_RUNS runs of 32.
//
// A lane has two queries, eight apart, which it shares with three neighbours. They are the two
// halves of each float4.

#include "attention_operands.cl"
#include "tensor_cores.cl"

#define KEY_OCTETS (KEYS / 8)
#define SUMS (4 * VALUE_RUNS)

typedef struct {
  float2 highest, totals;
  float4 sums[SUMS];
} Progress;

// Unlike native_exp, it spends nothing on results too small for a normal float.
INLINE float2 Exp(float2 power) {
  float x = power.x * M_LOG2E_F, y = power.y * M_LOG2E_F;
  __asm__("ex2.approx.ftz.f32 %0, %0; ex2.approx.ftz.f32 %1, %1;" : "+f"(x), "+f"(y));
  return (float2)(x, y);
}

// As in product_mma.cl, a lane takes neighbouring elements of a row, whatever their place in the
// instruction.
INLINE float4 AddRun(uint4 upper_query, uint4 lower_query, uint4 key, float4 sums) {
  const uint4 a = upper_query, b = lower_query;
  sums = MultiplyAdd((uint4)(a.x, b.x, a.y, b.y), key.xy, sums);
  return MultiplyAdd((uint4)(a.z, b.z, a.w, b.w), key.zw, sums);
}

// Where a lane's queries stand.
typedef struct {
  int2 mask_rows, positions;
  int first_position;  // Of the warp.
  int keys;
} Queries;

// Turns products into scores. Most steps have no mask, and lie wholly inside the band and the keys.
#define SCORING mask, mask_offset, mask_strides.w, band, scale, replacing_mask, hidden_score
INLINE void Score(float4 scores[KEY_OCTETS], const Queries* own, int first_key, bool is_masked,
                  INPUT(mask), int mask_step, int4 band, float scale, float replacing_mask,
                  float hidden_score) {
#define KEYS_OF(i) (first_key + 8 * (i) + 2 * (int)(get_local_id(0) % 4) + (int4)(0, 1, 0, 1))
#pragma unroll
  for (int i = 0; i < KEY_OCTETS; ++i) scores[i] *= scale;
  if (is_masked) {
#pragma unroll
    for (int i = 0; i < KEY_OCTETS; ++i) {
      const int4 at = own->mask_rows.xxyy + min(KEYS_OF(i), own->keys - 1) * mask_step;
      const float4 terms =
          (float4)(LOAD(mask, at.x), LOAD(mask, at.y), LOAD(mask, at.z), LOAD(mask, at.w));
      scores[i] = terms <= replacing_mask ? terms : scores[i] + terms;
    }
  }
  const int first_lead = first_key - own->first_position;
  if (first_lead + KEYS > band.y || first_lead - 16 < -band.z) {
#pragma unroll
    for (int i = 0; i < KEY_OCTETS; ++i) {
      const int4 lead = KEYS_OF(i) - own->positions.xxyy;
      scores[i] = lead > band.y || lead < -band.z ? hidden_score : scores[i];
    }
  }
  if (first_key + KEYS > own->keys) {
#pragma unroll
    for (int i = 0; i < KEY_OCTETS; ++i) scores[i] = KEYS_OF(i) < own->keys ? scores[i] : -INFINITY;
  }
}

// Rescales the sums for a new maximum, and returns what to subtract from further scores.
INLINE float2 RaiseMaximum(Progress* progress, float2 high) {
  high = fmax(high, progress->highest);
  const float2 base = (float2)(BaseOf(high.x), BaseOf(high.y));
  const float2 shrink = Exp(progress->highest - base);
  progress->highest = high;
  progress->totals *= shrink;
#pragma unroll
  for (int j = 0; j < SUMS; ++j) progress->sums[j] *= shrink.xxyy;
  return base;
}

// Turns scores into the shares of the values, for each 16 keys, as MultiplyAdd takes them.
INLINE void ToShares(Progress* progress, const float4 scores[KEY_OCTETS],
                     uint4 shares[KEY_OCTETS / 2]) {
  float2 high = (float2)(-INFINITY);
#pragma unroll
  for (int i = 0; i < KEY_OCTETS; ++i) high = fmax(high, fmax(scores[i].even, scores[i].odd));
  high = fmax(high, OfNeighbour(high, 1));
  const float2 base = RaiseMaximum(progress, fmax(high, OfNeighbour(high, 2)));

  const uint2 ones = (uint2)(0x3c003c00);
  float4 totals = progress->totals.xxyy;
#pragma unroll
  for (int i = 0; i < KEY_OCTETS / 2; ++i) {
    const float4 a = scores[2 * i] - base.xxyy, b = scores[2 * i + 1] - base.xxyy;
    shares[i] =
        (uint4)(ToHalves(Exp(a.lo)), ToHalves(Exp(a.hi)), ToHalves(Exp(b.lo)), ToHalves(Exp(b.hi)));
    totals = MultiplyAdd(shares[i], ones, totals);
  }
  progress->totals = totals.even;
}
