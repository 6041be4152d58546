// The transforms of Winograd's F(4x4, 3x3), which turn a 3x3 convolution into 36 matrix products
// with a quarter of the multiplications. The geometry is the convolution's, except that
// `column_tiles` and `row_tiles` count the 4x4 patches across and down an image.
//
// The transformed data and sums are [36][patch][slice]. A work-item takes one slice of one patch at
// a time: all of its lines, or just one if ONE_LINE spares the registers. A patch that passes
// MAX_SPREAD or as_float(MAX_MAGNITUDE_BITS), of backend/winograd_limits.h, is marked and computed directly.

#include "product_epilogue.cl"
#include "team.cl"

constant float kDataTransform[6][6] = {{4, 0, -5, 0, 1, 0},  {0, -4, -4, 1, 1, 0},
                                       {0, 4, -4, -1, 1, 0}, {0, -2, -1, 2, 1, 0},
                                       {0, 2, -1, -2, 1, 0}, {0, 4, 0, -5, 0, 1}};
constant float kSumTransform[4][6] = {
    {1, 1, 1, 1, 1, 0}, {0, 1, -1, 2, -2, 0}, {0, 1, 1, 4, 4, 0}, {0, 1, -1, 8, -8, 1}};

#define DATA_LINES (ONE_LINE ? 1 : 6)
#define SUM_LINES (ONE_LINE ? 1 : 4)

INLINE float4 Combine(constant const float* factors, const float4 values[6]) {
  float4 sum = (float4)(0.0f);
#pragma unroll
  for (int i = 0; i < 6; ++i) {
    if (factors[i] != 0) sum += factors[i] * values[i];
  }
  return sum;
}

typedef struct {
  int x, y, image;
} Patch;

INLINE Patch PatchOf(const Geometry* g, int index) {
  Patch patch;
  patch.x = 4 * TakeDigit(&index, g->column_tiles);
  patch.y = 4 * TakeDigit(&index, g->row_tiles);
  patch.image = index;
  return patch;
}

INLINE float4 ReadPixel(OPERANDS, const Part* part, Patch patch, int x, int y, int slice) {
  const Axes at = {patch.x + x + g->origin.x, patch.y + y + g->origin.y, 0};
  const int2 place = Steps(patch.image, g->data.image) + PlaceOf(&g->data, at);
  return ReadData(PASS_OPERANDS, part, place, slice, IsInside(at, g->extent));
}

// Magnitudes are compared as bits, among which a NaN is the largest.
INLINE uint MagnitudeOf(float4 value) {
  const uint4 bits = as_uint4(fabs(value));
  return max(max(bits.x, bits.y), max(bits.z, bits.w));
}

// Transforms one slice, and raises `windows` to the largest magnitude under each output.
INLINE void TransformSlice(OPERANDS, Patch patch, int slice, global float4* to, int point_stride,
                           uint windows[4][4]) {
  const int first_line = ONE_LINE ? get_global_id(1) : 0;
  const Part part = PartOf(PASS_OPERANDS, 0);
  float4 lines[DATA_LINES][6];
  UNROLL_ON_GPU
  for (int x = 0; x < 6; ++x) {
    float4 column[6];
#pragma unroll
    for (int y = 0; y < 6; ++y) column[y] = ReadPixel(PASS_OPERANDS, &part, patch, x, y, slice);
#pragma unroll
    for (int y = 0; y < DATA_LINES; ++y)
      lines[y][x] = Combine(kDataTransform[first_line + y], column);
    if (first_line != 0) continue;
#pragma unroll
    for (int y = 0; y < 4; ++y) {
      const uint largest =
          max(MagnitudeOf(column[y]), max(MagnitudeOf(column[y + 1]), MagnitudeOf(column[y + 2])));
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (i <= x && x < i + 3) windows[y][i] = max(windows[y][i], largest);
      }
    }
  }
#pragma unroll
  for (int y = 0; y < DATA_LINES; ++y) {
#pragma unroll
    for (int x = 0; x < 6; ++x) {
      to[((first_line + y) * 6 + x) * point_stride] = Combine(kDataTransform[x], lines[y]);
    }
  }
}

// A team takes all the slices of a patch.
kernel void TransformData(TENSORS, const Geometry geometry, BUFFER(float4, transformed),
                          BUFFER(uchar, is_direct), int patches, int team_size) {
  local uint largest[MAX_GROUP_SIZE], strong[MAX_GROUP_SIZE];
  const Geometry* g = &geometry;
  const Team team = JoinTeam((int2)(team_size, 1));
  const Patch patch = PatchOf(g, team.index);
  const int slices = team.index < patches ? g->slices.value : 0;
  largest[get_local_id(0)] = strong[get_local_id(0)] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);

  uint windows[4][4] = {{0}};
