// Finds and reads the operands of a product. Besides the tensors, the host defines:
//
//   sum_VALUE       the type in which products add up
//   WINDOW_AXES     2 or 3; or 0 if there is one tap and no padding
//   TRANSPOSED      1 for a transposed convolution
//   QUANTIZED       1 for 8-bit data and weights
//   GATED           1 if `scale` multiplies the channels of float data
//   PACKED_WEIGHTS  1 if the weights are [column slice][tap][channel][4], with whole slices

#include "product_compiler.cl"
#include "product_geometry.h"

typedef sum_VALUE Sum;
typedef VECTOR4(sum_VALUE) Sum4;
#define TO_SUM4 JOIN(convert_, VECTOR4(sum_VALUE))

#define SOURCE(t) JOIN(INPUT_, t##_PIXELS)(t)
#define TARGET(t) JOIN(OUTPUT_, t##_PIXELS)(t)
#define PASS(t) JOIN(PASS_, t##_PIXELS)(t)
#define PASS_TARGET(t) PASS(t) PASS_WATCH(t)
#define PASS_SPREAD(t) t, t##_offset
#define PASS_PACKED(t) t, t##_offset
#define PASS_TEXTURE(t) t

#if QUANTIZED
#define QUANTIZATION SOURCE(data_zero), SOURCE(weight_zero), SOURCE(scale),
#define PASS_QUANTIZATION PASS(data_zero), PASS(weight_zero), PASS(scale),
#elif GATED
#define QUANTIZATION SOURCE(scale),
#define PASS_QUANTIZATION PASS(scale),
#else
#define QUANTIZATION
#define PASS_QUANTIZATION
#endif

#if SHUFFLES
#define TARGETS TARGET(output), TARGET(second), int second_pixel
#define PASS_TARGETS PASS_TARGET(output), PASS_TARGET(second), second_pixel
#else
#define TARGETS TARGET(output)
#define PASS_TARGETS PASS_TARGET(output)
#endif

#define TENSORS \
  SOURCE(data), SOURCE(weights), SOURCE(bias), SOURCE(residual), QUANTIZATION TARGETS
#define OPERANDS TENSORS, const Geometry* g
#define PASS_OPERANDS \
  PASS(data), PASS(weights), PASS(bias), PASS(residual), PASS_QUANTIZATION PASS_TARGETS, g

