// gate = Activation(FirstActivation(mean of the pixels * squeeze) * excite), for each image along
// the second axis of the grid.
//
// A work-group sums a part of the pixels for a slab of slices. The first product is linear, so it
// goes on to its share of that. Then the last work-group to arrive does the rest, or else Excite.

#include "arrivals.cl"
#include "lines.cl"

#define AHEAD 8

// `sizes` is (pixels, width, hidden columns, columns). `split` is (slices of a slab, slabs, parts,
// work-items that add up the shares of a hidden column).
#define OPERANDS                                                                                \
  INPUT_IMAGE(data), INPUT(squeeze), INPUT(squeeze_bias), INPUT(excite), INPUT(excite_bias),    \
      OUTPUT(gate), BUFFER(float, shares), global int *arrivals, int4 sizes, int4 split,        \
      int2 has_bias, int is_one_launch
#define PAIR(t) t, t##_offset

// Writes every `step`-th slice of the gate from `first` on.
INLINE void Finish(INPUT(squeeze_bias), INPUT(excite), INPUT(excite_bias), OUTPUT(gate),
                   global const float* shares, int4 sizes, int4 split, int2 has_bias, int first,
                   int step, local float* shared, local float* hidden) {
  const Team team = JoinTeam((int2)(split.w, 0));
  for (int start = 0; start < sizes.z; start += team.step) {
    const int column = min(start + team.first, sizes.z - 1);
    const float offset = has_bias.x ? LOAD(squeeze_bias, column) : 0.0f;
    float sum = 0.0f;
#pragma unroll 8
    for (int i = team.member; i < split.y * split.z; i += team.size) {
      sum += shares[i * sizes.z + column];
    }
    TEAM_COMBINE(team, shared, sum, PLUS);
    if (team.member == 0 && start + team.first < sizes.z) {
      hidden[column] = FirstActivation(sum / sizes.x + offset);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  for (int column = 4 * first; column < sizes.w; column += 4 * step) {
    float4 sum = has_bias.y ? LOAD_QUAD(excite_bias, column, 1, sizes.w - column, 0) : (float4)(0);
#pragma unroll 1
    for (int start = 0; start < sizes.z; start += 16) {
      // The weights are padded with rows of zeros.
      float4 factors[16];
#pragma unroll
      for (int i = 0; i < 16; ++i) {
        factors[i] = LOAD4(excite, (start + i) * ((sizes.w + 3) & ~3) + column);
      }
#pragma unroll
      for (int i = 0; i < 16; ++i) {
        sum += (start + i < sizes.z ? hidden[start + i] : 0.0f) * factors[i];
      }
    }
    const int at = get_group_id(1) * sizes.w + column;
    STORE_QUAD(gate, at, 1, sizes.w - column, Activation4(sum));
  }
}

#define OWN_SHARES (DATA_AS(float, shares) + get_group_id(1) * split.y * split.z * sizes.z)
#define FINISH(first, step, shared)                                                             \
  Finish(PAIR(squeeze_bias), PAIR(excite), PAIR(excite_bias), PAIR(gate), OWN_SHARES, sizes,    \
         split, has_bias, first, step, shared, hidden)

kernel void Squeeze(OPERANDS) {
  local float4 shared[MAX_GROUP_SIZE];
  local float hidden[MAX_HIDDEN];
  local int is_last;
  const int id = get_local_id(0), threads = get_local_size(0), group = get_group_id(0);
  const Team team = JoinTeam((int2)(threads / split.x, 0));
  const int first_slice = group % split.y * split.x, slice = first_slice + team.first;
  const int length = 4 * slice < CHANNELS(data) ? sizes.x : 0, stride = split.z * team.size;

  float4 sum = 0;
  for (int i = group / split.y * team.size + team.member; i < length; i += AHEAD * stride) {
    float4 pixels[AHEAD];
#pragma unroll
    for (int ahead = 0; ahead < AHEAD; ++ahead) {
      const int number = min(i + ahead * stride, length - 1);
      const int4 at = PixelNumber(number, sizes.y, slice, get_group_id(1));
      pixels[ahead] = LOAD_PIXEL(data, at);
    }
#pragma unroll
    for (int ahead = 0; ahead < AHEAD; ++ahead) {
      if (i + ahead * stride < length) sum += pixels[ahead];
    }
  }
  TEAM_COMBINE(team, shared, sum, PLUS);
  if (team.member == 0) shared[team.first] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);

  const int pitch = (sizes.z + 3) & ~3;
  for (int column = id; column < sizes.z; column += threads) {
    float share = 0.0f;
#pragma unroll 32
    for (int i = 0; i < 4 * split.x; ++i) {
      share += ((local float*)shared)[i] * LOAD(squeeze, (4 * first_slice + i) * pitch + column);
    }
    OWN_SHARES[group * sizes.z + column] = share;
  }
  if (!is_one_launch) return;
  if (!ArrivesLast(arrivals + get_group_id(1), get_num_groups(0), &is_last)) return;
  FINISH(id, threads, (local float*)shared);
}

kernel void Excite(OPERANDS) {
  local float shared[MAX_GROUP_SIZE];
  local float hidden[MAX_HIDDEN];
  FINISH(get_global_id(0), get_global_size(0), shared);
}