#pragma unroll 1
  for (int slice = team.member; slice < slices; slice += team.size) {
    global float4* to = DATA_AS(float4, transformed) + team.index * slices + slice;
    TransformSlice(PASS_OPERANDS, patch, slice, to, patches * slices, windows);
  }
  atomic_max(&largest[team.first],
             max(max(windows[0][0], windows[0][3]), max(windows[3][0], windows[3][3])));
  barrier(CLK_LOCAL_MEM_FENCE);

  const float peak = as_float(largest[team.first]);
  uint bits = 0;
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const bool is_outside = patch.x + i % 4 >= g->grid_x.value || patch.y + i / 4 >= g->grid_y.value;
    if (is_outside || as_float(windows[i / 4][i % 4]) * MAX_SPREAD >= peak) bits |= 1 << i;
  }
  atomic_or(&strong[team.first], bits);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (team.member == 0 && slices > 0 && get_global_id(1) == 0) {
    DATA_AS(uchar, is_direct)[team.index] = strong[team.first] != 0xffff || !(peak < as_float(MAX_MAGNITUDE_BITS));
  }
}

// One line of a patch. The taps lie behind the 36 matrices of the weights, in the same form.
INLINE void ConvolveLine(OPERANDS, const Part* part, Patch patch, int y, int column_slice,
                         float4 sums[4][1]) {
  const int depth = 4 * g->slices.value, column_slices = (g->columns + 3) >> 2;
  global const float4* filters =
      DATA_AS(const float4, weights) + min(column_slice, column_slices - 1) * depth;
#pragma unroll
  for (int x = 0; x < 4; ++x) sums[x][0] = (float4)(0.0f);
#pragma unroll 1
  for (int tap = 0; tap < 9; ++tap) {
    global const float4* w = filters + (36 + tap) * column_slices * depth;
#pragma unroll 1
    for (int slice = 0; slice < g->slices.value; ++slice, w += 4) {
#pragma unroll
      for (int x = 0; x < 4; ++x) {
        const float4 v = ReadPixel(PASS_OPERANDS, part, patch, x + tap % 3, y + tap / 3, slice);
        sums[x][0] += v.x * w[0] + v.y * w[1] + v.z * w[2] + v.w * w[3];
      }
    }
  }
}

INLINE void FinishLine(OPERANDS, const Part* part, Patch patch, int y, int slice,
                       float4 sums[4][1]) {
  const int line_start = (patch.image * g->grid_y.value + patch.y + y) * g->grid_x.value;
  const Share share = {line_start + patch.x, 1, line_start + g->grid_x.value, slice, 1};
  if (patch.y + y < g->grid_y.value) Finish(PASS_OPERANDS, part, share, sums);
}

kernel void TransformSums(TENSORS, const Geometry geometry, BUFFER(const float4, transformed),
                          BUFFER(const uchar, is_direct), int patches, const Divisor slices) {
  const Geometry* g = &geometry;
  int index = get_global_id(0);
  const int slice = TakeDigit(&index, slices);
  if (index >= patches) return;
  const Patch patch = PatchOf(g, index);
  const int first_line = ONE_LINE ? get_global_id(1) : 0;
  const Part part = PartOf(PASS_OPERANDS, 0);
  float4 sums[4][1];
  if (DATA_AS(const uchar, is_direct)[index]) {
#pragma unroll 1
    for (int y = first_line; y < first_line + SUM_LINES; ++y) {
      ConvolveLine(PASS_OPERANDS, &part, patch, y, slice, sums);
      FinishLine(PASS_OPERANDS, &part, patch, y, slice, sums);
    }
    return;
  }

  global const float4* from = DATA_AS(const float4, transformed) + get_global_id(0);
  float4 lines[SUM_LINES][6];
  UNROLL_ON_GPU
  for (int x = 0; x < 6; ++x) {
    float4 column[6];
#pragma unroll
    for (int y = 0; y < 6; ++y) column[y] = from[(y * 6 + x) * patches * slices.value];
#pragma unroll
    for (int y = 0; y < SUM_LINES; ++y)
      lines[y][x] = Combine(kSumTransform[first_line + y], column);
  }

  UNROLL_ON_GPU
  for (int y = 0; y < SUM_LINES; ++y) {
    #pragma unroll
    for (int x = 0; x < 4; ++x) sums[x][0] = Combine(kSumTransform[x], lines[y]);
    FinishLine(PASS_OPERANDS, &part, patch, first_line + y, slice, sums);
  }
}
