// Turns a work-item's sums into output. The host defines:
//
//   ROWS, SLICES    the sums that a work-item holds
//   SPLIT_SUMS      1 if several work-items hold parts of each sum
//   FLOAT_RESULT    1 if scale, bias, residual and activation apply
//   CLAMP_ONLY      1 if the activation is the geometry's clamp; otherwise it is Activation4
//   MERGES          1 if the residual is not added, but is the second operand of Activation4
//   SHUFFLES        1 if it is not added, but interleaved with the result: see Interleave
//   LINEAR_OUTPUT   1 if the rows of the output, and of the residual, are evenly spaced
//   WHOLE_BIAS      1 if there is one part, and its columns are whole slices
//   PADDED_OUTPUT   1 if the output's slices hold more than its columns

#include "product_operands.cl"

typedef VECTOR4(output_VALUE) Output4;

// Which rows and slices of columns a work-item's sums belong to.
typedef struct {
  int row, row_step, row_end;
  int slice, slice_step;
} Share;

// Where a row starts in `view`. Returns false if it is not a part of the output.
INLINE bool FindOutput(const Geometry* g, const View* view, const Part* part, int row,
                       int2* place) {
  *place = Steps(part->output, view->part);
#if LINEAR_OUTPUT
  *place += Steps(row, view->pixel);
  return true;
#else
  Axes at;
  const int image = PixelOf(g, row, &at);
#if TRANSPOSED
  at.x = at.x * g->part_x.value + part->phase.x + g->output_origin.x;
  at.y = at.y * g->part_y.value + part->phase.y + g->output_origin.y;
  at.z = at.z * g->part_z.value + part->phase.z + g->output_origin.z;
#endif
  *place += Steps(image, view->image) + PlaceOf(view, at);
  return !TRANSPOSED || IsInside(at, g->output_extent);
#endif
}

// `count` channels of the slice are real; a format with padding gets zeros in the others.
#define WRITE(t, place, step, count, v) JOIN(WRITE_, t##_PIXELS)(t, place, step, count, v)
#if PADDED_OUTPUT
#define PADDED(count, v) \
  (Output4)(count > 0 ? v.x : 0, count > 1 ? v.y : 0, count > 2 ? v.z : 0, count > 3 ? v.w : 0)
#else
#define PADDED(count, v) v
#endif
#define WRITE_TEXTURE(t, place, step, count, v) WRITE_TEXEL(t, place, PADDED(count, v))
#define WRITE_PACKED(t, place, step, count, v) STORE4(t, place.x, PADDED(count, v))
#define WRITE_SPREAD(t, place, step, count, v)      \
  if (count > 0) STORE(t, place.x, v.x);            \
  if (count > 1) STORE(t, place.x + step, v.y);     \
  if (count > 2) STORE(t, place.x + 2 * step, v.z); \
  if (count > 3) STORE(t, place.x + 3 * step, v.w)

// Unlike fmin and fmax, these keep a NaN.
INLINE float Clamp(const Geometry* g, float value) {
#ifdef TENSOR_CORES
  __asm__("max.NaN.f32 %0, %0, %1;" : "+f"(value) : "f"(g->low));
  __asm__("min.NaN.f32 %0, %0, %1;" : "+f"(value) : "f"(g->high));
  return value;
#else
  value = value < g->low ? g->low : value;
  return value > g->high ? g->high : value;
#endif
}

typedef VECTOR4(residual_VALUE) Residual4;

#if QUANTIZED
#define TWO_NUMBERS(i) , (float4)(g->numbers[i]), (float4)(g->numbers[i + 1])
#define EIGHT_NUMBERS(i) TWO_NUMBERS(i) TWO_NUMBERS(i + 2) TWO_NUMBERS(i + 4) TWO_NUMBERS(i + 6)
#define NUMBERS EIGHT_NUMBERS(0) EIGHT_NUMBERS(8)
#else
#define NUMBERS
#endif

INLINE Output4 Activate(const Geometry* g, float4 v, Residual4 residual) {
#if MERGES
  return Activation4(v, residual NUMBERS);
#elif CLAMP_ONLY
  return (Output4)(Clamp(g, v.x), Clamp(g, v.y), Clamp(g, v.z), Clamp(g, v.w));
#else
  return Activation4(v NUMBERS);
#endif
}

#if SHUFFLES
// The channels of the residual and of the result take turns. The first half of them goes to the
// output and the rest to `second`, which are both channels-last.
INLINE void Interleave(OPERANDS, int row, int slice, float4 other, float4 result) {
#pragma unroll
  for (int lane = 0; lane < 4; ++lane, other = other.yzwx, result = result.yzwx) {
    const int column = 4 * slice + lane;
    const int2 starts = row * (int2)(g->output.pixel.x, second_pixel);
    if (column >= g->columns) {
      STORE(output, starts.x + column, 0.0f);
      STORE(second, starts.y + column, 0.0f);
    } else if (2 * column < g->columns) {
      STORE(output, starts.x + 2 * column, other.x);
      STORE(output, starts.x + 2 * column + 1, result.x);
    } else {
      STORE(second, starts.y + 2 * column - g->columns, other.x);
      STORE(second, starts.y + 2 * column - g->columns + 1, result.x);
    }
  }
}
#endif

