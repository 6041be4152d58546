// Copies the plain matrices of FOR_INPUTS into their columns of a wider one.

#include "quad.cl"

// `part` is: the first of this input's quads among those of a row, its columns, its first column
// in dst, and nothing.
#define DECLARE(t) INPUT(t), int4 t##_part,

#define FETCH(t)                                                 \
  if (quad >= t##_part.x && 4 * (quad - t##_part.x) < t##_part.y) { \
    const int column = 4 * (quad - t##_part.x);                  \
    count = t##_part.y - column;                                 \
    to = row * columns + t##_part.z + column;                    \
    value = LOAD_QUAD(t, row * t##_part.y + column, 1, count, 0); \
  }

kernel void concat(FOR_INPUTS(DECLARE) OUTPUT(dst), int rows, int columns, int quads_per_row) {
  const int row = (uint)get_global_id(0) / (uint)quads_per_row;
  const int quad = get_global_id(0) - row * quads_per_row;
  if (row >= rows) return;
  VECTOR4(dst_VALUE) value = 0;
  int to = 0, count = 0;
  FOR_INPUTS(FETCH)
  STORE_QUAD(dst, to, 1, count, value);
}