// The slice of `t` at `place`. If its channels are spread, they are `step` apart, and those past
// the first `count` are 0.
#define READ(t, place, step, count) JOIN(READ_, t##_PIXELS)(t, (place), (step), (count))
#define READ_TEXTURE(t, place, step, count) read_imagef(t, kExactTexel, place)
#define READ_PACKED(t, place, step, count) LOAD4(t, place.x)
#define READ_ONE(t, place, step, count, i) (count > i ? LOAD(t, place.x + i * step) : 0)
#define READ_SPREAD(t, place, step, count)                                                     \
  (VECTOR4(t##_VALUE))(READ_ONE(t, place, step, count, 0), READ_ONE(t, place, step, count, 1), \
                       READ_ONE(t, place, step, count, 2), READ_ONE(t, place, step, count, 3))

#define IS_TEXTURE(t) JOIN(IS_TEXTURE_, t##_PIXELS)
#define IS_TEXTURE_TEXTURE 1
#define IS_TEXTURE_PACKED 0
#define IS_TEXTURE_SPREAD 0

INLINE int Quotient(int n, Divisor d) { return (mul_hi((uint)n, d.multiplier) + n) >> d.shift; }

// Removes the lowest digit from `n`, and returns it.
INLINE int TakeDigit(int* n, Divisor base) {
  const int rest = Quotient(*n, base);
  const int digit = *n - rest * base.value;
  *n = rest;
  return digit;
}

INLINE int2 Steps(int count, Step step) { return (int2)(count * step.x, count * step.y); }
INLINE int Dot(Axes a, Axes b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

INLINE bool IsInside(Axes at, Axes extent) {
  return ((uint)at.x < (uint)extent.x) & ((uint)at.y < (uint)extent.y) &
         (WINDOW_AXES < 3 || (uint)at.z < (uint)extent.z);
}

INLINE int2 PlaceOf(const View* view, Axes at) {
  return Steps(at.x, view->pixel) + Steps(at.y, view->line) +
         Steps(WINDOW_AXES == 3 ? at.z : 0, view->plane);
}

// ---- Parts ----

typedef struct {
  int2 data, weights;
  int output;  // How many of the output's `part` steps.
  int first_column;
  int data_zero;
  Axes phase, first_tap, first_shift;  // Of a transposed convolution.
} Part;

// The first tap that reaches outputs of this phase, or `window` if none does.
INLINE int FirstTap(int phase, int stride, int dilation, int tap_step, int window) {
  for (int tap = 0; tap < min(tap_step, window); ++tap) {
    if (tap * dilation % stride == phase) return tap;
  }
  return window;
}

INLINE Part PartOf(OPERANDS, int index) {
  Part part = {(int2)(0), (int2)(0), 0, 0, 0, {0, 0, 0}, {0, 0, 0}, {0, 0, 0}};
  if (g->parts > 1) {
    int outer = index;
    part.phase.x = TakeDigit(&outer, g->part_x);
    part.phase.y = TakeDigit(&outer, g->part_y);
    part.phase.z = TakeDigit(&outer, g->part_z);
    part.data = Steps(outer, g->data.part) + (int2)(Dot(part.phase, g->data_parts), 0);
    part.weights = Steps(outer, g->weights.part) + (int2)(Dot(part.phase, g->weight_parts), 0);
    part.output = TRANSPOSED ? outer : index;
    part.first_column = outer * g->part_columns;
  }
#if TRANSPOSED
#define FIND_TAPS(a)                                                                              \
  part.first_tap.a = FirstTap(part.phase.a, g->part_##a.value, g->full_dilation.a, g->tap_step.a, \
                              g->full_window.a);                                                  \
  part.first_shift.a = (part.phase.a - part.first_tap.a * g->full_dilation.a) / g->part_##a.value
  FIND_TAPS(x);
  FIND_TAPS(y);
  FIND_TAPS(z);
#endif
#if QUANTIZED
  if (g->has_data_zero) part.data_zero = LOAD(data_zero, 0);
#endif
  return part;
}

typedef struct {
  int row, column, part;
} TileIndex;

INLINE TileIndex TileOf(const Geometry* g, int index) {
  TileIndex tile;
  tile.column = TakeDigit(&index, g->column_tiles);
  tile.row = TakeDigit(&index, g->row_tiles);
  tile.part = index;
  return tile;
}

// ---- Rows and taps ----

// Returns the image.
INLINE int PixelOf(const Geometry* g, int row, Axes* at) {
  at->x = TakeDigit(&row, g->grid_x);
  at->y = TakeDigit(&row, g->grid_y);
  at->z = WINDOW_AXES == 3 ? TakeDigit(&row, g->grid_z) : 0;
  return row;
}

// Where a row's window starts in the data.
typedef struct {
  int2 place;
  Axes at;
} Row;

// Rows past the end repeat the last one, so that reading them needs no test.
INLINE Row RowOf(const Geometry* g, const Part* part, int index) {
  Row row;
  const int image = PixelOf(g, min(index, g->rows - 1), &row.at);
  row.at.x = row.at.x * g->stride.x + g->origin.x;
  row.at.y = row.at.y * g->stride.y + g->origin.y;
  row.at.z = row.at.z * g->stride.z + g->origin.z;
  row.place = part->data + Steps(image, g->data.image) + PlaceOf(&g->data, row.at);
  return row;
}

typedef struct {
  int2 offset;  // From the start of the window.
  Axes shift;
  int index;  // Among the weights' taps.
  bool exists;
} Tap;

INLINE Tap TapOf(const Geometry* g, const Part* part, int index) {
  // An initialiser would leave stores to the stack in NVIDIA's code.
  Tap tap;
  tap.offset = (int2)(0);
  tap.shift.x = tap.shift.y = tap.shift.z = tap.index = 0;
  tap.exists = true;
#if WINDOW_AXES
  tap.index = index;
  Axes at;
  at.x = TakeDigit(&index, g->window_x);
  at.y = WINDOW_AXES == 3 ? TakeDigit(&index, g->window_y) : index;
  at.z = WINDOW_AXES == 3 ? index : 0;
  tap.shift.x = part->first_shift.x + at.x * g->dilation.x;
  tap.shift.y = part->first_shift.y + at.y * g->dilation.y;
  tap.shift.z = part->first_shift.z + at.z * g->dilation.z;
  tap.offset = PlaceOf(&g->data, tap.shift);
#if TRANSPOSED
  at.x = part->first_tap.x + at.x * g->tap_step.x;
  at.y = part->first_tap.y + at.y * g->tap_step.y;
  at.z = part->first_tap.z + at.z * g->tap_step.z;
  tap.exists = IsInside(at, g->full_window);
  tap.index = (at.z * g->full_window.y + at.y) * g->full_window.x + at.x;
#endif
#endif
  return tap;
}

// Whether the tap meets data, not padding.
INLINE bool Meets(const Geometry* g, const Row* row, const Tap* tap) {
  const Axes at = {row->at.x + tap->shift.x, row->at.y + tap->shift.y, row->at.z + tap->shift.z};
  return tap->exists & (WINDOW_AXES == 0 || IsInside(at, g->extent));
}

// The tap and the slice of a unit, which may lie past the end.
INLINE Tap TapOfUnit(const Geometry* g, const Part* part, int unit, int* slice) {
  int index = unit;
  *slice = WINDOW_AXES ? TakeDigit(&index, g->slices) : unit;
  Tap tap = TapOf(g, part, index);
  tap.exists &= unit < g->units;
  return tap;
}

// ---- Reading ----

// A slice of the data, less its zero point, from the pixel at `place`. Zeros unless `present`.
INLINE Sum4 ReadData(OPERANDS, const Part* part, int2 place, int slice, bool present) {
  place += Steps(slice, g->data.slice);
#if IS_TEXTURE(data)
  Sum4 value = read_imagef(data, kTexelOrZero, (int2)(present ? place.x : -1, place.y));
#else
  if (!present) return (Sum4)(0);
  const int count = g->channels - 4 * slice;
  Sum4 value = TO_SUM4(READ(data, place, g->data.channel, count));
#if QUANTIZED
  value = (value - part->data_zero) & ((int4)(0, 1, 2, 3) < count);
#endif
#endif
#if GATED
  if (present) value *= LOAD4(scale, 4 * slice);
#endif
  return value;
}

// One value of `t` for each column of a slice, where `t` holds `count` values.
#define READ_COLUMNS(t, count, slice)                                                        \
  READ_SPREAD(t, ((int2)(count > 1 ? part->first_column + 4 * (slice) : 0, 0)), (count > 1), \
              (count > 0 ? g->columns - 4 * (slice) : 0))

// The weights, less their zero points, that join one channel at one tap to a slice of columns.
// Slices past the end repeat the last one.
INLINE Sum4 ReadWeights(OPERANDS, const Part* part, int tap, int channel, int column_slice) {
  column_slice = min(column_slice, (g->columns - 1) >> 2);
  const int2 place = part->weights + Steps(column_slice, g->weights.column_slice) +
                     Steps(tap, g->weights.tap) +
                     (PACKED_WEIGHTS ? (int2)(IS_TEXTURE(weights) ? channel : 4 * channel, 0)
                                     : Steps(channel, g->weights.channel));
  const int count = channel < g->channels ? g->columns - 4 * column_slice : 0;
  Sum4 value = TO_SUM4(READ(weights, place, g->weights.column, count));
#if QUANTIZED
  value -= convert_int4(READ_COLUMNS(weight_zero, g->weight_zeros, column_slice));
#endif
  return value;
}