// Split sums are finished one at a time.
#define FINISH_ROWS (SPLIT_SUMS ? 1 : ROWS)
#define FINISH_SLICES (SPLIT_SUMS ? 1 : SLICES)

INLINE void Finish(OPERANDS, const Part* part, Share share, Sum4 sums[FINISH_ROWS][FINISH_SLICES]) {
#if FLOAT_RESULT
  // All reads come before any write, and none is behind a test of its own, so that they overlap.
  const int last_slice = (g->columns - 1) >> 2;
  float4 values[FINISH_ROWS][FINISH_SLICES];
  Residual4 residuals[FINISH_ROWS][FINISH_SLICES];
  UNROLL_ON_GPU
  for (int j = 0; j < FINISH_SLICES; ++j) {
    const int slice = min(share.slice + j * share.slice_step, last_slice);
#if IS_TEXTURE(bias)
    const float4 offset = read_imagef(bias, kExactTexel, (int2)(part->first_column / 4 + slice, 0));
#elif WHOLE_BIAS
    const float4 offset = g->has_bias ? LOAD4(bias, 4 * slice) : (float4)(0.0f);
#else
    const float4 offset = READ_COLUMNS(bias, 2 * g->has_bias, slice);
#endif
#if QUANTIZED
    const float4 factor = READ_COLUMNS(scale, g->scales, slice);
#else
    const float4 factor = (float4)(g->sum_factor);
#endif
    UNROLL_ON_GPU
    for (int i = 0; i < FINISH_ROWS; ++i) {
      values[i][j] = convert_float4(sums[i][j]) * factor + offset;
      residuals[i][j] = (Residual4)(0);
    }
  }

  if (g->has_residual) {
    UNROLL_ON_GPU
    for (int i = 0; i < FINISH_ROWS; ++i) {
      int2 start;
      const int row = min(share.row + i * share.row_step, share.row_end - 1);
      if (!FindOutput(g, &g->residual, part, row, &start)) continue;
      UNROLL_ON_GPU
      for (int j = 0; j < FINISH_SLICES; ++j) {
        const int slice = min(share.slice + j * share.slice_step, last_slice);
        const int2 place = start + Steps(slice, g->residual.slice);
        residuals[i][j] = READ(residual, place, g->residual.channel, g->columns - 4 * slice);
#if !MERGES && !SHUFFLES
        values[i][j] += residuals[i][j];
#endif
      }
    }
  }
#endif

  UNROLL_ON_GPU
  for (int i = 0; i < FINISH_ROWS; ++i) {
    int2 start;
    const int row = share.row + i * share.row_step;
    if (row >= share.row_end || !FindOutput(g, &g->output, part, row, &start)) continue;
    UNROLL_ON_GPU
    for (int j = 0; j < FINISH_SLICES; ++j) {
      const int slice = share.slice + j * share.slice_step;
      if (slice >= g->column_slices) continue;
#if FLOAT_RESULT
      const Output4 result = Activate(g, values[i][j], residuals[i][j]);
#else
      const Output4 result = JOIN(as_, VECTOR4(output_VALUE))(sums[i][j]);
#endif
#if SHUFFLES
      Interleave(PASS_OPERANDS, row, slice, residuals[i][j], result);
#else
      const int2 place = start + Steps(slice, g->output.slice);
      const int count = g->columns - 4 * slice;
      WRITE(output, place, g->output.channel, count, result);
#endif
    }
  }
}

#if SPLIT_SUMS
// Adds up the sums of the `splits` work-items that share each of the `lanes`, in a fixed order, and
// finishes them. `partial` has room for all the sums of the work-group.
INLINE void FinishSplit(OPERANDS, const Part* part, Share share, Sum4 sums[ROWS][SLICES],
                        local Sum4* partial, int lane, int lanes, int split, int splits) {
#pragma unroll
  for (int slot = 0; slot < ROWS * SLICES; ++slot) {
    partial[(slot * splits + split) * lanes + lane] = sums[slot / SLICES][slot % SLICES];
  }
  barrier(CLK_LOCAL_MEM_FENCE);

#pragma unroll 1
  for (int slot = split; slot < ROWS * SLICES; slot += splits) {
    Sum4 total[1][1] = {{(Sum4)(0)}};
#pragma unroll 8
    for (int other = 0; other < splits; ++other) {
      total[0][0] += partial[(slot * splits + other) * lanes + lane];
    }
    Share one = share;
    one.row += slot / SLICES * share.row_step;
    one.slice += slot % SLICES * share.slice_step;
    Finish(PASS_OPERANDS, part, one, total);
  }
}
#endif
